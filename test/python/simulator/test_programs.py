"""nvcc's PTX for correct kernels gives the right answers."""

import linecache
import struct

import numpy as np
import pytest
import scipy.special
import torch

from triton import sim


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_math_library(ampere, rng, dtype):
    given, out = (rng.standard_normal(256) * 3).astype(dtype), np.zeros((256, 16), dtype)
    ampere(f"math_{dtype}", given, out, grid=2)
    x, size = given.astype(np.float64), np.abs(given)
    large, shifted, size = (given * 1000000).astype(np.float64), (size + 3).astype(np.float64), size.astype(np.float64)
    expected = [np.sin(x), np.cos(large), np.tan(x), np.exp(x), np.log(size), scipy.special.erf(x), np.tanh(x)]
    expected += [np.arctan2(x, 2), np.cbrt(x), size**1.5, np.fmod(x, 1), np.rint(x), 1 / x, np.sqrt(size)]
    expected += [scipy.special.gammaln(shifted), np.expm1(x)]
    np.testing.assert_allclose(out.T, expected, rtol=6 * np.finfo(dtype).eps)


def test_wide_integers(ampere, rng):
    x, out = rng.integers(-(2**63), 2**63, (128, 4)), np.zeros((128, 4), np.int64)
    ampere("wide_integers", x, out)
    for (a, b, c, d), (low, high, quotient, remainder) in zip(x.tolist(), out.tolist(), strict=True):
        assert (high << 64) + low % 2**64 == a * b + c - d
        assert remainder == np.fmod(a, b >> 40)
        assert quotient * (b >> 40) + remainder == a


def test_lanes_diverge_and_come_together_again(ampere):
    def collatz(n):
        return 0 if n == 1 else 1 + collatz(3 * n + 1 if n % 2 else n // 2)

    steps, together = np.zeros(80, np.int32), np.zeros(80, np.uint32)
    ampere("collatz", steps, together, block=80)
    assert steps.tolist() == [collatz(n) for n in range(1, 81)]
    assert together.tolist() == [0xFFFFFFFF] * 64 + [0xFFFF] * 16


def test_calls_structures_and_generic_addresses(ampere):
    out, t = np.zeros(128), np.arange(128)
    ampere("calls_and_spaces", struct.pack("hdb7x", 3, 0.25, 1), out, shared_bytes=1024)
    read = np.choose(t % 5, [0.5 + t % 4, 30, 100 + t, t - 127, 7 * (t % 3)])
    assert np.array_equal(out, np.where(t % 7, 6.5 + read, 3.25))


def test_jump_table(ampere, rng):
    choice, out = rng.integers(0, 3, 128, np.int32), np.zeros(128, np.int32)
    ampere("jump_table", choice, out)
    assert np.array_equal(out, np.choose(choice, [111, 11, 1]))


def test_warp_functions(ampere, rng):
    x, out = rng.integers(-4, 5, 128, np.int32), np.zeros((12, 128), np.int32)
    ampere("warp_functions", x, out)
    for t, got in enumerate(out.T):
        warp, half = x[t & ~31 :][:32], x[t & ~15 :][:16]
        expected = [x[t - 3 if t % 32 >= 3 else t], x[t + 2 if t % 8 < 6 else t], x[t ^ 5], half[6]]
        expected += [(half > 0) @ 2 ** np.arange(16) << (t & 16), 4 in half, (warp > -4).all()]
        expected += [(warp == x[t]) @ 2 ** np.arange(32), half.sum(), warp.min(), (x > 0).sum(), 2]
        assert np.array_equal(got, np.array(expected).astype(np.int32))


def test_atomics_from_several_host_threads(ampere, rng, monkeypatch):
    monkeypatch.setenv("TRITON_SIM_THREADS", "4")
    x = rng.integers(0, 16, 20_020, np.int32)
    bins, total, pair, peak = np.zeros(16, np.int32), np.zeros(1), np.zeros(2, np.float16), np.full(1, -99)
    ampere("histogram", x, len(x), bins, total, pair, peak, grid=157)
    assert np.array_equal(bins, np.bincount(x))
    assert (total[0], *pair, peak[0]) == (x.sum(), (x == 0).sum(), -(x == 1).sum(), -1)


@pytest.mark.parametrize("threads", ["1", "3"])
def test_lock(ampere, monkeypatch, threads):
    monkeypatch.setenv("TRITON_SIM_THREADS", threads)
    count = np.zeros(1, np.int32)
    ampere("count_under_lock", np.zeros(1, np.int32), count, grid=6, block=64)
    assert count == 6 * 64


@pytest.mark.parametrize("threads", ["1", "3"])
def test_a_spinning_program_lets_later_ones_run(ampere, monkeypatch, threads):
    monkeypatch.setenv("TRITON_SIM_THREADS", threads)
    sums = np.zeros(40, np.int32)
    ampere("wait_for_next", sums, 39, grid=40, block=64, cooperative=True)
    assert sums.tolist() == list(range(40, 0, -1))


def test_grid_barrier(ampere):
    values = np.arange(12 * 64, dtype=np.int32)
    ampere("rotate_across_grid", values, 3, grid=12, block=64, cooperative=True)
    assert np.array_equal(values, np.roll(np.arange(12 * 64), -3 * 37))


def test_a_cooperative_grid_must_fit(ampere):
    with pytest.raises(ValueError, match="cooperative grid may have at most 264"):
        ampere("wait_for_next", np.zeros(1, np.int32), 0, grid=265, block=1024, cooperative=True)


def test_printf(ampere, capsys):
    ampere("print", -(2**40), grid=2, block=2)
    rest = f"| 2.50|ab  |{-(2**40)}|0xff|z|-1|100%|%n|café\n"
    assert capsys.readouterr().out == "".join(f"{program}.{thread}{rest}" for program in (0, 1) for thread in (0, 1))


def test_small_mma(ampere):
    a, b, d = (torch.randint(-9, 9, shape).float() for shape in ((16, 8), (8, 8), (16, 8)))
    expected = a @ b + d
    ampere("small_mma", a.half(), b.half(), d, block=32)
    assert torch.equal(d, expected)


@pytest.mark.parametrize(
    ("global_stride", "shared_stride", "sectors", "wavefronts"),
    [(1, 1, 4, 1), (2, 2, 8, 2), (8, 32, 32, 32), (0, 3, 1, 1)],
)
def test_counters(ampere, global_stride, shared_stride, sectors, wavefronts):
    x, out = np.zeros(1024, np.float32), np.zeros(64, np.float32)
    aligned = [array[-array.ctypes.data % 32 // 4 :] for array in (x, out)]
    with sim.record(lines=True) as launches:
        counters = ampere("strided", *aligned, global_stride, shared_stride, block=32)
    # The broadcast adds a wavefront, and the store four sectors.
    assert (counters.global_sectors, counters.shared_wavefronts, counters.barriers) == (sectors + 4, wavefronts + 1, 1)
    (launch,) = launches
    assert launch.counters == counters == sum(launch.lines.values(), sim.Counters())
    (line,) = (counts for place, counts in launch.lines.items() if linecache.getline(*place).endswith("// strided\n"))
    assert (line.global_sectors, line.ideal_global_sectors) == (sectors, min(sectors, 4))
    assert (line.shared_wavefronts, line.ideal_shared_wavefronts) == (wavefronts, 1)
