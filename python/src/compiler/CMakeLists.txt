nereid_python_module(libtriton SOURCES Compile.cpp IR.cpp Module.cpp LINK NereidCompiler)
nereid_use_mlir(libtriton)
