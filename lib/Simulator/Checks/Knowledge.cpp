#include "Checks/Knowledge.h"

#include <utility>

namespace nereid::sim {
namespace {

/// A release that takes more steps than this to find is copied to where the next search starts.
constexpr unsigned longSearch = 64;

} // namespace

Node ReleaseGraph::join(Node a, Node b) {
  auto [older, younger] = std::minmax(a, b);
  if (!older || older == younger)
    return younger;
  const Parts &parts = nodes[younger];
  bool isPart = parts.left && (parts.left == older || parts.right == older);
  return isPart ? younger : nodes.add({a, b});
}

bool ReleaseGraph::covers(const Release &release, Agent agent, uint32_t time) const {
  bool isOwn = agent == agentOf(release.warp, Queue::Threads);
  return time <= (isOwn ? release.time : clocks[release.clock][agent]);
}

void Knowledge::start(uint64_t programIndex) {
  program = programIndex;
  if (!acquisitions.empty() || observed)
    recentlyAcquired = recentlyObserved = {};
  acquisitions.clear();
  fenced = observed = clock = inherited = 0;
  search.reset();
}

void Knowledge::acquire(Node node) {
  if (!node || std::exchange(recentlyAcquired[node % recentlyAcquired.size()], node) == node)
    return;
  Acquisition next{timeline.now(Queue::Threads), graph.join(learntFrom(*this), node)};
  if (!acquisitions.empty() && acquisitions.back().time == next.time)
    acquisitions.pop_back();
  acquisitions.push_back(next);
}

void Knowledge::observe(Node node) {
  if (node && std::exchange(recentlyObserved[node % recentlyObserved.size()], node) != node)
    observed = graph.join(observed, node);
}

Node Knowledge::learntFrom(const Knowledge &other) const {
  uint32_t time = &other == this ? UINT32_MAX : timeline.seen[agentOf(other.warp, Queue::Threads)];
  auto after = std::ranges::upper_bound(other.acquisitions, time, {}, &Acquisition::time);
  return after == other.acquisitions.begin() ? 0 : after[-1].node;
}

Node Knowledge::release() {
  Clock known{};
  timeline.release(known);
  uint32_t time = std::exchange(known[agentOf(warp, Queue::Threads)], 0);
  std::span<const uint32_t> used = std::span(known).first(fencedEntryOf(all.size() - 1));
  if (!clock || !std::ranges::equal(used, graph.clocks[clock])) {
    clock = graph.clocks.add({used.begin(), used.end()});
    inherited = 0;
    for (const Knowledge &other : all)
      inherited = graph.join(inherited, learntFrom(other));
  }
  uint32_t release = graph.releases.add({program, clock, time, static_cast<uint8_t>(warp)});
  return graph.join(graph.join(inherited, learntFrom(*this)), graph.nodes.add({0, release}));
}

void Knowledge::fence() {
  acquire(observed);
  fenced = release();
}

bool Knowledge::follows(uint64_t otherProgram, Agent agent, uint32_t time) {
  if (!search)
    search = std::make_unique<Search>();
  auto answers = [&](const ReleaseGraph::Release *release) {
    return release->program == otherProgram && graph.covers(*release, agent, time);
  };
  if (auto known = search->found.find(otherProgram);
      known != search->found.end() && std::ranges::any_of(known->second, answers))
    return true;

  auto reach = [&](Node node) {
    if (node && search->reached.insert(node).second)
      search->frontier.push(node);
  };
  for (const Knowledge &other : all)
    reach(learntFrom(other));
  for (unsigned steps = 0; !search->frontier.empty(); ++steps) {
    ReleaseGraph::Parts parts = graph.nodes[search->frontier.top()];
    search->frontier.pop();
    if (parts.left) {
      reach(parts.left);
      reach(parts.right);
      continue;
    }
    const ReleaseGraph::Release *release = &graph.releases[parts.right];
    auto &ofProgram = search->found[release->program];
    auto same = std::ranges::find(ofProgram, release->warp, &ReleaseGraph::Release::warp);
    if (same == ofProgram.end())
      ofProgram.push_back(release);
    else if ((*same)->time < release->time)
      *same = release;
    if (!answers(release))
      continue;
    if (steps > longSearch)
      acquire(graph.nodes.add(parts));
    return true;
  }
  return false;
}

} // namespace nereid::sim
