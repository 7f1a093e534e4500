// RUN: triton-opt %s -split-input-file -ttg-assign-layouts | FileCheck %s --implicit-check-not=ttg.convert_layout

!ints = tensor<1024xi32>
!pointers = tensor<1024x!tt.ptr<i32>>

// CHECK: #[[$VECTORS:.*]] = #ttg.layout<1024, lane = {{\[}}[4], [8], [16], [32], [64]], warp = {{\[}}[128], [256]]>
// CHECK-LABEL: @a_layout_spreads_through_a_loop
tt.func @a_layout_spreads_through_a_loop(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}, %from: i32, %to: i32) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<i32> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK: tt.load {{.*}} {ttg.vector = array<i32: 1, 2>} : tensor<1024x!tt.ptr<i32>, #[[$VECTORS]]>
  %first = tt.load %p : !pointers
  // CHECK-NEXT: scf.for {{.*}} -> (tensor<1024xi32, #[[$VECTORS]]>)
  %last = scf.for %i = %from to %to step %from iter_args(%v = %first) -> !ints : i32 {
    %next = arith.muli %v, %first : !ints
    scf.yield %next : !ints
  }
  // CHECK: tt.store {{.*}} {ttg.vector = array<i32: 1, 2>} : tensor<1024x!tt.ptr<i32>, #[[$VECTORS]]>
  tt.store %p, %last : !pointers
  tt.return
}

// CHECK-LABEL: @alignment_and_masks_limit_vectors
tt.func @alignment_and_masks_limit_vectors(%x: !tt.ptr<i32> {tt.divisibility = 8 : i32}, %n: i32) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<i32> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK: tt.store {{.*}} {ttg.vector = array<i32: 1>}
  tt.store %p, %range : !pointers
  %ns = tt.splat %n : i32 -> !ints
  %mask = arith.cmpi slt, %range, %ns : !ints
  // CHECK-NOT: ttg.vector
  tt.store %p, %range, %mask : !pointers
  tt.return
}

// -----

!ints = tensor<64x64xi32>
!pointers = tensor<64x64x!tt.ptr<i32>>

// CHECK-LABEL: @only_data_is_converted
tt.func @only_data_is_converted(%x: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %rows = tt.reshape %range : tensor<4096xi32> -> !ints
  %columns = tt.trans %rows {order = array<i32: 1, 0>} : !ints -> !ints
  %base = tt.splat %x : !tt.ptr<i32> -> !pointers
  %p = tt.addptr %base, %rows : !pointers, !ints
  %q = tt.addptr %base, %columns : !pointers, !ints
  // CHECK: %[[V:.*]] = tt.load {{.*}} {ttg.vector = array<i32: 1, 2>}
  %v = tt.load %p : !pointers
  // CHECK-NEXT: %[[W:.*]] = ttg.convert_layout %[[V]]
  // CHECK-NEXT: tt.store %{{.*}}, %[[W]] {ttg.vector = array<i32: 64, 128>}
  tt.store %q, %v : !pointers
  // The offsets are made again, in the layout of this store.
  tt.store %q, %rows : !pointers
  tt.return
}

// -----

!factor = tensor<64x64xf16>
!sums = tensor<64x64xf32>

// CHECK-LABEL: @a_result_feeds_the_next_dot_from_registers
tt.func @a_result_feeds_the_next_dot_from_registers(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %y: f16) {
  %zero = arith.constant dense<0.0> : !sums
  %range = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32>
  %offsets = tt.reshape %range : tensor<4096xi32> -> tensor<64x64xi32>
  %base = tt.splat %x : !tt.ptr<f16> -> tensor<64x64x!tt.ptr<f16>>
  %p = tt.addptr %base, %offsets : tensor<64x64x!tt.ptr<f16>>, tensor<64x64xi32>
  %a = tt.splat %y : f16 -> !factor
  // CHECK: %[[LOADED:.*]] = tt.load
  %b = tt.load %p : tensor<64x64x!tt.ptr<f16>>
  // CHECK-NEXT: ttg.alloc {address =
  // CHECK: ttg.local_store %[[LOADED]]
  // CHECK-NEXT: %[[B:.*]] = ttg.local_load
  // CHECK-NEXT: %[[FIRST:.*]] = tt.dot %{{.*}}, %[[B]]
  %first = tt.dot %a, %b, %zero : !factor * !factor -> !sums
  // CHECK-NEXT: %[[NARROW:.*]] = arith.truncf %[[FIRST]]
  %narrow = arith.truncf %first : !sums to !factor
  // CHECK-NEXT: tt.dot %[[NARROW]]
  %second = tt.dot %narrow, %a, %zero : !factor * !factor -> !sums
  %total = "tt.reduce"(%second) <{axis = 1 : i32}> ({
  ^bb0(%l: f32, %r: f32):
    %sum = arith.addf %l, %r : f32
    tt.reduce.return %sum : f32
  }) : (!sums) -> tensor<64xf32>
  tt.print "" {hex = false, isSigned = array<i32: 1>} : %total : tensor<64xf32>
  tt.return
}
