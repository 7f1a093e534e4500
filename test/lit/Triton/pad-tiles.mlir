// RUN: triton-opt %s -triton-pad-tiles | FileCheck %s
// RUN: triton-opt %s -ttg-assign-layouts -verify-diagnostics

module attributes {"ttg.capability" = 80 : i32, "ttg.num-warps" = 4 : i32, "ttg.num-stages" = 3 : i32} {
  // CHECK-LABEL: @least
  // CHECK-DAG: %[[SIZE:.*]] = arith.constant dense<96> : tensor<128xi32>
  // CHECK-DAG: %[[MOST:.*]] = arith.constant dense<2147483647>
  // CHECK: %[[INSIDE:.*]] = arith.cmpi slt, %{{.*}}, %[[SIZE]]
  // CHECK: %[[LOADED:.*]] = tt.load %{{.*}}, %[[INSIDE]] : tensor<128x!tt.ptr<i32>>
  // CHECK: arith.select %[[INSIDE]], %[[LOADED]], %[[MOST]]
  // expected-error @below {{must pad first}}
  tt.func @least(%x: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 96 : i32} : tensor<96xi32>
    %base = tt.splat %x : !tt.ptr<i32> -> tensor<96x!tt.ptr<i32>>
    %p = tt.addptr %base, %i : tensor<96x!tt.ptr<i32>>, tensor<96xi32>
    %v = tt.load %p : tensor<96x!tt.ptr<i32>>
    %least = "tt.reduce"(%v) <{axis = 0 : i32}> ({
    ^bb0(%a: i32, %b: i32):
      %less = arith.minsi %a, %b : i32
      tt.reduce.return %less : i32
    }) : (tensor<96xi32>) -> i32
    tt.store %x, %least : !tt.ptr<i32>
    tt.return
  }
}
