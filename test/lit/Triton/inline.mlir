// RUN: triton-opt %s -split-input-file -triton-inline -triton-check-kernel -verify-diagnostics \
// RUN:   -mlir-print-debuginfo -mlir-print-local-scope | FileCheck %s

// CHECK-NOT: @store_if_small
tt.func private @store_if_small(%p: !tt.ptr<i32>, %x: i32, %large: i1) -> i32 {
  cf.cond_br %large, ^early, ^late
^early:
  tt.return %x : i32
^late:
  tt.store %p, %x : !tt.ptr<i32> loc("helper.py":5:1)
  %y = arith.addi %x, %x : i32
  tt.return %y : i32
}

// CHECK: @early_returns
tt.func public @early_returns(%p: !tt.ptr<i32>, %x: i32, %a: i1, %b: i1) {
  // CHECK: scf.if %arg2
  cf.cond_br %a, ^exit, ^work
^exit:
  tt.return
^work:
  // CHECK: %[[Y:.*]] = scf.if %arg3
  // CHECK: tt.store %arg0, %arg1 {{.*}} loc(callsite("helper.py":5:1 at "kernel.py":9:1))
  %y = tt.call @store_if_small(%p, %x, %b) : (!tt.ptr<i32>, i32, i1) -> i32 loc("kernel.py":9:1)
  // CHECK: tt.store %arg0, %[[Y]]
  tt.store %p, %y : !tt.ptr<i32>
  tt.return
}

// -----

// Branches that cross need a flag, and a test of it.
// CHECK-LABEL: @crossing
tt.func public @crossing(%p: !tt.ptr<i32>, %x: i32, %a: i1, %b: i1) {
  // CHECK: %[[FLAG:.*]] = scf.if %arg2 -> (i32)
  cf.cond_br %a, ^test, ^store
^test:
  cf.cond_br %b, ^exit, ^store
^store:
  // CHECK: %[[STORES:.*]] = arith.cmpi eq, %[[FLAG]]
  // CHECK-NEXT: scf.if %[[STORES]]
  tt.store %p, %x : !tt.ptr<i32>
  cf.br ^exit
^exit:
  tt.return
}

// -----

// expected-error @below {{'recursive' is recursive}}
tt.func public @recursive() {
  tt.call @recursive() : () -> ()
  tt.return
}

// -----

tt.func public @endless() {
  cf.br ^again
^again:
  // expected-error @below {{this loop of branches has no exit}}
  cf.br ^again
}
