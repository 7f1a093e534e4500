"""Two processes with empty caches of their own, of which only the first compiles.

With a Redis server on this machine, as `redis-server --bind 127.0.0.1` starts one:

    export TRITON_REMOTE_CACHE_BACKEND=triton.runtime.cache:RedisRemoteCacheBackend
    torchrun --nproc-per-node=2 examples/shared_cache.py
"""

import tempfile

import torch
import torch.distributed as dist

import triton
import triton.language as tl


@triton.jit
def square(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = tl.load(x + i, i < n)
    tl.store(out + i, value * value, i < n)


def launch_all(rank: int) -> None:
    hits = []
    triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
    x = torch.randn(1000, device=triton.runtime.driver.active.get_active_torch_device())
    for block in 128, 256, 512:
        square[(triton.cdiv(x.numel(), block),)](x, out := torch.empty_like(x), x.numel(), block)
        torch.testing.assert_close(out, x * x)
    print(f"rank {rank} compiled {hits.count(False)} of {len(hits)} kernels", flush=True)


if __name__ == "__main__":
    dist.init_process_group("gloo")
    # Each process stands for a machine.
    with tempfile.TemporaryDirectory() as triton.knobs.cache.dir:
        for turn in range(dist.get_world_size()):
            if turn == dist.get_rank():
                launch_all(turn)
            dist.barrier()
    dist.destroy_process_group()
