nereid_mlir_library(NereidTritonGPUPolicy
  SOURCES DotUnit.cpp Registers.cpp Scratch.cpp
  LINK NereidAnalysis)
