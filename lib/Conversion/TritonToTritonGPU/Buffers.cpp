#include "Buffers.h"

#include "CostModel.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Registers.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {

/// Whether the loop around `dot` can keep the factors that are the same in each trip in registers.
static bool hasRoomForFactors(DotOp dot) {
  auto loop = dot->getParentOfType<LoopLikeOpInterface>();
  if (!loop)
    return true;
  llvm::SetVector<Value> held;
  loop->walk([&](DotOp inner) {
    // An accumulator shares its registers with the result.
    held.remove(inner.getC());
    held.insert(inner);
    for (Value factor : {inner.getA(), inner.getB()})
      if (loop.isDefinedOutsideOfLoop(factor))
        held.insert(factor);
  });
  return fitInRegisters(Launch(dot), llvm::to_vector(ValueRange(held.getArrayRef()).getTypes()));
}

void stageFactors(FuncOp function) {
  llvm::MapVector<ConvertLayoutOp, bool> keptInRegisters;
  function.walk([&](DotOp dot) {
    for (Value factor : {dot.getA(), dot.getB()})
      if (auto convert = factor.getDefiningOp<ConvertLayoutOp>();
          convert && getScratchBytes(convert) &&
          llvm::all_of(convert->getUsers(), llvm::IsaPred<DotOp>))
        keptInRegisters.insert({convert, true}).first->second &= hasRoomForFactors(dot);
  });
  for (auto [convert, isKept] : keptInRegisters) {
    // The barrier that ends a pipeline's prologue can serve this store too.
    Operation *place = convert;
    while (isa_and_nonnull<BarrierOp, AsyncWaitOp, LocalLoadOp>(place->getPrevNode()) &&
           place->getPrevNode() != convert.getSrc().getDefiningOp())
      place = place->getPrevNode();
    ImplicitLocOpBuilder builder(convert.getLoc(), place);
    Value view = ViewOp::create(builder, AllocOp::create(builder, convert.getType(), 1), Value());
    LocalStoreOp::create(builder, convert.getSrc(), view);
    for (OpOperand &use : llvm::make_early_inc_range(convert->getUses())) {
      Operation *dot = use.getOwner();
      builder.setInsertionPoint(isKept ? convert->getBlock()->findAncestorOpInBlock(*dot) : dot);
      use.set(LocalLoadOp::create(builder, convert.getType(), view));
    }
    convert.erase();
  }
}

void chooseAddresses(AllocOp alloc) {
  if (alloc.getAddress())
    return;
  RankedTensorType tile = alloc.getType().getTile();
  SmallVector<SharedUser> users;
  SmallVector<FactorLayout, 2> required;
  for (Operation *user : alloc->getUsers())
    if (auto view = dyn_cast<ViewOp>(user))
      for (Operation *access : view->getUsers()) {
        if (isa<WarpgroupDotOp>(access))
          required = getRequiredLayouts(view);
        if (!isa<LocalLoadOp, LocalStoreOp, AsyncCopyOp>(access))
          continue;
        SharedUser seen = getSharedUser(access);
        BitMatrix map = view.getMap();
        seen.layout = seen.layout.mapped(map, getTileBits(tile));
        seen.preferred = BitList(BitMatrix(seen.preferred).then(map).getColumns());
        if (seen.contiguous)
          seen.contiguous = BitList(BitMatrix(*seen.contiguous).then(map).getColumns());
        if (!llvm::is_contained(users, seen))
          users.push_back(seen);
      }
  BitMatrix address = BitMatrix::identity(getTileBits(tile));
  if (!required.empty())
    address = std::ranges::min(required, {}, [&](const FactorLayout &layout) {
                return users.empty() ? 0
                                     : planSharedAccess(users.front(),
                                                        {layout.address(), layout.elementBytes})
                                           .cost();
              }).address();
  else if (!users.empty())
    address = chooseSharedLayout(users, getElementBytes(tile)).address;
  alloc.setAddressAttr(toAttribute(alloc.getContext(), address.getColumns()));
}

} // namespace mlir::triton::gpu
