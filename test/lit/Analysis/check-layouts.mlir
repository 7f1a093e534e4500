// Every pass that reads layouts refuses these.
// RUN: triton-opt %s -split-input-file -verify-diagnostics -ttg-allocate-shared
// RUN: triton-opt %s -split-input-file -verify-diagnostics -ttg-place-barriers
// RUN: triton-opt %s -split-input-file -verify-diagnostics -ttg-to-llvm

tt.func @no_layout(%n: i32) {
  // expected-error @+1 {{needs a layout for the module's number of warps}}
  %x = tt.splat %n : i32 -> tensor<32xi32>
  tt.return
}

// -----

#one_warp = #ttg.layout<32, lane = [[1], [2], [4], [8], [16]], warp = []>
tt.func @layout_for_fewer_warps(%n: i32) {
  // expected-error @+1 {{needs a layout for the module's number of warps}}
  %x = tt.splat %n : i32 -> tensor<32xi32, #one_warp>
  tt.return
}

// -----

#replicated = #ttg.layout<16384, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @too_many_values(%n: i32) {
  // expected-error @+1 {{each thread would hold 16384 values of this tile}}
  %x = tt.splat %n : i32 -> tensor<16384xi32, #replicated>
  tt.return
}

// -----

// expected-error @+1 {{must be one block that takes scalars and returns nothing}}
tt.func private @no_body(i32)

// -----

// expected-error @+1 {{must be one block that takes scalars and returns nothing}}
tt.func @two_blocks() {
  cf.br ^next
^next:
  tt.return
}

// -----

// expected-error @+1 {{must be one block that takes scalars and returns nothing}}
tt.func @result(%n: i32) -> i32 {
  tt.return %n : i32
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
// expected-error @+1 {{must be one block that takes scalars and returns nothing}}
tt.func @tile_argument(%x: tensor<2xi32, #lanes>) {
  tt.return
}

// -----

tt.func @index() {
  // expected-error @+1 {{has a value that no kernel can hold}}
  %i = arith.constant 3 : index
  tt.return
}

// -----

tt.func @selected_view(%c: i1) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<2xi32>>
  %v = ttg.view %b {bits = array<i32: 1>} : !ttg.buffer<1, tensor<2xi32>> -> !ttg.view<tensor<2xi32>>
  // expected-error @+1 {{has a value that no kernel can hold}}
  %w = arith.select %c, %v, %v : !ttg.view<tensor<2xi32>>
  tt.return
}

// -----

#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @vector_that_repeats_a_bit(%p: !tt.ptr<i32>) {
  %q = tt.splat %p : !tt.ptr<i32> -> tensor<2x!tt.ptr<i32>, #whole>
  // expected-error @+1 {{needs a vector of distinct tile bits and at most 16 bytes}}
  %x = tt.load %q {ttg.vector = array<i32: 1, 1>} : tensor<2x!tt.ptr<i32>, #whole>
  tt.return
}

// -----

#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @vector_of_32_bytes(%p: !tt.ptr<i32>) {
  %q = tt.splat %p : !tt.ptr<i32> -> tensor<2x!tt.ptr<i32>, #whole>
  // expected-error @+1 {{needs a vector of distinct tile bits and at most 16 bytes}}
  %x = tt.load %q {ttg.vector = array<i32: 1, 2, 4>} : tensor<2x!tt.ptr<i32>, #whole>
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @store(%p: !tt.ptr<i32>, %n: i32) {
  %q = tt.splat %p : !tt.ptr<i32> -> tensor<2x!tt.ptr<i32>, #whole>
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  // expected-error @+1 {{needs its tiles in one layout}}
  "tt.store"(%q, %x) : (tensor<2x!tt.ptr<i32>, #whole>, tensor<2xi32, #lanes>) -> ()
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @elementwise(%p: !tt.ptr<i32>, %n: i32) {
  %q = tt.splat %p : !tt.ptr<i32> -> tensor<2x!tt.ptr<i32>, #whole>
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  // expected-error @+1 {{needs its tiles in one layout}}
  %z = tt.addptr %q, %x : tensor<2x!tt.ptr<i32>, #whole>, tensor<2xi32, #lanes>
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @gather(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  // expected-error @+1 {{needs its tiles in one layout}}
  %z = tt.gather %x[%x] {axis = 0 : i32} : (tensor<2xi32, #lanes>, tensor<2xi32, #lanes>) -> tensor<2xi32, #whole>
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @scan(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  // expected-error @+1 {{needs its tiles in one layout}}
  %z = "tt.scan"(%x) <{axis = 0 : i32, reverse = false}> ({
  ^bb0(%a: i32, %b: i32):
    tt.scan.return %a : i32
  }) : (tensor<2xi32, #lanes>) -> tensor<2xi32, #whole>
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
#whole = #ttg.layout<2, lane = [[0], [0], [0], [0], [0]], warp = [[0], [0]]>
tt.func @reduce(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  %y = tt.splat %n : i32 -> tensor<2xi32, #whole>
  // expected-error @+1 {{needs its tiles in one layout}}
  %z:2 = "tt.reduce"(%x, %y) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %b: i32, %c: i32, %d: i32):
    tt.reduce.return %a, %d : i32, i32
  }) : (tensor<2xi32, #lanes>, tensor<2xi32, #whole>) -> (i32, i32)
  tt.return
}

// -----

#lanes = #ttg.layout<2, lane = [[1], [0], [0], [0], [0]], warp = [[0], [0]]>
#pairs = #ttg.layout<2x2, lane = [[1, 0], [0, 1], [0, 0], [0, 0], [0, 0]], warp = [[0, 0], [0, 0]]>
tt.func @join_across_lanes(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<2xi32, #lanes>
  // expected-error @+1 {{needs its tiles in one layout}}
  %z = tt.join %x, %x : tensor<2xi32, #lanes> -> tensor<2x2xi32, #pairs>
  tt.return
}

// -----

tt.func @sizes_that_would_wrap() {
  // expected-error @+1 {{would need more than 1 GiB of shared memory}}
  %buffer = ttg.alloc : !ttg.buffer<4096, tensor<262144xi32>>
  tt.return
}

// -----

#whole = #ttg.layout<64x128, lane = [[0, 0], [0, 0], [0, 0], [0, 0], [0, 0]], warp = [[0, 0], [0, 0]]>
#square = #ttg.layout<128x128, lane = [[0, 1], [0, 0], [0, 0], [0, 0], [0, 0]], warp = [[0, 0], [0, 0]]>
tt.func @too_many_multiplications(%x: f32) {
  %a = tt.splat %x : f32 -> tensor<64x128xf32, #whole>
  %b = tt.splat %x : f32 -> tensor<128x128xf32, #square>
  %c = tt.dot %a, %b, %a : tensor<64x128xf32, #whole> * tensor<128x128xf32, #square> -> tensor<64x128xf32, #whole>
  // expected-error @+1 {{each thread's program would have more than 2000000 operations}}
  %d = tt.dot %a, %b, %c : tensor<64x128xf32, #whole> * tensor<128x128xf32, #square> -> tensor<64x128xf32, #whole>
  tt.return
}
