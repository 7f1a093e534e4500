// RUN: triton-opt %s -ttg-mark-unstable-loads | FileCheck %s

// CHECK-LABEL: @loads
tt.func @loads(%read: !tt.ptr<i32>, %written: !tt.ptr<i32>, %updated: !tt.ptr<i32>, %n: i32, %c: i1) {
  // CHECK-NEXT: tt.load %arg0 :
  %stable = tt.load %read : !tt.ptr<i32>
  // CHECK-NEXT: tt.load %arg0 {{.*}}ttg.load_once
  %volatile = tt.load %read {isVolatile = true} : !tt.ptr<i32>
  // CHECK-NEXT: tt.load %arg1 {ttg.load_once}
  %overwritten = tt.load %written : !tt.ptr<i32>
  %either = arith.select %c, %read, %updated : !tt.ptr<i32>
  // CHECK: tt.load %{{.*}} {ttg.load_once}
  %perhaps = tt.load %either : !tt.ptr<i32>
  %further = tt.addptr %written, %n : !tt.ptr<i32>, i32
  tt.store %further, %n : !tt.ptr<i32>
  %old = tt.atomic_rmw add, relaxed, gpu, %updated, %n : (!tt.ptr<i32>, i32) -> i32
  tt.return
}

// CHECK-LABEL: @each_element_loads_for_itself
tt.func @each_element_loads_for_itself(%p: tensor<64x!tt.ptr<i32>>) {
  %x = "tt.map_elementwise"(%p) <{pack = 1 : i32}> ({
  ^bb0(%q: !tt.ptr<i32>):
    // CHECK: tt.load %{{.*}} {isVolatile = true} :
    %y = tt.load %q {isVolatile = true} : !tt.ptr<i32>
    tt.map_elementwise.return %y : i32
  }) : (tensor<64x!tt.ptr<i32>>) -> tensor<64xi32>
  tt.return
}
