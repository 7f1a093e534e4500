// RUN: triton-opt %s -split-input-file -allow-unregistered-dialect -ttg-place-barriers -verify-diagnostics

tt.func @misspelt(%p: !tt.ptr<i32>) {
  // expected-error @below {{has the unknown attribute ttg.load_ones}}
  %x = tt.load %p {ttg.load_ones} : !tt.ptr<i32>
  tt.return
}

// -----

tt.func @on_the_wrong_op(%n: i32) {
  // expected-error @below {{cannot carry ttg.checked}}
  %x = arith.addi %n, %n {ttg.checked} : i32
  tt.return
}

// -----

tt.func @of_the_wrong_type(%p: !tt.ptr<i32>) {
  // expected-error @below {{needs an array of i32 for ttg.vector}}
  %x = tt.load %p {ttg.vector = 4} : !tt.ptr<i32>
  tt.return
}

// -----

tt.func @silent_op(%p: !tt.ptr<i32>) {
  // expected-error @below {{does not declare its memory effects}}
  "some.op"(%p) : (!tt.ptr<i32>) -> ()
  tt.return
}
