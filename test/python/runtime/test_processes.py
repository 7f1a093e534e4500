"""Imports, threads, forks, ranks and leaks."""

import gc
import os
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import triton
import triton.language as tl

KERNEL = """
import os, sys
import numpy as np
import triton
import triton.language as tl

@triton.jit
def fill(out, VALUE: tl.constexpr):
    tl.store(out + tl.program_id(0) * 64 + tl.arange(0, 64), VALUE)

def check(value, programs=64):
    out = np.zeros(64 * programs, np.int32)
    fill[(programs,)](out, value)
    assert (out == value).all()

def resident_megabytes():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
"""


def test_import_is_lean(run_python):
    script = """
import sys, triton, triton.language
heavy = {"torch", "numpy", "triton._C.libtriton", "triton._C.libruntime", "subprocess", "json", "hashlib"}
assert not heavy & set(sys.modules), heavy & set(sys.modules)
assert triton.runtime.cache.triton_key() and triton.tools.tensor_descriptor and not hasattr(triton.runtime, "nothing")
"""
    run_python(script)


def test_compiling_starts_no_thread(run_python):
    script = """
from triton.backends.compiler import GPUTarget
before = os.listdir("/proc/self/task")
triton.compile(triton.compiler.ASTSource(fill, {"out": "*i32"}, {"VALUE": 123456}), GPUTarget("cuda", 80, 32))
assert os.listdir("/proc/self/task") == before and "libcuda" not in open("/proc/self/maps").read()
"""
    run_python(KERNEL + script)


def test_one_notice_when_there_is_no_gpu(run_python):
    result = run_python(KERNEL + "check(1)\ncheck(2)", CUDA_VISIBLE_DEVICES="", TRITON_SIMULATE="")
    assert result.stderr.count("PTX simulator") == 1
    assert run_python(KERNEL + "check(1)", TRITON_SIMULATE="sm_80").stderr == ""


def test_threads_compile_and_launch_at_once(fresh_cache, device):
    @triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2)], ["VALUE"])
    @triton.jit
    def fill(out, shift, VALUE: tl.constexpr):
        tl.store(out + tl.arange(0, 64), VALUE + shift)

    def work(index):
        out = torch.zeros(64, dtype=torch.int32, device=device)
        for shift in range(30):
            (fill if index % 2 else fill.fn)[(1,)](out, shift, index % 3)
            assert out.tolist() == [index % 3 + shift] * 64

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)


def test_fork_while_another_thread_compiles(run_python, fresh_cache, simulator):
    script = """
import threading, time
check(0)
thread = threading.Thread(target=lambda: [check(value) for value in range(100, 112)])
thread.start()
children = []
for index in range(6):
    time.sleep(0.02)
    if (child := os.fork()) == 0:
        check(0)
        check(index + 1)
        os._exit(0)
    children.append(child)
thread.join()
assert [os.waitpid(child, 0)[1] for child in children] == [0] * 6
"""
    run_python(KERNEL + script)


def test_forked_child_leaves_the_parents_modules_alone(cuda, run_python):
    script = f"""
import ctypes, gc
cuda = ctypes.CDLL({str(cuda.path)!r})
cuda.standInTakeLog.restype = ctypes.c_char_p
fill[(0,)](triton.MockTensor("int32"), 1)
if os.fork() == 0:
    del fill
    gc.collect()
    os._exit(cuda.standInTakeLog().split() != [b"init", b"load", b"0"])
assert os.wait()[1] == 0
"""
    run_python(KERNEL + script)


def test_two_torchrun_ranks_share_a_cache(tmp_path, fresh_cache, simulator):
    script = """
import torch.distributed as dist
dist.init_process_group("gloo")
dist.barrier()
for value in (1, 2, 10 + dist.get_rank()):
    check(value)
dist.barrier()
triton.knobs.compilation.listener = lambda cache_hit, **details: cache_hit or sys.exit("compiled twice")
check(11 - dist.get_rank())
dist.destroy_process_group()
"""
    (tmp_path / "rank.py").write_text(KERNEL + script)
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", *rendezvous, "--nproc-per-node=2", tmp_path / "rank.py"]
    subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, check=True, timeout=300)
    assert len(list(fresh_cache.iterdir())) == 4


