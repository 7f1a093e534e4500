# The kinds of target that the project builds.

# nereid_library(<name> SOURCES <file>... [LINK <library>...])
function(nereid_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
endfunction()

# nereid_python_module(<name> SOURCES <file>... LINK <library>...) builds `triton._C.<name>`.
function(nereid_python_module name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  pybind11_add_module(${name} NO_EXTRAS ${ARG_SOURCES}
                      ${PROJECT_SOURCE_DIR}/python/src/ProcessExit.cpp)
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  target_link_options(${name} PRIVATE LINKER:--wrap=__gxx_personality_v0 LINKER:--wrap=__cxa_atexit)
  # The kernel cache tells builds apart by their build id.
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:--build-id=sha1)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${NEREID_PACKAGE_DIR}/_C)
endfunction()

# nereid_unit_test(<name> SOURCES <file>... LINK <library>...)
function(nereid_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE ${ARG_LINK} GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
endfunction()
