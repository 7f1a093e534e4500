"""`triton.testing` and `triton.knobs`."""

import contextlib
import os
from types import SimpleNamespace

import pytest
import torch

import triton
from triton import knobs, testing


class PretendGpu:
    """`torch.cuda` with a clock that only the benchmarked function and the flushing of the cache advance."""

    def __init__(self):
        self.now, self.captured = 0.0, None

    def work(self, milliseconds):
        if self.captured is None:
            self.now += milliseconds
        else:
            self.captured.append(milliseconds)

    def Event(self, enable_timing):
        event = SimpleNamespace(elapsed_time=lambda end: end.at - event.at)
        event.record = lambda: setattr(event, "at", self.now)
        return event

    def CUDAGraph(self):
        graph = SimpleNamespace(nodes=[], replay=lambda: self.work(sum(graph.nodes)))
        return graph

    @contextlib.contextmanager
    def graph(self, graph):
        self.captured = graph.nodes
        yield
        self.captured = None

    Stream = synchronize = staticmethod(lambda: None)
    stream = staticmethod(contextlib.nullcontext)


@pytest.fixture
def gpu():
    gpu = PretendGpu()
    driver = SimpleNamespace(get_device_interface=lambda: gpu, get_empty_cache_for_benchmark=lambda: 0.5)
    driver.clear_cache = gpu.work
    triton.runtime.driver.set_active(driver)
    yield gpu
    triton.runtime.driver.reset_active()


def test_do_bench_leaves_the_flush_out(gpu):
    tensor = SimpleNamespace(grad=1)
    assert testing.do_bench(lambda: gpu.work(2), rep=50, grad_to_none=[tensor], return_mode="all") == [2] * 20
    assert tensor.grad is None


def test_do_bench_cudagraph_gives_the_time_of_one_run(gpu):
    assert testing.do_bench_cudagraph(lambda: gpu.work(0.25)) == 0.25


def test_quantiles_are_pytorchs(gpu):
    def measure(**request):
        durations = iter(torch.rand(1000, generator=torch.Generator().manual_seed(0)).tolist())
        return testing.do_bench(lambda: gpu.work(next(durations)), **request)

    times, fractions = torch.tensor(measure(return_mode="all")), [0.5, 0.2, 0.8, 0, 1]
    assert measure(quantiles=fractions) == pytest.approx(times.quantile(torch.tensor(fractions)).tolist())
    assert measure(quantiles=[0.5]) == pytest.approx(measure(return_mode="median"))
    for wrong in ({"quantiles": [50]}, {"return_mode": "best"}):
        with pytest.raises(ValueError):
            measure(**wrong)


def test_do_bench_on_this_machine(device):
    x = torch.zeros(1, device=device)
    assert testing.do_bench(lambda: x.add_(1), warmup=1, rep=1) > 0 and x.item() >= 2


def test_perf_report(tmp_path, capsys, monkeypatch):
    pytest.importorskip("pandas")
    pytest.importorskip("matplotlib").use("agg")
    lines = {"line_arg": "power", "line_vals": [1, 2], "line_names": ["Plain", "Squared"]}
    bench = testing.Benchmark(["m", "n"], [2, (3, 4)], **lines, plot_name="a & b", args={"scale": 0.5}, ylabel="ms")

    @testing.perf_report(bench)
    def measure(m, n, power, scale, shift):
        value = (m * n) ** power * scale + shift
        return value, value - 1, value + 1

    frame = measure.run(print_data=True, save_path=tmp_path, return_df=True, shift=1, save_precision=1)
    assert frame["Squared (ms)"].tolist() == [9, 73]
    assert (tmp_path / "a & b.csv").read_text().split("\n")[:3] == [
        "m,n,Plain (ms),Squared (ms)",
        "2,2,3.0,9.0",
        "3,4,7.0,73.0",
    ]
    assert (tmp_path / "a & b.png").read_bytes().startswith(b"\x89PNG")
    assert 'src="a%20%26%20b.png"' in (tmp_path / "results.html").read_text()
    assert capsys.readouterr().out.split()[-4:] == ["3", "4", "7.0", "73.0"]


def test_assert_close():
    x = torch.tensor([1.0, float("nan")], dtype=torch.bfloat16)
    testing.assert_close(x, x.float() + 0.005)
    with pytest.raises(AssertionError, match="my words"):
        testing.assert_close(x, x.float() + 0.005, atol=lambda dtype: 1e-3, err_msg="my words")


def test_knob_follows_its_variable_until_it_is_assigned(monkeypatch):
    monkeypatch.setenv("TRITON_HOME", "/first")
    monkeypatch.delenv("TRITON_DUMP_DIR", raising=False)
    assert knobs.cache.dump_dir == "/first/.triton/dump"
    with knobs.cache.scope():
        knobs.cache.home_dir = "/second"
        assert (knobs.cache.dump_dir, os.environ["TRITON_HOME"]) == ("/second/.triton/dump", "/second")
        os.environ["TRITON_HOME"] = "/third"
        assert knobs.cache.home_dir == "/second" and knobs.cache.copy().reset().home_dir == "/third"
    assert knobs.cache.home_dir == os.environ["TRITON_HOME"] == "/first"


def test_wrong_simulated_gpu(monkeypatch):
    monkeypatch.setenv("TRITON_SIMULATE", "a100")
    with pytest.raises(ValueError, match="TRITON_SIMULATE must name a GPU"):
        triton.runtime.driver.active.get_current_target()
