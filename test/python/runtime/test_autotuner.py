"""`autotune` and `heuristics`."""

import copy
import io
import json
import pickle

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import define
from triton import Config
from triton.runtime.errors import AutotunerError
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def increment(x, total, n, BLOCK: tl.constexpr, STRIDE: tl.constexpr = 1):
    tl.static_assert(BLOCK <= 4096)
    i = tl.arange(0, BLOCK)
    i = tl.program_id(0) * BLOCK + i * STRIDE % BLOCK + i * STRIDE // BLOCK
    tl.store(x + i, tl.load(x + i, i < n) + 1, i < n)
    tl.atomic_add(total, tl.sum((i < n).to(tl.int32), 0))


def blocks(*sizes):
    return [Config({"BLOCK": size}) for size in sizes]


def tuned(configs, **options):
    return triton.autotune(configs, ["n"], **{"restore_value": ["x"], "reset_to_zero": ["total"]} | options)(increment)


def launch(kernel, x, total):
    return kernel[lambda args: (triton.cdiv(args["n"], args["BLOCK"]),)](x, total, n=len(x))


def operands(n=1024, device="cpu", dtype=torch.float32):
    return torch.zeros(n, dtype=dtype, device=device), torch.zeros(1, dtype=torch.int32, device=device)


def test_trials_leave_no_trace(device):
    x, total = operands(device=device)
    launch(tuned(blocks(128, 256, 512)), x.requires_grad_(), total)
    assert x.tolist() == [1] * 1024 and total.item() == 1024


def test_numpy_arrays(simulator):
    x, total = np.zeros(300, np.float32), np.zeros(1, np.int32)
    launch(tuned(blocks(128, 256)), x, total)
    assert x.tolist() == [1] * 300 and total[0] == 300


def test_simulator_times_nothing_and_runs_only_its_choice(simulator):
    configs = blocks(16, 1024, 4096)
    kernel = tuned(configs, do_bench=lambda *args, **kwargs: pytest.fail("the simulator was timed"))
    with triton.sim.record() as launches:
        launch(kernel, *operands(2**18))
        launch(kernel, *operands(2**18))
    assert len(launches) == 2 and kernel.best_config is not configs[0]


def test_key_is_the_named_values_and_the_types(device):
    kernel = tuned(blocks(128, 256))
    for n, dtype in [(256, torch.float32), (512, torch.float32), (256, torch.int32), (256, torch.float32)]:
        launch(kernel, *operands(n, device, dtype))
    assert len(kernel.cache) == 3


def test_configs_that_do_not_fit_are_left_out(device):
    failures = []
    configs = [Config({"BLOCK": 128}, num_warps=64), Config({"BLOCK": 8192}), Config({"BLOCK": 256})]
    kernel = tuned(configs, post_hook=lambda args, exception: failures.append(exception))
    launch(kernel, *operands(device=device))
    assert kernel.best_config is configs[2]
    assert [type(error).__name__ for error in failures if error] == ["OutOfResources", "CompileTimeAssertionFailure"]
    with pytest.raises(triton.OutOfResources):
        launch(tuned([configs[0], Config({"BLOCK": 256}, num_warps=128)]), *operands(device=device))


def test_mistakes_are_not_hidden(device):
    with pytest.raises(triton.CompilationError):
        launch(tuned(blocks(128, -4)), *operands(device=device))
    with pytest.raises(ValueError, match="chooses BLOCK"):
        tuned(blocks(128, 256))[(1,)](*operands(device=device), 8, BLOCK=64)
    with pytest.raises(AutotunerError, match="no configuration"):
        launch(tuned(blocks(128, 256), prune_configs_by={"early_config_prune": lambda *a, **k: []}), *operands())
    with pytest.raises(TypeError, match="above @triton.jit"):
        triton.autotune(blocks(128), [])(increment.fn)


