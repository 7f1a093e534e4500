"""A jit function's source, what its cache key follows, and the hooks around a launch."""

import copy
import importlib.util
import logging
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import triton
import triton.language as tl
from triton import knobs

KERNEL = """
import triton
import triton.language as tl

SCALE = tl.constexpr({scale})

@triton.constexpr_function
def offset():
    return {offset}

@triton.jit
def helper(x):
    return x * SCALE {operator} offset()

@triton.jit
def kernel(out):
    tl.store(out, helper(10))
"""


@pytest.fixture
def load(tmp_path):
    """Imports a text from one and the same file."""

    def load(text=KERNEL, name="module", scale=2, offset=1, operator="+"):
        path = tmp_path / f"{name}.py"
        path.write_text(text.format(scale=scale, offset=offset, operator=operator), encoding="utf-8")
        module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path))
        exec(compile(path.read_text(encoding="utf-8"), str(path), "exec"), vars(module))
        return module

    return load


@pytest.fixture
def result_of(device):
    def run(kernel, *args, **kwargs):
        out = torch.zeros(1, dtype=torch.int32, device=device)
        kernel[(1,)](out, *args, **kwargs)
        return out.item()

    return run


@pytest.mark.parametrize("change, want", [({"scale": 30}, 301), ({"offset": 55}, 75), ({"operator": "- 2 *"}, 18)])
def test_disk_cache_follows_callees_and_constants(change, want, load, result_of):
    first = load()
    assert result_of(first.kernel) == 21
    assert load().kernel.cache_key == first.kernel.cache_key
    assert result_of(load(**change).kernel) == want


def test_source_is_that_of_the_import(load, result_of, tmp_path):
    module = load()
    (tmp_path / "module.py").write_text("# Edited while the program runs.\n" * 3 + KERNEL.replace("10", "11"))
    assert result_of(module.kernel) == 21


def test_redefined_callee_is_followed(load, result_of):
    module = load()
    assert result_of(module.kernel) == 21
    module.helper = load(name="other", offset=5).helper
    assert result_of(module.kernel) == 25
    module.helper._unsafe_update_src(module.helper.src.replace("+", "-"))
    assert result_of(module.kernel) == 15


def test_constants_are_followed_through_modules(load, result_of):
    text = "import triton\nimport triton.language as tl\n@triton.jit\ndef kernel(out):\n    tl.store(out, lib.SCALE)\n"
    for scale in (3, 400):
        module = load(text, "user")
        module.lib = load(scale=scale)
        assert result_of(module.kernel) == scale


def test_changed_global_is_refused(load, result_of):
    module = load()
    assert result_of(module.kernel) == 21
    module.SCALE = tl.constexpr(2)
    assert result_of(module.kernel) == 21
    module.SCALE = tl.constexpr(3)
    with pytest.raises(RuntimeError, match=r"SCALE has value constexpr\[3\], but helper was compiled"):
        result_of(module.kernel)


def test_closures_and_function_arguments(result_of):
    def make(value):
        VALUE = tl.constexpr(value)

        @triton.jit
        def constant():
            return VALUE

        return constant

    @triton.jit
    def apply(out, FUNCTION: tl.constexpr):
        tl.store(out, FUNCTION())

    assert [result_of(apply, make(value)) for value in (4, 5, 4)] == [4, 5, 4]


def test_mutable_constant_is_followed(result_of):
    class Settings:
        def __init__(self):
            self.size = 1

    @triton.jit
    def kernel(out, SETTINGS: tl.constexpr):
        tl.store(out, SETTINGS.size)

    @triton.jit
    def first(out, ITEMS: tl.constexpr):
        tl.store(out, ITEMS[0])

    settings, items = Settings(), [1]
    for value in (7, 8):
        settings.size = items[0] = value
        assert result_of(kernel, settings) == result_of(first, items) == value


