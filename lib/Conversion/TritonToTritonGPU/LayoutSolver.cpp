#include "LayoutSolver.h"

#include "triton/Layout/MinimumCut.h"

#include <deque>

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kMostRounds = 3;
/// How many proposals each node may see on average. This keeps the time linear in the graph's size.
constexpr size_t kProposalsPerNode = 48;

class Solver {
public:
  Solver(const LayoutGraph &graph, const CostModel &costs);
  SmallVector<Layout, 0> solve();

private:
  using Proposal = llvm::MapVector<unsigned, Layout>;

  Proposal spread(unsigned seed, const Layout &wish, size_t mostNodes = SIZE_MAX);
  void shiftConversions();
  bool adoptBestPart(Proposal proposal);
  SmallVector<unsigned> seedsByPriority() const;
  SmallVector<Layout> wishesOf(unsigned seed) const;

  const LayoutGraph &graph;
  const CostModel &costs;
  SmallVector<Layout, 0> layouts;
  /// What each node has been offered in this round.
  SmallVector<SmallVector<Layout, 0>, 0> offered;
  size_t work = 0;
};

Solver::Solver(const LayoutGraph &graph, const CostModel &costs) : graph(graph), costs(costs) {
  for (unsigned node : llvm::seq<unsigned>(graph.nodes.size()))
    layouts.push_back(costs.initial(node));
}

Solver::Proposal Solver::spread(unsigned seed, const Layout &wish, size_t mostNodes) {
  Proposal proposal;
  // Guesses wait at the back, so that a node takes a layout that is certain if it can get one.
  std::deque<std::pair<unsigned, Layout>> certain{{seed, wish}};
  std::deque<std::pair<unsigned, Layout>> guessed;
  while ((!certain.empty() || !guessed.empty()) && proposal.size() < mostNodes) {
    auto &queue = certain.empty() ? guessed : certain;
    auto [index, layout] = std::move(queue.front());
    queue.pop_front();
    if (!proposal.insert({index, layout}).second)
      continue;
    if (!llvm::is_contained(offered[index], layout))
      offered[index].push_back(layout);

    const Node &node = graph.nodes[index];
    for (auto [port, at] : llvm::enumerate(node.ports)) {
      if (at.edges.empty())
        continue;
      Layout here = node.portLayout(port, layout);
      for (unsigned edge : at.edges)
        for (PortRef end : {graph.edges[edge].from, graph.edges[edge].to})
          if (!proposal.contains(end.node))
            if (auto inferred = graph.nodes[end.node].inferFrom(end.port, here))
              (inferred->isGuess ? guessed : certain).emplace_back(end.node, inferred->layout);
    }
  }
  work += proposal.size();
  return proposal;
}

bool Solver::adoptBestPart(Proposal proposal) {
  proposal.remove_if([&](const auto &entry) { return entry.second == layouts[entry.first]; });
  auto questionOf = [&](unsigned node) -> std::optional<unsigned> {
    auto found = proposal.find(node);
    return found == proposal.end() ? std::nullopt : std::optional(found - proposal.begin());
  };
  auto layoutIf = [&](unsigned node, bool adopts) -> const Layout & {
    return adopts ? proposal.find(node)->second : layouts[node];
  };

  struct Pair {
    unsigned first, second;
    std::array<std::array<Cost, 2>, 2> costs;
  };
  SmallVector<Pair> pairs;
  SmallVector<Cost> singles;
  for (const auto &[index, layout] : proposal) {
    Cost &single =
        singles.emplace_back(costs.ofNode(index, layout) - costs.ofNode(index, layouts[index]));
    for (auto [port, at] : llvm::enumerate(graph.nodes[index].ports))
      for (unsigned id : at.edges) {
        const Edge &edge = graph.edges[id];
        auto cost = [&](bool from, bool to) {
          return costs.ofEdge(edge, layoutIf(edge.from.node, from), layoutIf(edge.to.node, to));
        };
        std::optional<unsigned> from = questionOf(edge.from.node);
        std::optional<unsigned> to = questionOf(edge.to.node);
        if (!from || !to)
          single += cost(from.has_value(), to.has_value()) - cost(false, false);
        else if (edge.from.node == index && edge.to.node != index)
          pairs.push_back(
              {*from,
               *to,
               {{{cost(false, false), cost(false, true)}, {cost(true, false), cost(true, true)}}}});
      }
  }

  nereid::MinimumCut cut(proposal.size());
  for (auto [question, cost] : llvm::enumerate(singles))
    cut.addSingle(question, cost);
  for (const Pair &pair : pairs)
    cut.addPair(pair.first, pair.second, pair.costs);
  llvm::BitVector adopts = cut.solve();

  // The cut may have had to simplify the costs, so its answer is checked against the real ones.
  Cost change = 0;
  for (unsigned question : adopts.set_bits())
    change += singles[question];
  for (const Pair &pair : pairs)
    change += pair.costs[adopts[pair.first]][adopts[pair.second]] - pair.costs[0][0];
  if (change >= 0)
    return false;
  for (unsigned question : adopts.set_bits())
    layouts[proposal.begin()[question].first] = proposal.begin()[question].second;
  return true;
}

