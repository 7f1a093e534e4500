nereid_mlir_library(NereidTritonGPUPolicy SOURCES DotUnit.cpp Scratch.cpp LINK NereidAnalysis)
