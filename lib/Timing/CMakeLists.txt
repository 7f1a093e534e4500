nereid_library(NereidTiming
  SOURCES Caches.cpp Cubin.cpp Estimate.cpp Loops.cpp Opcodes.cpp Path.cpp Processor.cpp Sass.cpp
  LINK NereidSimulator)
