// Each kernel has a fault if `planted` is set, and is otherwise its corrected twin, which leaves
// out[t] = 127 - t for each of its 128 threads. A comment marks each line where a fault may show.

#include <assert.h>
#include <cuda_pipeline.h>

#define TWINS(name)                                                                                \
  template <bool planted> __device__ void name(const int *in, int *out, int t);                    \
  KERNEL name##_planted(const int *in, int *out) { name<true>(in, out, threadIdx.x); }             \
  KERNEL name##_corrected(const int *in, int *out) { name<false>(in, out, threadIdx.x); }          \
  template <bool planted> __device__ void name(const int *in, int *out, int t)

TWINS(read_past_end) {
  out[t] = in[127 - t + planted]; // read_past_end
}

TWINS(write_before_start) {
  out[t - planted] = in[127 - t]; // write_before_start
}

TWINS(shared_past_end) {
  __shared__ int tile[128];
  tile[t + planted] = in[t]; // shared_past_end
  __syncthreads();
  out[t] = tile[127 - t];
}

TWINS(local_past_end) {
  int own[64];
  for (int i = 0; i < 64; ++i)
    own[i] = in[127 - t] + i;
  out[t] = own[in[0] + 64 * planted]; // local_past_end
}

TWINS(misaligned_vector) {
  if (t < 31 + !planted) {
    int4 v = *reinterpret_cast<const int4 *>(in + 4 * t + planted); // misaligned_vector
    reinterpret_cast<int4 *>(out)[31 - t] = make_int4(v.w, v.z, v.y, v.x);
  }
}

TWINS(unwritten_shared) {
  __shared__ int tile[128];
  if (!planted || t != 77)
    tile[t] = in[t];
  __syncthreads();
  out[t] = tile[127 - t]; // unwritten_shared
}

TWINS(read_after_write) {
  __shared__ int tile[128];
  tile[t] = in[t]; // read_after_write
  if (!planted)
    __syncthreads();
  out[t] = tile[127 - t]; // read_after_write
}

TWINS(write_after_read) {
  __shared__ int tile[128];
  tile[t] = in[t];
  __syncthreads();
  int other = tile[t ^ 96]; // write_after_read
  if (!planted)
    __syncthreads();
  tile[t] = other; // write_after_read
  __syncthreads();
  out[t] = tile[t ^ 31];
}

TWINS(write_after_write) {
  __shared__ int tile[32];
  tile[t % 32] = in[planted ? t : t % 32]; // write_after_write
  __syncthreads();
  out[t] = 127 - tile[t % 32] - t / 32 * 32;
}

TWINS(between_lanes) {
  __shared__ int tile[128];
  tile[t] = in[t ^ 96]; // between_lanes
  if (!planted)
    __syncwarp();
  out[t] = tile[t ^ 31]; // between_lanes
}

TWINS(neighbouring_bytes) {
  __shared__ unsigned char tile[128];
  tile[t] = in[127 - t];
  __syncthreads();
  int value = tile[t ^ planted]; // neighbouring_bytes
  tile[t] = in[0];               // neighbouring_bytes
  __syncthreads();
  out[t] = value + tile[t ^ 5];
}

TWINS(atomic_after_store) {
  __shared__ int total;
  if (t == 0)
    total = in[0]; // atomic_after_store
  if (!planted)
    __syncthreads();
  atomicAdd(&total, 1); // atomic_after_store
  __syncthreads();
  out[t] = total - 1 - t;
}

TWINS(unawaited_copy) {
  __shared__ int tile[128];
  __pipeline_memcpy_async(tile + t, in + 127 - t, 4);
  __pipeline_commit();
  __pipeline_wait_prior(planted);
  out[t] = tile[t]; // unawaited_copy
}

TWINS(copy_of_another_thread) {
  __shared__ int tile[128];
  __pipeline_memcpy_async(tile + t, in + t, 4); // copy_of_another_thread
  __pipeline_commit();
  if (planted)
    __syncthreads();
  __pipeline_wait_prior(0);
  if (!planted)
    __syncthreads();
  out[t] = tile[127 - t]; // copy_of_another_thread
}

TWINS(global_race) {
  out[t] = in[t]; // global_race
  if (!planted)
    __syncthreads();
  int other = out[127 - t]; // global_race
  __syncthreads();
  out[t] = other;
}

TWINS(barrier_for_some_lanes) {
  if (!planted || t % 32 < 4)
    __syncthreads(); // barrier_for_some_lanes
  out[t] = in[127 - t];
  __syncthreads(); // barrier_for_some_lanes
}

TWINS(barrier_for_some_warps) {
  if (!planted || t < 64)
    __syncthreads(); // barrier_for_some_warps
  out[t] = in[127 - t];
}

TWINS(barrier_in_uneven_loop) {
  for (int i = 0; i <= (planted ? t / 32 : in[2]); ++i)
    __syncthreads(); // barrier_in_uneven_loop
  out[t] = in[127 - t];
  __syncthreads(); // barrier_in_uneven_loop
}

TWINS(crossed_barriers) {
  if (t < 64) {
    asm volatile("bar.sync 1, 128;"); // crossed_barriers
    asm volatile("bar.arrive 2, 128;");
  } else {
    if (!planted)
      asm volatile("bar.arrive 1, 128;");
    asm volatile("bar.sync 2, 128;"); // crossed_barriers
  }
  out[t] = in[127 - t];
}

TWINS(flag_never_set) {
  __shared__ volatile int flag;
  flag = 0;
  __syncthreads();
  if (t == 100 && !planted)
    flag = 1;
  while (!flag) {} // flag_never_set
  out[t] = in[127 - t];
}

TWINS(failed_assert) {
  assert(in[t] != 100 || !planted); // failed_assert
  out[t] = in[127 - t];
}

TWINS(trap) {
  if (planted && in[t] == 100)
    __trap(); // trap
  out[t] = in[127 - t];
}
