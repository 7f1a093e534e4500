// RUN: triton-opt %s -split-input-file -triton-check-kernel -verify-diagnostics

tt.func public @foreign_op() {
  // expected-error @below {{'nvvm.read.ptx.sreg.tid.x' is not supported in a kernel}}
  %t = nvvm.read.ptx.sreg.tid.x : i32
  tt.return
}

// -----

tt.func public @foreign_type() {
  // expected-error @below {{is not a type of TTIR}}
  %c = arith.constant 1 : i33
  tt.return
}

// -----

tt.func public @too_large() {
  // expected-error @below {{it may have 1048576 elements}}
  %c = arith.constant dense<1> : tensor<2097152xi32>
  tt.return
}

// -----

tt.func public @constant() {
  // expected-error @below {{a constant tile must have one value throughout}}
  %c = arith.constant dense<[1, 2]> : tensor<2xi32>
  tt.return
}

// -----

tt.func public @hint(%x: i32) {
  // expected-error @below {{tt.divisibility must be a positive i32 for each dimension}}
  %t = tt.splat %x {tt.divisibility = dense<4> : tensor<1xi32>} : i32 -> tensor<2x2xi32>
  tt.return
}

// -----

tt.func public @narrow_loop(%n: i8) {
  // expected-error @below {{a loop needs signed bounds of 32 or 64 bits}}
  scf.for %i = %n to %n step %n : i8 {}
  tt.return
}

// -----

tt.func public @step(%n: i32) {
  %step = arith.constant -1 : i32
  // expected-error @below {{scf.for needs a positive step}}
  scf.for %i = %n to %n step %step : i32 {}
  tt.return
}

// -----

tt.func public @loop_option(%n: i32) {
  // expected-error @below {{tt.num_stages must be an i32}}
  scf.for %i = %n to %n step %n : i32 {} {tt.num_stages = "two"}
  tt.return
}

// -----

// expected-error @below {{a kernel cannot return a value}}
tt.func public @result(%x: f32) -> f32 {
  tt.return %x : f32
}

// -----

// expected-error @below {{a kernel takes numbers, pointers and descriptors}}
tt.func public @tile_parameter(%t: tensor<4xf32>) {
  tt.return
}

// -----

// expected-error @below {{a module may hold only tt.func ops with a body}}
llvm.func @other()

// -----

tt.func public @stale_vector(%p: !tt.ptr<i32>) {
  %all = tt.splat %p : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
  // expected-error @below {{"ttg.vector" is for the back end to set}}
  %x = tt.load %all {ttg.vector = array<i32: 1, 2>} : tensor<8x!tt.ptr<i32>>
  tt.return
}
