#include "Hazards.h"

#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

Effect sharedEffect(Effect::Kind kind, Operation *owner) {
  auto offset = owner->getAttrOfType<IntegerAttr>(kOffsetAttr);
  unsigned begin = offset ? offset.getInt() : 0;
  return {kind, owner, begin, begin + getSharedBytes(owner)};
}

/// Null unless `operand` is a buffer or a view of one.
AllocOp getBuffer(Value operand) {
  auto view = operand.getDefiningOp<ViewOp>();
  return view ? view.getAlloc() : operand.getDefiningOp<AllocOp>();
}

bool mayWriteShared(Operation *op) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto declared = dyn_cast<MemoryEffectOpInterface>(op))
    declared.getEffectsOnResource(SharedMemory::get(), effects);
  return llvm::any_of(effects,
                      [](auto &effect) { return isa<MemoryEffects::Write>(effect.getEffect()); });
}

bool isGlobalAccess(const Effect &effect) {
  return effect.kind >= Effect::GlobalRead && effect.kind <= Effect::GlobalAtomic;
}

/// The layout of an access or an assertion.
Layout layoutOf(Operation *op) { return getLayout(op->getOperand(0)); }

bool isPerElement(Operation *op) {
  while ((op = op->getParentOp()))
    if (hasPerElementRegion(op))
      return true;
  return false;
}

bool runsInFirstThreadOnly(Operation *op) {
  return !isPerElement(op) && layoutOf(op).tileBits() == 0 &&
         (!isa<LoadOp>(op) || op->hasAttr(kLoadOnceAttr));
}

/// A tile of pointers as the kernel wrote it.
Value withoutCheck(Value pointers) {
  auto add = pointers.getDefiningOp<AddPtrOp>();
  return add && add->hasAttr(kCheckedAttr) ? add.getPtr() : pointers;
}

/// Whether two stores through one argument are promised to take effect in order, and might not.
/// Two threads can meet at an address of one pointer tile if it was recomputed in another layout,
/// or if it repeats an address and masks pick different elements.
bool mayOvertake(Operation *earlier, Operation *later, Operation *loop) {
  GlobalAccess first = *GlobalAccess::of(earlier);
  GlobalAccess second = *GlobalAccess::of(later);
  if (first.pointer.getType() != second.pointer.getType() ||
      earlier->getAttr(kExtentsAttr) != later->getAttr(kExtentsAttr) ||
      isPerElement(earlier) != isPerElement(later))
    return true;
  Value pointers = withoutCheck(first.pointer);
  return pointers == withoutCheck(second.pointer) && isTile(pointers.getType()) &&
         (first.mask || second.mask) && !variesIn(loop, pointers);
}

} // namespace

Summary Hazards::summarize(Operation *op) const {
  Summary summary;
  auto happens = [&](const Effect &effect) {
    summary.leading.push_back(effect);
    summary.trailing.push_back(effect);
  };
  // The pipeliner orders the accesses to a ring, so they matter only to its space's next owner.
  auto accesses = [&](Effect::Kind kind, AllocOp buffer) {
    if (buffer.getPipelined())
      summary.trailing.push_back(sharedEffect(kind, buffer));
    else
      happens(sharedEffect(kind, buffer));
  };

  if (std::optional<GlobalAccess> access = GlobalAccess::of(op)) {
    Effect::Kind kind = isa<LoadOp, AsyncCopyOp>(op) ? Effect::GlobalRead
                        : isa<StoreOp>(op)           ? Effect::GlobalWrite
                                                     : Effect::GlobalAtomic;
    happens({.kind = kind, .op = op, .roots = roots.of(access->pointer)});
    if (releasesProgram(op))
      summary.leading.push_back({Effect::Release, op});
    if (acquiresForProgram(op))
      summary.trailing.push_back({Effect::Acquire, op});
  }
  llvm::TypeSwitch<Operation *>(op)
      .Case([&](BarrierOp) { summary.hasBarrier = true; })
      .Case([&](AssertOp check) {
        if (isTile(check.getCondition().getType()))
          summary.trailing.push_back({Effect::Check, op});
      })
      .Case([&](AllocOp alloc) {
        if (alloc.getPipelined())
          summary.leading.push_back(sharedEffect(Effect::SharedWrite, alloc));
      })
      // A copy that has not landed is covered by the wait for it.
      .Case<AsyncCopyOp, TensorCopyOp>([](auto) {})
      .Default([&](Operation *) {
        // Threads that wait for one signal do not disturb each other.
        bool writes = mayWriteShared(op) && !isa<SignalWaitOp>(op);
        for (Value operand : op->getOperands())
          if (AllocOp buffer = getBuffer(operand); buffer && !isMemoryEffectFree(op))
            accesses(writes ? Effect::SharedWrite : Effect::SharedRead, buffer);
      });

  if (getScratchBytes(op)) {
    summary.leading.push_back(sharedEffect(Effect::SharedWrite, op));
    summary.trailing = {sharedEffect(Effect::SharedRead, op)};
    summary.hasBarrier = true;
  }
  // A per-element region runs on both sides of its op's barrier.
  for (Region &region : op->getRegions())
    region.walk([&](Operation *inner) {
      if (isa<LoadOp, StoreOp>(inner))
        happens(summarize(inner).leading.front());
    });
  return summary;
}

bool Hazards::mayMeet(Operation *earlier, Operation *later, Operation *loop) {
  if (isPerElement(earlier) || isPerElement(later))
    return true;
  if (!footprints)
    footprints.emplace(function);
  return !footprints->stayInOneThread(earlier, later, loop) &&
         !footprints->areDisjoint(earlier, later, loop);
}

bool Hazards::conflict(const Effect &earlier, const Effect &later, Operation *loop) {
  auto is = [&](Effect::Kind first, Effect::Kind second) {
    return earlier.kind == first && later.kind == second;
  };
  if (earlier.kind <= Effect::SharedWrite && later.kind <= Effect::SharedWrite)
    return !is(Effect::SharedRead, Effect::SharedRead) && earlier.begin < later.end &&
           later.begin < earlier.end;

  auto inFirstThread = [&] {
    return runsInFirstThreadOnly(earlier.op) && runsInFirstThreadOnly(later.op);
  };
  if ((isGlobalAccess(earlier) && later.kind == Effect::Release) ||
      (earlier.kind == Effect::Acquire && isGlobalAccess(later)))
    return !inFirstThread();
  // In the same layout, a thread accesses only elements that it has checked itself.
  if (earlier.kind == Effect::Check && isGlobalAccess(later))
    return layoutOf(earlier.op) != layoutOf(later.op);

  if (!isGlobalAccess(earlier) || !isGlobalAccess(later) || !earlier.roots.anyCommon(later.roots))
    return false;
  bool isOrdered = is(Effect::GlobalWrite, Effect::GlobalWrite)
                       ? mayOvertake(earlier.op, later.op, loop)
                       : earlier.kind != later.kind;
  return isOrdered && !inFirstThread() && mayMeet(earlier.op, later.op, loop);
}

} // namespace mlir::triton::gpu
