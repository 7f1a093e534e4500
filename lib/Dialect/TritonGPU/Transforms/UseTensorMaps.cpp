#include "Staging.h"

#include "triton/Analysis/PointerRoots.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_USETENSORMAPSPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

constexpr unsigned kMostDimensions = 5;
constexpr unsigned kShortestRowBytes = 16;

bool hasBulkReduction(DescriptorReduceKind kind, Type element) {
  using enum DescriptorReduceKind;
  if (isa<FloatType>(element))
    return getElementBitWidth(element) == 16 || (element.isF32() && kind == Add);
  return element.isInteger(32) ||
         (element.isInteger(64) && (kind != Add || element.isUnsignedInteger()));
}

bool mayPadWithNan(Value descriptor) {
  if (auto made = descriptor.getDefiningOp<MakeTensorDescOp>())
    return made.getPadding() == PaddingOption::NaN;
  auto function = cast<FuncOp>(descriptor.getParentBlock()->getParentOp());
  auto padding = function.getArgAttrOfType<IntegerAttr>(
      cast<BlockArgument>(descriptor).getArgNumber(), kPaddingNanAttr);
  return !padding || !padding.getValue().isZero();
}

class Selector {
public:
  explicit Selector(FuncOp function);

  bool suitsTensorMap(TypedValue<TensorDescType> descriptor) const;
  /// Whether a tensor map, whose accesses no barrier orders, keeps all the order that is promised.
  bool needsNoOrder(Value descriptor) const;

private:
  PointerRoots roots;
  PointerRoots::Set written, read;
  bool hasExplicitOrder = false;
};

Selector::Selector(FuncOp function)
    : roots(function), written(roots.writtenIn(function)), read(written.size()) {
  function.walk([&](Operation *op) {
    if (isa<LoadOp, AtomicRMWOp, AtomicCASOp, DescriptorLoadOp, DescriptorGatherOp>(op))
      read |= roots.of(op->getOperand(0));
    hasExplicitOrder |= isa<BarrierOp>(op) || releasesProgram(op) || acquiresForProgram(op);
  });
}

bool Selector::needsNoOrder(Value descriptor) const {
  PointerRoots::Set own = roots.of(descriptor);
  return !hasExplicitOrder && !(own.anyCommon(written) && own.anyCommon(read));
}

bool Selector::suitsTensorMap(TypedValue<TensorDescType> descriptor) const {
  RankedTensorType block = descriptor.getType().getBlockType();
  Type element = block.getElementType();
  // The hardware has no NaN to pad 8-bit floats with.
  bool mayNeedNan = element.isFloat(8) && mayPadWithNan(descriptor);
  if (block.getRank() > kMostDimensions || mayNeedNan || descriptor.use_empty() ||
      block.getShape().back() * getElementBytes(descriptor.getType().getSignlessBlockType()) <
          kShortestRowBytes)
    return false;
  return llvm::all_of(descriptor.getUsers(), [&](Operation *user) {
    auto update = dyn_cast<DescriptorReduceOp>(user);
    return update ? hasBulkReduction(update.getKind(), element)
                  : isa<DescriptorLoadOp, DescriptorStoreOp>(user);
  });
}

void rewriteAccess(Operation *access, Value map) {
  ImplicitLocOpBuilder builder(access->getLoc(), access);
  if (auto load = dyn_cast<DescriptorLoadOp>(access)) {
    load.replaceAllUsesWith(
        TensorLoadOp::create(builder, load.getType(), map, load.getIndices()).getResult());
  } else {
    Value tile = access->getOperand(1);
    Value buffer =
        allocateForBlocks(builder, tile.getType(), cast<TensorMapType>(map.getType()), 1);
    Value view = ViewOp::create(builder, buffer, Value());
    LocalStoreOp::create(builder, tile, view);
    auto update = dyn_cast<DescriptorReduceOp>(access);
    TensorStoreOp::create(builder, map, access->getOperands().drop_front(2), view,
                          update ? update.getKindAttr() : DescriptorReduceKindAttr());
  }
  access->erase();
}

void useTensorMaps(FuncOp function) {
  SmallVector<TypedValue<TensorDescType>> descriptors;
  for (Value argument : function.getArguments())
    if (auto descriptor = dyn_cast<TypedValue<TensorDescType>>(argument))
      descriptors.push_back(descriptor);
  size_t numParameters = descriptors.size();
  function.walk([&](MakeTensorDescOp made) { descriptors.push_back(made.getResult()); });
  if (descriptors.empty())
    return;
  Selector selector(function);
  SmallVector<bool> isChosen = llvm::map_to_vector(descriptors, [&](auto descriptor) {
    return selector.suitsTensorMap(descriptor) && selector.needsNoOrder(descriptor);
  });

  OpBuilder builder(function.getContext());
  SmallVector<Attribute> parameters(numParameters, builder.getUnitAttr());
  Value scratch;
  unsigned numMade = 0;
  for (auto [index, descriptor] : llvm::enumerate(descriptors)) {
    if (!isChosen[index])
      continue;
    auto type = TensorMapType::get(builder.getContext(), descriptor.getType().getBlockType());
    SmallVector<Operation *> accesses(descriptor.getUsers());
    auto made = descriptor.getDefiningOp<MakeTensorDescOp>();
    Value map = descriptor;
    if (made) {
      if (!scratch)
        scratch =
            function.front().addArgument(PointerType::get(builder.getI8Type()), function.getLoc());
      builder.setInsertionPoint(made);
      map = MakeTensorMapOp::create(builder, made.getLoc(), type, scratch, made.getBase(),
                                    made.getShape(), made.getStrides(), numMade++,
                                    made.getPadding() == PaddingOption::NaN);
    } else {
      parameters[index] = TypeAttr::get(type);
    }
    for (Operation *access : accesses)
      rewriteAccess(access, map);
    if (made)
      made.erase();
    else
      map.setType(type);
  }
  cast<FunctionOpInterface>(*function).setType(
      builder.getFunctionType(function.front().getArgumentTypes(), {}));
  Operation *module = function->getParentOp();
  module->setAttr(kDescriptorParametersAttr, builder.getArrayAttr(parameters));
  module->setAttr(kTensorMapsAttr, builder.getI32IntegerAttr(int32_t(numMade)));
}

struct UseTensorMaps : impl::UseTensorMapsPassBase<UseTensorMaps> {
  void runOnOperation() override {
    if (Launch(getOperation()).target.hasTma)
      llvm::for_each(getOperation().getOps<FuncOp>(), useTensorMaps);
  }
};

} // namespace
} // namespace mlir::triton::gpu
