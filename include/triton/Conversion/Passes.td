// The two conversions of the back end.

include "mlir/Pass/PassBase.td"

def AssignLayoutsPass : Pass<"ttg-assign-layouts", "::mlir::ModuleOp"> {
  let summary = "Chooses the layout of every tile and buffer";
  let description = [{
    Memory accesses, dots, reductions and scans each propose a layout. A proposal spreads through
    the function, loops included, and a minimum cut decides which ops adopt it, weighing their own
    costs against those of the conversions. Tiles made from ranges, splats and constants are
    recomputed in each layout that needs them. Changes only the order in which floats are summed.

    ```mlir
    %x = tt.load %p : tensor<512x!tt.ptr<f32>>
    // becomes
    %x = tt.load %p {ttg.vector = array<i32: 1, 2>} : tensor<512x!tt.ptr<f32>, #layout>
    ```
  }];
  let dependentDialects = ["::mlir::triton::gpu::TritonGPUDialect"];
}

def LowerToLLVMPass : Pass<"ttg-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Turns a program on tiles into one thread's program in the LLVM dialect";
  let description = [{
    Each tile becomes the distinct values that a thread holds. Each op has exactly one lowering, and
    an op without one is an error. Index arithmetic is emitted only for the registers that use it.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect"];
}
