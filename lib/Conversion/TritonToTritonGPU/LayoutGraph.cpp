#include "LayoutGraph.h"

#include "triton/Analysis/Joins.h"
#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

bool isTensor(Value value) { return isa<RankedTensorType>(value.getType()); }

void addUse(Node &node, OpOperand &use, std::optional<BitMatrix> map) {
  if (isTensor(use.get()))
    node.ports.push_back({use.get(), &use, std::move(map)});
}

void addResults(Node &node, ValueRange results, const BitMatrix &map) {
  for (Value result : results)
    if (isTensor(result))
      node.ports.push_back({result, nullptr, map});
}

void addUses(Node &node, MutableArrayRef<OpOperand> uses, const BitMatrix &map) {
  for (OpOperand &use : uses)
    addUse(node, use, map);
}

/// Into a tile with a last axis of two more, which thereby lies in registers.
BitMatrix intoPairs(unsigned tileBits) { return BitMatrix(splitBits(lowBits(tileBits) << 1)); }

} // namespace

unsigned countInstructions(Operation *op) {
  if (isa<math::ExpOp, math::Exp2Op, math::SqrtOp, math::RsqrtOp, arith::DivFOp, MulhiUIOp>(op))
    return 4;
  bool isCall = isa<ExternElementwiseOp, PreciseDivFOp, PreciseSqrtOp, math::LogOp, math::Log2Op,
                    math::SinOp, math::CosOp, math::ErfOp, math::TanhOp>(op);
  return isCall ? 16 : 1;
}

Layout Node::portLayout(unsigned port, const Layout &layout) const {
  const Port &at = ports[port];
  if (at.map)
    return layout.mapped(*at.map, getTileBits(at.value.getType()));
  return getOperandLayouts(op, layout)[at.use->getOperandNumber()];
}

std::optional<Node::Inferred> Node::inferFrom(unsigned port, const Layout &wanted) const {
  const Port &at = ports[port];
  std::optional<MmaFragments> mma = getMmaFragments(op);
  if (!at.map) {
    if (!mma || at.use->getOperandNumber() != 0)
      return std::nullopt;
    BitMatrix toRows = getDotBits(op).rowInA().transposed(wanted.tileBits());
    Layout sum = mma->accumulatorWith(wanted.mapped(toRows, tileBits).warps());
    if (!mma->isAccumulator(sum) || mma->operandA(sum) != wanted)
      return std::nullopt;
    return Inferred{sum, false};
  }

  Layout known = wanted.mapped(at.map->transposed(wanted.tileBits()), tileBits);
  if (mma && !mma->isAccumulator(known))
    return std::nullopt;
  // Threads that the port does not tell apart can divide the bits that it lacks.
  Layout spread = known.spreadOver(splitBits(at.map->zeroColumns()));
  return Inferred{spread, at.map->zeroColumns() != 0 || portLayout(port, spread) != wanted};
}

LayoutGraph::LayoutGraph(FuncOp function) {
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    addOp(op);
    return hasPerElementRegion(op) ? WalkResult::skip() : WalkResult::advance();
  });
  connect();
}

Node &LayoutGraph::addNode(Operation *op, Type tile, Operation *place) {
  return nodes.emplace_back(Node{op, getTileBits(tile), getLoopDepth(place)});
}