/// Dots, then accesses, then the rest; within each kind, the busiest first.
SmallVector<unsigned> Solver::seedsByPriority() const {
  auto priority = [&](unsigned index) {
    const Node &node = graph.nodes[index];
    int kind = isa<DotOp, WarpgroupDotOp>(node.op) ? 2 : GlobalAccess::of(node.op).has_value();
    return std::tuple(kind, node.tileBits + 3 * node.loopDepth, ~index);
  };
  SmallVector<unsigned> seeds;
  for (auto [index, node] : llvm::enumerate(graph.nodes))
    if (node.op)
      seeds.push_back(index);
  std::ranges::sort(seeds, std::greater(), priority);
  return seeds;
}

/// A node may like a variation on what it has, or on what it was first offered and turned down.
SmallVector<Layout> Solver::wishesOf(unsigned seed) const {
  SmallVector<Layout> wishes = costs.wishes(seed, layouts[seed]);
  if (!offered[seed].empty() && offered[seed].front() != layouts[seed])
    llvm::append_range(wishes, costs.wishes(seed, offered[seed].front()));
  return wishes;
}

/// A node between two layouts may have been offered only one, so each side of a conversion is
/// offered the other's.
void Solver::shiftConversions() {
  constexpr size_t kNearbyNodes = 12;
  auto layoutAt = [&](PortRef at) {
    return graph.nodes[at.node].portLayout(at.port, layouts[at.node]);
  };
  for (const Edge &edge : graph.edges)
    for (auto [end, other] : {std::pair(edge.to, edge.from), {edge.from, edge.to}})
      if (Layout wanted = layoutAt(other); wanted != layoutAt(end))
        if (auto inferred = graph.nodes[end.node].inferFrom(end.port, wanted))
          adoptBestPart(spread(end.node, inferred->layout, kNearbyNodes));
}

SmallVector<Layout, 0> Solver::solve() {
  SmallVector<unsigned> seeds = seedsByPriority();
  for (unsigned round = 0, changes = 2; round < kMostRounds && changes > 1; ++round) {
    changes = 0;
    offered.assign(graph.nodes.size(), {});
    for (unsigned seed : seeds)
      for (const Layout &wish : wishesOf(seed)) {
        bool isFirstOffer = offered[seed].empty() && round == 0;
        if (!llvm::is_contained(offered[seed], wish) &&
            (isFirstOffer || work < kProposalsPerNode * graph.nodes.size()))
          changes += adoptBestPart(spread(seed, wish));
      }
  }
  shiftConversions();
  return std::move(layouts);
}

} // namespace

SmallVector<Layout, 0> solveLayouts(const LayoutGraph &graph, const CostModel &costs) {
  return Solver(graph, costs).solve();
}

} // namespace mlir::triton::gpu
