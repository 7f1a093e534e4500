// RUN: triton-opt %s -split-input-file -triton-unroll-loops -verify-diagnostics | FileCheck %s

// CHECK-LABEL: @groups_then_rest
tt.func @groups_then_rest(%p: !tt.ptr<i32>, %lb: i32, %ub: i32, %step: i32) {
  // CHECK: scf.for
  // CHECK-COUNT-3: tt.store
  // CHECK-NOT: tt.store
  // CHECK: } {tt.num_stages = 4 : i32}
  // CHECK: scf.for
  // CHECK: tt.store
  // CHECK-NOT: tt.store
  // CHECK: } {tt.num_stages = 1 : i32}
  scf.for %i = %lb to %ub step %step : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  } {tt.loop_unroll_factor = 3 : i32, tt.num_stages = 4 : i32}
  tt.return
}

// -----

tt.func @too_large(%p: !tt.ptr<i32>, %lb: i32, %ub: i32, %step: i32) {
  // expected-error @below {{unrolling this loop 1000000000 times would give the kernel more than 250000 operations}}
  scf.for %i = %lb to %ub step %step : i32 {
    tt.store %p, %i : !tt.ptr<i32>
  } {tt.loop_unroll_factor = 1000000000 : i32}
  tt.return
}
