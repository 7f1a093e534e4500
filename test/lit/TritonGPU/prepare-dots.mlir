// RUN: triton-opt %s -split-input-file -ttg-prepare-dots | FileCheck %s

!e4 = tensor<32x32xf8E4M3FN>
!e5 = tensor<32x32xf8E5M2>

module attributes {ttg.capability = 80 : i32} {
  // CHECK-LABEL: @without_fp8_instructions
  tt.func @without_fp8_instructions(%a: !e4, %b: !e5, %c: tensor<32x32xf32>) {
    // CHECK-NEXT: %[[A:.*]] = tt.fp_to_fp %arg0 {{.*}} -> tensor<32x32xf16>
    // CHECK-NEXT: %[[B:.*]] = tt.fp_to_fp %arg1 {{.*}} -> tensor<32x32xf16>
    // CHECK-NEXT: tt.dot %[[A]], %[[B]], %arg2
    %d = tt.dot %a, %b, %c : !e4 * !e5 -> tensor<32x32xf32>
    tt.return
  }
}

// -----

!deep = tensor<32x32xf8E5M2>
!shallow = tensor<16x16xf8E5M2>

module attributes {ttg.capability = 89 : i32} {
  // CHECK-LABEL: @with_fp8_instructions
  tt.func @with_fp8_instructions(%a: !deep, %c: tensor<32x32xf32>, %b: !shallow, %d: tensor<16x16xf32>) {
    // CHECK-NEXT: tt.dot %arg0, %arg0
    %x = tt.dot %a, %a, %c : !deep * !deep -> tensor<32x32xf32>
    // CHECK: tt.dot {{.*}} tensor<16x16xf16> * tensor<16x16xf16>
    %y = tt.dot %b, %b, %d : !shallow * !shallow -> tensor<16x16xf32>
    tt.return
  }
}

// -----

!tile = tensor<32x32xf32>

// CHECK-LABEL: @chained
tt.func @chained(%a: !tile) {
  // CHECK-NEXT: inputPrecision = tf32 {ttg.unit = #ttg.unit<mma>} :
  %first = tt.dot %a, %a, %a, inputPrecision = tf32 : !tile * !tile -> !tile
  %weights = math.exp %first : !tile
  // CHECK: inputPrecision = tf32 {ttg.chained,
  %second = tt.dot %weights, %a, %a, inputPrecision = tf32 : !tile * !tile -> !tile
  tt.return
}
