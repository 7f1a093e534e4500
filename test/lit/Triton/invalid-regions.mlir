// RUN: triton-opt %s -split-input-file -verify-diagnostics

tt.func @reduce_direct(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.reduce'}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @below {{'tt.splat' op works on a tensor inside the region of 'tt.reduce'}}
    %one = tt.splat %c : i1 -> tensor<1xi1>
    tt.assert %one, "overflow" : tensor<1xi1>
    tt.reduce.return %a : i32
  }) : (tensor<4xi32>) -> i32
  tt.return
}

// -----

tt.func @reduce_nested(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.reduce'}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    scf.if %c {
      // expected-error @below {{'arith.constant' op works on a tensor inside the region of 'tt.reduce'}}
      %one = arith.constant dense<1> : tensor<1xi32>
    }
    tt.reduce.return %a : i32
  }) : (tensor<4xi32>) -> i32
  tt.return
}

// -----

tt.func @reduce_captured(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.reduce'}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @below {{'tt.assert' op works on a tensor inside the region of 'tt.reduce'}}
    tt.assert %m, "captured" : tensor<4xi1>
    tt.reduce.return %a : i32
  }) : (tensor<4xi32>) -> i32
  tt.return
}

// -----

tt.func @reduce_barrier(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.reduce'}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @below {{'gpu.barrier' op is a barrier inside the region of 'tt.reduce'}}
    gpu.barrier
    tt.reduce.return %a : i32
  }) : (tensor<4xi32>) -> i32
  tt.return
}

// -----

tt.func private @outer(%x: i32) {
  tt.call @inner(%x) : (i32) -> ()
  tt.return
}
tt.func private @inner(%x: i32) {
  // expected-error @below {{'tt.splat' op works on a tensor inside the region of 'tt.reduce'}}
  %one = tt.splat %x : i32 -> tensor<1xi32>
  tt.return
}
tt.func @reduce_called(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.reduce'}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    tt.call @outer(%a) : (i32) -> ()
    tt.reduce.return %a : i32
  }) : (tensor<4xi32>) -> i32
  tt.return
}

// -----

tt.func @scan_direct(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.scan'}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @below {{'tt.splat' op works on a tensor inside the region of 'tt.scan'}}
    %one = tt.splat %c : i1 -> tensor<1xi1>
    tt.assert %one, "overflow" : tensor<1xi1>
    tt.scan.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func @scan_nested(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.scan'}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    scf.if %c {
      // expected-error @below {{'arith.constant' op works on a tensor inside the region of 'tt.scan'}}
      %one = arith.constant dense<1> : tensor<1xi32>
    }
    tt.scan.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func @scan_captured(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.scan'}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @below {{'tt.assert' op works on a tensor inside the region of 'tt.scan'}}
    tt.assert %m, "captured" : tensor<4xi1>
    tt.scan.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func @scan_barrier(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.scan'}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    // expected-error @below {{'gpu.barrier' op is a barrier inside the region of 'tt.scan'}}
    gpu.barrier
    tt.scan.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func private @outer(%x: i32) {
  tt.call @inner(%x) : (i32) -> ()
  tt.return
}
tt.func private @inner(%x: i32) {
  // expected-error @below {{'tt.splat' op works on a tensor inside the region of 'tt.scan'}}
  %one = tt.splat %x : i32 -> tensor<1xi32>
  tt.return
}
tt.func @scan_called(%t: tensor<4xi32>, %c: i1, %m: tensor<4xi1>) {
  // expected-note @below {{the enclosing 'tt.scan'}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    tt.call @outer(%a) : (i32) -> ()
    tt.scan.return %a : i32
  }) : (tensor<4xi32>) -> tensor<4xi32>
  tt.return
}
