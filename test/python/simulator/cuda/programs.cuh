// Correct kernels, which between them use most of what nvcc emits.

#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <stdio.h>

__device__ int globalThread() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <typename T>
__device__ void mathLibrary(const T *x, T *out) {
  T v = x[globalThread()];
  T results[] = {
      sin(v),        cos(v * 1000000), tan(v),         exp(v),        log(fabs(v)),
      erf(v),        tanh(v),          atan2(v, T(2)), cbrt(v),       pow(fabs(v), T(1.5)),
      fmod(v, T(1)), rint(v),          1 / v,          sqrt(fabs(v)), lgamma(fabs(v) + 3),
      expm1(v)};
  for (int i = 0; i < 16; ++i)
    out[16 * globalThread() + i] = results[i];
}

KERNEL math_float32(const float *x, float *out) { mathLibrary(x, out); }
KERNEL math_float64(const double *x, double *out) { mathLibrary(x, out); }

KERNEL wide_integers(const long long *x, long long *out) {
  int t = globalThread();
  __int128 value = static_cast<__int128>(x[4 * t]) * x[4 * t + 1] + x[4 * t + 2] - x[4 * t + 3];
  out[4 * t] = value;
  out[4 * t + 1] = value >> 64;
  out[4 * t + 2] = x[4 * t] / (x[4 * t + 1] >> 40);
  out[4 * t + 3] = x[4 * t] % (x[4 * t + 1] >> 40);
}

KERNEL collatz(int *steps, unsigned *lanesTogether) {
  int t = globalThread();
  int count = 0;
  for (long long n = t + 1; n != 1; ++count)
    n = n % 2 ? 3 * n + 1 : n / 2;
  steps[t] = count;
  lanesTogether[t] = __activemask();
}

struct Affine {
  short scale;
  double shift;
  char sign;
};

__device__ __noinline__ Affine compose(Affine a, Affine b) {
  if (b.sign == 0)
    return a;
  return {static_cast<short>(a.scale * b.scale), a.shift * b.scale + b.shift, b.sign};
}

__device__ __noinline__ double readAnywhere(const double *p) { return *p; }

__constant__ double constantTable[4] = {0.5, 1.5, 2.5, 3.5};
__device__ double globalTable[4] = {10, 20, 30, 40};
__device__ const double *tableEntry = globalTable + 2;

KERNEL calls_and_spaces(Affine first, double *out) {
  extern __shared__ double dynamic[];
  __shared__ double fixed[3];
  int t = threadIdx.x;
  double own[4] = {100. + t, 200, 300, 400};
  dynamic[t] = -t;
  if (t < 3)
    fixed[t] = 7 * t;
  __syncthreads();
  const double *places[] = {constantTable + t % 4, tableEntry, own, dynamic + 127 - t,
                            fixed + t % 3};
  Affine both = compose(first, {2, readAnywhere(places[t % 5]), static_cast<char>(t % 7 != 0)});
  out[t] = both.scale + both.shift;
}

KERNEL jump_table(const int *choice, int *out) {
  asm volatile("{\n"
               "targets: .branchtargets first, second, third;\n"
               "mov.u32 %0, 0;\n"
               "brx.idx %1, targets;\n"
               "first: add.u32 %0, %0, 100;\n"
               "second: add.u32 %0, %0, 10;\n"
               "third: add.u32 %0, %0, 1;\n"
               "}"
               : "=&r"(out[threadIdx.x])
               : "r"(choice[threadIdx.x]));
}

KERNEL warp_functions(const int *x, int *out) {
  int v = x[threadIdx.x];
  unsigned half = threadIdx.x & 16 ? 0xffff0000 : 0xffff;
  int results[] = {__shfl_up_sync(~0u, v, 3),
                   __shfl_down_sync(~0u, v, 2, 8),
                   __shfl_xor_sync(~0u, v, 5),
                   __shfl_sync(~0u, v, 6, 16),
                   static_cast<int>(__ballot_sync(half, v > 0)),
                   __any_sync(half, v == 4),
                   __all_sync(~0u, v > -4),
                   static_cast<int>(__match_any_sync(~0u, v)),
                   __reduce_add_sync(half, v),
                   __reduce_min_sync(~0u, v),
                   __syncthreads_count(v > 0),
                   __syncthreads_or(v > 9) + 2 * __syncthreads_and(v < 9)};
  for (int i = 0; i < 12; ++i)
    out[i * blockDim.x + threadIdx.x] = results[i];
}

