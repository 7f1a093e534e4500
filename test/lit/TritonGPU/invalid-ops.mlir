// RUN: triton-opt %s -split-input-file -verify-diagnostics

#l = #ttg.layout<64, lane = [[1], [2], [4], [8], [16]], warp = []>
tt.func @conversion_of_the_type(%x: tensor<64xf32, #l>) {
  // expected-error @+1 {{cannot change the shape or the element type}}
  %y = ttg.convert_layout %x : tensor<64xf32, #l> -> tensor<64xi32, #l>
  tt.return
}

// -----

#l = #ttg.layout<64, lane = [[1], [2], [4], [8], [16]], warp = []>
tt.func @conversion_to_no_layout(%x: tensor<64xf32, #l>) {
  // expected-error @+1 {{needs a layout on both sides}}
  %y = ttg.convert_layout %x : tensor<64xf32, #l> -> tensor<64xf32>
  tt.return
}

// -----

#l = #ttg.layout<64, lane = [[1], [2], [4], [8], [16]], warp = []>
tt.func @layout_of_another_shape(%x: tensor<32xf32, #l>) {
  // expected-error @+1 {{needs a layout on both sides}}
  %y = ttg.convert_layout %x : tensor<32xf32, #l> -> tensor<32xf32, #l>
  tt.return
}

// -----

#l = #ttg.layout<64, lane = [[1], [2], [4], [8], [16]], warp = []>
tt.func @slice_of_no_dimension(%x: tensor<64xf32, #l>) {
  // expected-error @+1 {{needs a layout on both sides}}
  %y = ttg.convert_layout %x : tensor<64xf32, #l> -> tensor<64xf32, #ttg.slice<{dim = 2, parent = #l}>>
  tt.return
}

// -----

#l = #ttg.layout<64, lane = [[1], [2], [4], [8], [16]], warp = []>
tt.func @rounds_along_lanes(%x: tensor<64xf32, #l>) {
  // expected-error @+1 {{can make rounds only along bits that are in registers on both sides}}
  %y = ttg.convert_layout %x {rounds = 16 : i32} : tensor<64xf32, #l> -> tensor<64xf32, #l>
  tt.return
}

// -----

tt.func @no_slot() {
  // expected-error @+1 {{must hold at least one tile}}
  %b = ttg.alloc : !ttg.buffer<0, tensor<4xf32>>
  tt.return
}

// -----

tt.func @no_tile() {
  // expected-error @+1 {{must hold at least one tile}}
  %b = ttg.alloc : !ttg.buffer<1, tensor<3xf32>>
  tt.return
}

// -----

tt.func @buffer_with_an_alias(%c: i1) {
  // expected-error @+1 {{may only be viewed and waited for}}
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  %alias = arith.select %c, %b, %b : !ttg.buffer<1, tensor<4xf32>>
  tt.return
}

// -----

tt.func @too_few_address_bits() {
  // expected-error @+1 {{must give each element an address of its own}}
  %b = ttg.alloc {address = array<i32: 3>} : !ttg.buffer<1, tensor<4xf32>>
  tt.return
}

// -----

tt.func @colliding_addresses() {
  // expected-error @+1 {{must give each element an address of its own}}
  %b = ttg.alloc {address = array<i32: 3, 3>} : !ttg.buffer<1, tensor<4xf32>>
  tt.return
}

// -----

tt.func @address_beyond_the_buffer() {
  // expected-error @+1 {{must give each element an address of its own}}
  %b = ttg.alloc {address = array<i32: 1, 4>} : !ttg.buffer<1, tensor<4xf32>>
  tt.return
}

// -----

