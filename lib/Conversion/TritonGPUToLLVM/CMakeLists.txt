nereid_mlir_library(NereidTritonGPUToLLVM
  SOURCES
    Emitter.cpp
  LINK NereidLayout NereidTargetInfo NereidTritonIR)

target_sources(NereidTritonGPUToLLVM PRIVATE
  ElementOps.cpp FloatArithmetic.cpp FloatConversion.cpp InlineAsm.cpp PrintAndAssert.cpp
  ../../Analysis/Uniformity.cpp)
