// RUN: triton-opt %s -triton-expand-dots | FileCheck %s

// CHECK-LABEL: @tf32x3
tt.func @tf32x3(%a: tensor<8x8xf32>, %b: tensor<8x8xf32>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // CHECK: %[[AH:.*]] = tt.elementwise_inline_asm "cvt.rna.tf32.f32 $0, $1;" {{.*}} %arg0
  // CHECK: %[[AL:.*]] = arith.subf %arg0, %[[AH]]
  // CHECK: %[[BH:.*]] = tt.elementwise_inline_asm {{.*}} %arg1
  // CHECK: %[[BL:.*]] = arith.subf %arg1, %[[BH]]
  // CHECK: %[[FIRST:.*]] = tt.dot %[[AL]], %[[BH]], %{{.*}}, inputPrecision = tf32
  // CHECK: tt.dot %[[AH]], %[[BL]], %[[FIRST]], inputPrecision = tf32
  // CHECK: %[[FINITE:.*]] = arith.select
  // CHECK: %[[ALL:.*]] = tt.dot %[[AH]], %[[BH]], %[[FINITE]], inputPrecision = tf32
  // CHECK: arith.addf %[[ALL]], %arg2
  %d = tt.dot %a, %b, %c, inputPrecision = tf32x3 : tensor<8x8xf32> * tensor<8x8xf32> -> tensor<8x8xf32>
  tt.return %d : tensor<8x8xf32>
}

// CHECK-LABEL: @bf16x6
tt.func @bf16x6(%a: tensor<8x8xf32>) -> tensor<8x8xf32> {
  // CHECK-COUNT-6: tt.dot {{.*}} tensor<8x8xbf16> * tensor<8x8xbf16>
  // CHECK-NOT: tt.dot
  %d = tt.dot %a, %a, %a, inputPrecision = bf16x6 : tensor<8x8xf32> * tensor<8x8xf32> -> tensor<8x8xf32>
  tt.return %d : tensor<8x8xf32>
}
