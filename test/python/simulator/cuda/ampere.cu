// One translation unit, because each run of nvcc takes seconds.

#define KERNEL extern "C" __global__ void

#include "faults.cuh"
#include "programs.cuh"
