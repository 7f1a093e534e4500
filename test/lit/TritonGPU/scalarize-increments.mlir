// RUN: triton-opt %s -ttg-scalarize-increments -canonicalize | FileCheck %s

!ints = tensor<64xi32>
!pointers = tensor<64x!tt.ptr<i32>>

// CHECK-LABEL: @pointers_add_in_64_bits
tt.func @pointers_add_in_64_bits(%first: !pointers, %n: i32, %step: i32) -> !pointers {
  %steps = tt.splat %step : i32 -> !ints
  // CHECK: %[[TOTAL:.*]] = scf.for {{.*}} iter_args(%[[SUM:.*]] = %c0_i64) -> (i64)
  %last = scf.for %i = %step to %n step %step iter_args(%p = %first) -> !pointers : i32 {
    // CHECK-NEXT: %[[SUMS:.*]] = tt.splat %[[SUM]]
    // CHECK-NEXT: %[[P:.*]] = tt.addptr %arg0, %[[SUMS]]
    // CHECK-NEXT: tt.store %[[P]]
    tt.store %p, %steps : !pointers
    // CHECK-NEXT: %[[WIDE:.*]] = arith.extsi %arg2 : i32 to i64
    // CHECK-NEXT: %[[NEXT:.*]] = arith.addi %[[SUM]], %[[WIDE]]
    %next = tt.addptr %p, %steps : !pointers, !ints
    // CHECK-NEXT: scf.yield %[[NEXT]]
    scf.yield %next : !pointers
  }
  // CHECK: %[[TOTALS:.*]] = tt.splat %[[TOTAL]]
  // CHECK-NEXT: tt.addptr %arg0, %[[TOTALS]]
  tt.return %last : !pointers
}

// CHECK-LABEL: @integers_wrap_in_their_own_width
tt.func @integers_wrap_in_their_own_width(%first: !ints, %n: i32, %step: i32) -> !ints {
  %three = arith.constant dense<3> : !ints
  // CHECK: scf.for {{.*}} -> (i32)
  %last = scf.for %i = %step to %n step %step iter_args(%outer = %first) -> !ints : i32 {
    // CHECK: scf.for {{.*}} -> (i32)
    %sum = scf.for %j = %i to %n step %step iter_args(%x = %outer) -> !ints : i32 {
      %next = arith.addi %three, %x : !ints
      scf.yield %next : !ints
    }
    scf.yield %sum : !ints
  }
  tt.return %last : !ints
}

// CHECK-LABEL: @each_element_has_its_own_step
tt.func @each_element_has_its_own_step(%first: !pointers, %steps: !ints, %n: i32, %step: i32) -> !pointers {
  // CHECK: scf.for {{.*}} -> (tensor<64x!tt.ptr<i32>>)
  %last = scf.for %i = %step to %n step %step iter_args(%p = %first) -> !pointers : i32 {
    %next = tt.addptr %p, %steps : !pointers, !ints
    scf.yield %next : !pointers
  }
  tt.return %last : !pointers
}
