// RUN: triton-opt %s -ttg-check-index-division | FileCheck %s

!ints = tensor<64xi32>
!pointers = tensor<64x!tt.ptr<i32>>

// CHECK-LABEL: @only_an_overflow_makes_it_negative
tt.func @only_an_overflow_makes_it_negative(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
  %c64 = arith.constant 64 : i32
  %c48 = arith.constant dense<48> : !ints
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : !ints
  %id = tt.get_program_id x : i32
  %start = arith.muli %id, %c64 : i32
  %starts = tt.splat %start : i32 -> !ints
  %base = tt.splat %p : !tt.ptr<i32> -> !pointers
  // CHECK: %[[INDEX:.*]] = arith.addi
  // CHECK: %[[NEGATIVE:.*]] = arith.cmpi slt, %[[INDEX]]
  %index = arith.addi %starts, %range : !ints
  // CHECK: %[[CHECKED:.*]] = arith.remsi {{.*}} {ttg.checked}
  // CHECK: %[[EXACT:.*]] = arith.remsi %[[INDEX]], %{{[a-z_0-9]*}} :
  %column = arith.remsi %index, %c48 : !ints
  // CHECK: %[[AT:.*]] = tt.addptr %{{.*}}, %[[CHECKED]]
  %at = tt.addptr %base, %column : !pointers, !ints
  // CHECK: %[[AWAY:.*]] = arith.select %[[NEGATIVE]]
  // CHECK: %[[SPOILED:.*]] = tt.addptr %[[AT]], %[[AWAY]]
  // CHECK: tt.store %[[SPOILED]]
  tt.store %at, %range : !pointers
  // CHECK: tt.print {{.*}} %[[EXACT]]
  tt.print "column" {hex = false, isSigned = array<i32: 1>} : %column : !ints
  tt.return
}

// CHECK-LABEL: @any_sign
tt.func @any_sign(%p: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %start: i32 {tt.divisibility = 16 : i32}) {
  %c48 = arith.constant dense<48> : !ints
  %c7 = arith.constant dense<7> : !ints
  %range = tt.make_range {start = 0 : i32, end = 64 : i32} : !ints
  %starts = tt.splat %start : i32 -> !ints
  %base = tt.splat %p : !tt.ptr<i32> -> !pointers
  %index = arith.addi %starts, %range : !ints
  // CHECK: arith.remsi {{.*}} {ttg.doubted}
  %column = arith.remsi %index, %c48 : !ints
  %at = tt.addptr %base, %column : !pointers, !ints
  // CHECK: tt.store {{.*}} {ttg.doubted}
  tt.store %at, %range : !pointers
  // CHECK-NOT: ttg.
  %never_a_vector = arith.remsi %index, %c7 : !ints
  %scattered = tt.addptr %base, %never_a_vector : !pointers, !ints
  tt.store %scattered, %range : !pointers
  tt.return
}
