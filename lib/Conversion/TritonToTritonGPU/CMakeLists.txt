nereid_tablegen(triton/Conversion/Passes.td Passes.h.inc -gen-pass-decls -name TritonConversion)

nereid_mlir_library(NereidTritonToTritonGPU
  SOURCES AssignLayouts.cpp Buffers.cpp CostModel.cpp LayoutGraph.cpp LayoutSolver.cpp
  LINK NereidTritonGPUPolicy)
