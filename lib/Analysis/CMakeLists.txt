nereid_mlir_library(NereidAnalysis
  SOURCES AxisAnalysis.cpp AxisInfo.cpp Joins.cpp PointerRoots.cpp Uniformity.cpp
  LINK NereidTritonGPUIR)
