// Writes the chosen layouts into the function.

#include "LayoutSolver.h"

#include "triton/Analysis/DotUnit.h"
#include "triton/Analysis/Scratch.h"
#include "triton/Conversion/Passes.h"

using namespace nereid;

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_ASSIGNLAYOUTSPASS
#include "triton/Conversion/Passes.h.inc"

namespace {

/// The part of `vector` that one instruction of the atomic `op` can update.
BitList limitAtomicVector(Operation *op, BitList vector, const TargetInfo &target) {
  auto update = dyn_cast<AtomicRMWOp>(op);
  Type type = getElementTypeOrSelf(op->getResult(0));
  size_t limit = 0;
  if (update && update.getAtomicRmwOp() == RMWOp::FAdd && !type.isF64())
    limit = target.hasVectorAtomics ? vector.size() : size_t(type.isF16());
  vector.truncate(std::min(vector.size(), limit));
  return vector;
}

void markVectors(FuncOp function, const AxisAnalysis &axes, const TargetInfo &target) {
  function.walk([&](Operation *op) {
    std::optional<GlobalAccess> access = GlobalAccess::of(op);
    if (!access || !isTile(access->pointer.getType()) || op->hasAttr(kVectorAttr))
      return;
    BitList vector = axes.getVectorBits(*access);
    if (isa<AtomicRMWOp, AtomicCASOp>(op))
      vector = limitAtomicVector(op, vector, target);
    if (!vector.empty())
      op->setAttr(kVectorAttr, toAttribute(op->getContext(), vector));
  });
}

void eraseDeadOps(Block &block) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    if (isOpTriviallyDead(&op)) {
      op.erase();
      continue;
    }
    for (Region &region : op.getRegions())
      llvm::for_each(region, eraseDeadOps);
  }
}

class Materializer {
public:
  Materializer(const LayoutGraph &graph, ArrayRef<Layout> layouts)
      : graph(graph), layouts(layouts) {}

  void run();

private:
  Layout layoutAt(PortRef ref) const {
    return graph.nodes[ref.node].portLayout(ref.port, layouts[ref.node]);
  }
  void typeResults(unsigned node);
  void recompute(ArrayRef<std::pair<OpOperand *, Type>> uses);
  Value convert(OpOperand &use, Type type);

  const LayoutGraph &graph;
  ArrayRef<Layout> layouts;
  DenseMap<std::pair<Value, Type>, Value> copies;
};

void Materializer::typeResults(unsigned index) {
  const Node &node = graph.nodes[index];
  std::optional<Layout> asked;
  if (hasFlexibleResult(node, layouts[index]))
    for (const Port &port : llvm::reverse(node.ports))
      if (!port.use && !port.edges.empty())
        asked = layoutAt(graph.edges[port.edges.front()].to);
  for (auto [position, port] : llvm::enumerate(node.ports))
    if (Value result = port.value; !port.use)
      result.setType(
          withLayout(result.getType(), asked.value_or(layoutAt({index, unsigned(position)}))));
}

/// Makes a copy of each recomputed op for each type that is asked of it, directly or not.
void Materializer::recompute(ArrayRef<std::pair<OpOperand *, Type>> uses) {
  auto operandType = [](Operation *op, Type result, Value operand) -> Type {
    if (!isTile(operand.getType()))
      return {};
    Layout layout = findLayout(cast<RankedTensorType>(result)).value();
    if (std::optional<BitMatrix> source = getSourceMap(op))
      layout = layout.mapped(*source, getTileBits(operand.getType()));
    return withLayout(operand.getType(), layout);
  };
  DenseMap<Value, llvm::SmallSetVector<Type, 2>> asked;
  for (auto [use, type] : uses)
    asked[use->get()].insert(type);
  for (Operation *op : llvm::reverse(graph.recomputed))
    for (Type result : asked.lookup(op->getResult(0)))
      for (Value operand : op->getOperands())
        if (Type type = operandType(op, result, operand))
          asked[operand].insert(type);

  for (Operation *op : graph.recomputed)
    for (Type result : asked.lookup(op->getResult(0))) {
      Operation *copy = OpBuilder(op).clone(*op);
      copy->getResult(0).setType(result);
      if (auto constant = dyn_cast<arith::ConstantOp>(copy))
        constant.setValueAttr(
            cast<DenseElementsAttr>(constant.getValue()).reshape(cast<ShapedType>(result)));
      for (OpOperand &use : copy->getOpOperands())
        if (Type type = operandType(op, result, use.get()))
          use.set(copies.at({use.get(), type}));
      copies[{op->getResult(0), result}] = copy->getResult(0);
    }
}

/// A conversion stands beside its operand, outside any loop around the use, and as late as it can.
Value Materializer::convert(OpOperand &use, Type type) {
  Value value = use.get();
  Operation *place = value.getParentBlock()->findAncestorOpInBlock(*use.getOwner());
  Value &converted = copies[{value, type}];
  if (!converted) {
    OpBuilder builder(place);
    converted = ConvertLayoutOp::create(builder, use.getOwner()->getLoc(), type, value);
  } else if (place->isBeforeInBlock(converted.getDefiningOp())) {
    converted.getDefiningOp()->moveBefore(place);
  }
  return converted;
}

void Materializer::run() {
  SmallVector<std::pair<OpOperand *, Type>> uses;
  for (auto [index, node] : llvm::enumerate(graph.nodes)) {
    if (!node.isFork)
      typeResults(index);
    for (auto [position, port] : llvm::enumerate(node.ports))
      if (port.use)
        uses.emplace_back(port.use, withLayout(port.value.getType(),
                                               layoutAt({unsigned(index), unsigned(position)})));
  }
  recompute(uses);
  for (auto [use, type] : uses) {
    if (graph.isRecomputed(use->get()))
      use->set(copies.at({use->get(), type}));
    else if (use->get().getType() != type)
      use->set(convert(*use, type));
  }
  for (Operation *op : llvm::reverse(graph.recomputed))
    op->erase();
}

/// Whether the loop around `dot` can keep the factors that are the same in each trip in registers.
bool hasRoomForFactors(DotOp dot) {
  constexpr unsigned kOtherRegisters = 40;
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
  unsigned registers = kOtherRegisters;
  for (Value tile : held)
    registers += getLayout(tile).numRegisters() * getElementBytes(tile.getType()) / 4;
  return registers <= Launch(dot).maxRegisters();
}

/// Gives each factor that reaches its dots through shared memory a buffer of its own. Both factors
/// are then stored before one barrier, and their fragments are loaded as the dot needs them.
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

struct AssignLayouts : impl::AssignLayoutsPassBase<AssignLayouts> {
  void runOnOperation() override {
    Launch launch(getOperation());
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      if (!function.getBody().hasOneBlock() || llvm::any_of(function.getArgumentTypes(), isTile)) {
        function.emitOpError("must be one block that takes scalars");
        return signalPassFailure();
      }
      eraseDeadOps(function.getBody().front());
      AxisAnalysis axes(function, {});
      markVectors(function, axes, launch.target);
      LayoutGraph graph(function);
      Materializer(graph, solveLayouts(graph, CostModel(graph, axes, launch))).run();
      stageFactors(function);
      function.walk(chooseAddresses);
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