tt.func @view_of_an_argument(%b: !ttg.buffer<1, tensor<4xf32>>) {
  // expected-error @+1 {{takes its buffer straight from a ttg.alloc}}
  %v = ttg.view %b {bits = array<i32: 1, 2>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  tt.return
}

// -----

tt.func @view_of_another_type() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must be a tile of the buffer's element type}}
  %v = ttg.view %b {bits = array<i32: 1, 2>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xi32>>
  tt.return
}

// -----

tt.func @view_with_too_few_bits() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must map each of its tile bits to a bit of the buffer's tile}}
  %v = ttg.view %b {bits = array<i32: 1>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  tt.return
}

// -----

tt.func @view_that_repeats_a_bit() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must map each of its tile bits to a bit of the buffer's tile}}
  %v = ttg.view %b {bits = array<i32: 1, 1>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  tt.return
}

// -----

tt.func @view_that_mixes_bits() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must map each of its tile bits to a bit of the buffer's tile}}
  %v = ttg.view %b {bits = array<i32: 3>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<2xf32>>
  tt.return
}

// -----

tt.func @view_beyond_the_buffer() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must map each of its tile bits to a bit of the buffer's tile}}
  %v = ttg.view %b {bits = array<i32: 1, 4>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  tt.return
}

// -----

tt.func @origin_within_the_view() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must map each of its tile bits to a bit of the buffer's tile}}
  %v = ttg.view %b {bits = array<i32: 1>, origin = 1 : i32} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<2xf32>>
  tt.return
}

// -----

tt.func @origin_beyond_the_buffer() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  // expected-error @+1 {{must map each of its tile bits to a bit of the buffer's tile}}
  %v = ttg.view %b {bits = array<i32: 1>, origin = 4 : i32} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<2xf32>>
  tt.return
}

// -----

tt.func @load_from_an_argument(%v: !ttg.view<tensor<4xf32>>) {
  // expected-error @+1 {{takes its view straight from a ttg.view}}
  %x = ttg.local_load %v : !ttg.view<tensor<4xf32>> -> tensor<4xf32>
  tt.return
}

// -----

tt.func @load_of_another_shape() {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  %v = ttg.view %b {bits = array<i32: 1, 2>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  // expected-error @+1 {{needs a view of the tile's shape and element type}}
  %x = ttg.local_load %v : !ttg.view<tensor<4xf32>> -> tensor<2x2xf32>
  tt.return
}

// -----

tt.func @store_of_another_type(%x: tensor<4xf16>) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  %v = ttg.view %b {bits = array<i32: 1, 2>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  // expected-error @+1 {{needs a view of the tile's shape and element type}}
  ttg.local_store %x, %v : tensor<4xf16> -> !ttg.view<tensor<4xf32>>
  tt.return
}

// -----

tt.func @copy_of_a_scalar(%p: !tt.ptr<f32>) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  %v = ttg.view %b {bits = array<i32: 1, 2>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  // expected-error @+1 {{needs a view of the tile's shape and element type}}
  ttg.async_copy %p, %v : !tt.ptr<f32> -> !ttg.view<tensor<4xf32>>
  tt.return
}

// -----

tt.func @copy_with_a_mask_of_another_shape(%p: tensor<4x!tt.ptr<f32>>, %m: tensor<2xi1>) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<4xf32>>
  %v = ttg.view %b {bits = array<i32: 1, 2>} : !ttg.buffer<1, tensor<4xf32>> -> !ttg.view<tensor<4xf32>>
  // expected-error @+1 {{mask has the shape of ptr}}
  "ttg.async_copy"(%p, %v, %m) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}>
      : (tensor<4x!tt.ptr<f32>>, !ttg.view<tensor<4xf32>>, tensor<2xi1>) -> ()
  tt.return
}

// -----

// expected-error @+1 {{needs a power of two up to 32 for ttg.num-warps}}
module attributes {"ttg.num-warps" = 3 : i32} {}

// -----

// expected-error @+1 {{needs a power of two up to 32 for ttg.num-warps}}
module attributes {"ttg.num-warps" = 64 : i32} {}

// -----

// expected-error @+1 {{needs an integer from 0 to 2^31 - 1 for ttg.capability}}
module attributes {"ttg.capability" = "sm_80"} {}

// -----

tt.func @negative_offset() {
  // expected-error @+1 {{needs an integer from 0 to 2^31 - 1 for ttg.offset}}
  %buffer = ttg.alloc {ttg.offset = -16 : i32} : !ttg.buffer<1, tensor<32xi32>>
  tt.return
}
