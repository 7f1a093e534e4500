#include "triton/Layout/MinimumCut.h"

#include "Models.h"

#include <limits>
#include <vector>

namespace nereid {
namespace {

using Table = std::array<std::array<int64_t, 2>, 2>;

struct Problem {
  struct Pair {
    unsigned first, second;
    Table costs;
  };
  std::vector<int64_t> singles;
  std::vector<Pair> pairs;

  int64_t costOf(Bits yes) const {
    int64_t cost = 0;
    for (size_t question : llvm::seq(singles.size()))
      cost += (yes >> question & 1) ? singles[question] : 0;
    for (const Pair &pair : pairs)
      cost += pair.costs[yes >> pair.first & 1][yes >> pair.second & 1];
    return cost;
  }

  Bits solve() const {
    MinimumCut cut(singles.size());
    for (size_t question : llvm::seq(singles.size()))
      cut.addSingle(question, singles[question]);
    for (const Pair &pair : pairs)
      cut.addPair(pair.first, pair.second, pair.costs);
    llvm::BitVector answers = cut.solve();
    Bits yes = 0;
    for (unsigned question : answers.set_bits())
      yes |= 1U << question;
    return yes;
  }
};

TEST(MinimumCut, CutsAChainAtItsWeakestLink) {
  auto link = [](int64_t cost) { return Table{{{0, cost}, {cost, 0}}}; };
  EXPECT_EQ((Problem{{-9, 0, 0, 9}, {{0, 1, link(5)}, {1, 2, link(2)}, {2, 3, link(5)}}}.solve()),
            0b0011U);
  EXPECT_EQ(Problem().solve(), 0U);
}

TEST(MinimumCut, GivesTheSmallestOfTheCheapestAnswers) {
  Random random;
  auto cost = [&] { return int64_t(random.between(0, 12)) - 6; };
  for (unsigned trial = 0; trial < 3000; ++trial) {
    Problem problem;
    unsigned size = random.between(2, 9);
    while (problem.singles.size() < size)
      problem.singles.push_back(cost());
    for (unsigned count = random.between(0, 3 * size); problem.pairs.size() < count;) {
      Problem::Pair pair{random.between(0, size - 1),
                         random.between(0, size - 1),
                         {{{cost(), cost()}, {cost(), cost()}}}};
      const Table &costs = pair.costs;
      if (pair.first != pair.second && costs[0][1] + costs[1][0] >= costs[0][0] + costs[1][1])
        problem.pairs.push_back(pair);
    }

    int64_t lowest = std::numeric_limits<int64_t>::max();
    Bits inEveryBest = 0;
    for (Bits yes : llvm::seq(1U << size))
      if (int64_t total = problem.costOf(yes); total <= lowest) {
        inEveryBest = total < lowest ? yes : inEveryBest & yes;
        lowest = total;
      }
    ASSERT_EQ(problem.solve(), inEveryBest) << "trial " << trial;
  }
}

TEST(MinimumCut, StillAnswersWhereDisagreementIsRewarded) {
  EXPECT_EQ((Problem{{-9, 9}, {{0, 1, {{{3, 0}, {0, 3}}}}}}.solve()), 0b01U);
}

} // namespace
} // namespace nereid
