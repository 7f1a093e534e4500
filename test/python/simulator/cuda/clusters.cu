// Clusters of two blocks, and warpgroups that hand registers over. `fault` is as in `hopper.cu`.

#include <cooperative_groups.h>
#include <cuda/ptx>

#define KERNEL extern "C" __global__ void

namespace ptx = cuda::ptx;

enum ClusterFault { SkipsFirstSync = 1, SkipsLastSync, SendsToOneOnly };

/// Each block reads what the other has put into its own shared memory.
KERNEL __cluster_dims__(2, 1, 1) swap_halves(const int *in, int *out, int fault) {
  __shared__ int own[64];
  auto cluster = cooperative_groups::this_cluster();
  own[threadIdx.x] = in[blockIdx.x * 64 + threadIdx.x];
  if (fault != SkipsFirstSync)
    cluster.sync();
  int *other = cluster.map_shared_rank(own, cluster.block_rank() ^ 1);
  out[blockIdx.x * 64 + threadIdx.x] = other[63 - threadIdx.x];
  if (fault != SkipsLastSync)
    cluster.sync();
}

/// The first block sends 64 values to both.
KERNEL __cluster_dims__(2, 1, 1) multicast(const int *in, int *out, int fault) {
  __shared__ alignas(128) int tile[64];
  __shared__ uint64_t landed;
  auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(&landed, 1);
    ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, &landed,
                                   256);
  }
  if (fault == SkipsFirstSync)
    __syncthreads();
  else
    cluster.sync();
  if (threadIdx.x == 0 && cluster.block_rank() == 0)
    ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, tile, in + blockIdx.x * 32, 256,
                       &landed, uint16_t(fault == SendsToOneOnly ? 1 : 3));
  while (!ptx::mbarrier_try_wait_parity(&landed, 0)) {
  }
  out[blockIdx.x * 64 + threadIdx.x] = tile[threadIdx.x] + cluster.block_rank();
  cluster.sync();
}

/// The first warpgroup gives registers up, and the second takes `Wanted`. Each starts with 128.
template <int Wanted> __device__ void hand_over(int *out) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    out[threadIdx.x] = 1;
    asm volatile("bar.arrive 1, 256;" ::: "memory");
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Wanted));
    asm volatile("bar.sync 1, 256;" ::: "memory");
    out[threadIdx.x] = out[255 - threadIdx.x] + 1;
  }
}

KERNEL __maxnreg__(128) takes_what_is_free(int *out) { hand_over<216>(out); }
KERNEL __maxnreg__(128) takes_too_much(int *out) { hand_over<224>(out); }
