// RUN: triton-opt %s | triton-opt | FileCheck %s
// RUN: triton-opt %s -mlir-print-op-generic | triton-opt | FileCheck %s

// CHECK-DAG: #[[$ROWS:.*]] = #ttg.layout<8x32, lane = {{\[}}[0, 4], [0, 8], [0, 16], [1, 0], [2, 0]], warp = {{\[}}[4, 0]]>
#rows = #ttg.layout<8x32, lane = [[0, 4], [0, 8], [0, 16], [1, 0], [2, 0]], warp = [[4, 0]]>
// CHECK-DAG: #[[$ONE_WARP:.*]] = #ttg.layout<1, lane = {{\[}}[0], [0], [0], [0], [0]], warp = []>
#one_warp = #ttg.layout<1, lane = [[0], [0], [0], [0], [0]], warp = []>
// CHECK-DAG: #[[$BLOCKED:.*]] = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 2], order = [0, 1]}>
#blocked = #ttg.blocked<{sizePerThread = [1, 2], threadsPerWarp = [8, 4], warpsPerCTA = [1, 2], order = [0, 1]}>

// CHECK-LABEL: @layouts
// CHECK-SAME: tensor<1xf32, #[[$ONE_WARP]]>
// CHECK-SAME: tensor<8xf32, #ttg.slice<{dim = 1, parent = #[[$BLOCKED]]}>>
tt.func @layouts(%x: tensor<8x32xf32, #rows>, %one: tensor<1xf32, #one_warp>,
                 %sums: tensor<8xf32, #ttg.slice<{dim = 1, parent = #blocked}>>) {
  // CHECK-NEXT: ttg.convert_layout %arg0 {rounds = 1 : i32} : tensor<8x32xf32, #[[$ROWS]]> -> tensor<8x32xf32, #[[$BLOCKED]]>
  %y = ttg.convert_layout %x {rounds = 1 : i32} : tensor<8x32xf32, #rows> -> tensor<8x32xf32, #blocked>
  tt.return
}

!ring = !ttg.buffer<3, tensor<2x4xf16>>
!slot = !ttg.view<tensor<2x4xf16>>

// CHECK-LABEL: @shared_memory
tt.func @shared_memory(%p: tensor<2x4x!tt.ptr<f16>>, %mask: tensor<2x4xi1>, %slot: i32, %more: i1) {
  // CHECK-NEXT: %[[RING:.*]] = ttg.alloc {address = array<i32: 1, 2, 6>} : !ttg.buffer<3, tensor<2x4xf16>>
  %ring = ttg.alloc {address = array<i32: 1, 2, 6>} : !ring
  // CHECK-NEXT: %[[WHOLE:.*]] = ttg.view %[[RING]][%arg2] {bits = array<i32: 1, 2, 4>}
  %whole = ttg.view %ring[%slot] {bits = array<i32: 1, 2, 4>} : !ring -> !slot
  // CHECK-NEXT: ttg.async_copy %arg0, %[[WHOLE]] mask %arg1 if %arg3 :
  ttg.async_copy %p, %whole mask %mask if %more : tensor<2x4x!tt.ptr<f16>> -> !slot
  // CHECK-NEXT: ttg.async_copy %arg0, %[[WHOLE]] if %arg3 :
  ttg.async_copy %p, %whole if %more : tensor<2x4x!tt.ptr<f16>> -> !slot
  // CHECK-NEXT: ttg.async_commit
  ttg.async_commit
  // CHECK-NEXT: ttg.async_wait 1, %[[RING]] : !ttg.buffer<3, tensor<2x4xf16>>
  ttg.async_wait 1, %ring : !ring
  // CHECK-NEXT: %[[HALF:.*]] = ttg.view %[[RING]] {bits = array<i32: 1, 4>, origin = 2 : i32}
  %half = ttg.view %ring {bits = array<i32: 1, 4>, origin = 2 : i32} : !ring -> !ttg.view<tensor<2x2xf16>>
  // CHECK-NEXT: %[[X:.*]] = ttg.local_load %[[HALF]] : !ttg.view<tensor<2x2xf16>> -> tensor<2x2xf16>
  %x = ttg.local_load %half : !ttg.view<tensor<2x2xf16>> -> tensor<2x2xf16>
  // CHECK-NEXT: ttg.local_store %[[X]], %[[HALF]] : tensor<2x2xf16> -> !ttg.view<tensor<2x2xf16>>
  ttg.local_store %x, %half : tensor<2x2xf16> -> !ttg.view<tensor<2x2xf16>>
  tt.return
}
