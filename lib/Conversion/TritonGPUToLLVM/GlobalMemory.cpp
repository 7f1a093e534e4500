// Loads, stores and asynchronous copies. They are inline PTX, as LLVM has no predicated access.

#include "GlobalAccessPlan.h"
#include "InlinePTX.h"
#include "RegisterGroups.h"
#include "SharedMemory.h"

#include "triton/Analysis/DotUnit.h"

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

} // namespace

void lowerLoad(Lowering &lowering, LoadOp op) {
  Emitter &emit = lowering.emit;
  GlobalAccessPlan plan(lowering, op);
  Type type = convertElementType(op.getType());
  SmallVector<Type> words = getWordTypes(emit, plan.elementBytes, plan.bytes());
  CacheHints hints(emit, op.getCache(), op.getIsVolatile() ? EvictionPolicy::Normal : op.getEvict(),
                   !op.getIsVolatile());
  std::string opcode = (op.getIsVolatile() ? "ld.volatile.global" : "ld.global") +
                       hints.qualifiers + accessSuffix(plan.elementBytes, plan.bytes()) + " " +
                       operandList(0, words.size(), words.size() > 1) + ", ";
  bool loadsOnce = op->hasAttr(kLoadOnceAttr);
  Bits repeated = isTile(op.getType()) ? lowering.axes[op].constantBits() &
                                             plan.layout.inRegisters() & ~unionOf(plan.vector)
                                       : 0;

  Registers elements(plan.layout.numRegisters());
  for (Bits first : plan.firstElements(repeated)) {
    Address address = plan.address(first);
    Registers operands{address.base};
    std::string text = opcode + address.text(words.size()) + hints.finish(operands, words.size());
    Value condition = loadsOnce ? emit.bitAnd(plan.mask(first), plan.isLeader()) : plan.mask(first);
    Registers otherwise = op.getOther() ? wordsOf(lowering, op.getOther(), first, plan.vector)
                                        : Registers(words.size(), emit.zero(words.front()));
    Registers loaded = emit.fromWords(ptxIf(emit, condition, text, words, operands, otherwise),
                                      type, 1U << plan.vector.size());
    for (Bits repeat : subsetsOf(repeated))
      scatter(elements, plan.layout, first | repeat, plan.vector, loaded);
  }
  lowering.set(op, shareWithReplicas(lowering, op, elements));
}

void lowerStore(Lowering &lowering, StoreOp op) {
  Emitter &emit = lowering.emit;
  GlobalAccessPlan plan(lowering, op);
  CacheHints hints(emit, op.getCache(), op.getEvict(), /*takesLevelOne=*/true);
  std::string opcode =
      "st.global" + hints.qualifiers + accessSuffix(plan.elementBytes, plan.bytes());
  for (Bits first : plan.firstElements()) {
    Address address = plan.address(first);
    Registers operands = wordsOf(lowering, op.getValue(), first, plan.vector);
    std::string text = opcode + " " + address.text(operands.size()) + ", " +
                       operandList(0, operands.size(), operands.size() > 1);
    operands.push_back(address.base);
    text += hints.finish(operands, 0);
    ptxIf(emit, emit.bitAnd(plan.mask(first), plan.isLeader()), text, {}, operands);
  }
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
  Value runs =
      op.getGuard() ? emit.bitAnd(plan.isLeader(), lowering.get(op.getGuard())) : plan.isLeader();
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
    ptxIf(emit, runs, text + ";", {}, operands);
  }
}

} // namespace mlir::triton::gpu
