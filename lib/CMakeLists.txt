# Each library links only the ones above it. The runtime and the simulator stand apart.
if(NEREID_BUILD_COMPILER)
  add_subdirectory(Layout)
  add_subdirectory(Dialect/Triton/IR)
  add_subdirectory(Dialect/Triton/Transforms)
  add_subdirectory(Target/PTX)
  add_subdirectory(Compiler)
endif()

if(NEREID_BUILD_RUNTIME)
  add_subdirectory(Simulator)
  add_subdirectory(Runtime)
endif()
