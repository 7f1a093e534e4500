// Hopper's asynchronous features. `fault` chooses one of the planted faults, or with 0 none.

#include <cuda/ptx>

#define KERNEL extern "C" __global__ void

namespace ptx = cuda::ptx;

__device__ void wait(uint64_t *barrier, int parity) {
  while (!ptx::mbarrier_try_wait_parity(barrier, parity)) {
  }
}

enum PipelineFault {
  SkipsFullWait = 1,
  SkipsEmptyWait,
  ArrivesEarly,
  SkipsProxyFence,
  SkipsStoreWait
};

/// A producer warp streams tiles of 64 values through two buffers to two warps, which sum them.
KERNEL pipeline(const int *in, int *out, int tiles, int fault) {
  __shared__ alignas(128) int buffers[2][64];
  __shared__ alignas(128) int sums[64];
  __shared__ uint64_t full[2], empty[2];
  int t = threadIdx.x;
  if (t < 2) {
    ptx::mbarrier_init(full + t, 1);
    ptx::mbarrier_init(empty + t, 64);
  }
  __syncthreads();

  if (t == 64) {
    for (int i = 0; i < tiles; ++i) {
      if (i >= 2)
        wait(fault == SkipsEmptyWait ? full + i % 2 : empty + i % 2, (i / 2 - 1) & 1);
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                     full + i % 2, 256);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, buffers[i % 2], in + 64 * i, 256,
                         full + i % 2);
    }
  } else if (t < 64) {
    int sum = 0;
    for (int i = 0; i < tiles; ++i) {
      if (fault != SkipsFullWait)
        wait(full + i % 2, i / 2 & 1);
      if (fault == ArrivesEarly)
        ptx::mbarrier_arrive(empty + i % 2);
      sum += buffers[i % 2][63 - t];
      if (fault != ArrivesEarly)
        ptx::mbarrier_arrive(empty + i % 2);
    }
    sums[63 - t] = sum;
    if (fault != SkipsProxyFence)
      ptx::fence_proxy_async(ptx::space_shared);
    asm volatile("bar.sync 1, 64;" ::: "memory");
    if (t == 0) {
      ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, out, sums, 256);
      ptx::cp_async_bulk_commit_group();
      if (fault != SkipsStoreWait)
        ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
    }
    asm volatile("bar.sync 1, 64;" ::: "memory");
    asm volatile("st.shared.u32 [%0], 0;" ::"l"(__cvta_generic_to_shared(sums + t)));
  }
}

/// Stores ones and then twos to the same place. The first store has only been read, unless `lands`.
KERNEL store_twice(int *out, int lands) {
  __shared__ alignas(128) int values[64];
  for (int value = 1; value <= 2 && threadIdx.x == 0; ++value) {
    for (int &each : values)
      each = value;
    ptx::fence_proxy_async(ptx::space_shared);
    ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, values, 256);
    ptx::cp_async_bulk_commit_group();
    if (lands)
      ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
    else
      ptx::cp_async_bulk_wait_group_read(ptx::n32_t<0>());
  }
}

struct alignas(64) TensorMap {
  char bytes[128];
};

/// Copies a box to shared memory, and from there to `out` as it lies.
KERNEL load_box(const __grid_constant__ TensorMap map, int x, int y, float *out, int count) {
  __shared__ alignas(1024) float box[1024];
  __shared__ uint64_t landed;
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&landed, 1);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &landed,
                                   4 * count);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, &map, {x, y}, &landed);
  }
  __syncthreads();
  wait(&landed, 0);
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    out[i] = box[i];
}

enum ProductFault { ReadsEarly = 1, RefillsEarly, SkipsFence };

/// A 64 x 16 by 16 x 16 product, negated, of operands that `image` holds as shared memory should.
template <int Transposed>
__device__ void product(const int *image, uint64_t a, uint64_t b, float *out, int fault) {
  __shared__ alignas(1024) int tile[4096];
  int t = threadIdx.x;
  for (int i = t; i < 4096; i += 128)
    tile[i] = image[i];
  if (fault != SkipsFence)
    ptx::fence_proxy_async(ptx::space_shared);
  __syncthreads();
  uint64_t base = __cvta_generic_to_shared(tile) >> 4;
  float d[8] = {};
  asm volatile("wgmma.fence.sync.aligned;\n"
               "wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {%0, %1, %2, %3, %4, %5, %6, "
               "%7}, %8, %9, 0, -1, 1, %10, %10;\n"
               "wgmma.commit_group.sync.aligned;"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]),
                 "+f"(d[7])
               : "l"(a + base), "l"(b + base), "n"(Transposed)
               : "memory");
  if (fault == RefillsEarly) {
    __syncthreads();
    tile[t] = 0;
  }
  if (fault != ReadsEarly)
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  for (int i = 0; i < 8; ++i)
    out[(t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8) * 16 + i / 4 * 8 + t % 4 * 2 + i % 2] = d[i];
}

KERNEL product_k_major(const int *image, uint64_t a, uint64_t b, float *out, int fault) {
  product<0>(image, a, b, out, fault);
}

KERNEL product_mn_major(const int *image, uint64_t a, uint64_t b, float *out, int fault) {
  product<1>(image, a, b, out, fault);
}

KERNEL add_vectors(float4 *sum, float4 *old) {
  old[threadIdx.x] = atomicAdd(sum, make_float4(1, 2, 3, 4));
}
