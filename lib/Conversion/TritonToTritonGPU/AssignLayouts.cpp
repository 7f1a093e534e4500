// Writes the chosen layouts into the function.
//
// Before: tt.store %q, tt.trans(tt.load %p)
// After:  %x = tt.load %p : #by_rows
//         tt.store %q, ttg.convert_layout(tt.trans %x) : #by_rows

#include "Buffers.h"
#include "LayoutSolver.h"

#include "triton/Conversion/Passes.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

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

struct AssignLayouts : impl::AssignLayoutsPassBase<AssignLayouts> {
  void runOnOperation() override {
    Launch launch(getOperation());
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      if (!function.getBody().hasOneBlock() || llvm::any_of(function.getArgumentTypes(), isTile)) {
        function.emitOpError("must be one block that takes scalars");
        return signalPassFailure();
      }
      if (hasOp(function,
                [](Operation *op) { return llvm::any_of(op->getResultTypes(), needsPadding); })) {
        function.emitOpError("has tiles that triton-pad-tiles must pad first");
        return signalPassFailure();
      }
      eraseDeadOps(function.getBody().front());
      AxisAnalysis axes(function, {});
      markVectors(function, axes, launch.target);
      LayoutGraph graph(function);
      Materializer(graph,
                   solveLayouts(graph, CostModel(graph, axes, launch, savesShared(function))))
          .run();
      stageFactors(function);
      readFactorsLate(function);
      eraseDeadOps(function.getBody().front());
      function.walk(chooseAddresses);
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