void LayoutGraph::addOp(Operation *op) {
  for (const Join &join : getJoins(op)) {
    if (!isTensor(join.outputs.front()))
      continue;
    Node &node = addNode(nullptr, join.outputs.front().getType(), join.inputs.back()->getOwner());
    for (OpOperand *input : join.inputs)
      addUse(node, *input, BitMatrix::identity(node.tileBits));
    addResults(node, join.outputs, BitMatrix::identity(node.tileBits));
  }
  if (isa<scf::SCFDialect>(op->getDialect()) ||
      (llvm::none_of(op->getOperands(), isTensor) && llvm::none_of(op->getResults(), isTensor)))
    return;

  std::optional<BitMatrix> source = getSourceMap(op);
  bool isPlain = source || op->getNumOperands() == 0 || isElementwise(op);
  if (isPlain && op->getNumResults() == 1 && isMemoryEffectFree(op) && countInstructions(op) == 1 &&
      llvm::all_of(op->getOperands(), [&](Value v) { return !isTensor(v) || isRecomputed(v); })) {
    recomputed.insert(op);
    return;
  }

  MutableArrayRef<OpOperand> uses = op->getOpOperands();
  // A node over `tile`, with the maps to its operands and its results.
  auto add = [&](Value tile, MutableArrayRef<OpOperand> operands, ValueRange results,
                 const std::optional<BitMatrix> &toOperands = {},
                 const std::optional<BitMatrix> &toResults = {}) {
    Node &node = addNode(op, tile.getType(), op);
    addUses(node, operands, toOperands.value_or(BitMatrix::identity(node.tileBits)));
    addResults(node, results, toResults.value_or(BitMatrix::identity(node.tileBits)));
  };
  if (source) {
    add(op->getResult(0), uses, op->getResults(), source);
  } else if (isa<ReduceOp>(op)) {
    add(uses[0].get(), uses, op->getResults(), {},
        BitMatrix::dropping(getTileBits(uses[0].get().getType()), getCombinedAxis(op)));
  } else if (isa<JoinOp>(op)) {
    add(uses[0].get(), uses, op->getResults(), {}, intoPairs(getTileBits(uses[0].get().getType())));
  } else if (isa<SplitOp>(op)) {
    add(op->getResult(0), uses, op->getResults(),
        intoPairs(getTileBits(op->getResult(0).getType())));
  } else if (isa<DotOp, WarpgroupDotOp>(op)) {
    add(op->getResult(0), uses.drop_front(2), op->getResults());
    addUse(nodes.back(), uses[0], std::nullopt);
    addUse(nodes.back(), uses[1], std::nullopt);
  } else if (isa<GatherOp, HistogramOp>(op)) {
    // These go through shared memory, so what goes in and what comes out are unrelated.
    size_t inputs = isa<GatherOp>(op) ? 1 : uses.size();
    add(uses[0].get(), uses.take_front(inputs), {});
    add(op->getResult(0), uses.drop_front(inputs), op->getResults());
  } else if (isa<PrintOp>(op)) {
    for (OpOperand &use : uses)
      add(use.get(), use, {});
  } else {
    auto tiles = llvm::concat<Value>(op->getOperands(), op->getResults());
    add(*llvm::find_if(tiles, isTensor), uses, op->getResults());
  }
}

void LayoutGraph::connect() {
  llvm::MapVector<Value, PortRef> definitions;
  DenseMap<Value, SmallVector<PortRef, 2>> uses;
  for (auto [node, at] : llvm::enumerate(nodes))
    for (auto [index, port] : llvm::enumerate(at.ports)) {
      PortRef ref{unsigned(node), unsigned(index)};
      if (port.use)
        uses[port.value].push_back(ref);
      else
        definitions[port.value] = ref;
    }

  auto link = [&](PortRef from, PortRef to) {
    nodes[from.node].ports[from.port].edges.push_back(edges.size());
    nodes[to.node].ports[to.port].edges.push_back(edges.size());
    edges.push_back({from, to});
  };
  for (auto [value, from] : definitions) {
    ArrayRef<PortRef> users = uses[value];
    // Uses that agree share one conversion, which a node between them and the definition expresses.
    if (users.size() > 1) {
      Node &fork = addNode(nullptr, value.getType(), &value.getParentBlock()->front());
      addResults(fork, value, BitMatrix::identity(fork.tileBits));
      fork.isFork = true;
      PortRef forked{unsigned(nodes.size() - 1), 0};
      link(from, forked);
      from = forked;
    }
    for (PortRef user : users)
      link(from, user);
  }
}

} // namespace mlir::triton::gpu
