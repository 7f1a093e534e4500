// RUN: triton-opt %s -split-input-file -verify-diagnostics

tt.func public @pointee(%x: i64) {
  // expected-error @below {{a pointer must point to a number or a pointer}}
  %p = tt.int_to_ptr %x : i64 -> !tt.ptr<tensor<4xf32>>
  tt.return
}

// -----

tt.func public @block() {
  // expected-error @below {{a descriptor's block must be a tile of numbers}}
  %d = ub.poison : !tt.tensordesc<tensor<0xf32>>
  tt.return
}

// -----

tt.func public @too_large_once_padded(%x: f32) {
  // expected-error @below {{must be tile of}}
  %t = tt.splat %x : f32 -> tensor<1025x513xf32>
  tt.return
}

// -----

tt.func public @slice_that_stands_still(%x: tensor<6xf32>) {
  // expected-error @below {{a step that is not zero}}
  %t = tt.slice %x {axis = 0 : i32, start = 0 : i32, step = 0 : i32} : tensor<6xf32> -> tensor<3xf32>
  tt.return
}

// -----

tt.func public @slice_of_two_axes(%x: tensor<6x6xf32>) {
  // expected-error @below {{shape}}
  %t = tt.slice %x {axis = 0 : i32, start = 0 : i32, step = 1 : i32} : tensor<6x6xf32> -> tensor<3x3xf32>
  tt.return
}

// -----

tt.func public @too_large(%x: f32) {
  // expected-error @below {{must be tile of}}
  %t = tt.splat %x : f32 -> tensor<2048x1024xf32>
  tt.return
}

// -----

tt.func public @bitcast_kind(%x: i64) {
  // expected-error @below {{cannot convert between a pointer and a number}}
  %p = tt.bitcast %x : i64 -> !tt.ptr<f32>
  tt.return
}

// -----

tt.func public @bitcast_width(%x: f32) {
  // expected-error @below {{cannot change the width}}
  %y = tt.bitcast %x : f32 -> i16
  tt.return
}

// -----

tt.func public @rounding(%x: f32) {
  // expected-error @below {{needs a rounding mode to narrow}}
  %y = tt.fp_to_fp %x : f32 -> f8E5M2
  tt.return
}

// -----

tt.func public @asm_result() {
  // expected-error @below {{needs a result}}
  "tt.elementwise_inline_asm"() <{asm_string = "", constraints = "", packed_element = 1 : i32,
                                  pure = false}> : () -> ()
  tt.return
}

// -----

tt.func public @asm_shape(%x: tensor<4xi32>) {
  // expected-error @below {{needs operands and results of one shape}}
  %y = tt.elementwise_inline_asm "" {constraints = "=r,r", packed_element = 1 : i32, pure = true}
      %x : tensor<4xi32> -> tensor<8xi32>
  tt.return
}

// -----

tt.func public @load_type(%p: !tt.ptr<f32>) {
  // expected-error @below {{result has the shape and pointee type of ptr}}
  %x = "tt.load"(%p) <{operandSegmentSizes = array<i32: 1, 0, 0>}> : (!tt.ptr<f32>) -> i32
  tt.return
}

// -----

