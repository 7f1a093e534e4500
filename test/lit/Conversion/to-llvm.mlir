// RUN: triton-opt %s -split-input-file -ttg-allocate-shared -ttg-to-llvm | FileCheck %s

#vectors = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
!ints = tensor<1024xi32, #vectors>
!pointers = tensor<1024x!tt.ptr<i32>, #vectors>

// CHECK-LABEL: llvm.func @vectors_share_a_base
// CHECK-SAME: nvvm.kernel, nvvm.reqntid = array<i32: 128>
tt.func @vectors_share_a_base(%x: !tt.ptr<i32>) {
  %range = tt.make_range {start = 0 : i32, end = 1024 : i32} : !ints
  %base = tt.splat %x : !tt.ptr<i32> -> !pointers
  // CHECK: %[[BASE:.*]] = llvm.getelementptr %arg0
  // CHECK-NOT: llvm.getelementptr
  %p = tt.addptr %base, %range : !pointers, !ints
  // CHECK: "ld.global.v4.b32 {{.*}}+0];"{{.*}} %[[BASE]]
  // CHECK: "ld.global.v4.b32 {{.*}}+2048];"{{.*}} %[[BASE]]
  // CHECK-NOT: ld.global
  %v = tt.load %p {ttg.vector = array<i32: 1, 2>} : !pointers
  tt.return
}

// -----

// The shorthands stand for these very matrices, so nothing moves.
#blocked = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [4, 8], warpsPerCTA = [2, 2], order = [1, 0]}>
#whole = #ttg.layout<8x16, lane = [[0, 2], [0, 4], [0, 8], [1, 0], [2, 0]], warp = [[0, 0], [4, 0]]>
#slice = #ttg.slice<{dim = 1, parent = #blocked}>
#rows = #ttg.layout<8, lane = [[0], [0], [0], [1], [2]], warp = [[0], [4]]>

// CHECK-LABEL: llvm.func @shorthands
// CHECK-NOT: {{shfl|select|shared}}
// CHECK: llvm.return
tt.func @shorthands(%x: !tt.ptr<i32>) {
  %p = tt.splat %x : !tt.ptr<i32> -> tensor<8x16x!tt.ptr<i32>, #whole>
  %q = tt.splat %x : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>, #rows>
  %range = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<8xi32, #slice>
  %column = tt.expand_dims %range {axis = 1 : i32} : tensor<8xi32, #slice> -> tensor<8x1xi32, #blocked>
  %tile = tt.broadcast %column : tensor<8x1xi32, #blocked> -> tensor<8x16xi32, #blocked>
  %a = ttg.convert_layout %tile : tensor<8x16xi32, #blocked> -> tensor<8x16xi32, #whole>
  %b = ttg.convert_layout %range : tensor<8xi32, #slice> -> tensor<8xi32, #rows>
  tt.store %p, %a : tensor<8x16x!tt.ptr<i32>, #whole>
  tt.store %q, %b : tensor<8x!tt.ptr<i32>, #rows>
  tt.return
}

// -----

#one = #ttg.layout<128, lane = [[1], [2], [4], [8], [16]], warp = [[32], [64]]>
#lanes = #ttg.layout<128, lane = [[16], [8], [4], [2], [1]], warp = [[32], [64]]>
#warps = #ttg.layout<128, lane = [[16], [8], [4], [2], [1]], warp = [[64], [32]]>

// CHECK-LABEL: llvm.func @conversions_and_a_sum
tt.func @conversions_and_a_sum(%out: !tt.ptr<i32>) {
  %x = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #one>
  // CHECK: nvvm.shfl.sync idx
  %y = ttg.convert_layout %x : tensor<128xi32, #one> -> tensor<128xi32, #lanes>
  // CHECK: st.shared
  // CHECK-NEXT: nvvm.barrier
  // CHECK: ld.shared
  %z = ttg.convert_layout %y : tensor<128xi32, #lanes> -> tensor<128xi32, #warps>
  // CHECK: redux.sync.add.s32
  // CHECK: st.shared
  // CHECK-NEXT: nvvm.barrier
  // CHECK-NOT: nvvm.barrier
  // CHECK: ttg.uniform
  %total = "tt.reduce"(%z) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %sum = arith.addi %a, %b : i32
    tt.reduce.return %sum : i32
  }) : (tensor<128xi32, #warps>) -> i32
  // Only one thread stores a scalar.
  // CHECK: "@${{[0-9]}} st.global.b32
  tt.store %out, %total : !tt.ptr<i32>
  tt.return
}

// -----

#a = #ttg.layout<16x16, lane = [[0, 2], [0, 4], [1, 0], [2, 0], [4, 0]], warp = []>
#b = #ttg.layout<16x16, lane = [[2, 0], [4, 0], [0, 1], [0, 2], [0, 4]], warp = []>
!buffer = !ttg.buffer<1, tensor<16x16xf16>>
!view = !ttg.view<tensor<16x16xf16>>

module attributes {"ttg.num-warps" = 1 : i32} {
  // CHECK-LABEL: llvm.func @tensor_cores
  tt.func @tensor_cores() {
    %zero = arith.constant dense<0.0> : tensor<16x16xf32, #a>
    %buffer = ttg.alloc : !buffer
    %view = ttg.view %buffer {bits = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>} : !buffer -> !view
    // CHECK: ldmatrix.sync.aligned.m8n8.x4.shared.b16
    %a = ttg.local_load %view : !view -> tensor<16x16xf16, #a>
    // CHECK: ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16
    %b = ttg.local_load %view : !view -> tensor<16x16xf16, #b>
    // CHECK-COUNT-2: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
    // CHECK-NOT: mma.sync
    %c = tt.dot %a, %b, %zero : tensor<16x16xf16, #a> * tensor<16x16xf16, #b> -> tensor<16x16xf32, #a>
    tt.return
  }
}

// -----

// CHECK-LABEL: llvm.func @a_scalar_atomic_reaches_every_thread
tt.func @a_scalar_atomic_reaches_every_thread(%p: !tt.ptr<i32>, %n: i32) {
  // CHECK: red.relaxed.gpu.global.add.u32
  %unused = tt.atomic_rmw add, relaxed, gpu, %p, %n : (!tt.ptr<i32>, i32) -> i32
  // CHECK: atom.acq_rel.sys.global.max.s32
  // CHECK: st.shared
  // CHECK-NEXT: nvvm.barrier
  // CHECK: ld.shared
  // CHECK-NEXT: ttg.uniform
  %old = tt.atomic_rmw max, acq_rel, sys, %p, %n : (!tt.ptr<i32>, i32) -> i32
  tt.store %p, %old : !tt.ptr<i32>
  tt.return
}
