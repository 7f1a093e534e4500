// RUN: triton-opt %s -split-input-file -ttg-allocate-shared | FileCheck %s

// Each of these buffers takes more than half of the shared memory, so sharing space is never a choice.
!large = !ttg.buffer<3, tensor<8192xf32>>

// CHECK: ttg.shared = 98304
// CHECK-LABEL: @dead_buffers_make_room
tt.func @dead_buffers_make_room() {
  // CHECK: ttg.alloc {ttg.offset = 0 :
  %a = ttg.alloc : !large
  ttg.async_wait 0, %a : !large
  // CHECK: ttg.alloc {ttg.offset = 0 :
  %b = ttg.alloc : !large
  ttg.async_wait 0, %b : !large
  tt.return
}

// -----

!large = !ttg.buffer<3, tensor<8192xf32>>

// CHECK: ttg.shared = 196608
// CHECK-LABEL: @a_buffer_lives_to_the_end_of_a_loop_that_uses_it
tt.func @a_buffer_lives_to_the_end_of_a_loop_that_uses_it(%from: i32, %to: i32) {
  %a = ttg.alloc : !large
  scf.for %i = %from to %to step %from : i32 {
    ttg.async_wait 0, %a : !large
    %b = ttg.alloc : !large
    ttg.async_wait 0, %b : !large
  }
  tt.return
}

// -----

#lanes = #ttg.layout<128, lane = [[1], [2], [4], [8], [16]], warp = [[32], [64]]>
#flipped = #ttg.layout<128, lane = [[16], [8], [4], [2], [1]], warp = [[32], [64]]>

// CHECK: ttg.shared = 0
// CHECK-LABEL: @shuffles_need_no_space
tt.func @shuffles_need_no_space(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<128xi32, #lanes>
  // CHECK-NOT: ttg.offset
  %y = ttg.convert_layout %x : tensor<128xi32, #lanes> -> tensor<128xi32, #flipped>
  tt.return
}

// -----

#one = #ttg.layout<128, lane = [[1], [2], [4], [8], [16]], warp = [[32], [64]]>
#other = #ttg.layout<128, lane = [[1], [2], [4], [8], [16]], warp = [[64], [32]]>

// CHECK-LABEL: @neighbours_stay_apart_where_that_is_free
tt.func @neighbours_stay_apart_where_that_is_free(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<128xi32, #one>
  // CHECK: ttg.convert_layout {{.*}}ttg.offset = [[FIRST:[0-9]+]] :
  %y = ttg.convert_layout %x : tensor<128xi32, #one> -> tensor<128xi32, #other>
  // CHECK-NOT: ttg.offset = [[FIRST]] :
  // CHECK: tt.return
  %z = ttg.convert_layout %y : tensor<128xi32, #other> -> tensor<128xi32, #one>
  tt.return
}

// -----

#one = #ttg.layout<65536, lane = [[4], [8], [16], [32], [64]], warp = [[128], [256]]>
#other = #ttg.layout<65536, lane = [[4], [8], [16], [32], [64]], warp = [[256], [128]]>

// CHECK-LABEL: @a_tile_larger_than_shared_memory
tt.func @a_tile_larger_than_shared_memory(%n: i32) {
  %x = tt.splat %n : i32 -> tensor<65536xi32, #one>
  // CHECK: ttg.convert_layout %{{.*}} {rounds = {{[1-9]}}
  %y = ttg.convert_layout %x : tensor<65536xi32, #one> -> tensor<65536xi32, #other>
  tt.return
}
