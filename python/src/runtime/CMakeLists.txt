nereid_python_module(libruntime
  SOURCES
    Module.cpp
  LINK
    NereidRuntime)
