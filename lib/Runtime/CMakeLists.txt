nereid_library(NereidRuntime SOURCES Parameters.cpp)
