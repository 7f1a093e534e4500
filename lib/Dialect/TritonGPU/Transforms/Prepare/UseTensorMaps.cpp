// Before: %x = tt.descriptor_load tt.make_tensor_descriptor(%base, ...)[%i]
// After:  %x = ttg.tensor_load ttg.make_tensor_map(%scratch, %base, ...)[%i]

#include "../Staging.h"
#include "TensorStoreOrder.h"

#include "triton/Analysis/PointerRoots.h"
#include "triton/Dialect/Triton/Transforms/Passes.h"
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

/// Whether `descriptor` has not passed through a loop, a branch or a select.
bool isDirect(Value descriptor) {
  auto argument = dyn_cast<BlockArgument>(descriptor);
  return argument ? isa<FuncOp>(argument.getOwner()->getParentOp())
                  : isa<MakeTensorDescOp>(descriptor.getDefiningOp());
}

bool mayPadWithNan(Value descriptor) {
  if (auto made = descriptor.getDefiningOp<MakeTensorDescOp>())
    return made.getPadding() == PaddingOption::NaN;
  auto function = cast<FuncOp>(descriptor.getParentBlock()->getParentOp());
  auto padding = function.getArgAttrOfType<IntegerAttr>(
      cast<BlockArgument>(descriptor).getArgNumber(), kPaddingNanAttr);
  return !padding || !padding.getValue().isZero();
}

using Descriptor = TypedValue<TensorDescType>;

/// PyTorch's C++ wrapper makes the map of a parameter itself, and swizzles rows of these lengths
/// even in a block that has too few of them for the pattern.
bool mayComeWithAnotherSwizzle(Descriptor descriptor) {
  RankedTensorType block = descriptor.getType().getBlockType();
  nereid::BoxLayout layout = getBoxLayout(TensorMapType::get(block.getContext(), block));
  int64_t rowBytes = block.getShape().back() * layout.elementBytes;
  return isa<BlockArgument>(descriptor) && block.getRank() > 1 && rowBytes >= 32 &&
         rowBytes <= 128 && layout.swizzleMode() == 0;
}

bool suitsTensorMap(Descriptor descriptor) {
  RankedTensorType block = descriptor.getType().getBlockType();
  Type element = block.getElementType();
  // The hardware has no NaN to pad 8-bit floats with.
  bool mayNeedNan = element.isFloat(8) && mayPadWithNan(descriptor);
  if (block.getRank() > kMostDimensions || mayNeedNan || needsPadding(block) ||
      descriptor.use_empty() ||
      block.getShape().back() * getElementBytes(descriptor.getType().getSignlessBlockType()) <
          kShortestRowBytes ||
      mayComeWithAnotherSwizzle(descriptor))
    return false;
  return llvm::all_of(descriptor.getUsers(), [&](Operation *user) {
    auto update = dyn_cast<DescriptorReduceOp>(user);
    return update ? hasBulkReduction(update.getKind(), element)
                  : isa<DescriptorLoadOp, DescriptorStoreOp>(user);
  });
}

/// The arguments whose accesses need an order that tensor maps cannot keep. No barrier orders a
/// tensor copy, and only its own thread can wait for it, which suffices among tensor stores alone.
PointerRoots::Set findOrderedRoots(FuncOp function, const PointerRoots &roots) {
  PointerRoots::Set written = roots.writtenIn(function);
  PointerRoots::Set usedOtherwise(written.size());
  bool hasExplicitOrder = false;
  function.walk([&](Operation *op) {
    hasExplicitOrder |= isa<BarrierOp>(op) || releasesProgram(op) || acquiresForProgram(op);
    if (isa<DescriptorStoreOp, DescriptorReduceOp>(op)) {
      auto descriptor = cast<Descriptor>(op->getOperand(0));
      if (!isDirect(descriptor) || !suitsTensorMap(descriptor))
        usedOtherwise |= roots.of(descriptor);
    } else if (GlobalAccess::of(op) ||
               isa<DescriptorLoadOp, DescriptorGatherOp, DescriptorScatterOp>(op)) {
      usedOtherwise |= roots.of(op->getOperand(0));
    }
  });
  // A descriptor that may point into either of two arguments takes the other along.
  PointerRoots::Set ordered = hasExplicitOrder ? written.set() : written & usedOtherwise;
  for (size_t known = 0; std::exchange(known, ordered.count()) != ordered.count();)
    function.walk([&](MakeTensorDescOp made) {
      if (roots.of(made).anyCommon(ordered))
        ordered |= roots.of(made) & written;
    });
  return ordered;
}

void rewriteAccess(Operation *access, Value map, bool waits) {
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
                          update ? update.getKindAttr() : DescriptorReduceKindAttr(), waits);
  }
  access->erase();
}

void useTensorMaps(FuncOp function) {
  SmallVector<Descriptor> descriptors;
  for (Value argument : function.getArguments())
    if (auto descriptor = dyn_cast<Descriptor>(argument))
      descriptors.push_back(descriptor);
  size_t numParameters = descriptors.size();
  function.walk([&](MakeTensorDescOp made) { descriptors.push_back(made.getResult()); });
  if (descriptors.empty())
    return;
  PointerRoots roots(function);
  PointerRoots::Set ordered = findOrderedRoots(function, roots);
  SmallVector<bool> isChosen = llvm::map_to_vector(descriptors, [&](Descriptor descriptor) {
    return suitsTensorMap(descriptor) && !roots.of(descriptor).anyCommon(ordered);
  });
  SmallVector<Operation *> stores;
  function.walk([&](Operation *op) {
    if (isa<DescriptorStoreOp, DescriptorReduceOp>(op) &&
        !roots.of(op->getOperand(0)).anyCommon(ordered))
      stores.push_back(op);
  });
  DenseSet<Operation *> waiting = findWaitingStores(stores, roots);

  OpBuilder builder(function.getContext());
  SmallVector<Attribute> parameters(numParameters, builder.getUnitAttr());
  Value scratch;
  unsigned numMade = 0;
  for (auto [index, descriptor] : llvm::enumerate(descriptors)) {
    if (!isChosen[index]) {
      auto rank = int32_t(descriptor.getType().getBlockType().getRank());
      if (index < numParameters && rank <= int32_t(kMostDimensions))
        function.setArgAttr(cast<BlockArgument>(descriptor).getArgNumber(), kInTensorMapAttr,
                            builder.getI32IntegerAttr(rank));
      continue;
    }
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
      rewriteAccess(access, map, waiting.contains(access));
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
