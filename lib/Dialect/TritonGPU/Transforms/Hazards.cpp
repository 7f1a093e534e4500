#include "Hazards.h"

#include "triton/Analysis/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

Effect sharedEffect(Effect::Kind kind, Operation *owner) {
  auto offset = owner->getAttrOfType<IntegerAttr>(kOffsetAttr);
  unsigned begin = offset ? offset.getInt() : 0;
  return {kind, owner, begin, begin + getSharedBytes(owner)};
}

AllocOp getViewedBuffer(Value view) { return view.getDefiningOp<ViewOp>().getAlloc(); }

bool isGlobalAccess(const Effect &effect) {
  return effect.kind >= Effect::GlobalRead && effect.kind <= Effect::GlobalAtomic;
}

/// The layout of an access or an assertion.
Layout layoutOf(Operation *op) { return getLayout(op->getOperand(0)); }

bool variesIn(Operation *loop, Value value) {
  return loop && loop->isAncestor(value.getParentBlock()->getParentOp());
}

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

/// The terms of a sum, each with the bytes that one unit of it adds.
using Terms = llvm::SmallMapVector<Value, int64_t, 8>;

/// Splits an address at its additions. Sums wrap, so the terms add up to it modulo 2^32 elements.
Terms splitAddress(Value pointer) {
  constexpr size_t kMostSteps = 64;
  Terms terms;
  SmallVector<std::pair<Value, int64_t>> pending{{pointer, 1}};
  for (size_t steps = 0; !pending.empty(); ++steps) {
    auto [value, scale] = pending.pop_back_val();
    Operation *op = steps < kMostSteps ? value.getDefiningOp() : nullptr;
    if (auto add = dyn_cast_or_null<AddPtrOp>(op);
        add && getElementBitWidth(add.getOffset().getType()) >= 32) {
      pending.append({{add.getPtr(), scale},
                      {add.getOffset(), scale * getElementBytes(getPointeeType(add.getType()))}});
    } else if (op && (isa<arith::AddIOp, ConvertLayoutOp>(op) || getSourceMap(op))) {
      for (Value operand : op->getOperands())
        pending.emplace_back(operand, scale);
    } else {
      terms[value] += scale;
    }
  }
  return terms;
}

/// The bits of the size of an aligned block that `address` covers without meeting itself, if it
/// provably does.
std::optional<unsigned> findSpanBits(const AxisInfo &address, unsigned elementBytes) {
  constexpr int64_t kLongestSpan = int64_t(1) << 31;
  if (address.exact != lowBits(address.strides.size()))
    return std::nullopt;
  auto strides = address.strides;
  llvm::sort(strides);
  int64_t span = elementBytes;
  for (int64_t stride : strides) {
    if (stride < span || stride > kLongestSpan)
      return std::nullopt;
    span += stride;
  }
  return span <= kLongestSpan ? std::optional(llvm::Log2_64_Ceil(span)) : std::nullopt;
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
      .Case(
          [&](LocalLoadOp load) { accesses(Effect::SharedRead, getViewedBuffer(load.getView())); })
      .Case<WarpgroupDotOp, TensorStoreOp>([&](auto) {
        for (Value operand : op->getOperands())
          if (isa<ViewType>(operand.getType()))
            accesses(Effect::SharedRead, getViewedBuffer(operand));
      })
      .Case([&](LocalStoreOp store) {
        accesses(Effect::SharedWrite, getViewedBuffer(store.getView()));
      })
      .Case([&](SignalWaitOp wait) {
        accesses(Effect::SharedRead, getViewedBuffer(wait.getSignal()));
      })
      .Case<SignalInitOp, SignalDropOp>(
          [&](auto) { accesses(Effect::SharedWrite, op->getOperand(0).getDefiningOp<AllocOp>()); })
      // A copy that has not landed is covered by the wait for it.
      .Case([&](AsyncWaitOp wait) {
        for (Value buffer : wait.getBuffers())
          accesses(Effect::SharedWrite, buffer.getDefiningOp<AllocOp>());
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

/// Whether every address that both ops touch is touched by one and the same thread.
///
/// It is if they deal one injective pattern of offsets to the threads in the same way, and their
/// bases are equal or lie whole blocks apart.
bool Hazards::staysInOneThread(Operation *load, Operation *store, Operation *loop) {
  Layout layout = layoutOf(load);
  GlobalAccess first = *GlobalAccess::of(load);
  GlobalAccess second = *GlobalAccess::of(store);
  if (isPerElement(load) || isPerElement(store) || layout != layoutOf(store) ||
      first.elementBytes() != second.elementBytes() ||
      (layout.replicaBits() && !load->hasAttr(kLoadOnceAttr)))
    return false;
  const AxisInfo &one = getAxes()[first.pointer];
  const AxisInfo &other = getAxes()[second.pointer];
  std::optional<unsigned> spanBits = findSpanBits(one, first.elementBytes());
  if (!spanBits || one.exact != other.exact || one.strides != other.strides)
    return false;

  // A term cancels if both have it and it is the same both times.

  Terms left = splitAddress(first.pointer);
  Terms right = splitAddress(second.pointer);
  auto differsByBlocks = [&](const Terms &terms, const Terms &others) {
    return llvm::all_of(terms, [&](auto term) {
      auto [value, scale] = term;
      const AxisInfo &info = getAxes()[value];
      if (info.exact != lowBits(info.strides.size()))
        return false;
      return (others.lookup(value) == scale && !variesIn(loop, value)) ||
             info.alignBits + log2Exact(scale) >= *spanBits;
    });
  };
  return differsByBlocks(left, right) && differsByBlocks(right, left);
}

/// Stores through one pointer tile are ordered. Two threads can meet at an address if the tile was
/// recomputed in another layout, or if it repeats an address and masks pick different elements.
bool Hazards::mayOvertake(Operation *earlier, Operation *later, Operation *loop) {
  GlobalAccess first = *GlobalAccess::of(earlier);
  GlobalAccess second = *GlobalAccess::of(later);
  if (!isTile(first.pointer.getType()) ||
      !equalIgnoringEncoding(first.pointer.getType(), second.pointer.getType()))
    return false;
  if (layoutOf(earlier) != layoutOf(later))
    return true;
  return first.pointer == second.pointer && second.mask && !variesIn(loop, first.pointer) &&
         !findSpanBits(getAxes()[first.pointer], first.elementBytes());
}

const AxisAnalysis &Hazards::getAxes() {
  if (!axes)
    axes.emplace(function,
                 AxisAnalysis::Options{.trustTileHints = false, .ignoreOffsetWrap = true});
  return *axes;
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
  if (is(Effect::GlobalRead, Effect::GlobalWrite))
    return !inFirstThread() && !staysInOneThread(earlier.op, later.op, loop);
  if (is(Effect::GlobalWrite, Effect::GlobalRead))
    return !inFirstThread() && !staysInOneThread(later.op, earlier.op, loop);
  return is(Effect::GlobalWrite, Effect::GlobalWrite) && mayOvertake(earlier.op, later.op, loop);
}

} // namespace mlir::triton::gpu
