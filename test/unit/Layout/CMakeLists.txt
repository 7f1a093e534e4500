# The parts of the compiler that need no MLIR.
set(assignment ${PROJECT_SOURCE_DIR}/lib/Conversion/TritonToTritonGPU)

nereid_unit_test(NereidLayoutTests
  SOURCES
    ${assignment}/MinimumCut.cpp
    BitMatrixTest.cpp
    CombiningTest.cpp
    FragmentsTest.cpp
    LayoutTest.cpp
    MinimumCutTest.cpp
    SharedLayoutTest.cpp
    SwizzlesTest.cpp
    TargetInfoTest.cpp
    WarpConversionTest.cpp
  LINK NereidLayout NereidTargetInfo)
target_include_directories(NereidLayoutTests PRIVATE ${assignment})
# In the compiler, its precompiled header brings these.
set_source_files_properties(${assignment}/MinimumCut.cpp PROPERTIES
  COMPILE_OPTIONS "-include;mlir/Support/LLVM.h;-include;llvm/ADT/STLExtras.h;-include;llvm/ADT/Sequence.h;-include;llvm/ADT/ArrayRef.h")
