// RUN: triton-opt %s -ttg-check-index-division | FileCheck %s

!ints = tensor<64xi32>
!pointers = tensor<64x!tt.ptr<i32>>

// CHECK-LABEL: @divisions
tt.func @divisions(%p: !tt.ptr<i32>, %any: i32 {tt.divisibility = 16 : i32}) {
  %c64 = arith.constant 64 : i32
  %c48 = arith.constant dense<48> : !ints
  %c7 = arith.constant dense<7> : !ints
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : !ints
  %id = tt.get_program_id x : i32
  %start = arith.muli %id, %c64 : i32
  %starts = tt.splat %start : i32 -> !ints
  %index = arith.addi %starts, %range : !ints
  %anys = tt.splat %any : i32 -> !ints
  %signed = arith.addi %anys, %range : !ints

  // CHECK: arith.remsi {{.*}} {ttg.checked}
  %column = arith.remsi %index, %c48 : !ints
  // CHECK-NEXT: arith.divsi {{.*}} {ttg.checked}
  %row = arith.divsi %index, %anys : !ints
  // CHECK-NOT: ttg.checked
  %may_be_negative = arith.remsi %signed, %c48 : !ints
  %never_negative = arith.remsi %range, %c48 : !ints
  %never_a_vector = arith.remsi %index, %c7 : !ints
  %no_address = arith.divsi %index, %c48 : !ints

  %base = tt.splat %p : !tt.ptr<i32> -> !pointers
  %p1 = tt.addptr %base, %column : !pointers, !ints
  %p2 = tt.addptr %p1, %may_be_negative : !pointers, !ints
  %p3 = tt.addptr %p2, %never_negative : !pointers, !ints
  %p4 = tt.addptr %p3, %never_a_vector : !pointers, !ints
  %mask = arith.cmpi slt, %row, %c7 : !ints
  tt.store %p4, %no_address, %mask : !pointers
  tt.return
}
