nereid_mlir_library(NereidCompiler
  SOURCES Compile.cpp Context.cpp Diagnostics.cpp Manifest.cpp OptMain.cpp Pipeline.cpp
          TextLimits.cpp
  LINK NereidTritonTransforms NereidTritonGPUTransforms NereidTritonToTritonGPU
       NereidTritonGPUToLLVM NereidTargetPTX MLIROptLib)