@pytest.mark.parametrize("top_k", [2, 0.5])
def test_pruning(top_k, device):
    def early(configs, named_args, n, **kwargs):
        assert list(named_args) == ["x", "total"]
        return [config for config in configs if config.kwargs["BLOCK"] <= n]

    pruning = {"early_config_prune": early, "perf_model": lambda BLOCK, **kwargs: -BLOCK, "top_k": top_k}
    kernel = tuned(blocks(128, 256, 512, 1024), prune_configs_by=pruning)
    launch(kernel, *operands(512, device))
    assert list(kernel.configs_timings) == blocks(512, 256)


def test_heuristics_hooks_and_warmup(device):
    seen = []
    configs = [Config({"STRIDE": stride}, pre_hook=lambda args: seen.append(args["STRIDE"])) for stride in (1, 2)]
    inner = triton.heuristics({"BLOCK": lambda args: triton.next_power_of_2(args["n"])})(increment)
    kernel = triton.autotune(configs, [], restore_value=["x"])(inner)
    assert [k.src.constants[(3,)] for k in kernel.warmup(torch.float32, torch.int32, 200, grid=(1,))] == [256, 256]
    x, total = operands(200, device)
    kernel[(1,)](x, total, 200)
    assert x.tolist() == [1] * 200 and seen[-1] == kernel.best_config.kwargs["STRIDE"]


def test_timings_of_a_gpu_are_stored(cuda, fresh_cache, monkeypatch):
    timings = []

    def do_bench(trial, quantiles):
        trial()
        timings.append(cuda.launches()[-1].grid[0])
        return [timings[-1]] * len(quantiles)

    def choose():
        kernel = tuned(blocks(128, 1024, 256), do_bench=do_bench, cache_results=True)
        launch(kernel, *map(cuda.map, operands()))
        return kernel.best_config.kwargs["BLOCK"]

    assert (choose(), choose(), timings) == (1024, 1024, [8, 1, 4])
    (path,) = fresh_cache.glob("*/increment.autotune.json")
    described = "list(tuple('BLOCK', %d), tuple('num_ctas', 1), tuple('num_stages', 3), tuple('num_warps', 4))"
    path.write_text(
        json.dumps({"format": 2, "milliseconds": {described % n: [abs(n - 256)] for n in (128, 256, 1024)}})
    )
    assert (choose(), len(timings)) == (256, 3)
    path.write_text("{")
    assert (choose(), len(timings)) == (1024, 6)


TRAVELLER = """
@triton.jit
def scale(x):
    return x * FACTOR

@triton.jit
def kernel(x, BLOCK: tl.constexpr):
    tl.store(x, scale(tl.load(x)) + BLOCK)
"""


@pytest.mark.parametrize(
    "source, factor, is_found",
    [
        ("# A note.\n\n" + TRAVELLER, 2, True),
        (TRAVELLER.replace("    return x * FACTOR", '    """Doubles."""\n    return (x*FACTOR)  # Twice.'), 2, True),
        (TRAVELLER.replace("    ", "\t"), 2, True),
        (TRAVELLER.replace("x * FACTOR", "x + FACTOR"), 2, False),
        (TRAVELLER, 3, False),
    ],
)
def test_stored_timings_follow_what_a_kernel_means(source, factor, is_found, cuda, fresh_cache):
    """Each source has a file name of its own."""
    trials = []
    for text, value in (TRAVELLER, 2), (source, factor):
        tune = triton.autotune(blocks(1, 2), [], do_bench=lambda *_, **__: trials.append(0) or 1, cache_results=True)
        tune(define(text, FACTOR=tl.constexpr(value))["kernel"])[(1,)](cuda.map(torch.zeros(1)))
    assert len(trials) == (2 if is_found else 4)


def test_a_gpu_times_only_the_best_predictions(cuda, monkeypatch):
    grids = []

    def do_bench(trial, quantiles):
        trial()
        grids.append(cuda.launches()[-1].grid[0])
        return [grids[-1]] * len(quantiles)

    monkeypatch.setenv("TRITON_AUTOTUNE_TIME_BEST", "2")
    kernel = tuned(blocks(2, 512, 8192, 4, 1024), do_bench=do_bench)
    x, total = map(cuda.map, operands(2**20))
    launch(kernel, x, total)
    assert sorted(grids) == [1024, 2048] and kernel.best_config.kwargs == {"BLOCK": 1024} and not x.any()


