// Loads, stores and asynchronous copies. They are inline PTX, as LLVM has no predicated access.

#include "GlobalAccessPlan.h"
#include "InlinePTX.h"
#include "RegisterGroups.h"
#include "SharedMemory.h"
#include "SlowPath.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// The qualifiers, and the extra operand, that carry an access's cache hints.
class CacheHints {
public:
  /// `takesLevelOne` is false for an instruction that can only be told about the L2 cache.
  CacheHints(Emitter &emit, CacheModifier cache, EvictionPolicy eviction, bool takesLevelOne) {
    StringRef priority = stringifyEvictionPolicy(eviction);
    if (takesLevelOne && cache != CacheModifier::None)
      qualifiers = ("." + stringifyCacheModifier(cache)).str();
    if (eviction == EvictionPolicy::Normal)
      return;
    if (takesLevelOne && cache == CacheModifier::None)
      qualifiers = (".L1::" + priority).str();
    qualifiers += ".L2::cache_hint";
    policy = emit.invariantPtx(("createpolicy.fractional.L2::" + priority + ".b64 $0, 1.0;").str(),
                               emit.getI64Type());
  }

  /// Appends the policy, if any, to `operands`, and gives the text that ends the instruction.
  std::string finish(Registers &operands, unsigned numResults) const {
    if (!policy)
      return ";";
    operands.push_back(policy);
    return llvm::formatv(", ${0};", numResults + operands.size() - 1);
  }

  std::string qualifiers;

private:
  Value policy;
};

Value copiesHere(Lowering &lowering, AsyncCopyOp op, const GlobalAccessPlan &plan) {
  Value guard = op.getGuard() ? lowering.get(op.getGuard()) : lowering.emit.i1(true);
  return lowering.emit.bitAnd(plan.isLeader(), guard);
}

void copySlowly(Lowering &lowering, AsyncCopyOp op) {
  Emitter &emit = lowering.emit;
  GlobalAccessPlan plan(lowering, op);
  SharedTile tile = SharedTile::ofView(lowering, op.getView());
  Value runs = copiesHere(lowering, op, plan);
  SlowPath(lowering, op, plan).run(0, {}, [&](const SlowPath::Element &element) {
    std::string suffix = accessSuffix(plan.elementBytes, plan.elementBytes);
    Type type = getWordTypes(emit, plan.elementBytes, plan.elementBytes).front();
    Value word = ptxIf(emit, emit.bitAnd(runs, element.mask),
                       "ld.global" + suffix + " $0, " + element.address.text(1) + ";", type,
                       {element.address.base}, emit.zero(type))
                     .front();
    Address to = tile.address(lowering, element.offset);
    ptxIf(emit, runs, "st.shared" + suffix + " " + to.text(1) + ", $0;", {}, {word, to.base});
    return word;
  });
}

} // namespace

void lowerLoad(Lowering &lowering, LoadOp op) {
  Emitter &emit = lowering.emit;
  GlobalAccessPlan plan(lowering, op);
  SlowPath slow(lowering, op, plan);
  CacheHints hints(emit, op.getCache(), op.getIsVolatile() ? EvictionPolicy::Normal : op.getEvict(),
                   !op.getIsVolatile());
  auto load = [&](unsigned bytes, const Address &from, Value mask, ValueRange otherwise) {
    unsigned count = otherwise.size();
    Registers operands{from.base};
    std::string text = (op.getIsVolatile() ? "ld.volatile.global" : "ld.global") +
                       hints.qualifiers + accessSuffix(plan.elementBytes, bytes) + " " +
                       operandList(0, count, count > 1) + ", " + from.text(count) +
                       hints.finish(operands, count);
    Value condition = op->hasAttr(kLoadOnceAttr) ? emit.bitAnd(mask, plan.isLeader()) : mask;
    return ptxIf(emit, condition, text, otherwise.getTypes(), operands, otherwise);
  };
  SmallVector<Type> types = getWordTypes(emit, plan.elementBytes, plan.bytes());
  Bits repeated = isTile(op.getType()) ? lowering.axes[op].constantBits() &
                                             plan.layout.inRegisters() & ~unionOf(plan.vector)
                                       : 0;

  Registers words;
  for (Bits first : plan.firstElements(repeated)) {
    Address from = plan.address(first);
    Value mask = emit.bitAnd(plan.mask(first), slow.isSkipped());
    if (Emitter::constantValue(mask) != 0) {
      ++lowering.loadGroup.instructions;
      lowering.loadGroup.words += types.size();
    }
    words.append(load(plan.bytes(), from, mask,
                      op.getOther() ? wordsOf(lowering, op.getOther(), first, plan.vector)
                                    : Registers(types.size(), emit.zero(types.front()))));
  }
  words = slow.run(repeated, words, [&](const SlowPath::Element &element) {
    return load(plan.elementBytes, element.address, element.mask, element.word).front();
  });

  Registers elements(plan.layout.numRegisters());
  for (auto [index, first] : llvm::enumerate(plan.firstElements(repeated))) {
    Registers loaded = emit.fromWords(ArrayRef(words).slice(index * types.size(), types.size()),
                                      convertElementType(op.getType()), 1U << plan.vector.size());
    for (Bits repeat : subsetsOf(repeated))
      scatter(elements, plan.layout, first | repeat, plan.vector, loaded);
  }
  lowering.set(op, shareWithReplicas(lowering, op, elements));
}

