// RUN: triton-opt %s -split-input-file -ttg-to-llvm -verify-diagnostics

tt.func @unknown_op(%n: i32) {
  // expected-error @+1 {{scf.execute_region is not supported on GPUs}}
  scf.execute_region {
    scf.yield
  }
  tt.return
}

// -----

#one = #ttg.layout<4, lane = [[0], [0], [0], [0], [0]], warp = [[1], [2]]>
#other = #ttg.layout<4, lane = [[0], [0], [0], [0], [0]], warp = [[2], [1]]>
tt.func @no_space(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<4xi32, #one>
  // expected-error @+1 {{needs shared memory, but none was allocated}}
  %y = ttg.convert_layout %x : tensor<4xi32, #one> -> tensor<4xi32, #other>
  tt.return
}

// -----

#rows = #ttg.layout<2x2, lane = [[1, 0], [0, 0], [0, 0], [0, 0], [0, 0]], warp = [[0, 0], [0, 0]]>
tt.func @transposition_in_one_layout(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<2x2xi32, #rows>
  // expected-error @+1 {{would move elements between threads}}
  %y = tt.trans %x {order = array<i32: 1, 0>} : tensor<2x2xi32, #rows> -> tensor<2x2xi32, #rows>
  tt.return
}

// -----

#rows = #ttg.layout<2x2, lane = [[1, 0], [0, 0], [0, 0], [0, 0], [0, 0]], warp = [[0, 0], [0, 0]]>
#replicated = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @reduction_into_another_layout(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<2x2xi32, #rows>
  // expected-error @+1 {{cannot give its result this layout}}
  %y = "tt.reduce"(%x) <{axis = 1 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    tt.reduce.return %a : i32
  }) : (tensor<2x2xi32, #rows>) -> tensor<2xi32, #replicated>
  tt.return
}

// -----

#blocked = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
!tile = tensor<16x16xf16, #blocked>
tt.func @dot_without_fragments(%n: f16) {
  %x = tt.splat %n : f16 -> !tile
  // expected-error @+1 {{has layouts that its instructions cannot take}}
  %y = tt.dot %x, %x, %x : !tile * !tile -> !tile
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @copy_of_two_bytes(%x: !tt.ptr<f16>) {
  %p = tt.splat %x : !tt.ptr<f16> -> tensor<2x!tt.ptr<f16>, #lanes>
  %b = ttg.alloc {ttg.offset = 0 : i32} : !ttg.buffer<1, tensor<2xf16>>
  %v = ttg.view %b {bits = array<i32: 1>} : !ttg.buffer<1, tensor<2xf16>> -> !ttg.view<tensor<2xf16>>
  // expected-error @+1 {{needs vectors of at least four bytes that are contiguous on both sides}}
  ttg.async_copy %p, %v : tensor<2x!tt.ptr<f16>, #lanes> -> !ttg.view<tensor<2xf16>>
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @atomic_in_a_combiner(%p: !tt.ptr<i32>, %n: i32) {
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  %y = "tt.reduce"(%x) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @+1 {{may run more than once, so it cannot use atomics}}
    %old = tt.atomic_rmw add, relaxed, gpu, %p, %a : (!tt.ptr<i32>, i32) -> i32
    tt.reduce.return %old : i32
  }) : (tensor<2xi32, #lanes>) -> i32
  tt.return
}

// -----

#sums = #ttg.layout<64x16, lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warp = [[16, 0], [32, 0]]>
!buffer = !ttg.buffer<1, tensor<16x16xf16>>
!view = !ttg.view<tensor<16x16xf16>>
tt.func @warpgroup_dot_without_a_swizzle(%n: f16) {
  %x = tt.splat %n : f16 -> tensor<64x16xf16, #sums>
  %b = ttg.alloc {ttg.offset = 0 : i32} : !buffer
  %v = ttg.view %b {bits = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>} : !buffer -> !view
  // expected-error @+1 {{has a factor in a shared layout that wgmma cannot read}}
  %y = ttg.warpgroup_dot %x, %v, %x : tensor<64x16xf16, #sums> * !view -> tensor<64x16xf16, #sums>
  tt.return
}

// -----

#swapped = #ttg.layout<64x16, lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warp = [[32, 0], [16, 0]]>
!buffer = !ttg.buffer<1, tensor<16x16xf16>>
!view = !ttg.view<tensor<16x16xf16>>
tt.func @warpgroup_dot_with_its_warps_out_of_order(%n: f16) {
  %x = tt.splat %n : f16 -> tensor<64x16xf16, #swapped>
  %b = ttg.alloc {ttg.offset = 0 : i32} : !buffer
  %v = ttg.view %b {bits = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>} : !buffer -> !view
  // expected-error @+1 {{has layouts that its instructions cannot take}}
  %y = ttg.warpgroup_dot %x, %v, %x : tensor<64x16xf16, #swapped> * !view -> tensor<64x16xf16, #swapped>
  tt.return
}
