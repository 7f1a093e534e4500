// RUN: triton-opt %s -emit-ptx -o /dev/null | FileCheck %s
// RUN: triton-opt %s -emit-ptx=line-info=false -o /dev/null | FileCheck %s --check-prefix=OFF

// OFF-NOT: .loc
// OFF-NOT: .file

// One helper, inlined at two types.
// CHECK: .entry kernel
llvm.func @kernel(%p: !llvm.ptr<1>, %i: i32, %x: f32) attributes {nvvm.kernel} {
  // CHECK: .loc [[HELPER:[0-9]]] 7 4
  // CHECK-NEXT: mul.lo.s32
  %0 = llvm.mul %i, %i : i32 loc(callsite("square"("/src/hélper \"x\".py":7:4) at "/src/kernel.py":11:0))
  // CHECK: .loc [[KERNEL:[0-9]]] 12 0
  // CHECK-NEXT: st.volatile.global
  llvm.store volatile %0, %p : i32, !llvm.ptr<1> loc("/src/kernel.py":12:0)
  // CHECK: .loc [[HELPER]] 7 4
  // CHECK: mul.f32
  %1 = llvm.fmul %x, %x : f32 loc(callsite("square"("/src/hélper \"x\".py":7:4) at "/src/kernel.py":13:0))
  llvm.store volatile %1, %p : f32, !llvm.ptr<1> loc("/src/kernel.py":14:0)
  llvm.return loc(unknown)
} loc("/src/kernel.py":10:0)
// CHECK-DAG: .file [[KERNEL]] "/src/kernel.py"
// CHECK-DAG: .file [[HELPER]] "/src/h\303\251lper 'x'.py"
