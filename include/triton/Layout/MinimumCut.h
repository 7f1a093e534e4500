// The cheapest answer to a set of yes-or-no questions whose costs come singly and in pairs.

#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/SmallVector.h"

#include <array>
#include <cstdint>

namespace nereid {

class MinimumCut {
public:
  explicit MinimumCut(unsigned questions) : arcsOf(questions + 2), yesCost(questions) {}

  /// `cost` is paid, or if negative gained, where the answer is yes.
  void addSingle(unsigned question, int64_t cost) { yesCost[question] += cost; }
  /// `costs[a][b]` is paid where the answers are `a` and `b`. If that rewards disagreement, which a
  /// cut cannot express, the reward is dropped.
  void addPair(unsigned first, unsigned second, std::array<std::array<int64_t, 2>, 2> costs);

  /// Says yes only where that is strictly better.
  llvm::BitVector solve();

private:
  struct Arc {
    unsigned to;
    int64_t capacity;
  };

  void addArc(unsigned from, unsigned to, int64_t capacity);
  llvm::SmallVector<unsigned> distancesTo(unsigned sink) const;
  void saturateShortestPaths(unsigned source, unsigned sink, llvm::ArrayRef<unsigned> distance);

  /// Each arc is followed or preceded by its reverse.
  llvm::SmallVector<Arc> arcs;
  llvm::SmallVector<llvm::SmallVector<unsigned, 6>, 0> arcsOf;
  llvm::SmallVector<int64_t> yesCost;
};

} // namespace nereid
