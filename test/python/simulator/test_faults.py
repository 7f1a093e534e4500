"""Each kind of fault, planted in CUDA C++, and its corrected twin."""

import linecache
import os
import re
import signal
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from triton import sim

FAULTS = {
    "read_past_end": ("out-of-bounds", r"read of 4 bytes at offset 128 \(byte 512\) of `\w+param_0`.*0 to 127"),
    "write_before_start": ("out-of-bounds", r"write of 4 bytes at offset -1 .*param_1"),
    "shared_past_end": ("out-of-bounds", "offset 512 of shared memory"),
    "local_past_end": ("out-of-bounds", "local memory"),
    "misaligned_vector": ("misaligned", "multiple of 16"),
    "unwritten_shared": ("uninitialized", "byte 308 of shared memory"),
    "read_after_write": ("race", "no barrier"),
    "write_after_read": ("race", "no barrier"),
    "write_after_write": ("race", "no barrier"),
    "between_lanes": ("race", "no barrier"),
    "neighbouring_bytes": ("race", "no barrier"),
    "atomic_after_store": ("race", "no barrier"),
    "unawaited_copy": ("race", "cp.async"),
    "copy_of_another_thread": ("race", "cp.async"),
    "global_race": ("race", "param_1"),
    "barrier_for_some_lanes": ("divergent-barrier", "of a warp's 32 threads"),
    "barrier_for_some_warps": ("divergent-barrier", "skipped"),
    "barrier_in_uneven_loop": ("divergent-barrier", "a different one"),
    "crossed_barriers": ("deadlock", "128 threads, but only 64"),
    "flag_never_set": ("deadlock", "this loop"),
    "failed_assert": ("assert", r"in\[t\] != 100"),
    "trap": ("assert", "trap"),
}


def twin_arguments():
    return np.arange(128, dtype=np.int32), np.zeros(128, np.int32)


@pytest.mark.parametrize("name", FAULTS)
def test_planted_fault_is_found_in_any_order_of_warps(ampere, monkeypatch, name):
    kind, words = FAULTS[name]
    for seed in range(6):
        monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
        with pytest.raises(sim.KernelFault, match=words) as raised:
            ampere(f"{name}_planted", *twin_arguments())
        assert raised.value.kind == kind
        assert linecache.getline(raised.value.file, raised.value.line).endswith(f"// {name}\n")


@pytest.mark.parametrize("name", FAULTS)
def test_corrected_twin_is_clean(ampere, monkeypatch, name):
    for seed in range(3):
        monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
        values, out = twin_arguments()
        ampere(f"{name}_corrected", values, out)
        assert np.array_equal(out, values[::-1])


def test_report_names_the_line_program_and_thread(ampere):
    with pytest.raises(sim.KernelFault) as raised:
        ampere("failed_assert_planted", *twin_arguments())
    fault = raised.value
    assert (fault.program, fault.thread) == ((0, 0, 0), (100, 0, 0))
    assert f"faults.cuh:{fault.line}\n    assert(in[t] != 100" in str(fault)
    assert "program (0, 0, 0), thread (100, 0, 0)" in str(fault)


@pytest.mark.parametrize("location", ["", ".loc 1 1 0"], ids=["missing", "merged"])
def test_an_assert_knows_its_line_without_line_information(ampere_ptx, location):
    with pytest.raises(sim.KernelFault) as raised:
        ptx = re.sub(r"\.loc\s.*", location, ampere_ptx)
        sim.run(ptx, "failed_assert_planted", 1, 128, twin_arguments())
    assert linecache.getline(raised.value.file, raised.value.line).endswith("// failed_assert\n")


def test_global_races_are_found_only_on_request(ampere, monkeypatch):
    monkeypatch.delenv("TRITON_SIM_GLOBAL_RACES")
    assert ampere("global_race_planted", *twin_arguments()).barriers == 4


def test_straying_into_another_argument_is_out_of_bounds(ampere):
    first, second = np.zeros(512, np.float32), np.zeros(512, np.float32)
    with pytest.raises(sim.KernelFault, match="of `copy_vectors_param_0`"):
        ampere("copy_vectors", first, second, (second.ctypes.data - first.ctypes.data) // 16)


def test_a_view_may_reach_the_rest_of_its_storage(ampere):
    whole, out = torch.arange(1024.0), torch.zeros(512)
    ampere("copy_vectors", whole[512:520], out, -128)
    assert torch.equal(out, whole[:512])


def test_writing_a_read_only_array_is_a_fault(ampere):
    out = np.zeros(512, np.float32)
    out.flags.writeable = False
    with pytest.raises(sim.KernelFault, match="read-only"):
        ampere("copy_vectors", np.ones(512, np.float32), out, 0)
    assert not out.any()


def test_out_of_bounds_can_be_a_warning_that_drops_only_what_is_outside(ampere, monkeypatch):
    monkeypatch.setenv("TRITON_SIM_OUT_OF_BOUNDS", "warn")
    backing = bytearray(b"\x01" * 4096)
    out = np.frombuffer(backing, np.float32, count=14)
    with pytest.warns(sim.OutOfBoundsWarning) as caught:
        ampere("copy_vectors", np.arange(1, 11, dtype=np.float32), out, 0, grid=3, block=32)
    assert out.tolist() == [*range(1, 11), 0, 0, 0, 0]
    assert set(backing[out.nbytes :]) == {1}
    assert ["offset 10 " in str(caught[0].message), "offset 14 " in str(caught[1].message)] == [True, True]
    assert len(caught) == 2


def test_pointer_table(ampere):
    near, model = torch.zeros(128), SimpleNamespace(layers=({"weight": np.zeros(128, np.float32)},))
    table = torch.tensor([near.data_ptr(), model.layers[0]["weight"].ctypes.data])
    ampere("follow_pointers", table, 0, grid=2)
    assert near.sum() == model.layers[0]["weight"].sum() == 128
    with pytest.raises(sim.KernelFault) as raised:
        ampere("follow_pointers", table, 1, grid=2)
    assert (raised.value.kind, raised.value.thread) == ("out-of-bounds", (127, 0, 0))


@pytest.mark.parametrize("pointer", [0, 0xDEADBEE0, -64, id(sim)], ids=["null", "unmapped", "top", "interpreter"])
def test_bad_pointer_in_a_table_is_a_fault(ampere, pointer):
    with pytest.raises(sim.KernelFault) as raised:
        ampere("follow_pointers", torch.tensor([pointer]), 0)
    assert raised.value.kind == "out-of-bounds"


@pytest.mark.parametrize("threads", ["1", "3"])
def test_programs_that_wait_for_nobody_are_a_deadlock(ampere, monkeypatch, threads):
    monkeypatch.setenv("TRITON_SIM_THREADS", threads)
    with pytest.raises(sim.KernelFault) as raised:
        ampere("wait_for_next", np.zeros(21, np.int32), 20, grid=20, block=64)
    assert raised.value.kind == "deadlock"


def test_ctrl_c_stops_an_endless_kernel(ampere):
    count = np.zeros(1, np.uint64)

    def interrupt():
        while not count[0]:
            os.sched_yield()
        os.kill(os.getpid(), signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threading.Thread(target=interrupt, daemon=True).start()
        with pytest.raises(KeyboardInterrupt):
            ampere("count_forever", count, grid=4)
    finally:
        signal.signal(signal.SIGINT, previous)
