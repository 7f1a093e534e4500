#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {

Bits getCombinedAxis(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return axisBits(getShape(op->getOperand(0).getType()),
                  reduce ? reduce.getAxis() : cast<ScanOp>(op).getAxis());
}

bool savesShared(Operation *op) {
  return op->getParentOfType<ModuleOp>()->hasAttr(kSaveSharedAttr);
}

std::optional<WarpConversion> planConversion(ConvertLayoutOp op) {
  auto plan = savesShared(op) ? planWithinWarps : planUnlessShared;
  return plan(getLayout(op.getSrc()), getLayout(op), getElementBytes(op.getType()));
}

std::optional<PartialExchange> getPartialExchange(Operation *op) {
  Layout source = getLayout(op->getOperand(0));
  Bits axis = getCombinedAxis(op);
  if (!crossesWarps(source, axis))
    return std::nullopt;
  return isa<ScanOp>(op) ? planScanExchange(source, axis)
                         : planReduceExchange(source, axis, getLayout(op->getResult(0)));
}

bool sharesResultWithReplicas(Operation *op) {
  bool runsOnce = isa<AtomicRMWOp, AtomicCASOp>(op) || op->hasAttr(kLoadOnceAttr);
  return runsOnce && !op->use_empty() && getLayout(op->getResult(0)).replicaBits() != 0;
}

Bits getGatherRounds(GatherOp op) {
  constexpr unsigned kLargestTable = 16 * 1024;
  Type source = op.getSrc().getType();
  Bits rounds = getLayout(op.getSrc()).inRegisters() & ~axisBits(getShape(source), op.getAxis());
  while (rounds && getTileBytes(source) >> (std::popcount(rounds) - 1) <= kLargestTable)
    rounds &= rounds - 1;
  return rounds;
}

unsigned getScratchBytes(Operation *op) {
  if (auto convert = dyn_cast<ConvertLayoutOp>(op))
    return planConversion(convert)
               ? 0
               : getTileBytes(convert.getType()) >> std::popcount(convert.getRounds());
  if (isa<ReduceOp, ScanOp>(op)) {
    unsigned bytes = 0;
    if (std::optional<PartialExchange> exchange = getPartialExchange(op))
      for (Type type : op->getOperandTypes())
        bytes +=
            llvm::alignTo(getElementBytes(type) << exchange->from.tileBits(), kScratchAlignment);
    return bytes;
  }
  if (isa<MakeTensorMapOp>(op))
    return kTensorMapBytes;
  if (auto gather = dyn_cast<GatherOp>(op))
    return getTileBytes(gather.getSrc().getType()) >> std::popcount(getGatherRounds(gather));
  if (isa<HistogramOp>(op) ||
      (sharesResultWithReplicas(op) && getLayout(op->getResult(0)).replicaBits() >= kWarpSize))
    return getTileBytes(op->getResult(0).getType());
  return 0;
}

unsigned getSharedBytes(Operation *op) {
  if (auto alloc = dyn_cast<AllocOp>(op))
    return alloc.getType().getSlots() * getTileBytes(alloc.getType().getTile());
  return getScratchBytes(op);
}

unsigned getSharedAlignment(Operation *op) {
  // The hardware's swizzles go by the absolute address, and repeat after eight rows.
  if (isa<AllocOp>(op) && Launch(op).target.hasTma)
    return std::clamp(std::bit_floor(getSharedBytes(op)), kBankRowBytes, 8 * kBankRowBytes);
  return isa<AllocOp, MakeTensorMapOp>(op) ? kBankRowBytes : kScratchAlignment;
}

} // namespace mlir::triton::gpu
