cmake_minimum_required(VERSION 3.25)
project(Nereid LANGUAGES C CXX)

option(NEREID_BUILD_COMPILER "Build the compiler, which needs MLIR" ON)
option(NEREID_BUILD_RUNTIME "Build the launcher and the simulator" ON)
option(NEREID_BUILD_TESTS "Build the C++ unit tests and the test fixtures" OFF)
option(NEREID_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
set(NEREID_PACKAGE_DIR "${PROJECT_SOURCE_DIR}/python/triton"
    CACHE PATH "The `triton` package that receives the native modules")

include(cmake/Toolchain.cmake)
include(cmake/Targets.cmake)

if(NEREID_BUILD_COMPILER)
  include(third_party/MLIR.cmake)
endif()
if(NEREID_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
endif()

add_subdirectory(lib)
add_subdirectory(python/src)
if(NEREID_BUILD_COMPILER)
  add_subdirectory(bin)
endif()
if(NEREID_BUILD_TESTS)
  add_subdirectory(test)
endif()
