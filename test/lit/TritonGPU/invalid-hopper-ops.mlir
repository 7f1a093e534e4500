// RUN: triton-opt %s -split-input-file -verify-diagnostics

tt.func @dot_of_too_few_rows(%c: tensor<16x16xf32>) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<16x16xf16>>
  %v = ttg.view %b {bits = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>}
      : !ttg.buffer<1, tensor<16x16xf16>> -> !ttg.view<tensor<16x16xf16>>
  // expected-error @+1 {{needs matrices that fit together, and that whole instructions cover}}
  %d = ttg.warpgroup_dot %v, %v, %c
      : !ttg.view<tensor<16x16xf16>> * !ttg.view<tensor<16x16xf16>> -> tensor<16x16xf32>
  tt.return
}

// -----

tt.func @dot_of_an_argument(%a: tensor<64x16xf16>, %v: !ttg.view<tensor<16x16xf16>>, %c: tensor<64x16xf32>) {
  // expected-error @+1 {{takes its view straight from a ttg.view}}
  %d = ttg.warpgroup_dot %a, %v, %c : tensor<64x16xf16> * !ttg.view<tensor<16x16xf16>> -> tensor<64x16xf32>
  tt.return
}

// -----

tt.func @map_of_another_rank(%s: !tt.ptr<i8>, %p: !tt.ptr<f16>, %n: i32, %stride: i64) {
  // expected-error @+1 {{needs one size and one stride for each dimension of the block}}
  %m = ttg.make_tensor_map %s, %p, [%n], [%stride] {index = 0 : i32}
      : !tt.ptr<i8>, !tt.ptr<f16> -> !ttg.tensor_map<tensor<8x16xf16>>
  tt.return
}

// -----

tt.func @load_with_too_few_indices(%m: !ttg.tensor_map<tensor<8x16xf16>>, %i: i32) {
  // expected-error @+1 {{needs a tile like its map's block, and an index for each dimension}}
  %x = ttg.tensor_load %m[%i] : !ttg.tensor_map<tensor<8x16xf16>> -> tensor<8x16xf16>
  tt.return
}

// -----

tt.func @load_of_another_width(%m: !ttg.tensor_map<tensor<8x16xf16>>, %i: i32) {
  // expected-error @+1 {{needs a tile like its map's block, and an index for each dimension}}
  %x = ttg.tensor_load %m[%i, %i] : !ttg.tensor_map<tensor<8x16xf16>> -> tensor<8x16xf32>
  tt.return
}

// -----

tt.func @copy_of_another_size(%m: !ttg.tensor_map<tensor<8x16xf16>>, %i: i32, %c: i1) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<16x16xf16>>
  %v = ttg.view %b {bits = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>}
      : !ttg.buffer<1, tensor<16x16xf16>> -> !ttg.view<tensor<16x16xf16>>
  // expected-error @+1 {{needs a tile like its map's block, and an index for each dimension}}
  ttg.tensor_copy %m[%i, %i], %v, %v if %c
      : !ttg.tensor_map<tensor<8x16xf16>> -> !ttg.view<tensor<16x16xf16>>, !ttg.view<tensor<16x16xf16>>
  tt.return
}

// -----

tt.func @store_of_another_size(%m: !ttg.tensor_map<tensor<8x16xf16>>, %i: i32) {
  %b = ttg.alloc : !ttg.buffer<1, tensor<16x16xf16>>
  %v = ttg.view %b {bits = array<i32: 1, 2, 4, 8, 16, 32, 64, 128>}
      : !ttg.buffer<1, tensor<16x16xf16>> -> !ttg.view<tensor<16x16xf16>>
  // expected-error @+1 {{needs a tile like its map's block, and an index for each dimension}}
  ttg.tensor_store %m[%i, %i], %v : !ttg.view<tensor<16x16xf16>> -> !ttg.tensor_map<tensor<8x16xf16>>
  tt.return
}
