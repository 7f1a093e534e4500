// RUN: triton-opt %s -ttg-use-tensor-maps | triton-opt | FileCheck %s --check-prefix=MAPS
// RUN: triton-opt %s -ttg-use-tensor-maps -ttg-stage-operands -ttg-place-waits | triton-opt | FileCheck %s

!block = tensor<64x64xf16>
!sums = tensor<64x64xf32>
!descriptor = !tt.tensordesc<tensor<64x64xf16>>

module attributes {ttg.capability = 90 : i32} {
  // MAPS-LABEL: @descriptors
  // CHECK-LABEL: @descriptors
  tt.func @descriptors(%x: !tt.ptr<f16>, %y: !tt.ptr<f16>, %z: !tt.ptr<f16>, %n: i32, %stride: i64) {
    %one = arith.constant 1 : i64
    %zero = arith.constant dense<0.0> : !sums
    // MAPS-COUNT-2: ttg.make_tensor_map
    %read = tt.make_tensor_descriptor %x, [%n, %n], [%stride, %one] : !tt.ptr<f16>, !descriptor
    %written = tt.make_tensor_descriptor %y, [%n, %n], [%stride, %one] : !tt.ptr<f16>, !descriptor
    // No barrier orders a tensor map's accesses.
    // MAPS-NEXT: tt.make_tensor_descriptor %arg2
    %both = tt.make_tensor_descriptor %z, [%n, %n], [%stride, %one] : !tt.ptr<f16>, !descriptor
    // MAPS-NEXT: tt.descriptor_load
    %old = tt.descriptor_load %both[%n, %n] : !descriptor -> !block
    // MAPS-NEXT: tt.descriptor_store
    tt.descriptor_store %both[%n, %n], %old : !descriptor, !block

    // MAPS-NEXT: ttg.tensor_load
    // CHECK: ttg.signal_init
    // CHECK-NEXT: gpu.barrier
    // CHECK: ttg.tensor_copy
    // CHECK: ttg.signal_wait
    %a = tt.descriptor_load %read[%n, %n] : !descriptor -> !block
    // The factors stay where the copy put them, and the second dot does not wait for the first.
    // CHECK-NOT: ttg.local_
    // CHECK: %[[FIRST:.*]] = ttg.warpgroup_dot
    %first = tt.dot %a, %a, %zero : !block * !block -> !sums
    // CHECK-NOT: ttg.warpgroup_wait
    // CHECK: %[[SECOND:.*]] = ttg.warpgroup_dot %{{.*}}, %{{.*}}, %[[FIRST]]
    %second = tt.dot %a, %a, %first : !block * !block -> !sums
    // CHECK-NEXT: %[[READY:.*]] = ttg.warpgroup_wait 0, %[[SECOND]]
    // CHECK-NEXT: arith.truncf %[[READY]]
    %narrow = arith.truncf %second : !sums to !block
    // MAPS: ttg.local_store
    // MAPS-NEXT: ttg.tensor_store
    tt.descriptor_store %written[%n, %n], %narrow : !descriptor, !block
    tt.return
  }
}
