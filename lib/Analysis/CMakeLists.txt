nereid_mlir_library(NereidAnalysis
  SOURCES AxisAnalysis.cpp AxisInfo.cpp CheckLayouts.cpp DotUnit.cpp Joins.cpp 
          PointerRoots.cpp Scratch.cpp
          Uniformity.cpp
  LINK NereidTritonGPUIR)
