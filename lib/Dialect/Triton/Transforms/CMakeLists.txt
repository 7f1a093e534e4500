nereid_tablegen(triton/Dialect/Triton/Transforms/Passes.td Passes.h.inc -gen-pass-decls -name Triton)

nereid_mlir_library(NereidTritonTransforms
  SOURCES CheckKernel.cpp CheckOffsets.cpp DeadVariables.cpp ExpandDots.cpp GuardRegions.cpp Inline.cpp LICM.cpp
          LowerDescriptors.cpp PadTiles.cpp Rearrange.cpp ReorderBroadcast.cpp Simplify.cpp TileBuilder.cpp
          UnrollLoops.cpp WideOffsets.cpp WidenOffsets.cpp
  LINK NereidAnalysis MLIRControlFlowToSCF MLIRSCFTransforms)
