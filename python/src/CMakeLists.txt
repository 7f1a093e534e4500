find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_DIR OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(pybind11 CONFIG REQUIRED)

# Two modules, so that a process that finds its kernels in the cache never loads MLIR.
if(NEREID_BUILD_COMPILER)
  add_subdirectory(compiler)
endif()
if(NEREID_BUILD_RUNTIME)
  add_subdirectory(runtime)
endif()