def test_launches_do_not_leak(cuda, run_python):
    script = f"""
import ctypes
cuda = ctypes.CDLL({str(cuda.path)!r})
cuda.standInConfigure(80, False)
cuda.standInMap(ctypes.c_uint64(0), ctypes.c_uint64(2**63), 0)

@triton.jit
def kernel(out, pair, KIND: tl.constexpr):
    tl.store(out, tl.load(pair[0]).to(KIND) + pair[1])

import torch
tensor, array = torch.zeros(1, dtype=torch.int32), np.zeros(4, np.int32)

def launch(count):
    for index in range(count):
        kernel[lambda args: (1000,)](tensor, (array, 2**33 + index), KIND=tl.constexpr(tl.int16), num_warps=1)
        if index % 10 == 0:
            try:
                kernel[(-1,)](tensor, (array, 2**33), tl.int16)
            except ValueError:
                pass
    return resident_megabytes(), sys.getallocatedblocks(), sys.getrefcount(tensor), sys.getrefcount(array)

before, after = launch(1000), launch(100_000)
assert after[0] - before[0] < 1 and after[1] - before[1] < 100 and after[2:] == before[2:], (before, after)
"""
    run_python(KERNEL + script)


def test_compiles_do_not_leak(run_python, fresh_cache, simulator, tmp_path):
    # Most of the time would go to `ptxas`, whose memory is not ours and whose cubin the simulator does not read.
    ptxas = tmp_path / "ptxas"
    ptxas.write_text('#!/bin/sh\nfor output; do :; done\necho cubin > "$output"\necho Used 8 registers\n')
    ptxas.chmod(0o755)
    script = """
import gc

def compile_many(values):
    for value in values:
        check(value, 1)
        fill.device_caches.clear()
        fill.__dict__.pop("_dispatcher")
    gc.collect()
    return resident_megabytes(), len(os.listdir("/proc/self/fd"))

before, after = compile_many(range(100)), compile_many(range(100, 1100))
assert after[0] - before[0] < 8 and after[1] == before[1], (before, after)
"""
    run_python(KERNEL + script, TRITON_VERIFY_PASSES="0", TRITON_PTXAS_PATH=str(ptxas))


def test_function_and_its_kernels_are_collected(device):
    @triton.jit
    def kernel(out, OTHER: tl.constexpr):
        tl.store(out, 1)

    out = torch.zeros(1, device=device)
    references = [weakref.ref(thing) for thing in (kernel, kernel[(1,)](out, kernel), out)]
    del kernel, out
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


def test_grid_past_the_limit_is_refused_in_little_memory_and_time(run_python, simulator):
    script = """
import resource, time
check(1)
ptx = fill.warmup(np.zeros(64, np.int32), 1, grid=(1,)).asm["ptx"]
mapped = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (mapped + 2**26,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 3,) * 2)
out = np.zeros(64, np.int32)
for grid in [(2**31,), (1, 65536), (2**31 - 1, 65535, 65536), (10**30,)]:
    for launch in (lambda: fill[grid](out, 1), lambda: triton.sim.run(ptx, grid=grid, block=128, args=[out])):
        try:
            launch()
        except ValueError as error:
            print(error)
assert not out.any()
"""
    refusals = run_python(KERNEL + script).stdout.splitlines()
    assert len(refusals) == 8 and all("grid" in refusal for refusal in refusals)


def test_simulated_launches_do_not_leak(run_python, simulator):
    script = """
def launch(count):
    for index in range(count):
        check(1, 1)
        if index % 10 == 0:
            try:
                fill[(1,)](np.zeros(1, np.int32), 1)
            except triton.sim.KernelFault:
                pass
    return resident_megabytes(), sys.getallocatedblocks()

before, after = launch(1000), launch(20_000)
# Python's cache of attributes keeps some names; an object for each fault would be 2,000.
assert after[0] - before[0] < 1 and after[1] - before[1] < 1000, (before, after)
"""
    run_python(KERNEL + script)


DAEMON = """
import itertools, threading, time

@triton.jit
def count(out, trips):
    total = 0.0
    for _ in range(trips):
        total = total * 0.5 + 1
    tl.store(out + tl.program_id(0), total)

def work():
    for turn in itertools.count():
        eval(sys.argv[1])

class SlowToEnd:
    def __del__(self, sleep=time.sleep):
        sleep(0.3)

out = np.zeros(64, np.float32)
count[(1,)](out, 16)
threading.Thread(target=work, daemon=True).start()
time.sleep(0.3)
slow = SlowToEnd()
slow.cycle = slow
del slow
"""


@pytest.mark.parametrize(
    "work", ["count[(1,)](out, 2**30)", "count[(64,)](out, 2**30)", "count[(1,)](out, 16)", "check(turn)"]
)
def test_exit_beside_a_daemon_thread(work, run_python, simulator):
    assert run_python(KERNEL + DAEMON, work).stderr == ""
