nereid_mlir_library(NereidCompiler
  SOURCES Context.cpp Diagnostics.cpp
  LINK NereidTritonIR)
