// A function as a graph whose nodes each take one layout.

#pragma once

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

namespace mlir::triton::gpu {

/// About how many instructions an elementwise op takes for each element.
unsigned countInstructions(Operation *op);

/// An operand or a result of a node. Its layout follows from the node's.
struct Port {
  Value value;
  /// Null for a result.
  OpOperand *use;
  /// From the node's tile bits to this tile's. The factors of a dot have none.
  std::optional<BitMatrix> map;
  SmallVector<unsigned, 1> edges = {};
};

/// An op, a variable of a loop or conditional, or the place where a value's uses part ways.
struct Node {
  /// Null unless the node is an op.
  Operation *op;
  unsigned tileBits;
  unsigned loopDepth;
  SmallVector<Port, 3> ports = {};
  bool isFork = false;

  Layout portLayout(unsigned port, const Layout &layout) const;

  struct Inferred {
    Layout layout;
    /// Whether the port left part of it open.
    bool isGuess;
  };
  /// A layout of the node in which `port` has `wanted`, if there is one.
  std::optional<Inferred> inferFrom(unsigned port, const Layout &wanted) const;
};

struct PortRef {
  unsigned node, port;
};

/// A value's way from its definition to a use. It takes a conversion if their layouts differ.
struct Edge {
  PortRef from, to;
};

/// Tiles that can be recomputed from scalars are left out: they take whatever layout is asked for.
class LayoutGraph {
public:
  explicit LayoutGraph(FuncOp function);

  const Port &operator[](PortRef ref) const { return nodes[ref.node].ports[ref.port]; }
  bool isRecomputed(Value value) const { return recomputed.contains(value.getDefiningOp()); }

  SmallVector<Node, 0> nodes;
  SmallVector<Edge> edges;
  /// In program order.
  llvm::SetVector<Operation *> recomputed;

private:
  void addOp(Operation *op);
  Node &addNode(Operation *op, Type tile, Operation *place);
  void connect();
};

} // namespace mlir::triton::gpu
