if(NEREID_BUILD_COMPILER)
  add_subdirectory(unit/Layout)
endif()

if(NEREID_BUILD_RUNTIME)
  add_subdirectory(unit/Simulator)
  add_subdirectory(unit/Runtime)
endif()
