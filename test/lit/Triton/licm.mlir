// RUN: triton-opt %s -triton-licm | FileCheck %s

// CHECK-LABEL: @divisions
tt.func @divisions(%p: !tt.ptr<i32>, %n: i32, %d: i32) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  // CHECK: arith.remsi %arg1, %c4_i32
  // CHECK-NEXT: scf.for
  scf.for %i = %c0 to %n step %c4 : i32 {
    %safe = arith.remsi %n, %c4 : i32
    // CHECK-NEXT: arith.remsi %{{.*}}, %arg2
    %r = arith.remsi %safe, %d : i32
    // CHECK-NEXT: arith.divsi %arg1, %arg2
    %q = arith.divsi %n, %d : i32
    %s = arith.addi %q, %r : i32
    tt.store %p, %s : !tt.ptr<i32>
  }
  tt.return
}

// CHECK-LABEL: @load_of_a_loop_that_may_not_run
tt.func @load_of_a_loop_that_may_not_run(%p: !tt.ptr<i32>, %lb: i32, %ub: i32, %step: i32) -> i32 {
  // CHECK-NEXT: %[[RUNS:.*]] = arith.cmpi slt, %arg1, %arg2
  // CHECK-NEXT: tt.load %arg0, %[[RUNS]]
  // CHECK-NEXT: scf.for
  %r = scf.for %i = %lb to %ub step %step iter_args(%sum = %lb) -> i32 : i32 {
    %x = tt.load %p : !tt.ptr<i32>
    %next = arith.addi %sum, %x : i32
    scf.yield %next : i32
  }
  tt.return %r : i32
}

// CHECK-LABEL: @loads_that_stay
tt.func @loads_that_stay(%p: !tt.ptr<i32>, %q: !tt.ptr<i32>, %n: i32, %ok: i1) {
  // CHECK-NEXT: scf.for
  scf.for %i = %n to %n step %n : i32 {
    // CHECK-NEXT: tt.load
    %x = tt.load %p : !tt.ptr<i32>
    tt.store %q, %x : !tt.ptr<i32>
  }
  // CHECK: scf.for
  scf.for %i = %n to %n step %n : i32 {
    tt.assert %ok, "guards the load" : i1
    // CHECK: tt.load
    %x = tt.load %p : !tt.ptr<i32>
  }
  // CHECK: scf.for
  scf.for %i = %n to %n step %n : i32 {
    // CHECK-NEXT: tt.load
    %x = tt.load %p {isVolatile = true} : !tt.ptr<i32>
  }
  // CHECK: scf.for
  scf.for %i = %n to %n step %n : i32 {
    // CHECK-NEXT: arith.addi
    %x = arith.addi %n, %n : i32
  } {tt.disable_licm}
  tt.return
}
