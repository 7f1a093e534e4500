// RUN: triton-opt %s -triton-lower-descriptors | FileCheck %s --implicit-check-not=tensordesc

!desc = !tt.tensordesc<tensor<4x8xf16>>

// CHECK-LABEL: @parameter
// CHECK-SAME: %arg0: !tt.ptr<f16> {tt.divisibility = 16 : i32}, %arg1: i64,
// CHECK-SAME: %arg2: i64 {tt.divisibility = 16 : i32}, %arg3: i64 {tt.divisibility = 8 : i32},
// CHECK-SAME: %arg4: i64, %arg5: i1, %arg6: i32)
tt.func @parameter(%d: !desc {tt.row_divisibility = 16 : i32}, %i: i32) -> tensor<4x8xf16> {
  // CHECK: %[[FILL:.*]] = arith.select %arg5
  // CHECK: %[[TILE:.*]] = tt.splat %[[FILL]]
  // CHECK: tt.load %{{.*}}, %{{.*}}, %[[TILE]]
  %x = tt.descriptor_load %d[%i, %i] : !desc -> tensor<4x8xf16>
  tt.return %x : tensor<4x8xf16>
}

// CHECK-LABEL: @known_padding
tt.func @known_padding(%d: !desc {tt.padding_nan = 0 : i32}, %i: i32) -> tensor<4x8xf16> {
  // CHECK: %[[ZERO:.*]] = arith.constant dense<0.000000e+00>
  // CHECK: tt.load %{{.*}}, %{{.*}}, %[[ZERO]]
  %x = tt.descriptor_load %d[%i, %i] : !desc -> tensor<4x8xf16>
  tt.return %x : tensor<4x8xf16>
}

// CHECK-LABEL: @carried
tt.func @carried(%a: !desc, %b: !desc, %i: i32, %n: i32, %x: tensor<4x8xf16>) {
  // CHECK: scf.for {{.*}} -> (!tt.ptr<f16>, i32, i32, i64
  %last = scf.for %k = %i to %n step %n iter_args(%d = %a) -> !desc : i32 {
    // CHECK: tt.store
    tt.descriptor_store %d[%k, %k], %x : !desc, tensor<4x8xf16>
    scf.yield %b : !desc
  }
  tt.return
}

// CHECK-LABEL: @unsigned_maximum
tt.func @unsigned_maximum(%d: !tt.tensordesc<tensor<8xui32>>, %i: i32, %x: tensor<8xi32>) {
  // CHECK: tt.atomic_rmw umax, relaxed, gpu
  tt.descriptor_reduce max, %d[%i], %x : !tt.tensordesc<tensor<8xui32>>, tensor<8xi32>
  tt.return
}
