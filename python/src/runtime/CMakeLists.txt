nereid_python_module(libruntime
  SOURCES
    Arguments.cpp
    Dispatcher.cpp
    Fingerprint.cpp
    Guard.cpp
    InferredMaps.cpp
    LaunchContext.cpp
    Launcher.cpp
    Module.cpp
    Packer.cpp
    Simulator.cpp
    Timing.cpp
  LINK
    NereidRuntime
    NereidTargetInfo
    NereidTiming)

# It is named and packaged as a module, but only ever loaded as a library.
Python_add_library(libabsentdriver MODULE WITH_SOABI AbsentDriver.cpp)
target_link_options(libabsentdriver PRIVATE LINKER:-soname,libcuda.so.1)
set_target_properties(libabsentdriver PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${NEREID_PACKAGE_DIR}/_C)
add_dependencies(libruntime libabsentdriver)
