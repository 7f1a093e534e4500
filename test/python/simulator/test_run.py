"""`triton.sim.run`, its settings and its limits, and the profiler."""

import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from triton import sim
from triton.sim.occupancy import resident_programs

ECHO = """
.entry echo(.param .u64 out, .param .s32 whole, .param .f32 single, .param .f64 double, .param .b16 half) {
  .reg .b64 p, d;
  .reg .b32 w, s;
  .reg .b16 h;
  ld.param.u64 p, [out];
  ld.param.s32 w, [whole];
  ld.param.f32 s, [single];
  ld.param.f64 d, [double];
  ld.param.b16 h, [half];
  .loc 1 7 0
  st.global.v2.b32 [p], {w, s};
  st.global.b64 [p+8], d;
  st.global.b16 [p+16], h;
}
.file 1 "caf\\303\\251 \\"%s\\".py" // déjà vu
"""
ECHOED = np.dtype("i4,f4,f8,f2")


def echo(*values, ptx=ECHO, **launch):
    out = np.zeros(3, np.int64)
    counters = sim.run(ptx, args=[out, *values], **launch)
    return np.frombuffer(out, ECHOED, count=1)[0].tolist(), counters


@pytest.mark.parametrize("ptx", [ECHO, ECHO.replace("\n", "\r\n").replace("  ", "\t"), ECHO.encode() + b"\0"])
def test_arguments_are_converted_as_the_parameters_are_declared(ptx):
    assert echo(-5, 3, 0.1, 1.5, ptx=ptx)[0] == (-5, 3.0, 0.1, 1.5)
    assert echo(np.int64(2**32 - 1), 1e39, np.float32(2), 0x3C00, ptx=ptx)[0] == (-1, np.inf, 2.0, 1.0)


def test_counters_are_attributes_and_keys():
    _, counters = echo(0, 0, 0, 0, grid=(2, 3), block=33)
    assert counters.instructions == counters["instructions"] == dict(counters)["instructions"] == 6 * 2 * 9
    assert echo(1, 1, 1, 1, grid=0) == ((0, 0, 0, 0), sim.Counters())


@pytest.mark.parametrize(
    ("values", "launch", "error", "words"),
    [
        ((1, 1, 1), {}, TypeError, "5 parameters, but `args` has 4"),
        ((0.5, 1, 1, 1), {}, TypeError, r"args\[1\] is a float"),
        ((2**32, 1, 1, 1), {}, ValueError, "does not fit in 4 bytes"),
        (([1], 1, 1, 1), {}, TypeError, "is a list"),
        ((torch.zeros(1), 1, 1, 1), {}, TypeError, "is a pointer"),
        ((1, 1, 1, 1), {"entry": "other"}, sim.PtxError, "no entry `other`; it has: echo"),
        ((1, 1, 1, 1), {"grid": (1, 65536)}, ValueError, "grid"),
        ((1, 1, 1, 1), {"grid": (-1,)}, ValueError, "grid"),
        ((1, 1, 1, 1), {"block": (1, 1, 1, 1)}, ValueError, "one to three"),
        ((1, 1, 1, 1), {"block": (64, 32)}, ValueError, "more than 1024 threads"),
        ((1, 1, 1, 1), {"shared_bytes": 1 << 20}, ValueError, "shared memory"),
    ],
)
def test_wrong_launches_are_refused(values, launch, error, words):
    with pytest.raises(error, match=words):
        echo(*values, **launch)


@pytest.mark.parametrize("name", ["TRITON_SIM_OUT_OF_BOUNDS", "TRITON_SIM_SEED", "TRITON_SIM_THREADS"])
def test_wrong_settings_are_refused(monkeypatch, name):
    monkeypatch.setenv(name, "many")
    with pytest.raises(ValueError, match=f"{name} must be"):
        echo(1, 1, 1, 1)


def test_a_fault_keeps_its_text_and_can_cross_processes():
    with pytest.raises(sim.KernelFault) as raised:
        sim.run(ECHO, args=[None, 1, 1, 1, 1])
    fault = pickle.loads(pickle.dumps(raised.value))
    assert (fault.kind, fault.file, fault.line, fault.ptx_line) == ("out-of-bounds", 'café "%s".py', 7, 12)


