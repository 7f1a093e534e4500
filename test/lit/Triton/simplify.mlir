// RUN: triton-opt %s -triton-simplify | FileCheck %s

// CHECK-LABEL: @shapes
tt.func @shapes(%x: f32, %t: tensor<2x4x8xf32>) -> (tensor<4x2xf32>, tensor<2x4x8xf32>) {
  // CHECK-NEXT: %[[S:.*]] = tt.splat %arg0 : f32 -> tensor<4x2xf32>
  %s = tt.splat %x : f32 -> tensor<4xf32>
  %e = tt.expand_dims %s {axis = 1 : i32} : tensor<4xf32> -> tensor<4x1xf32>
  %b = tt.broadcast %e : tensor<4x1xf32> -> tensor<4x2xf32>
  %u = tt.trans %t {order = array<i32: 1, 2, 0>} : tensor<2x4x8xf32> -> tensor<4x8x2xf32>
  %v = tt.trans %u {order = array<i32: 2, 0, 1>} : tensor<4x8x2xf32> -> tensor<2x4x8xf32>
  // CHECK-NEXT: tt.return %[[S]], %arg1
  tt.return %b, %v : tensor<4x2xf32>, tensor<2x4x8xf32>
}

// CHECK-LABEL: @constant_masks
tt.func @constant_masks(%p: !tt.ptr<f32>, %fill: f32) {
  %true = arith.constant true
  %false = arith.constant false
  // CHECK-NEXT: %[[X:.*]] = tt.load %arg0 :
  %x = tt.load %p, %true, %fill : !tt.ptr<f32>
  %y = tt.load %p, %false, %fill : !tt.ptr<f32>
  // CHECK-NEXT: tt.store %arg0, %[[X]] :
  tt.store %p, %x, %true : !tt.ptr<f32>
  tt.store %p, %x, %false : !tt.ptr<f32>
  // CHECK-NEXT: tt.store %arg0, %arg1 :
  tt.store %p, %y : !tt.ptr<f32>
  // CHECK-NEXT: tt.return
  tt.return
}

// The load stays before the store.
// CHECK-LABEL: @select_of_load
tt.func @select_of_load(%p: !tt.ptr<f32>, %m: i1) -> f32 {
  // CHECK: %[[FILL:.*]] = arith.constant 2.0
  %fill = arith.constant 2.0 : f32
  // CHECK-NEXT: %[[X:.*]] = tt.load %arg0, %arg1, %[[FILL]]
  %x = tt.load %p, %m : !tt.ptr<f32>
  // CHECK-NEXT: tt.store
  tt.store %p, %fill : !tt.ptr<f32>
  %y = arith.select %m, %x, %fill : f32
  // CHECK-NEXT: tt.return %[[X]]
  tt.return %y : f32
}

// CHECK-LABEL: @offsets
tt.func @offsets(%p: !tt.ptr<f32>) -> (!tt.ptr<f32>, !tt.ptr<f32>) {
  %small = arith.constant 3 : i32
  %large = arith.constant 2147483647 : i32
  // CHECK: tt.addptr %arg0, %c6_i32
  %a = tt.addptr %p, %small : !tt.ptr<f32>, i32
  %b = tt.addptr %a, %small : !tt.ptr<f32>, i32
  // The sum of these two would wrap.
  // CHECK: %[[C:.*]] = tt.addptr %arg0, %c2147483647_i32
  %c = tt.addptr %p, %large : !tt.ptr<f32>, i32
  // CHECK: tt.addptr %[[C]], %c3_i32
  %d = tt.addptr %c, %small : !tt.ptr<f32>, i32
  tt.return %b, %d : !tt.ptr<f32>, !tt.ptr<f32>
}

// CHECK-LABEL: @dot_plus
tt.func @dot_plus(%a: tensor<8x8xf16>, %f: tensor<8x8xf8E5M2>, %c: tensor<8x8xf32>) -> tensor<8x8xf32> {
  %zero = arith.constant dense<0.0> : tensor<8x8xf32>
  // CHECK: %[[D:.*]] = tt.dot %arg0, %arg0, %arg2
  %d = tt.dot %a, %a, %zero : tensor<8x8xf16> * tensor<8x8xf16> -> tensor<8x8xf32>
  %s = arith.addf %c, %d : tensor<8x8xf32>
  // This one adds with fewer bits than f32 has.
  // CHECK: %[[E:.*]] = tt.dot %arg1, %arg1, %cst
  %e = tt.dot %f, %f, %zero {maxNumImpreciseAcc = 32 : i32}
      : tensor<8x8xf8E5M2> * tensor<8x8xf8E5M2> -> tensor<8x8xf32>
  // CHECK: arith.addf %[[D]], %[[E]]
  %t = arith.addf %s, %e : tensor<8x8xf32>
  tt.return %t : tensor<8x8xf32>
}

// CHECK-LABEL: @both_roundings_stay
tt.func @both_roundings_stay(%i: i32) -> bf16 {
  // CHECK-NEXT: arith.sitofp %arg0 : i32 to f32
  %f = arith.sitofp %i : i32 to f32
  // CHECK-NEXT: arith.truncf
  %h = arith.truncf %f : f32 to bf16
  tt.return %h : bf16
}

// CHECK-LABEL: @hint_outlives_its_op
tt.func @hint_outlives_its_op(%a: i32, %b: i32) -> i32 {
  %one = arith.constant 1 : i32
  // CHECK-NEXT: arith.addi %arg0, %arg1 {tt.divisibility = dense<16> : tensor<1xi32>}
  %sum = arith.addi %a, %b : i32
  %same = arith.muli %sum, %one {tt.divisibility = dense<16> : tensor<1xi32>} : i32
  tt.return %same : i32
}

// CHECK-LABEL: @asserts
tt.func @asserts(%ok: i1) {
  %true = arith.constant dense<true> : tensor<4xi1>
  tt.assert %true, "always" : tensor<4xi1>
  // CHECK-NEXT: tt.assert %arg0, "uniform" : i1
  %all = tt.splat %ok : i1 -> tensor<4xi1>
  tt.assert %all, "uniform" : tensor<4xi1>
  tt.return
}

// CHECK-LABEL: @accumulators_that_nothing_reads
// CHECK-NOT: math.exp
// CHECK: scf.for {{.*}} -> (f32)
// CHECK-NEXT: math.log
// CHECK-NEXT: scf.yield
// CHECK-NOT: math.exp
tt.func @accumulators_that_nothing_reads(%p: !tt.ptr<f32>, %x: f32, %m: i32, %n: i32, %flag: i1) {
  %r:3 = scf.for %i = %m to %n step %n iter_args(%a = %x, %b = %x, %kept = %x) -> (f32, f32, f32) : i32 {
    %c = scf.if %flag -> f32 {
      %e = math.exp %b : f32
      scf.yield %e : f32
    } else {
      scf.yield %kept : f32
    }
    %next = math.log %kept : f32
    scf.yield %c, %a, %next : f32, f32, f32
  }
  tt.store %p, %r#2 : !tt.ptr<f32>
  tt.return
}
