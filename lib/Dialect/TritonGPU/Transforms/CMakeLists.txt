nereid_tablegen(triton/Dialect/TritonGPU/Transforms/Passes.td Passes.h.inc
                -gen-pass-decls -name TritonGPU)

nereid_mlir_library(NereidTritonGPUTransforms
  SOURCES
    AllocateShared.cpp
    AssertAxisFacts.cpp
    CheckIndexDivision.cpp
    Footprints.cpp
    Hazards.cpp
    MarkUnstableLoads.cpp
    Pipeline.cpp
    PipelinePlan.cpp
    PlaceBarriers.cpp
    PlaceWaits.cpp
    PrepareDots.cpp
    Rings.cpp
    RoundSharedProducts.cpp
    RunAhead.cpp
    ScalarizeIncrements.cpp
    StageOperands.cpp
    Staging.cpp
    TensorStoreOrder.cpp
    UseTensorMaps.cpp
  LINK NereidAnalysis)
