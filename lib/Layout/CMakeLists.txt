nereid_library(NereidLayout
  SOURCES BitMatrix.cpp Combining.cpp Fragments.cpp Layout.cpp MinimumCut.cpp SharedLayout.cpp
          Swizzles.cpp WarpConversion.cpp
  LINK LLVMSupport)
target_include_directories(NereidLayout SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
