// The constants that are fitted to measured times, and the same for every card.

#pragma once

namespace nereid::timing::fitted {

/// Cycles from the end of a program to the first instruction of the next in its place.
constexpr double turnaround = 250;
/// The schedule and a bandwidth add up as a norm of this order.
constexpr double overlap = 6;
/// How much later memory answers when a bandwidth is used up.
constexpr double slowdownUnderLoad = 0.5;
/// A read waits for DRAM in this power of the share of its sectors that miss, since programs that
/// share a sector ask for it at much the same time.
constexpr double sharedMissPower = 0.2;
/// What each unused sector of a cache line costs L2 and DRAM, as a share of a used one.
constexpr double l2Waste = 0.12;
constexpr double dramWaste = 0.25;
/// The share of L2 that earlier work has left dirty, and that the first misses write back.
constexpr double dirtyShare = 0.55;

} // namespace nereid::timing::fitted
