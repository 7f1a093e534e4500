"""Predicted times: against published figures, against arithmetic, and as users meet them."""

import html.parser
import subprocess
import sys

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from predicted_table import Unfilled
from triton import sim
from workloads import cases

pytestmark = pytest.mark.usefixtures("simulator")

#: Each thread reads one double, and stores it only if it is 123.
STREAM = """
.version 8.0
.target sm_80
.address_size 64
.entry read(.param .u64 from, .param .u64 to) {
  .reg .b32 %r<4>; .reg .b64 %a<4>; .reg .f64 %value; .reg .pred %differs;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %ntid.x;
  mov.u32 %r2, %tid.x;
  mad.lo.s32 %r3, %r0, %r1, %r2;
  mul.wide.s32 %a0, %r3, 8;
  ld.param.u64 %a1, [from];
  add.s64 %a2, %a1, %a0;
  ld.global.nc.f64 %value, [%a2];
  setp.neu.f64 %differs, %value, 123.0;
  @%differs bra DONE;
  ld.param.u64 %a3, [to];
  st.global.f64 [%a3], %value;
DONE:
  ret;
}
"""


def stream(threads, gpu, count=2**27):
    """Shared memory lets two programs share a multiprocessor."""
    args = [np.zeros(count), np.zeros(1)]
    return sim.estimate(STREAM, grid=count // threads, block=threads, args=args, shared_bytes=80_000, gpu=gpu)


@pytest.mark.parametrize("gpu, published", [("A100", (325, 991, 1769)), ("H100-PCIe", (368, 1116, 1942))])
def test_streaming_read_follows_the_published_bandwidth(gpu, published):
    """The figures are GB/s at 12%, 44% and 100% occupancy, from gpu-stream in te42kyfo/gpu-benches."""
    estimates = [stream(threads, gpu) for threads in (128, 448, 1024)]
    assert [2**30 / each.seconds / 1e9 for each in estimates] == pytest.approx(published, rel=0.15)
    assert [each.limit for each in estimates[::2]] == ["memory latency", "DRAM bandwidth"]
    assert all(each.low < each.seconds < each.high and each.resident_programs == 2 for each in estimates)


def test_cards_differ_as_their_peak_bandwidths_do():
    peaks = {"A100-40GB": 1555, "A100": 2039, "H100-PCIe": 2039, "H100-HBM2e": 2447, "H100": 3352}
    rates = {gpu: 2**30 / stream(1024, gpu).seconds / 1e9 for gpu in peaks}
    assert sorted(rates, key=rates.get) == list(peaks)
    assert all(0.7 * peak < rates[gpu] < peak for gpu, peak in peaks.items())


def predict(case):
    with sim.predict() as estimates:
        case.launch()
    return estimates[0]


@pytest.mark.parametrize("target, peak", [("sm_80", 312e12), ("sm_90", 989e12)])
@pytest.mark.parametrize("make", [cases.matmul, cases.descriptor_matmul])
def test_large_matmul_is_near_but_below_the_peak(make, target, peak, monkeypatch):
    monkeypatch.setenv("TRITON_SIMULATE", target)
    estimate = predict(make(Unfilled(), 8192, 8192, 8192, tile=(128, 256, 64)))
    assert estimate.tensor_operations == pytest.approx(2 * 8192**3, rel=0.01)
    assert 0.5 < estimate.tensor_operations / estimate.seconds / peak < 1 and estimate.limit == "tensor cores"
    assert 3 * 2 * 8192**2 <= estimate.dram_bytes < estimate.l2_bytes / 4
    assert sum(line.share for line in estimate.lines.values()) == pytest.approx(1)


@pytest.mark.parametrize("options", [{"auto_schedule": True}, {"num_ctas": 2}], ids=str)
def test_what_a_producer_copies_is_shared_in_l2_too(options, monkeypatch):
    monkeypatch.setenv("TRITON_SIMULATE", "sm_90")
    case = cases.matmul(Unfilled(), 8192, 8192, 8192, tile=(128, 256, 64))
    case.options |= options
    estimate = predict(case)
    assert 3 * 2 * 8192**2 <= estimate.dram_bytes < estimate.l2_bytes / 3 and estimate.limit == "tensor cores"


@triton.jit
def gather_rows(x, out, stride, trips, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    total = tl.zeros((BLOCK,), tl.float32)
    for trip in range(trips):
        total += tl.load(x + (tl.program_id(0) * trips + trip) * BLOCK * stride + i * stride)
    tl.store(out + tl.program_id(0) * BLOCK + i, total)


def predict_rows(stride, trips, programs=2000):
    with sim.predict() as estimates:
        x, out = torch.empty(programs * trips * 128 * stride), torch.empty(programs * 128)
        gather_rows[(programs,)](x, out, stride, trips, 128)
    return estimates[0]


def test_traffic_is_counted_through_unrolled_loops_and_blamed_on_its_line():
    for stride, trips, bytes_each in [(1, 103, 4), (1, 1001, 4), (8, 103, 32)]:
        estimate = predict_rows(stride, trips)
        assert estimate.dram_bytes == pytest.approx(2000 * 128 * (trips * bytes_each + 4), rel=0.02)
        (_, line), (share, _) = max(estimate.lines.items(), key=lambda item: item[1].share)
        assert line == gather_rows.starting_line_number + 4 and share > 0.8


@triton.jit
def triangle(x, out):
    total = 0.0
    for trip in range(tl.program_id(0)):
        total += tl.sum(tl.load(x + trip * 256 + tl.arange(0, 256)))
    tl.atomic_add(out, total)


def test_programs_that_differ_are_averaged_and_nothing_is_written():
    x, out = torch.ones(1000 * 256), torch.zeros(1)
    kernel = triangle.warmup(x, out, grid=(1,))
    launch = {"grid": 1000, "block": 128, "args": [x, out], "shared_bytes": kernel.metadata.shared}
    estimate = sim.estimate(kernel.asm["ptx"], cubin=kernel.asm["cubin"], **launch)
    assert out == 0
    assert estimate.instructions == pytest.approx(sim.run(kernel.asm["ptx"], **launch).instructions, rel=0.15)
    assert estimate.dram_bytes < 2 * x.nbytes


@pytest.mark.parametrize("heads, length", [(64, 4096), (5, 8192), (128, 1024)])
def test_work_that_grows_along_one_axis_of_the_grid(heads, length):
    estimate = predict(cases.attention(Unfilled(), heads, length, 128))
    assert estimate.tensor_operations == pytest.approx(heads * 2 * length * (length + 128) * 128, rel=0.1)


@triton.jit
def dependent(flags, HOW: tl.constexpr):
    if HOW == "waits":
        while tl.atomic_add(flags + tl.program_id(0) + 1, 0) == 0:
            pass
    else:
        while tl.atomic_add(flags, 1) < 1000:
            pass


@pytest.mark.parametrize("how, words", [("waits", "wait for each other"), ("draws", "atomic counter")])
def test_what_is_not_modelled_is_an_error(how, words):
    flags = torch.zeros(9, dtype=torch.int32)
    with pytest.raises(sim.NotModelled, match=words), sim.predict():
        dependent[(8,)](flags, how)
    assert not flags.any()


def test_bad_requests():
    launch = {"grid": 1, "block": 32, "args": [np.zeros(32), np.zeros(1)]}
    with pytest.raises(ValueError, match="`gpu` must be one of A100, .*not 'V100'"):
        sim.estimate(STREAM, gpu="V100", **launch)
    for ptx, request, words in [
        (STREAM.replace("sm_80", "sm_90"), {}, "does not run on an A100"),
        (STREAM, {"shared_bytes": 200_000}, "do not fit"),
        (STREAM, {"cubin": b"no cubin"}, "nvdisasm failed"),
    ]:
        with pytest.raises(sim.NotModelled, match=words):
            sim.estimate(ptx, **launch, **request)


def tuned_matmul():
    tiles = [(16, 16, 16, 1), (128, 128, 32, 3), (32, 32, 32, 2), (128, 128, 32, 1)]
    case = cases.matmul(Unfilled(), 1024, 1024, 512)
    names = list(case.constants)
    configs = [triton.Config(dict(zip(names, tile, strict=False)), num_stages=stages) for *tile, stages in tiles]
    kernel = triton.autotune(configs, key=[])(case.kernel)
    grid = lambda meta: (1024 // meta[names[0]] * 1024 // meta[names[1]],)  # noqa: E731
    return kernel, configs, lambda: kernel[grid](*case.args, **dict(list(case.constants.items())[3:]))


def test_tuner_ranks_by_prediction_and_runs_no_trial():
    kernel, configs, launch = tuned_matmul()
    with sim.record() as launches:
        launch()
    assert kernel.best_config is configs[1] and len(launches) == 1


def test_tuner_falls_back_on_counts():
    kernel = triton.autotune([triton.Config({}, num_warps=n) for n in (8, 1)], key=[], reset_to_zero=["flags"])(
        dependent
    )
    kernel[(2,)](torch.zeros(1, dtype=torch.int32), "draws")
    assert kernel.best_config.num_warps == 1


SCRIPT = """
import torch, triton, triton.language as tl

@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 1024})], key=[])
@triton.jit
def double(x, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, 2 * tl.load(x + i, i<n), i<n)  # </td><script>alert("é")</script> &amp;

double[lambda meta: (100_000 // meta["BLOCK"] + 1,)](torch.ones(100_000), 100_000)
"""


def test_profile_and_page(tmp_path):
    (script := tmp_path / "<b>.py").write_text(SCRIPT, encoding="utf-8")
    command = [sys.executable, "-m", "triton.sim", "--gpu", "H100", "--html", tmp_path / "page.html", script]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "sm_90a: " in table and " µs (" in table and "on an H100, limited by launch" in table

    tags, texts, parser = set(), [], html.parser.HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, attributes: tags.add(tag), texts.append
    parser.feed((tmp_path / "page.html").read_text(encoding="utf-8"))
    assert "svg" in tags and not tags & {"script", "b", "link", "img"}
    assert SCRIPT.splitlines()[7] in texts and {"<b>.py", "Tuning double", "Occupancy"} <= set(texts)
    assert sum(text.startswith("BLOCK: ") for text in texts) == 2