tt.func public @load_fill(%p: !tt.ptr<f32>, %x: f32) {
  // expected-error @below {{has a fill value but no mask}}
  %y = "tt.load"(%p, %x) <{operandSegmentSizes = array<i32: 1, 0, 1>}> : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

tt.func public @store_mask(%p: !tt.ptr<f32>, %x: f32, %m: tensor<4xi1>) {
  // expected-error @below {{mask has the shape of ptr}}
  "tt.store"(%p, %x, %m) : (!tt.ptr<f32>, f32, tensor<4xi1>) -> ()
  tt.return
}

// -----

tt.func public @atomic_kind(%p: !tt.ptr<f32>, %x: f32) {
  // expected-error @below {{cannot apply `xor`}}
  %y = tt.atomic_rmw xor, relaxed, gpu, %p, %x : (!tt.ptr<f32>, f32) -> f32
  tt.return
}

// -----

tt.func public @atomic_width(%p: !tt.ptr<i8>, %x: i8) {
  // expected-error @below {{needs elements of 16 bits or more}}
  %y = tt.atomic_rmw add, relaxed, gpu, %p, %x : (!tt.ptr<i8>, i8) -> i8
  tt.return
}

// -----

tt.func public @cas_width(%p: !tt.ptr<i8>, %x: i8) {
  // expected-error @below {{needs elements of 16 bits or more}}
  %y = tt.atomic_cas relaxed, gpu, %p, %x, %x : (!tt.ptr<i8>, i8, i8) -> i8
  tt.return
}

// -----

tt.func public @descriptor_rank(%p: !tt.ptr<f32>, %n: i32, %s: i64) {
  // expected-error @below {{needs one size and one stride for each dimension}}
  %d = tt.make_tensor_descriptor %p, [%n], [%s] : <f32>, <tensor<4x8xf32>>
  tt.return
}

// -----

tt.func public @descriptor_base(%p: !tt.ptr<f32>, %n: i32, %s: i64) {
  // expected-error @below {{needs a base that points to the block's element type}}
  %d = tt.make_tensor_descriptor %p, [%n], [%s] : <f32>, <tensor<8xf16>>
  tt.return
}

// -----

tt.func public @descriptor_padding(%p: !tt.ptr<i32>, %n: i32, %s: i64) {
  // expected-error @below {{cannot pad integers with NaN}}
  %d = tt.make_tensor_descriptor %p, [%n], [%s] {padding = 2 : i32} : <i32>, <tensor<8xsi32>>
  tt.return
}

// -----

tt.func public @descriptor_indices(%d: !tt.tensordesc<tensor<4x8xf32>>, %i: i32) {
  // expected-error @below {{needs one index for each dimension}}
  %x = tt.descriptor_load %d[%i] : !tt.tensordesc<tensor<4x8xf32>> -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func public @descriptor_tile(%d: !tt.tensordesc<tensor<4x8xf32>>, %i: i32, %x: tensor<8xf32>) {
  // expected-error @below {{does not match the descriptor's block}}
  tt.descriptor_store %d[%i, %i], %x : !tt.tensordesc<tensor<4x8xf32>>, tensor<8xf32>
  tt.return
}

// -----

tt.func public @descriptor_kind(%d: !tt.tensordesc<tensor<4x8xf32>>, %i: i32, %x: tensor<4x8xf32>) {
  // expected-error @below {{cannot apply `and`}}
  tt.descriptor_reduce and, %d[%i, %i], %x : !tt.tensordesc<tensor<4x8xf32>>, tensor<4x8xf32>
  tt.return
}

// -----

tt.func public @descriptor_rows(%d: !tt.tensordesc<tensor<4x8xf32>>, %r: tensor<4xi32>, %i: i32) {
  // expected-error @below {{needs a block of one row}}
  %x = tt.descriptor_gather %d[%r, %i]
      : (!tt.tensordesc<tensor<4x8xf32>>, tensor<4xi32>, i32) -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func public @descriptor_scatter(%d: !tt.tensordesc<tensor<1x8xf32>>, %r: tensor<4xi32>, %i: i32, %x: tensor<2x8xf32>) {
  // expected-error @below {{is not one block for each row index}}
  tt.descriptor_scatter %d[%r, %i], %x
      : !tt.tensordesc<tensor<1x8xf32>>, tensor<4xi32>, i32, tensor<2x8xf32>
  tt.return
}

// -----

tt.func public @range() {
  // expected-error @below {{should have a result of shape [8]}}
  %i = tt.make_range {start = 0 : i32, end = 8 : i32} : tensor<4xi32>
  tt.return
}

// -----

tt.func public @unsplat(%t: tensor<2xf32>) {
  // expected-error @below {{needs a tile of one element}}
  %x = tt.unsplat %t : tensor<2xf32>
  tt.return
}

// -----

tt.func public @expand_axis(%t: tensor<2xf32>) {
  // expected-error @below {{has an axis out of range}}
  %u = tt.expand_dims %t {axis = -1 : i32} : tensor<2xf32> -> tensor<2x1xf32>
  tt.return
}

// -----

tt.func public @expand_shape(%t: tensor<2xf32>) {
  // expected-error @below {{should have a result of shape [1, 2]}}
  %u = tt.expand_dims %t {axis = 0 : i32} : tensor<2xf32> -> tensor<2x1xf32>
  tt.return
}

// -----

tt.func public @broadcast(%t: tensor<2xf32>) {
  // expected-error @below {{can only repeat dimensions of size 1}}
  %u = tt.broadcast %t : tensor<2xf32> -> tensor<4xf32>
  tt.return
}

// -----

tt.func public @reshape(%t: tensor<2xf32>) {
  // expected-error @below {{cannot change the number of elements}}
  %u = tt.reshape %t : tensor<2xf32> -> tensor<2x2xf32>
  tt.return
}

// -----

tt.func public @trans_order(%t: tensor<2x2xf32>) {
  // expected-error @below {{needs an order that is a permutation}}
  %u = tt.trans %t {order = array<i32: 1, 1>} : tensor<2x2xf32> -> tensor<2x2xf32>
  tt.return
}

// -----

tt.func public @trans_shape(%t: tensor<2x4xf32>) {
  // expected-error @below {{should have a result of shape [4, 2]}}
  %u = tt.trans %t {order = array<i32: 1, 0>} : tensor<2x4xf32> -> tensor<2x4xf32>
  tt.return
}

// -----

tt.func public @join(%t: tensor<4xf32>) {
  // expected-error @below {{should have a result of shape [4, 2]}}
  %u = tt.join %t, %t : tensor<4xf32> -> tensor<2x4xf32>
  tt.return
}

// -----

tt.func public @cat_rank(%t: tensor<2x2xf32>) {
  // expected-error @below {{needs vectors}}
  %u = tt.cat %t, %t : tensor<2x2xf32> -> tensor<8xf32>
  tt.return
}

// -----

tt.func public @cat_shape(%t: tensor<4xf32>) {
  // expected-error @below {{should have a result of shape [8]}}
  %u = tt.cat %t, %t : tensor<4xf32> -> tensor<4xf32>
  tt.return
}

// -----

tt.func public @split_size(%t: tensor<2x4xf32>) {
  // expected-error @below {{needs a last dimension of size 2}}
  %a, %b = tt.split %t : tensor<2x4xf32> -> tensor<2xf32>
  tt.return
}

// -----

tt.func public @split_shape(%t: tensor<4x2xf32>) {
  // expected-error @below {{should have a result of shape [4]}}
  %a, %b = tt.split %t : tensor<4x2xf32> -> tensor<2xf32>
  tt.return
}

// -----

tt.func public @dot_rank(%t: tensor<4xf32>) {
  // expected-error @below {{needs operands that all have rank 2, or all rank 3}}
  %d = tt.dot %t, %t, %t : tensor<4xf32> * tensor<4xf32> -> tensor<4xf32>
  tt.return
}

// -----

tt.func public @dot_shape(%t: tensor<4x8xf32>) {
  // expected-error @below {{cannot multiply [4, 8] by [4, 8] to give [4, 8]}}
  %d = tt.dot %t, %t, %t : tensor<4x8xf32> * tensor<4x8xf32> -> tensor<4x8xf32>
  tt.return
}

// -----

tt.func public @dot_operands(%a: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{needs operands of one element type}}
  %d = tt.dot %a, %c, %c : tensor<4x4xf16> * tensor<4x4xf32> -> tensor<4x4xf32>
  tt.return
}

// -----

tt.func public @dot_sum(%t: tensor<4x4xi8>) {
  // expected-error @below {{cannot add products of}}
  %d = tt.dot %t, %t, %t : tensor<4x4xi8> * tensor<4x4xi8> -> tensor<4x4xi8>
  tt.return
}

// -----

tt.func public @gather_axis(%t: tensor<4xi32>) {
  // expected-error @below {{has an axis out of range}}
  %u = tt.gather %t[%t] {axis = 1 : i32} : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xi32>
  tt.return
}

// -----

tt.func public @gather_indices(%t: tensor<4x4xi32>, %i: tensor<2x2xi32>) {
  // expected-error @below {{needs indices with the source's shape}}
  %u = tt.gather %t[%i] {axis = 1 : i32} : (tensor<4x4xi32>, tensor<2x2xi32>) -> tensor<2x2xi32>
  tt.return
}

// -----

tt.func public @gather_result(%t: tensor<4xi32>) {
  // expected-error @below {{gives the source's element type in the shape of the indices}}
  %u = tt.gather %t[%t] {axis = 0 : i32} : (tensor<4xi32>, tensor<4xi32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func public @histogram(%t: tensor<4x4xi32>) {
  // expected-error @below {{takes a vector and gives a vector}}
  %u = tt.histogram %t : tensor<4x4xi32> -> tensor<4xi32>
  tt.return
}

// -----

tt.func public @reduce_operands(%t: tensor<4xf32>, %u: tensor<2xf32>) {
  // expected-error @below {{needs one or more operands of one shape}}
  %r = "tt.reduce"(%t, %u) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4xf32>, tensor<2xf32>) -> f32
  tt.return
}

// -----

tt.func public @reduce_axis(%t: tensor<4xf32>) {
  // expected-error @below {{has an axis out of range}}
  %r = "tt.reduce"(%t) <{axis = 1 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4xf32>) -> f32
  tt.return
}

// -----

tt.func public @reduce_result(%t: tensor<4xf32>) {
  // expected-error @below {{should have the results}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4xf32>) -> tensor<1xf32>
  tt.return
}

// -----

tt.func public @reduce_arguments(%t: tensor<4xf32>) {
  // expected-error @below {{needs a region that takes}}
  %r = "tt.reduce"(%t) <{axis = 0 : i32}> ({
  ^bb0(%a: f32):
    tt.reduce.return %a : f32
  }) : (tensor<4xf32>) -> f32
  tt.return
}

// -----

tt.func public @scan_result(%t: tensor<4xf32>) {
  // expected-error @below {{should have results of its operands' types}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: f32, %b: f32):
    tt.scan.return %a : f32
  }) : (tensor<4xf32>) -> tensor<2xf32>
  tt.return
}

// -----

tt.func public @scan_return(%t: tensor<4xf32>) {
  // expected-error @below {{needs a region that ends in 'tt.scan.return'}}
  %r = "tt.scan"(%t) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: f32, %b: f32):
    tt.scan.return %a, %b : f32, f32
  }) : (tensor<4xf32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func public @map_shape(%t: tensor<4xf32>) {
  // expected-error @below {{all of one shape}}
  %r = "tt.map_elementwise"(%t) <{pack = 1 : i32}> ({
  ^bb0(%a: f32):
    tt.map_elementwise.return %a : f32
  }) : (tensor<4xf32>) -> tensor<2xf32>
  tt.return
}

// -----

tt.func public @map_pack(%t: tensor<4xf32>) {
  // expected-error @below {{needs a pack that is a power of two}}
  %r = "tt.map_elementwise"(%t) <{pack = 3 : i32}> ({
  ^bb0(%a: f32):
    tt.map_elementwise.return %a : f32
  }) : (tensor<4xf32>) -> tensor<4xf32>
  tt.return
}

// -----

tt.func public @returned(%x: f32) {
  // expected-error @below {{should return ()}}
  tt.return %x : f32
  ^unreachable:
  tt.return
}

// -----

tt.func public @no_callee() {
  // expected-error @below {{which is not defined}}
  tt.call @missing() : () -> ()
  tt.return
}

// -----

tt.func public @call_type(%x: f32) {
  // expected-error @below {{does not match its callee's type}}
  tt.call @call_type() : () -> ()
  tt.return
}

// -----

tt.func public @print(%x: f32) {
  // expected-error @below {{needs one entry of isSigned for each operand}}
  tt.print "x" {hex = false, isSigned = array<i32>} : %x : f32
  tt.return
}