AWKWARD = """
import triton
import triton.language as tl

class Holder:
\t@staticmethod
\t@triton.jit(
repr=lambda _: "renamed")
\tdef kernel(
out,
\t):
\t\t'''A docstring
def at_the_margin(): é
'''
# A comment at the margin.
\t\ttl.store(out, (1 +
2) + \\
4)

\t# Not the kernel's.
\tother = 1
"""


def test_awkward_layout_of_the_source(load, result_of):
    kernel = load(AWKWARD).Holder.kernel
    assert kernel.src.startswith("def kernel(\n") and kernel.src.endswith("\n4)\n")
    assert (kernel.starting_line_number, kernel.indent, result_of(kernel)) == (9, 1, 7)


@pytest.mark.parametrize(
    "old, new",
    [
        ("    tl.store(out, 2)", "\f    tl.store(out, 2)"),
        ("    tl.store(out, 2)", "\\\n    tl.store(out, 2)"),
        ("def kernel", "\fdef kernel"),
        ("def kernel", "def\\\n kernel"),
        ("jit\n", "jit(version='''\ndef decoy(out): pass\n''')\n"),
    ],
)
def test_no_layout_loses_a_statement(old, new, load, result_of):
    text = (
        "import triton\nimport triton.language as tl\n@triton.jit\ndef kernel(out):\n    pass\n    tl.store(out, 2)\n"
    )
    assert result_of(load(text.replace(old, new)).kernel) == 2


def test_repr_names_the_entry(device):
    @triton.jit(repr=lambda given: f"put_{given.signature['value']}_{given.constants['N']}")
    def kernel(out, value, N: tl.constexpr):
        tl.store(out, value * N)

    out = torch.zeros(1, device=device)
    assert (kernel[(1,)](out, 0.5, 8).name, out.item()) == ("put_fp32_8", 4)


@pytest.mark.parametrize(
    "value", [torch.zeros(3), torch.nn.Linear(2, 2), logging.getLogger(), sys.stdout, torch], ids=type
)
def test_global_that_is_no_constant(value, load, result_of):
    module = load()
    module.SCALE = value
    with pytest.raises(triton.CompilationError):
        result_of(module.kernel)


def test_function_with_no_source():
    scope = {}
    exec("def kernel(): pass", scope)
    with pytest.raises(ValueError, match="Python file"):
        triton.jit(scope["kernel"])
    with pytest.raises(TypeError, match="def"):
        triton.jit(lambda: None)


@triton.jit
def put(out, VALUE: tl.constexpr = 3, KIND: tl.constexpr = tl.int32):
    tl.store(out, tl.full((), VALUE, KIND))


@pytest.fixture
def fresh_put():
    put.device_caches.clear()
    with knobs.runtime.scope():
        yield put


def test_clearing_the_caches_reaches_the_native_launcher(fresh_put, result_of):
    compiles = []
    knobs.runtime.jit_cache_hook = lambda **details: compiles.append(details["compile"]["key"])
    for clear in (lambda: None, put.device_caches[0][0].clear, put.device_caches.clear):
        clear()
        assert result_of(put) == result_of(put) == 3
    assert compiles == 3 * list(put.device_caches[0][0])


def test_cache_hook_may_decline(fresh_put, result_of):
    knobs.runtime.jit_cache_hook = lambda **details: True
    assert result_of(put) == 0


def test_preload(fresh_put, result_of):
    stored = []
    knobs.runtime.jit_post_compile_hook = lambda compile, **details: stored.append(compile["specialization_data"])
    first = put.warmup(torch.int32, 6, tl.int16, grid=(1,), num_warps=2)
    put.device_caches.clear()
    assert put.preload(stored[0]).hash == first.hash
    assert result_of(put, 6, tl.int16, num_warps=2) == 6
    assert len(stored) == 2


