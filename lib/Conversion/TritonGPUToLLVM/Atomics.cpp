// Atomic accesses to global memory.

#include "GlobalAccessPlan.h"
#include "InlinePTX.h"
#include "RegisterGroups.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// The operation and the kind of type, without its width.
std::string getIntegerOperation(AtomicRMWOp op) {
  StringRef name = stringifyRMWOp(op.getAtomicRmwOp());
  return llvm::StringSwitch<std::string>(name)
      .Case("add", "add.u")
      .Case("max", "max.s")
      .Case("min", "min.s")
      .Case("umax", "max.u")
      .Case("umin", "min.u")
      .Default(name.str() + ".b");
}

/// The operation and type of an `atom` or `red` on `count` elements, or nothing if there is none.
std::optional<std::string> getOperation(AtomicRMWOp op, unsigned count, const TargetInfo &target) {
  Type type = getElementTypeOrSelf(op.getType());
  unsigned width = type.getIntOrFloatBitWidth();
  auto withVector = [](unsigned words) { return words > 1 ? ".v" + std::to_string(words) : ""; };
  if (op.getAtomicRmwOp() == RMWOp::FAdd && width == 16) {
    if (type.isBF16() && !target.hasBf16Arithmetic)
      return std::nullopt;
    return "add.noftz" + withVector(count / 2) + (type.isF16() ? ".f16" : ".bf16") +
           (count > 1 ? "x2" : "");
  }
  if (width < 32)
    return std::nullopt;
  std::string name = op.getAtomicRmwOp() == RMWOp::FAdd ? "add" + withVector(count) + ".f"
                                                        : getIntegerOperation(op);
  return name + std::to_string(width);
}

/// A 16-bit update that has no instruction, as a loop that retries until nothing came between.
/// `$0` is the old value, `$1` the operand, `$2` the address and `$3` the predicate.
std::string compareAndSwapLoop(AtomicRMWOp op, const std::string &order, const Address &address) {
  std::string update = llvm::StringSwitch<std::string>(stringifyRMWOp(op.getAtomicRmwOp()))
                           .Case("fadd", "mov.b16 next, 0x3F80; fma.rn.bf16 next, seen, next, $1;")
                           .Case("exch", "mov.b16 next, $1;")
                           .Default(getIntegerOperation(op) + "16 next, seen, $1;");
  return llvm::formatv("{{ .reg .b16 seen, next, old; .reg .pred again; mov.b16 old, 0;\n"
                       "@!$3 bra DONE; ld.relaxed.gpu.global.b16 old, {0};\n"
                       "RETRY: mov.b16 seen, old; {1}\n"
                       "atom{2}.cas.b16 old, {0}, seen, next;\n"
                       "setp.ne.b16 again, old, seen; @again bra RETRY;\n"
                       "DONE: mov.b16 $0, old; }",
                       address.text(2), update, order);
}

} // namespace

void lowerAtomic(Lowering &lowering, Operation *op) {
  Emitter &emit = lowering.emit;
  auto update = dyn_cast<AtomicRMWOp>(op);
  auto swap = dyn_cast<AtomicCASOp>(op);
  Value result = op->getResult(0);
  unsigned width = getElementBitWidth(result.getType());
  if (lowering.isPerElement()) {
    emitUserError(op->getLoc()) << "a function that is applied to each element may run more than "
                                   "once, so it cannot use atomics";
    throw LoweringFailed();
  }

  GlobalAccessPlan plan(lowering, op);
  unsigned count = 1U << plan.vector.size();
  MemSemantic semantic = update ? update.getSem() : swap.getSem();
  StringRef scope = stringifyMemSyncScope(update ? update.getScope() : swap.getScope());
  // An ordered instruction is a fence and a relaxed one, so several can share their fences.
  bool sharesFences = plan.firstElements().size() > 1;
  auto fenceFor = [&](MemSemantic side) {
    if (sharesFences && (semantic == side || semantic == MemSemantic::AcquireRelease))
      emit.ptx(("fence.acq_rel." + scope + ";").str(), {}, {}, Emitter::Effects::Some);
  };
  std::string order =
      llvm::formatv(".{0}.{1}.global",
                    stringifyMemSemantic(sharesFences ? MemSemantic::Relaxed : semantic), scope);
  std::optional<std::string> operation =
      update ? getOperation(update, count, emit.target) : "cas.b" + std::to_string(width);
  // `red` does not wait for the old value, and so cannot acquire.
  bool discards =
      operation && result.use_empty() && update &&
      !llvm::is_contained({RMWOp::Xchg, RMWOp::Load, RMWOp::Store}, update.getAtomicRmwOp()) &&
      (semantic == MemSemantic::Relaxed || semantic == MemSemantic::Release);
  SmallVector<Type> words = getWordTypes(emit, plan.elementBytes, plan.bytes());
  unsigned size = words.size();

  fenceFor(MemSemantic::Release);
  Registers elements(plan.layout.numRegisters());
  for (Bits first : plan.firstElements()) {
    Address address = plan.address(first);
    Value runs = emit.bitAnd(plan.mask(first), plan.isLeader());
    Registers operands = wordsOf(lowering, op->getOperand(1), first, plan.vector);
    if (swap)
      llvm::append_range(operands, wordsOf(lowering, swap.getVal(), first, plan.vector));
    unsigned numValues = operands.size();
    operands.push_back(address.base);

    if (discards) {
      ptxIf(emit, runs,
            "red" + order + "." + *operation + " " + address.text(size) + ", " +
                operandList(0, size, size > 1) + ";",
            {}, operands);
      continue;
    }
    Registers old;
    std::string plain = order + accessSuffix(plan.elementBytes, plan.bytes());
    if (update && update.getAtomicRmwOp() == RMWOp::Store) {
      ptxIf(emit, runs, "st" + plain + " " + address.text(1) + ", $0;", {}, operands);
      old = {operands.front()};
    } else if (update && update.getAtomicRmwOp() == RMWOp::Load) {
      old = ptxIf(emit, runs, "ld" + plain + " $0, " + address.text(1) + ";", words, {address.base},
                  emit.zero(words.front()));
    } else if (operation) {
      old = ptxIf(
          emit, runs,
          "atom" + order + "." + *operation + " " + operandList(0, size, size > 1) + ", " +
              address.text(size + numValues) + ", " + operandList(size, numValues, size > 1) + ";",
          words, operands, Registers(result.use_empty() ? 0 : size, emit.zero(words.front())));
    } else {
      operands.push_back(runs);
      old = emit.ptx(compareAndSwapLoop(update, order, address), words, operands,
                     Emitter::Effects::Some);
    }
    scatter(elements, plan.layout, first, plan.vector,
            emit.fromWords(old, convertElementType(result.getType()), count));
  }
  fenceFor(MemSemantic::Acquire);
  if (!result.use_empty())
    lowering.set(result, shareWithReplicas(lowering, op, elements));
}

} // namespace mlir::triton::gpu
