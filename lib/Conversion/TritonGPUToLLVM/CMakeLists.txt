nereid_mlir_library(NereidTritonGPUToLLVM
  SOURCES
    Emitter.cpp
  LINK NereidLayout NereidTargetInfo NereidTritonIR)
