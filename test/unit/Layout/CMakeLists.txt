# The parts of the compiler that need no MLIR.
nereid_unit_test(NereidLayoutTests
  SOURCES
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
