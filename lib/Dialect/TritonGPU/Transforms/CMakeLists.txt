nereid_tablegen(triton/Dialect/TritonGPU/Transforms/Passes.td Passes.h.inc
                -gen-pass-decls -name TritonGPU)

nereid_mlir_library(NereidTritonGPUTransforms
  SOURCES
    Finish/AllocateShared.cpp
    Finish/CheckLayouts.cpp
    Finish/Footprints.cpp
    Finish/GroupLoads.cpp
    Finish/Hazards.cpp
    Finish/MarkUnstableLoads.cpp
    Finish/PlaceBarriers.cpp
    Finish/PlaceWaits.cpp
    Pipelining/EmitSchedule.cpp
    Pipelining/Overlap.cpp
    Pipelining/Pipeline.cpp
    Pipelining/PipelinePlan.cpp
    Pipelining/Prefetch.cpp
    Pipelining/Rings.cpp
    Pipelining/RunAhead.cpp
    Pipelining/Schedule.cpp
    Pipelining/SplitDot.cpp
    Pipelining/StageOperands.cpp
    Prepare/AssertAxisFacts.cpp
    Prepare/CheckIndexDivision.cpp
    Prepare/PrepareDots.cpp
    Prepare/RoundSharedProducts.cpp
    Prepare/ScalarizeIncrements.cpp
    Prepare/TensorStoreOrder.cpp
    Prepare/UseTensorMaps.cpp
    Roles/AssignRoles.cpp
    Roles/Boxes.cpp
    Roles/RolePlan.cpp
    Roles/ScalarSlice.cpp
    Staging.cpp
  LINK NereidTritonGPUPolicy)
