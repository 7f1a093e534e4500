// The pipe that each opcode of SASS runs in. Intervals follow from the table of throughputs in the
// CUDA C++ Programming Guide, for a quarter of a multiprocessor.

#include "Sass.h"

#include <ranges>
#include <unordered_map>

namespace nereid::timing {
namespace {

struct Family {
  Kind kind;
  Resource pipe;
  std::array<float, 2> interval;
  float latency;
  float operations;
};

const std::unordered_map<std::string_view, Family> &families() {
  using enum Kind;
  using enum Resource;
  static const auto table = [] {
    std::unordered_map<std::string_view, Family> known;
    auto add = [&](std::string_view names, Family family) {
      for (auto name : std::views::split(names, ' '))
        known.emplace(std::string_view(name.begin(), name.end()), family);
    };
    add("FFMA", {Plain, Float, {2, 1}, 4, 64});
    add("FADD FMUL", {Plain, Float, {2, 1}, 4, 32});
    add("HFMA2", {Plain, Float, {2, 2}, 6, 128});
    add("HADD2 HMUL2", {Plain, Float, {2, 2}, 6, 64});
    add("IMAD IMUL IDP VIADD", {Plain, Float, {2, 2}, 4, 0});
    add("IADD3 LOP3 SHF LEA ISETP FSETP HSETP2 HSET2 FSET SEL FSEL PRMT MOV IMNMX VIMNMX VIADDMNMX "
        "FMNMX HMNMX2 IABS PLOP3 P2R R2P SGXT BMSK I2FP F2FP F2IP I2IP CS2R VOTE",
        {Plain, Integer, {2, 2}, 4, 0});
    add("MUFU I2F F2I F2F FRND I2I POPC FLO BREV FCHK", {Plain, Special, {8, 8}, 23, 0});
    add("DFMA", {Plain, Double, {4, 2}, 8, 64});
    add("DADD DMUL DSETP", {Plain, Double, {4, 2}, 8, 32});
    add("HMMA IMMA QMMA DMMA", {Plain, Tensor, {8, 6}, 22, 0});
    add("HGMMA IGMMA QGMMA", {Wgmma, Tensor, {1, 1}, 66, 0});
    add("LDS STS LDSM STSM ATOMS SHFL MOVM", {Shared, SharedAndL1, {2, 2}, 29, 0});
    add("LDG LD", {Load, SharedAndL1, {4, 4}, 0, 0});
    add("STG ST RED REDG", {Store, SharedAndL1, {4, 4}, 0, 0});
    add("ATOMG ATOM", {Atomic, SharedAndL1, {4, 4}, 0, 0});
    add("LDL STL", {Local, SharedAndL1, {4, 4}, 0, 0});
    add("LDGSTS", {AsyncCopy, SharedAndL1, {4, 4}, 0, 0});
    add("LDGDEPBAR", {CommitCopies, Issue, {1, 1}, 0, 0});
    add("DEPBAR", {AwaitGroups, Issue, {1, 1}, 0, 0});
    add("UTMALDG UBLKCP", {TensorLoad, SharedAndL1, {32, 32}, 0, 0});
    add("UTMASTG UTMAREDG UBLKRED", {TensorStore, SharedAndL1, {32, 32}, 0, 0});
    add("BAR", {Synchronise, Issue, {1, 1}, 0, 0});
    add("BRA BRX JMP CALL RET EXIT", {Branch, Issue, {1, 1}, 0, 0});
    add("S2R S2UR LDC SYNCS REDUX MATCH", {Plain, Issue, {1, 1}, 30, 0});
    return known;
  }();
  return table;
}

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// The shape follows the first dot: "16816" for m16n8k16, or "64x128x16".
void measureProduct(Instruction &instruction, std::string_view name, std::string_view opcode) {
  std::string_view shape = opcode.substr(std::min(name.size() + 1, opcode.size()));
  if (instruction.kind == Kind::Wgmma) {
    shape.remove_prefix(std::min<size_t>(3, shape.size()));
    auto columns = static_cast<float>(readNumber(shape));
    instruction.operations =
        32 * columns * static_cast<float>(readNumber(shape.substr(shape.find('x') + 1)));
    instruction.interval = {columns / 2, columns / 2};
    return;
  }
  bool isTall = shape.starts_with("16");
  auto depth =
      static_cast<float>(readNumber(shape.substr(std::min<size_t>(2 + isTall, shape.size()))));
  instruction.operations = (isTall ? 256.0F : 128.0F) * depth;
  float bytes = name == "DMMA" ? 32 : name != "HMMA" ? 1 : has(opcode, "TF32") ? 4 : 2;
  for (float &interval : instruction.interval)
    interval *= instruction.operations / 4096 * bytes / 2;
}

} // namespace

void classify(Instruction &instruction, std::string_view opcode, std::string_view operands,
              std::string_view ptxOpcode) {
  std::string_view name = opcode.substr(0, opcode.find('.'));
  instruction.latency = 12;
  if (auto found = families().find(name); found != families().end()) {
    const Family &family = found->second;
    instruction.kind = family.kind;
    instruction.pipe = family.pipe;
    instruction.interval = family.interval;
    instruction.latency = family.latency;
    instruction.operations = family.operations;
  }
  instruction.width = has(opcode, ".128") ? 4 : has(opcode, ".64") ? 2 : 1;
  instruction.bypassesL1 = has(opcode, "BYPASS") || has(opcode, "STRONG");
  instruction.endsGroup = has(operands, "gsb0");
  instruction.isAnchor =
      (instruction.pipe == Resource::SharedAndL1 && instruction.kind != Kind::Local) ||
      instruction.kind == Kind::Synchronise || (name == "FFMA" && ptxOpcode == "fma") ||
      (name == "FADD" && ptxOpcode == "add") || (name == "FMUL" && ptxOpcode == "mul");

  if (instruction.pipe == Resource::Tensor)
    measureProduct(instruction, name, opcode);
  else if (opcode.starts_with("IMAD.WIDE") || opcode.starts_with("IMAD.HI"))
    instruction.interval = {4, 4};
  else if (opcode.starts_with("HFMA2.MMA")) // It runs beside the other multipliers.
    instruction.pipe = Resource::Double;
  else if (opcode.starts_with("BAR.ARV") || (name == "BAR" && operands.starts_with("R")))
    instruction.kind = Kind::Plain;
  else if (opcode.starts_with("SYNCS.PHASECHK"))
    instruction.kind = Kind::AwaitMbarrier;
  else if (opcode.starts_with("SYNCS.ARRIVE") && !has(opcode, "A1T0"))
    instruction.kind = Kind::ExpectBytes;
  else if (opcode.starts_with("SYNCS.ARRIVE"))
    instruction.kind = Kind::Release;
  else if (opcode.starts_with("SYNCS.EXCH"))
    instruction.kind = Kind::InitialiseMbarrier;
  else if (name == "USETMAXREG")
    instruction.kind = Kind::SetRegisters;
  else if (opcode.starts_with("WARPGROUP.DEPBAR"))
    instruction.kind = Kind::AwaitWgmmas;

  if (size_t count = operands.find("0x"); has(opcode, "DEPBAR.LE") && count != operands.npos) {
    instruction.leftPending = readNumber(operands.substr(count + 2), 16);
    instruction.awaited = readNumber(operands.substr(2)) % scoreboardCount;
  } else if (instruction.kind == Kind::AwaitGroups) {
    instruction.kind = Kind::Plain;
  }
}

} // namespace nereid::timing
