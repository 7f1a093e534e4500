// Chooses among the schedules. Nothing here changes the IR.

#include "Schedule.h"

#include "Overlap.h"

namespace mlir::triton::gpu {
namespace {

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
  auto isInRing = [&](Value view) { return rings.plan.slots > 1 && rings.isViewed(view); };
  // Right behind the first dot, it runs while that one's result is worked on.
  if (WarpgroupDotOp deferred = rings.plan.outer ? nullptr : findDeferrableDot(loop, isInRing)) {
    schedule.lateRing = deferred.getB().getDefiningOp<ViewOp>().getAlloc();
    schedule.inTrip.push_back(
        {*loop.getOps<WarpgroupDotOp>().begin(), {Schedule::RunLate{deferred}}});
  } else if (rings.plan.slots > 1) {
    schedule.lasting = findLastingDots(loop, isInRing);
  }
  schedule.lags = !schedule.lasting.empty();
  schedule.distance = rings.plan.slots - schedule.lags;

  schedule.beforeLoop.push_back(Schedule::WaitForCopies{schedule.distance - 1});
  if (rings.hasAsyncCopies())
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