def test_choice_of_the_simulator_never_reaches_a_gpu(cuda, fresh_cache, monkeypatch):
    trials = []
    kernel = tuned(blocks(128, 256), do_bench=lambda trial, quantiles: trials.append(trial) or [1], cache_results=True)
    with monkeypatch.context() as simulated:
        simulated.setenv("TRITON_SIMULATE", "sm_80")
        launch(kernel, *operands())
    assert not trials and not list(fresh_cache.glob("*/*.autotune.json"))
    launch(kernel, *map(cuda.map, operands()))
    assert len(trials) == 2


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, device, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr("sys.stderr", stream)
    launch(tuned(blocks(128, 256)), *operands(device=device))
    assert ("Tuning increment" in stream.getvalue() and "2/2" in stream.getvalue()) == terminal


def test_config_is_a_value():
    config = Config({"SHAPE": [1, 2]}, num_warps=8, maxnreg=64)
    assert {config, copy.deepcopy(config), pickle.loads(pickle.dumps(config))} == {config} != {Config(config.kwargs)}
    assert str(config) == "SHAPE: [1, 2], num_warps: 8, num_ctas: 1, num_stages: 3, maxnreg: 64"


def test_warmup_through_heuristics_launches_nothing(device):
    kernel = triton.heuristics({"STRIDE": lambda args: 1})(triton.autotune(blocks(128, 256), ["n"])(increment))
    x, total = operands(device=device)
    assert kernel.warmup(x, total, 1024, grid=(8,)).name == "increment"
    assert not x.any() and not kernel.fn.cache


@pytest.mark.parametrize("option", ["restore_value", "reset_to_zero"])
def test_misspelt_tensor_is_refused(option, device):
    x, total = operands(device=device)
    with pytest.raises(KeyError, match="'y', which is not a parameter"):
        launch(tuned(blocks(128, 256), **{option: ["y"]}), x, total)
    assert not x.any()


def test_tensors_in_tuples_and_descriptors_are_restored(device):
    @triton.autotune([Config({}, num_warps=warps) for warps in (1, 2)], [], restore_value=["pair", "tiles"])
    @triton.jit
    def kernel(pair, tiles):
        tl.store(pair[0], tl.load(pair[0]) + pair[1])
        tiles.store([0], tiles.load([0]) + 1)

    x, y = torch.zeros(1, device=device), torch.zeros(32, device=device)
    kernel[(1,)]((x, 5), TensorDescriptor.from_tensor(y, [32]))
    assert (x.item(), y.tolist()) == (5, [1] * 32)


def test_interrupted_trial_is_undone(device):
    def interrupt(launch):
        raise KeyboardInterrupt

    x, total = operands(device=device)
    with triton.knobs.runtime.scope(), pytest.raises(KeyboardInterrupt):
        triton.knobs.runtime.launch_exit_hook = interrupt
        launch(tuned(blocks(128, 256)), x, total)
    assert not x.any()


def test_timer_that_returns_one_number(cuda):
    kernel = tuned(blocks(8192, 128), do_bench=lambda trial, quantiles: trial() or 1.0)
    launch(kernel, *map(cuda.map, operands()))
    assert kernel.best_config.kwargs == {"BLOCK": 128}


def test_failure_of_every_config_is_not_stored(cuda, fresh_cache):
    kernel = tuned(blocks(8192, 16384), do_bench=lambda trial, quantiles: trial(), cache_results=True)
    with pytest.raises(triton.CompilationError):
        launch(kernel, *map(cuda.map, operands()))
    assert not list(fresh_cache.glob("*/*.autotune.json"))


def test_a_tensor_to_reset_may_repeat_its_elements(device):
    @triton.autotune([triton.Config({"BLOCK": size}) for size in (32, 64)], key=["n"], reset_to_zero=["total"])
    @triton.jit
    def count(total, n, BLOCK: tl.constexpr):
        tl.atomic_add(total, n)

    count[(3,)](total := torch.zeros(1, device=device).expand(4), 5)
    assert total.tolist() == [15] * 4
    assert json.dumps(list(count.cache)) == '[[5, "torch.float32"]]', "programs store the keys"
