nereid_python_module(libtriton
  SOURCES Builder.cpp Compile.cpp IR.cpp Module.cpp OlderGlibc.cpp
  LINK NereidCompiler)
nereid_use_mlir(libtriton)
