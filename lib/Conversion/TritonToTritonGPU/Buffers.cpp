#include "Buffers.h"

#include "CostModel.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Registers.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {

/// The ops from a buffer to a dot that are put off until the dot.
constexpr unsigned kMostSteps = 5;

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

/// The dot that `use` is a factor of, directly or after a few elementwise ops.
static DotOp findDot(OpOperand &use, unsigned steps) {
  Operation *user = use.getOwner();
  if (steps > 0 && isPlainElementwise(user) && user->hasOneUse())
    return findDot(*user->use_begin(), steps - 1);
  return use.getOperandNumber() < 2 ? dyn_cast<DotOp>(user) : DotOp();
}

void stageFactors(FuncOp function) {
  llvm::MapVector<ConvertLayoutOp, bool> keptInRegisters;
  function.walk([&](ConvertLayoutOp convert) {
    auto dots = llvm::map_to_vector(convert->getUses(),
                                    [](OpOperand &use) { return findDot(use, kMostSteps - 1); });
    if (!llvm::is_contained(dots, DotOp()) && getScratchBytes(convert))
      keptInRegisters[convert] = llvm::all_of(dots, hasRoomForFactors);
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
      Operation *user = use.getOwner();
      builder.setInsertionPoint(isKept ? convert->getBlock()->findAncestorOpInBlock(*user) : user);
      use.set(LocalLoadOp::create(builder, convert.getType(), view));
    }
    convert.erase();
  }
}

/// Whether the buffer that `read` reads is still the same at `place`.
static bool lastsUntil(LocalLoadOp read, Operation *place) {
  Operation *next = read;
  while (next && next != place &&
         !isa<BarrierOp, AsyncCopyOp, TensorCopyOp, LoopLikeOpInterface>(next))
    next = next->getNextNode();
  return next == place;
}

/// A copy of `tile` right before `dot`, if it is computed from a buffer in at most `steps` ops.
static Value readAgain(Value tile, DotOp dot, bool mayRepeat, unsigned steps) {
  Operation *op = tile.getDefiningOp();
  if (!op || steps == 0 || (!mayRepeat && !tile.hasOneUse()))
    return {};
  IRMapping copies;
  if (auto read = dyn_cast<LocalLoadOp>(op))
    return lastsUntil(read, dot) ? OpBuilder(dot).clone(*op)->getResult(0) : Value();
  if (isPlainElementwise(op))
    for (Value operand : op->getOperands())
      if (Value copy = readAgain(operand, dot, mayRepeat, steps - 1))
        copies.map(operand, copy);
  return copies.getValueMap().empty() ? Value() : OpBuilder(dot).clone(*op, copies)->getResult(0);
}

void readFactorsLate(FuncOp function) {
  constexpr unsigned kMostKeptBytes = 64 * kWordBytes;
  function.walk([&](DotOp dot) {
    for (OpOperand &use : dot->getOpOperands().take_front(2)) {
      Value factor = use.get();
      unsigned bytes = getLayout(factor).numRegisters() * getElementBytes(factor.getType());
      // A read of one step is where the pipeline wants it.
      if (!getMmaFragments(dot) ||
          getDotBits(dot).k > MmaFragments::depthBits(getElementBytes(factor.getType())))
        if (Value copy = readAgain(factor, dot, bytes > kMostKeptBytes, kMostSteps))
          use.set(copy);
    }
  });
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
