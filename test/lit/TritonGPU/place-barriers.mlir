// RUN: triton-opt %s -ttg-place-barriers | FileCheck %s --implicit-check-not=gpu.barrier

#one = #ttg.layout<128, lane = [[1], [2], [4], [8], [16]], warp = [[32], [64]]>
#other = #ttg.layout<128, lane = [[1], [2], [4], [8], [16]], warp = [[64], [32]]>
!one = tensor<128xi32, #one>
!other = tensor<128xi32, #other>
!pointers = tensor<128x!tt.ptr<i32>, #one>
!buffer = !ttg.buffer<1, tensor<128xi32>>
!view = !ttg.view<tensor<128xi32>>

// CHECK-LABEL: @scratch_space
tt.func @scratch_space(%n: i32) {
  %x = tt.splat %n : i32 -> !one
  %a = ttg.convert_layout %x {ttg.offset = 0 : i32} : !one -> !other
  // CHECK: ttg.offset = 512
  %b = ttg.convert_layout %x {ttg.offset = 512 : i32} : !one -> !other
  // The barrier inside the second conversion has ended the reads of the first.
  // CHECK-NEXT: ttg.offset = 0
  %c = ttg.convert_layout %x {ttg.offset = 0 : i32} : !one -> !other
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: ttg.offset = 496
  %d = ttg.convert_layout %x {ttg.offset = 496 : i32} : !one -> !other
  tt.return
}

// CHECK-LABEL: @a_buffer_in_a_loop
tt.func @a_buffer_in_a_loop(%from: i32, %to: i32) {
  %x = tt.splat %from : i32 -> !one
  %buffer = ttg.alloc {ttg.offset = 0 : i32} : !buffer
  %view = ttg.view %buffer {bits = array<i32: 1, 2, 4, 8, 16, 32, 64>} : !buffer -> !view
  // CHECK: scf.for
  scf.for %i = %from to %to step %from : i32 {
    // CHECK-NEXT: gpu.barrier
    // CHECK-NEXT: ttg.local_store
    ttg.local_store %x, %view : !one -> !view
    // CHECK-NEXT: gpu.barrier
    // CHECK-COUNT-2: ttg.local_load
    %y = ttg.local_load %view : !view -> !other
    %z = ttg.local_load %view : !view -> !one
  }
  tt.return
}

// CHECK-LABEL: @one_barrier_before_a_loop_serves_all_trips
tt.func @one_barrier_before_a_loop_serves_all_trips(%from: i32, %to: i32) {
  %x = tt.splat %from : i32 -> !one
  %buffer = ttg.alloc {ttg.offset = 0 : i32} : !buffer
  %view = ttg.view %buffer {bits = array<i32: 1, 2, 4, 8, 16, 32, 64>} : !buffer -> !view
  ttg.local_store %x, %view : !one -> !view
  // CHECK: gpu.barrier
  // CHECK-NEXT: scf.for
  scf.for %i = %from to %to step %from : i32 {
    %y = ttg.local_load %view : !view -> !other
  }
  tt.return
}

// CHECK-LABEL: @a_barrier_counts_only_if_every_path_has_it
tt.func @a_barrier_counts_only_if_every_path_has_it(%n: i32, %c: i1) {
  %x = tt.splat %n : i32 -> !one
  %a = ttg.convert_layout %x {ttg.offset = 0 : i32} : !one -> !other
  scf.if %c {
    // CHECK: gpu.barrier
    gpu.barrier
  }
  // CHECK: gpu.barrier
  // CHECK-NEXT: ttg.convert_layout
  %b = ttg.convert_layout %x {ttg.offset = 0 : i32} : !one -> !other
  scf.if %c {
    // CHECK: gpu.barrier
    gpu.barrier
  } else {
    // CHECK: gpu.barrier
    gpu.barrier
  }
  %d = ttg.convert_layout %x {ttg.offset = 0 : i32} : !one -> !other
  tt.return
}

// CHECK-LABEL: @global_memory
tt.func @global_memory(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>, %n: i32) {
  %range = tt.make_range {start = 0 : i32, end = 128 : i32} : !one
  %xs = tt.splat %x : !tt.ptr<i32> -> !pointers
  %p = tt.addptr %xs, %range : !pointers, !one
  %ns = tt.splat %n : i32 -> !one
  %shifted = tt.addptr %p, %ns : !pointers, !one
  %ys = tt.splat %y : !tt.ptr<i32> -> !pointers
  // CHECK: tt.load
  %v = tt.load %p : !pointers
  // CHECK-NEXT: tt.store
  tt.store %p, %v : !pointers
  // CHECK-NEXT: tt.store
  tt.store %ys, %v : !pointers
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: tt.store
  tt.store %shifted, %v : !pointers
  tt.return
}

// CHECK-LABEL: @a_lock
tt.func @a_lock(%lock: !tt.ptr<i32>, %x: !tt.ptr<i32>, %n: i32) {
  %p = tt.splat %x : !tt.ptr<i32> -> !pointers
  %v = tt.splat %n : i32 -> !one
  // CHECK: tt.atomic_rmw exch, acquire
  %taken = tt.atomic_rmw exch, acquire, gpu, %lock, %n : (!tt.ptr<i32>, i32) -> i32
  // The thread that took the lock makes a scalar store itself.
  // CHECK-NEXT: tt.store
  tt.store %lock, %n : !tt.ptr<i32>
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: tt.store
  tt.store %p, %v : !pointers
  // CHECK-NEXT: tt.atomic_rmw add, relaxed
  %count = tt.atomic_rmw add, relaxed, gpu, %lock, %n : (!tt.ptr<i32>, i32) -> i32
  // CHECK-NEXT: gpu.barrier
  // CHECK-NEXT: tt.atomic_rmw exch, release
  %freed = tt.atomic_rmw exch, release, gpu, %lock, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// CHECK-LABEL: @an_assertion
tt.func @an_assertion(%x: !tt.ptr<i32>, %c: i1) {
  %p = tt.splat %x : !tt.ptr<i32> -> !pointers
  %mine = tt.splat %c : i1 -> tensor<128xi1, #one>
  %theirs = tt.splat %c : i1 -> tensor<128xi1, #other>
  tt.assert %c, "every thread checks a scalar" : i1
  tt.assert %mine, "each thread checks its own elements" : tensor<128xi1, #one>
  // CHECK: tt.load
  %a = tt.load %p : !pointers
  tt.assert %theirs, "another warp checks them" : tensor<128xi1, #other>
  // CHECK: gpu.barrier
  // CHECK-NEXT: tt.load
  %b = tt.load %p : !pointers
  tt.return
}
