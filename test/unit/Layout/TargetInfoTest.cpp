#include "triton/Target/Info.h"

#include <gtest/gtest.h>

namespace nereid {
namespace {

constexpr unsigned kKiB = 1024;

TEST(TargetInfo, SharedMemoryIsAsInTheProgrammingGuide) {
  EXPECT_EQ(TargetInfo::get(80).maxSharedBytes(), 163 * kKiB);
  EXPECT_EQ(TargetInfo::get(86).maxSharedBytes(), 99 * kKiB);
  EXPECT_EQ(TargetInfo::get(89).maxSharedBytes(), 99 * kKiB);
  EXPECT_EQ(TargetInfo::get(90).maxSharedBytes(), 227 * kKiB);
  EXPECT_EQ(TargetInfo::get(100).maxSharedBytes(), 227 * kKiB);
  EXPECT_EQ(TargetInfo::get(120).maxSharedBytes(), 99 * kKiB);
}

TEST(TargetInfo, InstructionsAppearWithTheirArchitecture) {
  for (int capability : {80, 86, 89, 90, 100, 103, 110, 120, 121}) {
    const TargetInfo &target = TargetInfo::get(capability);
    EXPECT_EQ(target.ptxCapability, capability);
    EXPECT_EQ(target.hasFp8, capability >= 89);
    EXPECT_EQ(target.hasWgmma, capability == 90);
    for (bool cameWithHopper :
         {target.hasBf16Arithmetic, target.hasStmatrix, target.hasVectorAtomics, target.hasTma})
      EXPECT_EQ(cameWithHopper, capability >= 90);
  }
}

TEST(TargetInfo, AnUnknownGpuGetsTheA100sInstructions) {
  for (int capability : {87, 130}) {
    EXPECT_EQ(TargetInfo::get(capability).ptxCapability, 80);
    EXPECT_FALSE(TargetInfo::get(capability).hasWgmma);
  }
  EXPECT_LE(TargetInfo::get(130).maxSharedBytes(), 99 * kKiB);
}

TEST(TargetInfo, EachResourceCanLimitOccupancy) {
  const TargetInfo &a100 = TargetInfo::get(80);
  EXPECT_EQ(a100.residentPrograms(1, 32, 0), 32U);
  EXPECT_EQ(a100.residentPrograms(8, 16, 0), 8U);
  EXPECT_EQ(TargetInfo::get(86).residentPrograms(8, 16, 0), 6U);
  EXPECT_EQ(a100.residentPrograms(4, 128, 0), 4U);
  EXPECT_EQ(a100.residentPrograms(4, 129, 0), 3U) << "registers come in eights";
  EXPECT_EQ(a100.residentPrograms(2, 104, 0), 8U) << "each quarter of an SM has its own";
  EXPECT_EQ(a100.residentPrograms(4, 255, 0), 2U);
  EXPECT_EQ(a100.residentPrograms(4, 32, 81 * kKiB), 2U);
  EXPECT_EQ(a100.residentPrograms(4, 32, 81 * kKiB + 1), 1U) << "the system takes 1 KiB of each";
  EXPECT_EQ(a100.residentPrograms(4, 32, 163 * kKiB + 1), 0U);
}

TEST(TargetInfo, TheBudgetIsTheMostThatKeepsTheProgramsResident) {
  for (int capability : {80, 86, 89, 90, 100, 120}) {
    const TargetInfo &target = TargetInfo::get(capability);
    for (unsigned programs = 1; programs <= target.programsPerSM; ++programs) {
      unsigned budget = target.sharedBudget(programs);
      EXPECT_GE(target.residentPrograms(1, 16, budget), programs);
      EXPECT_LT(target.residentPrograms(1, 16, budget + 1), programs);
    }
  }
}

} // namespace
} // namespace nereid
