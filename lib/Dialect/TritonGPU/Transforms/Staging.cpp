#include "Staging.h"

#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

bool keepsElements(Operation *op) { return isa_and_nonnull<TransOp, ReshapeOp, ExpandDimsOp>(op); }

void readUses(Value tile, Value buffer, Value slot, const BitMatrix &toBuffer) {
  ImplicitLocOpBuilder builder(tile.getLoc(), tile.getContext());
  auto read = [&]() -> Value {
    Value view = ViewOp::create(builder, buffer, slot, getShape(tile.getType()), toBuffer, 0);
    return LocalLoadOp::create(builder, view);
  };
  Value common;
  for (OpOperand &use : llvm::make_early_inc_range(tile.getUses())) {
    Operation *user = use.getOwner();
    if (keepsElements(user)) {
      readUses(user->getResult(0), buffer, slot, getSourceMap(user)->then(toBuffer));
      user->erase();
    } else if (isa<DotOp>(user) && use.getOperandNumber() < 2) {
      builder.setInsertionPoint(user);
      use.set(read());
    } else {
      builder.setInsertionPointAfterValue(tile);
      use.set(common = common ? common : read());
    }
  }
}

/// Gives the buffer behind `view` a layout in which `wgmma` can read it as factor `operand`, if
/// that also suits the copies that fill it.
bool layOutAsFactor(ViewOp view, unsigned operand) {
  AllocOp buffer = view.getAlloc();
  unsigned tileBits = getTileBits(buffer.getType().getTile());
  if (view.getMap().size() != tileBits)
    return false;
  BitList vector = getVectorBits(buffer);

  for (const FactorLayout &layout : getFactorLayouts(view.getType(), operand)) {
    BitMatrix address = view.getMap().transposed(tileBits).then(layout.address());
    if (buffer.getAddress()
            ? toMatrix(*buffer.getAddress()) == address
            : BitMatrix(vector).then(address) == BitMatrix::identity(vector.size())) {
      buffer.setAddressAttr(toAttribute(view.getContext(), address.getColumns()));
      return true;
    }
  }
  return false;
}

/// Factor `operand` of `dot`, as a view unless it is better off in registers.
Value getFactor(DotOp dot, unsigned operand) {
  Value tile = dot->getOperand(operand);
  if (auto read = tile.getDefiningOp<LocalLoadOp>();
      read && layOutAsFactor(read.getView().getDefiningOp<ViewOp>(), operand))
    return read.getView();
  Value source = tile;
  while (keepsElements(source.getDefiningOp()))
    source = source.getDefiningOp()->getOperand(0);
  if (operand == 0 && !source.getDefiningOp<LoadOp>())
    return tile;

  ImplicitLocOpBuilder builder(dot.getLoc(), tile.getParentBlock()->findAncestorOpInBlock(*dot));
  Value view = ViewOp::create(builder, AllocOp::create(builder, tile.getType(), 1), Value());
  LocalStoreOp::create(builder, tile, view);
  return view;
}

} // namespace

AllocOp allocateForBlocks(ImplicitLocOpBuilder &builder, Type tile, TensorMapType map,
                          unsigned slots) {
  auto buffer = AllocOp::create(builder, tile, slots);
  buffer.setAddressAttr(
      toAttribute(builder.getContext(), getBoxLayout(map).address().getColumns()));
  return buffer;
}

AllocOp allocateSignals(ImplicitLocOpBuilder &builder, unsigned slots) {
  return AllocOp::create(builder, RankedTensorType::get({1}, builder.getI64Type()), slots);
}

void readFromBuffer(Value tile, Value buffer, Value slot) {
  readUses(tile, buffer, slot, BitMatrix::identity(getTileBits(tile.getType())));
}

void pairColumnsIfBytes(DotOp dot) {
  auto read = dot.getB().getDefiningOp<LocalLoadOp>();
  if (!read || getElementBytes(read.getType()) != 1 || getDotBits(dot).n < 4)
    return;
  auto view = read.getView().getDefiningOp<ViewOp>();
  if (view.getMap().getColumns().take_front(4) == ArrayRef(getVectorBits(view.getAlloc())))
    dot->setAttr(kPairedColumnsAttr, UnitAttr::get(dot.getContext()));
}

WarpgroupDotOp convertToWarpgroupDot(DotOp dot) {
  Value a = getFactor(dot, 0);
  Value b = getFactor(dot, 1);
  OpBuilder builder(dot);
  auto converted = WarpgroupDotOp::create(builder, dot.getLoc(), a, b, dot.getC(), Value());
  if (Attribute extents = dot->getAttr(kExtentsAttr))
    converted->setAttr(kExtentsAttr, extents);
  llvm::SmallSetVector<Operation *, 2> sources;
  sources.insert_range(ArrayRef{dot.getA().getDefiningOp(), dot.getB().getDefiningOp()});
  dot.replaceAllUsesWith(converted.getResult());
  dot.erase();
  for (Operation *source : sources)
    if (isa_and_nonnull<LocalLoadOp>(source) && source->use_empty())
      source->erase();
  return converted;
}

} // namespace mlir::triton::gpu
