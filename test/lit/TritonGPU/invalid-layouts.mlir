// RUN: triton-opt %s -split-input-file -verify-diagnostics

// expected-error @+1 {{expected the shape of a tile}}
#layout = #ttg.layout<24, lane = [[1], [2], [4], [8], [16]], warp = []>

// -----

// expected-error @+1 {{expected the shape of a tile}}
#layout = #ttg.layout<65536x65536, lane = [], warp = []>

// -----

// expected-error @+1 {{expected one coordinate for each dimension}}
#layout = #ttg.layout<8x4, lane = [[1], [2], [4], [0], [0]], warp = []>

// -----

// expected-error @+1 {{coordinate lies outside the tile}}
#layout = #ttg.layout<16, lane = [[1], [2], [4], [8], [16]], warp = []>

// -----

// expected-error @+1 {{coordinate lies outside the tile}}
#layout = #ttg.layout<16, lane = [[1], [-2], [0], [0], [0]], warp = []>

// -----

// expected-error @+1 {{expected five lane bits}}
#layout = #ttg.layout<32, lane = [[1], [2], [4], [8]], warp = [[16]]>

// -----

// expected-error @+1 {{each of at most ten thread bits must select its own tile bit, or none}}
#layout = #ttg.layout<32, lane = [[1], [6], [0], [0], [0]], warp = []>

// -----

// expected-error @+1 {{each of at most ten thread bits must select its own tile bit, or none}}
#layout = #ttg.layout<32, lane = [[1], [2], [0], [0], [0]], warp = [[2]]>

// -----

// expected-error @+1 {{each of at most ten thread bits must select its own tile bit, or none}}
#layout = #ttg.layout<32, lane = [[1], [2], [0], [0], [0]], warp = [[0], [0], [0], [0], [0], [0]]>

// -----

// expected-error @+1 {{expected a power of two for each dimension}}
#layout = #ttg.blocked<{sizePerThread = [3], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>

// -----

// expected-error @+1 {{expected a power of two for each dimension}}
#layout = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>

// -----

// expected-error @+1 {{the order must name each dimension once}}
#layout = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [1, 1]}>

// -----

// expected-error @+1 {{expected 32 threads in a warp and at most 32 warps}}
#layout = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [64], warpsPerCTA = [4], order = [0]}>

// -----

// expected-error @+1 {{expected 32 threads in a warp and at most 32 warps}}
#layout = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [64], order = [0]}>
