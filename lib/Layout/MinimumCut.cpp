// Dinic's maximum flow. The questions that stay connected to the sink are answered yes.

#include "triton/Layout/MinimumCut.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <limits>

namespace nereid {

static constexpr unsigned kUnreached = ~0U;

void MinimumCut::addArc(unsigned from, unsigned to, int64_t capacity) {
  if (capacity <= 0)
    return;
  arcsOf[from].push_back(arcs.size());
  arcs.push_back({to, capacity});
  arcsOf[to].push_back(arcs.size());
  arcs.push_back({from, 0});
}

void MinimumCut::addPair(unsigned first, unsigned second,
                         std::array<std::array<int64_t, 2>, 2> costs) {
  // Arcs both ways keep the common case, a cost for disagreeing, free of single costs.
  int64_t agreeing = costs[1][1] - costs[0][0];
  int64_t noYes = costs[0][1] - costs[0][0] - agreeing;
  int64_t yesNo = costs[1][0] - costs[0][0];
  int64_t shifted = noYes < 0 ? -noYes : std::min<int64_t>(yesNo, 0);
  addSingle(first, shifted);
  addSingle(second, agreeing - shifted);
  addArc(first, second, noYes + shifted);
  addArc(second, first, yesNo - shifted);
}

llvm::SmallVector<unsigned> MinimumCut::distancesTo(unsigned sink) const {
  llvm::SmallVector<unsigned> distance(arcsOf.size(), kUnreached);
  llvm::SmallVector<unsigned> queue{sink};
  distance[sink] = 0;
  for (size_t next = 0; next < queue.size(); ++next)
    for (unsigned arc : arcsOf[queue[next]])
      if (unsigned from = arcs[arc].to;
          arcs[arc ^ 1].capacity > 0 && distance[from] == kUnreached) {
        distance[from] = distance[queue[next]] + 1;
        queue.push_back(from);
      }
  return distance;
}

void MinimumCut::saturateShortestPaths(unsigned source, unsigned sink,
                                       llvm::ArrayRef<unsigned> distance) {
  llvm::SmallVector<unsigned> tried(arcsOf.size(), 0);
  llvm::SmallVector<unsigned> path;
  while (true) {
    unsigned at = path.empty() ? source : arcs[path.back()].to;
    if (at == sink) {
      int64_t flow = std::numeric_limits<int64_t>::max();
      for (unsigned arc : path)
        flow = std::min(flow, arcs[arc].capacity);
      for (unsigned arc : path) {
        arcs[arc].capacity -= flow;
        arcs[arc ^ 1].capacity += flow;
      }
      path.clear();
    } else if (tried[at] < arcsOf[at].size()) {
      // From the source any length will do, which saves a phase for each.
      unsigned arc = arcsOf[at][tried[at]];
      unsigned ahead = distance[arcs[arc].to];
      bool isOnward = ahead != kUnreached && (at == source || ahead + 1 == distance[at]) &&
                      arcs[arc].to != source;
      if (isOnward && arcs[arc].capacity > 0)
        path.push_back(arc);
      else
        ++tried[at];
    } else if (path.empty()) {
      return;
    } else {
      ++tried[arcs[path.pop_back_val() ^ 1].to];
    }
  }
}

llvm::BitVector MinimumCut::solve() {
  unsigned source = yesCost.size();
  unsigned sink = source + 1;
  for (auto [question, cost] : llvm::enumerate(yesCost)) {
    addArc(source, question, cost);
    addArc(question, sink, -cost);
  }
  llvm::SmallVector<unsigned> distance = distancesTo(sink);
  for (; distance[source] != kUnreached; distance = distancesTo(sink))
    saturateShortestPaths(source, sink, distance);

  llvm::BitVector yes(yesCost.size());
  for (unsigned question : llvm::seq(source))
    yes[question] = distance[question] != kUnreached;
  return yes;
}

} // namespace nereid
