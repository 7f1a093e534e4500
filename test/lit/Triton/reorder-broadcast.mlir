// RUN: triton-opt %s -triton-reorder-broadcast | FileCheck %s

// CHECK-LABEL: @splats
tt.func @splats(%x: f32) -> tensor<64xi1> {
  %t = tt.splat %x : f32 -> tensor<64xf32>
  %two = arith.constant dense<2.0> : tensor<64xf32>
  // CHECK: %[[C:.*]] = arith.cmpf olt, %arg0, %{{.*}} : f32
  // CHECK-NEXT: tt.splat %[[C]] : i1 -> tensor<64xi1>
  %c = arith.cmpf olt, %t, %two : tensor<64xf32>
  tt.return %c : tensor<64xi1>
}

// CHECK-LABEL: @broadcasts
tt.func @broadcasts(%a: tensor<4x1x1xf32>, %b: tensor<1x2x1xf32>) -> tensor<4x2x8xf32> {
  %x = tt.broadcast %a : tensor<4x1x1xf32> -> tensor<4x2x8xf32>
  %y = tt.broadcast %b : tensor<1x2x1xf32> -> tensor<4x2x8xf32>
  // CHECK: %[[S:.*]] = arith.addf {{.*}} : tensor<4x2x1xf32>
  // CHECK-NEXT: tt.broadcast %[[S]] : tensor<4x2x1xf32> -> tensor<4x2x8xf32>
  %s = arith.addf %x, %y : tensor<4x2x8xf32>
  tt.return %s : tensor<4x2x8xf32>
}

// CHECK-LABEL: @impure_call
tt.func @impure_call(%x: f32) -> tensor<64xf32> {
  %t = tt.splat %x : f32 -> tensor<64xf32>
  // CHECK: tt.extern_elementwise {{.*}} -> tensor<64xf32>
  %r = tt.extern_elementwise %t {libname = "", libpath = "", pure = false, symbol = "draw"}
      : (tensor<64xf32>) -> tensor<64xf32>
  tt.return %r : tensor<64xf32>
}

// A region that captures the scalar behind a splat stays scalar.
// CHECK-LABEL: @region
tt.func @region(%x: i32) -> i32 {
  %t = tt.splat %x : i32 -> tensor<64xi32>
  // CHECK: ^bb0
  // CHECK-NOT: tensor
  // CHECK: tt.reduce.return
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %ok = arith.cmpi sle, %a, %x : i32
    tt.assert %ok, "too large" : i1
    %s = arith.maxsi %a, %b : i32
    tt.reduce.return %s : i32
  }) : (tensor<64xi32>) -> i32
  tt.return %r : i32
}