def test_the_hosts_flushing_of_subnormals_changes_nothing():
    ptx = ".entry k(.param .u64 o) { .reg .b64 p; .reg .f32 x; ld.param.u64 p, [o]; add.f32 x, 1, 2; st.f32 [p], x; }"
    out = np.zeros(1, np.int32)
    torch.set_flush_denormal(True)
    try:
        sim.run(ptx.replace("1, 2", "0f00000001, 0f00000002"), args=[out])
    finally:
        torch.set_flush_denormal(False)
    assert out == 3


DOUBLING = ".func f0() { exit; }" + "".join(f".func f{n + 1}() {{ call f{n}; call f{n}; }}" for n in range(60))


@pytest.mark.parametrize(
    ("ptx", "words"),
    [
        ("", "no entry"),
        (".entry a() {} .entry b() {}", "name one of: a, b"),
        (".entry k() " + "{" * 100_000, "nested too deeply"),
        (".entry k() { mov.b32 " + "{" * 100_000, "nested too deeply"),
        (".entry k() { .local .b8 a[1000000]; }", "does not fit"),
        (".entry k() { .shared .b8 a[4000000000][4000000000]; }", "too large"),
        (".entry k() { bra nowhere; }", "`nowhere` is not a known"),
        (".func f() { call f; } .entry k() { call f; }", "recursive"),
        (".extern .func malloc(); .entry k() { call malloc; }", "`malloc` is not a function that this module defines"),
        (DOUBLING + ".entry k() { call f60; }", "too large once its calls are inlined"),
    ],
    ids=range(10),
)
def test_ptx_beyond_the_limits_is_refused(ptx, words):
    with pytest.raises(sim.PtxError, match=words):
        sim.run(ptx)


def test_occupancy():
    assert resident_programs(80, registers=255, shared_bytes=65536, warps=4) == 2
    assert resident_programs(80, registers=40, shared_bytes=0, warps=8) == 6
    assert resident_programs(86, registers=16, shared_bytes=50 * 1024, warps=1) == 1
    assert resident_programs(90, registers=16, shared_bytes=0, warps=1) == 32


SCRIPT = """
import sys, threading
import numpy as np
import triton, triton.language as tl

@triton.jit
def gather(x, out, stride):
    i = tl.arange(0, 128)
    values = tl.load(x + i * stride)
    tl.store(out, tl.sum(values))

def launch():
    gather[(3,)](np.ones(128 * 9, np.float32), np.zeros(1, np.float32), int(sys.argv[1]))

if __name__ == "__main__":
    launch()
    thread = threading.Thread(target=launch)
    thread.start()
    thread.join()
    sys.exit(7)
"""


def test_profile_of_a_script(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    command = [sys.executable, "-m", "triton.sim", "--target", "sm_90", tmp_path / "script.py", "9"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 7, result.stderr
    assert "gather: 2 launches, 6 programs of 128 threads" in result.stdout
    assert re.search(r"sm_90a: \d+ registers, 0 spills, .* occupancy 100%", result.stdout)
    # Each of the 6 x 128 elements takes a sector of its own, and eight would fit in one.
    assert re.search(r"script.py:9 +\d+% +\d+ +768 +96 .*values = tl.load", result.stdout)


@triton.jit
def double(X, Out):
    i = tl.arange(0, 8)
    tl.store(Out + i, tl.load(X + i) * 2)


def test_elements_are_aligned_within_their_storage(simulator):
    """As for weights that are mapped from a file. A view that is askew in its own storage is still a fault."""
    values = np.arange(8, dtype=np.float32)
    mapped = torch.frombuffer(bytearray(b"\0" + values.tobytes()), dtype=torch.float32, offset=1)
    double[(1,)](mapped, out := np.zeros(8, np.float32))
    np.testing.assert_array_equal(out, values * 2)
    with pytest.raises(sim.KernelFault, match="misaligned"):
        double[(1,)](np.zeros(36, np.uint8)[1:33].view(np.float32), out)
