// What a warp knows of other programs through releases and acquires on global memory.
//
// A vector clock over all programs would make a lock cost the square of the grid. So what has been
// released is a node of one graph, which is searched only when two accesses meet.

#pragma once

#include "Checks/Log.h"
#include "Machine/Timeline.h"

#include <queue>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

namespace nereid::sim {

/// A set of releases; 0 is the empty one. A node is younger than those it is made of.
using Node = uint32_t;

class ReleaseGraph {
public:
  /// All that one warp knew of its own program at one time.
  struct Release {
    uint64_t program;
    /// An index into `clocks`.
    uint32_t clock;
    uint32_t time;
    uint8_t warp;
  };

  /// The union of two nodes, or with no `left` the release at the index `right`.
  struct Parts {
    Node left;
    uint32_t right;
  };

  Node join(Node a, Node b);
  bool covers(const Release &release, Agent agent, uint32_t time) const;

  Log<Parts> nodes;
  Log<Release> releases;
  Log<std::vector<uint32_t>> clocks;
};

class Knowledge {
public:
  /// `all` has an entry for each warp of the program, this one among them.
  Knowledge(ReleaseGraph &graph, Timeline &timeline, const std::vector<Knowledge> &all,
            unsigned warp)
      : graph(graph), timeline(timeline), all(all), warp(warp) {}

  void start(uint64_t programIndex);

  void acquire(Node node);
  /// A strong read that does not acquire leaves the node for the next fence.
  void observe(Node node);
  Node release();
  void fence();

  /// Whether another thread's access is known to be over.
  bool follows(uint64_t otherProgram, Agent agent, uint32_t time);

  /// What a strong write releases because of an earlier fence.
  Node fenced = 0;

private:
  struct Acquisition {
    uint32_t time;
    /// With all the earlier ones.
    Node node;
  };

  /// The part of the graph that has been walked, the youngest nodes first.
  struct Search {
    std::priority_queue<Node> frontier;
    std::unordered_set<Node> reached;
    /// By program, the latest release of each of its warps.
    std::unordered_map<uint64_t, std::vector<const ReleaseGraph::Release *>> found;
  };

  /// What this warp has learnt from `other`, which may be itself.
  Node learntFrom(const Knowledge &other) const;

  ReleaseGraph &graph;
  Timeline &timeline;
  const std::vector<Knowledge> &all;
  const unsigned warp;

  uint64_t program = 0;
  std::vector<Acquisition> acquisitions;
  /// A polling loop meets the same nodes again and again.
  std::array<Node, 64> recentlyAcquired{}, recentlyObserved{};
  Node observed = 0;
  /// The clock of the latest release, and what the other warps had acquired by then.
  uint32_t clock = 0;
  Node inherited = 0;
  std::unique_ptr<Search> search;
};

} // namespace nereid::sim
