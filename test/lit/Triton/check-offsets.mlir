// RUN: triton-opt %s --triton-check-offsets | FileCheck %s

// CHECK-LABEL: @carried
tt.func public @carried(%x: !tt.ptr<f32>, %n: i32, %stride: i32, %mask: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // CHECK: scf.for {{.*}} -> (i32, i64)
  %last = scf.for %i = %c0 to %n step %c1 iter_args(%offset = %c0) -> i32 : i32 {
    // CHECK: arith.addi {{.*}} : i64
    %next = arith.addi %offset, %stride : i32
    scf.yield %next : i32
  }
  // CHECK: tt.addptr {{.*}} : !tt.ptr<f32>, i64
  %p = tt.addptr %x, %last : !tt.ptr<f32>, i32
  // CHECK: tt.assert {{.*}} "overflow:
  // CHECK-NOT: tt.check_offsets
  %v = tt.load %p, %mask {tt.check_offsets} : !tt.ptr<f32>
  tt.return
}

// CHECK-LABEL: @hash
// CHECK-NOT: tt.assert
tt.func public @hash(%x: !tt.ptr<f32>, %a: i32, %b: i32) {
  %product = arith.muli %a, %a : i32
  %offset = arith.andi %product, %b : i32
  %p = tt.addptr %x, %offset : !tt.ptr<f32>, i32
  %v = tt.load %p {tt.check_offsets} : !tt.ptr<f32>
  tt.return
}
