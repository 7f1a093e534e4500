// What the blocks of a cluster share, and the registers that the warps of a block do.

#include "Machine/Program.h"

#include <utility>

namespace nereid::sim {

Dim3 Program::coordinatesOfBlock(unsigned block) const {
  Dim3 clusters;
  std::ranges::transform(launch.grid, module.cluster, clusters.begin(), std::divides());
  Dim3 place = coordinatesOf(index, clusters), within = coordinatesOf(block, module.cluster);
  for (unsigned axis = 0; axis < 3; ++axis)
    place[axis] = place[axis] * module.cluster[axis] + within[axis];
  return place;
}

uint32_t Program::offsetInCluster(const Warp &warp, unsigned lane, uint32_t address,
                                  uint64_t size) const {
  unsigned rank = address >> sharedRankShift;
  unsigned block = rank && rank <= blockCount ? rank - 1 : warp.block;
  uint32_t offset =
      (rank <= blockCount ? address & lowBits(sharedRankShift) : address) - sharedBase;
  if (offset + size > blockSharedBytes)
    warp.fault(FaultKind::OutOfBounds, lane,
               "an access of " + std::to_string(size) + " bytes at offset " +
                   std::to_string(static_cast<int32_t>(offset)) + " of shared memory, which has " +
                   std::to_string(blockSharedBytes) + " bytes");
  if (!(liveWarps & warpsOfBlock(block)))
    warp.fault(FaultKind::Race, lane,
               "an access to the shared memory of block " + std::to_string(block) +
                   " of the cluster, which has ended; a cluster barrier must come before its end");
  return block * sharedStride + offset;
}

void Program::arriveInCluster(Warp &warp, bool releases) {
  if (warp.clusterArrivals++ != warp.clusterWaits)
    warp.fault(FaultKind::DivergentBarrier, warp.firstLane(),
               "a warp arrives at the cluster's barrier twice, with no wait between");
  if (releases)
    warp.timeline.release(clusterBarrier.arrived);
  else if (warp.fenced)
    warp.timeline.join(clusterBarrier.arrived, *warp.fenced);
  releaseClusterIfComplete();
}

void Program::waitInCluster(Warp &warp) {
  if (++warp.clusterWaits > warp.clusterArrivals)
    warp.fault(FaultKind::Deadlock, warp.firstLane(),
               "a warp waits at the cluster's barrier without having arrived");
  if (clusterBarrier.phase >= warp.clusterWaits)
    return warp.timeline.acquire(clusterBarrier.completed);
  clusterBarrier.waitingWarps |= 1U << warp.index;
  warp.waitAtBarrier();
}

void Program::releaseClusterIfComplete() {
  ClusterBarrier &barrier = clusterBarrier;
  for (unsigned live : SetBits{liveWarps})
    if (warps[live].clusterArrivals <= barrier.phase)
      return;
  if (!liveWarps)
    return;
  ++barrier.phase;
  barrier.completed = barrier.arrived;
  for (unsigned waiting : SetBits{std::exchange(barrier.waitingWarps, 0)}) {
    warps[waiting].timeline.acquire(barrier.completed);
    warps[waiting].state = Warp::State::Ready;
  }
}

void Program::setRegisterLimit(Warp &warp, unsigned limit, bool grows) {
  if (grows ? limit < warp.registerLimit : limit > warp.registerLimit)
    warp.fault(FaultKind::OutOfBounds, warp.firstLane(),
               std::string("setmaxnreg cannot ") + (grows ? "raise" : "lower") + " a limit of " +
                   std::to_string(warp.registerLimit) + " registers to " + std::to_string(limit));
  if (grows) {
    registerRequests[warp.index] = limit;
    warp.waitAtBarrier();
  } else {
    warp.registerLimit = limit;
  }
  grantRegisters();
}

/// A warp that ends keeps its share, as only `setmaxnreg` adds to the pool.
void Program::grantRegisters() {
  std::erase_if(registerRequests, [&](const auto &request) {
    Warp &asker = warps[request.first];
    unsigned taken = request.second - asker.registerLimit;
    for (unsigned other : SetBits{warpsOfBlock(asker.block)})
      taken += warps[other].registerLimit;
    if (taken > startingRegisters * warpsPerBlock)
      return false;
    asker.registerLimit = request.second;
    asker.state = Warp::State::Ready;
    return true;
  });
}

} // namespace nereid::sim