/// To save registers, `ptxas` would start some of the loads only once others have arrived. A
/// program of many warps, or of very large tiles, needs it to.
void finishLoads(Lowering &lowering) {
  constexpr unsigned kFewestLoads = 6, kMostWarps = 8, kMostWords = 128;
  auto [instructions, words] = std::exchange(lowering.loadGroup, {});
  if (instructions >= kFewestLoads && words <= kMostWords && lowering.launch.numWarps <= kMostWarps)
    fenceSchedule(lowering.emit);
}

void lowerStore(Lowering &lowering, StoreOp op) {
  Emitter &emit = lowering.emit;
  GlobalAccessPlan plan(lowering, op);
  SlowPath slow(lowering, op, plan);
  CacheHints hints(emit, op.getCache(), op.getEvict(), /*takesLevelOne=*/true);
  auto store = [&](unsigned bytes, const Address &to, Value mask, Registers operands) {
    std::string text = "st.global" + hints.qualifiers + accessSuffix(plan.elementBytes, bytes) +
                       " " + to.text(operands.size()) + ", " +
                       operandList(0, operands.size(), operands.size() > 1);
    operands.push_back(to.base);
    text += hints.finish(operands, 0);
    ptxIf(emit, emit.bitAnd(mask, plan.isLeader()), text, {}, operands);
  };
  auto signal = [&](StringRef event) {
    if (op->hasAttr(kCheckScatterAttr))
      emit.ptx(event, {}, {}, Emitter::Effects::Some);
  };
  signal("pmevent 14;");
  Registers words;
  for (Bits first : plan.firstElements()) {
    Address to = plan.address(first);
    Registers stored = wordsOf(lowering, op.getValue(), first, plan.vector);
    store(plan.bytes(), to, emit.bitAnd(plan.mask(first), slow.isSkipped()), stored);
    words.append(stored);
  }
  slow.run(0, words, [&](const SlowPath::Element &element) {
    store(plan.elementBytes, element.address, element.mask, {element.word});
    return element.word;
  });
  signal("pmevent 15;");
}

void lowerAsyncCopy(Lowering &lowering, AsyncCopyOp op) {
  Emitter &emit = lowering.emit;
  GlobalAccessPlan plan(lowering, op);
  SharedTile tile = SharedTile::ofView(lowering, op.getView());
  if (plan.bytes() < kWordBytes ||
      planSharedAccess(getSharedUser(op), tile.layout).covered != plan.vector)
    refuse(op, "needs vectors of at least four bytes that are contiguous on both sides");
  // Only a full vector can bypass L1, where a tile that goes to shared memory has no place.
  bool bypassesL1 = plan.bytes() == kVectorBytes && op.getCache() != CacheModifier::CA;
  Value runs = copiesHere(lowering, op, plan);
  SlowPath slow(lowering, op, plan);
  for (Bits first : plan.firstElements()) {
    Address to = tile.address(lowering, plan.layout.threads(), first);
    Address from = plan.address(first);
    Registers operands{to.base, from.base};
    // No eviction policy: `ptxas` assembles it to an illegal instruction (docs/workarounds.md).
    std::string text =
        llvm::formatv("cp.async.{0}.shared.global {1}, {2}, {3}", bypassesL1 ? "cg" : "ca",
                      to.text(0), from.text(1), plan.bytes());
    if (op.getMask()) {
      operands.push_back(emit.bitXor(plan.mask(first), emit.i1(true)));
      text += ", $2";
    }
    ptxIf(emit, emit.bitAnd(runs, slow.isSkipped()), text + ";", {}, operands);
  }
  if (!Emitter::constantValue(slow.isSkipped()))
    lowering.doubtedCopies.push_back(op);
}

void finishDoubtedCopies(Lowering &lowering) {
  Emitter &emit = lowering.emit;
  SmallVector<AsyncCopyOp> copies = std::exchange(lowering.doubtedCopies, {});
  if (copies.empty())
    return;
  Value areDone = emit.i1(true);
  for (AsyncCopyOp copy : copies)
    areDone = emit.bitAnd(areDone,
                          SlowPath(lowering, copy, GlobalAccessPlan(lowering, copy)).isSkipped());
  emit.when(emit.bitXor(areDone, emit.i1(true)), [&] {
    for (AsyncCopyOp copy : copies)
      copySlowly(lowering, copy);
    return Registers();
  });
}

} // namespace mlir::triton::gpu
