// `triton._C.libruntime`: launches and the simulator. It links neither MLIR nor LLVM.

#include <pybind11/pybind11.h>

PYBIND11_MODULE(libruntime, module) {
  module.doc() = "Launches kernels on GPUs and in the simulator.";
}