KERNEL histogram(const int *x, int n, int *bins, double *total, __half2 *pair, long long *peak) {
  __shared__ int own[16];
  if (threadIdx.x < 16)
    own[threadIdx.x] = 0;
  __syncthreads();
  int t = globalThread();
  if (t >= n)
    return;
  atomicAdd(own + x[t], 1);
  atomicAdd(total, x[t]);
  atomicAdd(pair, __floats2half2_rn(x[t] == 0, -(x[t] == 1)));
  atomicMax(peak, -1ll - x[t]);
  __syncthreads();
  if (threadIdx.x < 16)
    atomicAdd(bins + threadIdx.x, own[threadIdx.x]);
}

/// Every thread takes the lock, so lanes of one warp spin on each other.
KERNEL count_under_lock(int *lock, int *count) {
  while (atomicCAS(lock, 0, 1) != 0)
    __nanosleep(20);
  __threadfence();
  *count += 1;
  __threadfence();
  atomicExch(lock, 0);
}

/// Each program waits for the one after it, which is the opposite of the order that they start in.
KERNEL wait_for_next(volatile int *sums, int last) {
  if (threadIdx.x == 0) {
    int next = 0;
    while (blockIdx.x != last && (next = sums[blockIdx.x + 1]) == 0) {
    }
    sums[blockIdx.x] = next + 1;
  }
  __syncthreads();
}

KERNEL rotate_across_grid(int *values, int steps) {
  auto grid = cooperative_groups::this_grid();
  for (int step = 0; step < steps; ++step) {
    int next = values[(globalThread() + 37) % grid.size()];
    grid.sync();
    values[globalThread()] = next;
    grid.sync();
  }
}

KERNEL count_forever(unsigned long long *count) {
  for (;;)
    atomicAdd(count, 1);
}

KERNEL follow_pointers(float *const *table, int offset) {
  table[blockIdx.x][threadIdx.x + offset] += 1;
}

KERNEL copy_vectors(const float4 *in, float4 *out, int shift) {
  out[threadIdx.x] = in[static_cast<int>(threadIdx.x) + shift];
}

KERNEL print(long long big) {
  printf("%d.%d|%5.2f|%-4s|%lld|%#x|%c|%hhd|100%%|%n|caf\xc3\xa9\n", blockIdx.x, threadIdx.x, 2.5,
         "ab", big, 255, 'z', 511);
}

KERNEL strided(const float *in, float *out, int globalStride, int sharedStride) {
  __shared__ float tile[1024];
  tile[threadIdx.x * sharedStride] = in[threadIdx.x * globalStride]; // strided
  __syncthreads();
  __syncwarp();
  out[threadIdx.x] = tile[0];
}

/// D = A B + D, with A 16 x 8 and B 8 x 8, all stored by rows.
KERNEL small_mma(const __half *a, const __half *b, float *d) {
  __shared__ alignas(16) __half tile[16 * 8];
  int t = threadIdx.x;
  for (int i = t; i < 128; i += 32)
    tile[i] = a[i];
  __syncwarp();
  unsigned a0, a1, b0;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.b16 {%0, %1}, [%2];"
               : "=r"(a0), "=r"(a1)
               : "l"(tile + t % 16 * 8));
  asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %1;"
               : "=r"(b0)
               : "r"(reinterpret_cast<const unsigned *>(b)[t]));
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, "
               "{%0, %1, %2, %3};"
               : "+f"(d[2 * t]), "+f"(d[2 * t + 1]), "+f"(d[64 + 2 * t]), "+f"(d[65 + 2 * t])
               : "r"(a0), "r"(a1), "r"(b0));
}
