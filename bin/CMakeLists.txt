add_executable(triton-opt EXCLUDE_FROM_ALL triton-opt.cpp)
target_link_libraries(triton-opt PRIVATE NereidCompiler)