def test_preload_reads_format_1(fresh_put, result_of):
    stored = """{"format": 1, "name": "%s.put", "options": {"dict": [["debug", false]]},
        "signature": {"dict": [["out", "*i32"], ["VALUE", "constexpr"], ["KIND", "constexpr"]]},
        "constants": {"dict": [[{"tuple": [1]}, 8], [{"tuple": [2]}, {"dtype": "i32"}]]},
        "attrs": {"dict": [[{"tuple": [0]}, {"list": [{"list": ["tt.divisibility", 16]}]}]]}}"""
    put.preload(stored % __name__)
    knobs.runtime.jit_cache_hook = lambda **details: pytest.fail("compiled again")
    assert result_of(put, 8) == 8


def test_async_compile(fresh_put, result_of):
    with ThreadPoolExecutor(2) as pool, triton.AsyncCompileMode(pool):
        futures = [put.warmup(torch.int32, value, grid=(1,)) for value in (11, 12, 11)]
        assert futures[0] is futures[2] and not put.device_caches[0][0]
        assert result_of(put, 12) == 12
    assert set(put.device_caches[0][0].values()) == {future.result() for future in futures}


def test_launch_hooks(result_of):
    @triton.jit(launch_metadata=lambda grid, kernel, args: {"work": grid[0] * args["VALUE"] * kernel.num_warps})
    def kernel(out, VALUE: tl.constexpr):
        tl.store(out, VALUE)

    events = []
    kernel.add_pre_run_hook(lambda out, VALUE: events.append(VALUE))
    chains = knobs.runtime.launch_enter_hook, knobs.runtime.launch_exit_hook
    hooks = (lambda launch: events.append(launch.get()["work"])), (lambda launch: events.append(launch.get()["name"]))
    result_of(kernel, VALUE=5)
    for chain, hook in zip(chains, hooks, strict=True):
        chain.add(hook)
    try:
        assert result_of(kernel, VALUE=5) == 5
    finally:
        for chain, hook in zip(chains, hooks, strict=True):
            chain.remove(hook)
    result_of(kernel, VALUE=5)
    assert events == [5, 5, 20, "kernel", 5]


def test_replaced_run_is_called(result_of, monkeypatch):
    grids, original = [], triton.JITFunction.run
    result_of(put)
    monkeypatch.setattr(
        triton.JITFunction, "run", lambda *args, **kwargs: grids.append(kwargs["grid"]) or original(*args, **kwargs)
    )
    assert (result_of(put), grids) == (3, [(1,)])


@pytest.mark.parametrize(
    "variable, value, field, want",
    [
        ("TRITON_DEBUG", "1", "debug", True),
        ("TRITON_SIMULATE", "sm_89", "arch", "sm89"),
        ("TRITON_OVERRIDE_ARCH", "sm86", "arch", "sm86"),
        ("TRITON_DEFAULT_FP_FUSION", "0", "enable_fp_fusion", False),
    ],
)
def test_settings_are_read_at_each_launch(variable, value, field, want, simulator, monkeypatch):
    out = torch.zeros(1, dtype=torch.int32)
    before = put[(1,)](out)
    with monkeypatch.context() as changed:
        changed.setenv(variable, value)
        assert getattr(put[(1,)](out).metadata, field) == want != getattr(before.metadata, field)
    assert put[(1,)](out) is before


def test_pickling_as_pytorch_does_it(load, device):
    kernel, out = load().kernel, torch.zeros(1, dtype=torch.int32, device=device)
    compiled = kernel[(1,)](torch.empty_like(out))
    assert copy.deepcopy(kernel) is kernel
    kernel.fn = kernel.__globals__ = kernel.used_global_vals = None
    restored = pickle.loads(pickle.dumps(compiled))
    restored[(1,)](out)
    assert out.item() == 21
    assert (restored.src.fn.arg_names, restored.src.hash()) == (["out"], compiled.src.hash())


@pytest.mark.parametrize("n, power", [(0, 0), (1, 1), (5, 8), (1024, 1024), (2**40 + 1, 2**41)])
def test_host_arithmetic(n, power):
    assert triton.next_power_of_2(n) == triton.next_power_of_2(torch.tensor(n)) == power
    assert triton.cdiv(tl.constexpr(n), 4) == triton.cdiv(n, 4) == -(-n // 4)
