// Chooses among the schedules. Nothing here changes the IR.

#include "Schedule.h"

#include "triton/Dialect/TritonGPU/Policy/Registers.h"

namespace mlir::triton::gpu {
namespace {

/// The warpgroup dots that only accumulate, from factors that stay in shared memory.
SmallVector<WarpgroupDotOp> findLastingDots(scf::ForOp loop, const Rings &rings) {
  auto isKept = [&](Value factor) {
    return isa<ViewType>(factor.getType()) &&
           (rings.isViewed(factor) || loop.isDefinedOutsideOfLoop(factor));
  };
  return llvm::filter_to_vector(loop.getOps<WarpgroupDotOp>(), [&](WarpgroupDotOp dot) {
    return rings.plan.slots > 1 && isKept(dot.getA()) && isKept(dot.getB()) &&
           isa<BlockArgument>(dot.getC()) && dot->hasOneUse() &&
           isa<scf::YieldOp>(*dot->user_begin());
  });
}

/// The second of two warpgroup dots, if it accumulates what is computed from the first's result.
WarpgroupDotOp findDeferrableDot(scf::ForOp loop, const Rings &rings) {
  auto dots = llvm::to_vector(loop.getOps<WarpgroupDotOp>());
  if (rings.plan.slots < 3 || dots.size() != 2)
    return {};
  WarpgroupDotOp last = dots[1];
  if (!isTile(last.getA().getType()) || !rings.isViewed(last.getB()) || !last->hasOneUse() ||
      *last->user_begin() != loop.getBody()->getTerminator())
    return {};
  BlockArgument sum = loop.getRegionIterArg(last->use_begin()->getOperandNumber());
  bool isNeededEarly = llvm::any_of(sum.getUsers(), [&](Operation *user) {
    return !dots[0]->isBeforeInBlock(loop.getBody()->findAncestorOpInBlock(*user));
  });
  // Two generations of its first factor are live at once.
  Type factor = last.getA().getType();
  bool fits = fitInRegisters(Launch(loop), {dots[0].getType(), last.getType(), factor, factor});
  return fits && !isNeededEarly ? last : WarpgroupDotOp();
}

/// The last step of a split dot overlaps the barrier, the refill and the next trip's first fetch.
void overlapLastStep(Schedule &schedule, const Rings &rings, DotOp first, DotOp last) {
  schedule.readsPastEnd = true;
  SmallVector<Schedule::Action> actions{
      Schedule::Barrier{}, Schedule::RunEarly{first.getA().getDefiningOp<LocalLoadOp>()},
      Schedule::RunEarly{first.getB().getDefiningOp<LocalLoadOp>()}};
  if (rings.plan.isTight) {
    actions.insert(actions.begin(), {Schedule::Barrier{}, Schedule::Refill{},
                                     Schedule::WaitForCopies{schedule.distance - 1}});
  } else {
    actions.insert(actions.begin(), Schedule::WaitForCopies{schedule.distance - 2});
    actions.push_back(Schedule::Refill{});
  }
  schedule.inTrip.push_back({last->getPrevNode(), actions});
  // Slots that no trip needed may still be receiving their zeros.
  schedule.afterLoop.push_back(Schedule::WaitForCopies{0});
}

/// One barrier both frees a slot and publishes the next, but leaves that slot empty during the
/// wait. It takes two where no slot is spare, and two are better where busy tensor cores hide them.
void refillAfterReads(Schedule &schedule, scf::ForOp loop, const Rings &rings) {
  if (schedule.distance > 1 && schedule.lasting.empty() && !rings.plan.isTight) {
    schedule.inTrip.push_back({nullptr,
                               {Schedule::WaitForCopies{schedule.distance - 2}, Schedule::Barrier{},
                                Schedule::Refill{}}});
    return;
  }
  Operation *lastRead = nullptr;
  if (SmallVector<Operation *> readers = rings.findReaders(loop);
      rings.plan.slots == 1 && !readers.empty())
    lastRead = loop.getBody()->findAncestorOpInBlock(*readers.back());
  schedule.inTrip.push_back({lastRead, {Schedule::Barrier{}, Schedule::Refill{}}});
  if (rings.hasAsyncCopies())
    schedule.inTrip.push_back(
        {nullptr, {Schedule::WaitForCopies{schedule.distance - 1}, Schedule::Barrier{}}});
}

} // namespace

Schedule chooseSchedule(scf::ForOp loop, const Rings &rings, ArrayRef<DotOp> steps) {
  Schedule schedule;
  WarpgroupDotOp deferred = findDeferrableDot(loop, rings);
  // Right behind the first dot, it runs while that one's result is worked on.
  if (deferred)
    schedule.inTrip.push_back(
        {*loop.getOps<WarpgroupDotOp>().begin(), {Schedule::RunLate{deferred}}});
  else
    schedule.lasting = findLastingDots(loop, rings);
  schedule.lags = deferred || !schedule.lasting.empty();
  schedule.distance = rings.plan.slots - schedule.lags;

  schedule.beforeLoop.push_back(Schedule::WaitForCopies{schedule.distance - 1});
  if (rings.hasAsyncCopies() || deferred)
    schedule.beforeLoop.push_back(Schedule::Barrier{});
  if (steps.empty())
    refillAfterReads(schedule, loop, rings);
  else
    overlapLastStep(schedule, rings, steps.front(), steps.back());
  if (rings.signals)
    schedule.afterLoop.push_back(Schedule::DropSignals{});
  return schedule;
}

} // namespace mlir::triton::gpu
