// RUN: triton-opt %s -ttg-pipeline | FileCheck %s

!ints = tensor<512xi32>
!pointers = tensor<512x!tt.ptr<f16>>

// CHECK-LABEL: @on_request
tt.func @on_request(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK: %[[RING:.*]] = ttg.alloc {pipelined{{.*}} : !ttg.buffer<{{[23]}}, tensor<512xf16>>
  // CHECK: scf.for
  // CHECK: ttg.async_copy {{.*}} if
  // CHECK-NEXT: ttg.async_commit
  // CHECK: ttg.async_wait {{[0-9]+}}, %[[RING]]
  // CHECK-NEXT: gpu.barrier
  // CHECK: scf.for
  scf.for %i = %from to %to step %one : i32 {
    // CHECK: %[[V:.*]] = ttg.local_load
    %v = tt.load %p : !pointers
    // CHECK-NEXT: tt.store %arg1, %[[V]]
    tt.store %out, %v : !pointers
    // CHECK: ttg.async_wait {{[0-9]+}}, %[[RING]]
    // CHECK-NEXT: gpu.barrier
    // CHECK: ttg.async_copy {{.*}} if
    // CHECK-NEXT: ttg.async_commit
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @fill_value
tt.func @fill_value(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK: ttg.async_copy {{.*}} mask
  scf.for %i = %from to %to step %one : i32 {
    %fill = arith.constant dense<-0.0> : tensor<512xf16>
    %limit = arith.constant dense<64> : !ints
    %mask = arith.cmpi slt, %range, %limit : !ints
    // CHECK: %[[V:.*]] = ttg.local_load
    // CHECK-NEXT: arith.select %{{.*}}, %[[V]], %
    %v = tt.load %p, %mask, %fill : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @no_dot_and_no_request
tt.func @no_dot_and_no_request(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %v = tt.load %p : !pointers
    tt.store %out, %v : !pointers
  }
  tt.return
}

// CHECK-LABEL: @one_stage
tt.func @one_stage(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %v = tt.load %p : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 1 : i32}
  tt.return
}

// CHECK-LABEL: @narrower_than_a_copy
tt.func @narrower_than_a_copy(%x: !tt.ptr<f16>, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %v = tt.load %p : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @written_in_the_loop
tt.func @written_in_the_loop(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %v = tt.load %p : !pointers
    tt.store %p, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @volatile
tt.func @volatile(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %v = tt.load %p {isVolatile = true} : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @behind_a_barrier
tt.func @behind_a_barrier(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    gpu.barrier
    %v = tt.load %p : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @behind_an_assertion
tt.func @behind_an_assertion(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %fits = arith.cmpi sge, %i, %one : i32
    tt.assert %fits, "too early" : i1
    %v = tt.load %p : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

// CHECK-LABEL: @behind_a_lock
tt.func @behind_a_lock(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %out: !pointers, %from: i32, %to: i32,
                       %lock: !tt.ptr<i32>) {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK-NOT: ttg.
  scf.for %i = %from to %to step %one : i32 {
    %old = tt.atomic_rmw exch, acquire, gpu, %lock, %one : (!tt.ptr<i32>, i32) -> i32
    %v = tt.load %p : !pointers
    tt.store %out, %v : !pointers
  } {tt.num_stages = 3 : i32}
  tt.return
}

!factor = tensor<16x32xf16>
!sums = tensor<16x16xf32>

// CHECK-LABEL: @fragments_are_fetched_a_step_ahead
tt.func @fragments_are_fetched_a_step_ahead(%x: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %zero: !sums,
                                            %from: i32, %to: i32) -> !sums {
  %one = arith.constant 1 : i32
  %range = tt.make_range {start = 0 : i32, end = 512 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<f16> -> !pointers
  %p = tt.addptr %base, %range : !pointers, !ints
  %q = tt.reshape %p : !pointers -> tensor<16x32x!tt.ptr<f16>>
  // CHECK: gpu.barrier
  // CHECK-COUNT-2: ttg.local_load
  // CHECK: scf.for
  %sum = scf.for %i = %from to %to step %one iter_args(%c = %zero) -> !sums : i32 {
    // CHECK-NOT: tt.trans
    %a = tt.load %q : tensor<16x32x!tt.ptr<f16>>
    %b = tt.trans %a {order = array<i32: 1, 0>} : !factor -> tensor<32x16xf16>
    // CHECK-COUNT-2: ttg.local_load
    // CHECK-NEXT: %[[HALF:.*]] = tt.dot {{.*}} tensor<16x16xf16> * tensor<16x16xf16>
    // CHECK: gpu.barrier
    // CHECK-COUNT-2: ttg.local_load
    // CHECK: tt.dot %{{.*}}, %{{.*}}, %[[HALF]]
    %d = tt.dot %a, %b, %c : !factor * tensor<32x16xf16> -> !sums
    scf.yield %d : !sums
  }
  // CHECK: ttg.async_wait 0
  tt.return %sum : !sums
}
