"""What Triton 3.7 to 3.9 added works at every level, and only the meanings that conflict follow the level."""

import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, check, define, dev, ints, kernel_of, normal, same
from triton.tools.tensor_descriptor import TensorDescriptor

X = torch.arange(8.0)
GRID = ints((4, 8), -50, 50)


@pytest.fixture(params=["3.6", "3.9"])
def level(request, monkeypatch):
    monkeypatch.setenv("TRITON_LANGUAGE_LEVEL", request.param)
    return request.param


@pytest.mark.parametrize("given, version", [("3.6", "3.6.0"), ("3.7", "3.7.1"), ("3.7.0", "3.7.0"), ("3.9", "3.9.0")])
def test_the_version_follows_the_level(given, version, monkeypatch):
    monkeypatch.setenv("TRITON_LANGUAGE_LEVEL", given)
    assert triton.__version__.startswith(f"{version}+nereid.")
    assert triton.runtime.cache.triton_key().startswith(triton.__version__)


@pytest.mark.parametrize("given", ["3", "3.5", "4.0", "3.9.x", "new"])
def test_an_unknown_level_is_refused(given, monkeypatch):
    monkeypatch.setenv("TRITON_LANGUAGE_LEVEL", given)
    with pytest.raises(ValueError, match="one of 3.6, 3.7, 3.8, 3.9"):
        kernel_of("out", "tl.store(out, 1)")[(1,)](blank(1))


def test_one_kernel_is_compiled_for_each_level(monkeypatch, fresh_cache):
    kernel, out = kernel_of("x, out", "tl.store(out, tl.load(x) == 0.1)"), blank(1)
    for level, is_equal in ("3.8", False), ("3.9", True), ("3.8", False):
        monkeypatch.setenv("TRITON_LANGUAGE_LEVEL", level)
        kernel[(1,)](dev(torch.tensor([0.1], dtype=torch.float16)), out)
        assert out.item() == is_equal


@pytest.mark.parametrize(
    "expression, wanted",
    [
        ("tl.squeeze(g[:, None, :], 1)", GRID),
        ("tl.unsqueeze(g, -1)", GRID[:, :, None]),
        ("g + tl.to_tensor(1)", GRID + 1),
        ("tl.cat(g, -g, dim=1)", torch.cat([GRID, -GRID], 1)),
        ("tl.cat(g, -g, dim=-2)", torch.cat([GRID, -GRID], 0)),
        ("tl.topk(g, 4, descending=False)", GRID.topk(4, largest=False).values),
        ("tl.expect_zero(g, g == 0)", GRID),
        ("tl.cumprod(g % 3 + 3, 1, dtype=tl.int64)", (GRID.fmod(3) + 3).cumprod(1)),
        ("(y := g + 1) * y", (GRID + 1) ** 2),
        ("tl.fdiv(g.to(tl.float32), 4, approx=True)", GRID / 4),
    ],
)
def test_later_names(expression, wanted, level):
    check(expression, wanted, g=GRID)


@pytest.mark.parametrize("narrow", [torch.float16, torch.bfloat16])
def test_a_number_takes_a_tensors_type_from_3_9_on(narrow, level):
    x = (X / 10).to(narrow)
    seen = x if level == "3.9" else x.float()
    tenth = torch.tensor(0.1, dtype=seen.dtype)
    check("x == 0.1, 0.1 < x", seen == tenth, tenth < seen, x=x)
    check("tl.maximum(x, 0.1), max(0.1, x)", *[seen.maximum(tenth)] * 2, x=x)
    check("tl.clamp(x, 0.1, 0.5)", seen.clamp(tenth, 5 * tenth.new_tensor(0.125) - 0.125), x=x)
    check("tl.fma(x, 2.0, 0.1)", (seen.double() * 2 + tenth.double()).to(seen.dtype), x=x)


def test_types_that_follow_the_level(level):
    small, half = ints((8,), 1, 3, torch.int8), ints((8,), 1, 5, torch.bfloat16)
    is_new = level == "3.9"
    kept = half if is_new else half.float()
    check("tl.minimum(x, 1)", small.clamp(max=1).to(torch.int8 if is_new else torch.int32), x=small)
    check("tl.cumprod(x, 0)", small.cumprod(0).to(torch.int32 if is_new else torch.int8), x=small)
    check("tl.maximum(x, x), tl.cumsum(x, 0)", kept, kept.cumsum(0), x=half)
    check("tl.max(x, 0, return_indices=True)[0]", kept.max(), x=half)
    check("tl.fdiv(x, x)", torch.ones(8, dtype=torch.float32 if is_new else torch.bfloat16), x=half)
    check("x < 300", small < 127, x=small)


@pytest.mark.parametrize(
    "body, words",
    [
        ("tl.squeeze(tl.arange(0, 2), 0)", "size is not 1"),
        ("tl.atomic_load(p, sem='release')", "'acquire', 'relaxed'"),
        ("tl.atomic_store(p, 1, sem='acquire')", "'release', 'relaxed'"),
        ("tl.atomic_poll(p, 1)", "compares integers"),
        ("tl.fdiv(tl.load(p), 2.0, True, True)", "not with ieee_rounding"),
        ("tl.pointer_type(tl.int8, 'shared')", "'global' or 'constant'"),
        ("tl.extra.hip.libdevice.round(tl.load(p))", "AMD back end, which Nereid does not have"),
    ],
)
def test_mistakes(body, words):
    with pytest.raises(triton.CompilationError, match=words):
        kernel_of("p", body)[(1,)](dev(X))


def test_expect_zero_is_checked_in_debug_mode(simulator):
    kernel = kernel_of("p", "tl.expect_zero(tl.load(p), True)")
    kernel[(1,)](torch.ones(1))
    with pytest.raises(triton.sim.KernelFault, match="expect_zero"):
        kernel[(1,)](torch.ones(1), debug=True)


def test_one_configuration_that_pruning_leaves_is_tried_only_before_3_8(level):
    trials, configs = [], [triton.Config({"N": n}) for n in (1, 2)]
    pruning = {"early_config_prune": lambda configs, args, **_: configs[1:]}
    tune = triton.autotune(configs, [], pruning, post_hook=lambda *_, **__: trials.append(0))
    tune(kernel_of("out, N: tl.constexpr", "tl.store(out, N)"))[(1,)](out := blank(1))
    assert out.item() == 2 and bool(trials) == (level == "3.6")


def test_a_streaming_load():
    kernel = kernel_of("x, out", "tl.store(out, tl.load(x + 2, cache_modifier='.cs'))")
    assert "ld.global.cs" in kernel[(1,)](dev(X), out := blank(1)).asm["ptx"] and out.item() == 2


def test_a_named_address_space():
    x, out = dev(X), blank(1, torch.float32)
    body = "tl.store(out, tl.load(p.to(tl.int64).to(tl.pointer_type(tl.float32, 'global')) + 3))"
    kernel_of("p, out", body)[(1,)](x, out)
    assert out.item() == 3


def test_a_named_expression_in_loops_and_branches():
    source = """
        def walk(n):
            total, i, seen = 0, 0, 0
            while (i := i + 1) < n:
                if (square := i * i) % 2 == 1:
                    total += square
            for j in range(n):
                total += (seen := seen + j)
            doubled = [(last := 2 * k) for k in (n, total)]
            return total + 1000 * i + 100000 * seen + last + doubled[0]
    """
    plain, jitted = define(source)["walk"], triton.jit(define(source)["walk"])
    for n in 0, 2, 7:
        kernel_of("n, out", "tl.store(out, walk(n))", walk=jitted)[(1,)](n, out := blank(1))
        assert out.item() == plain(n)


@pytest.mark.parametrize("dtype", [torch.bool, torch.int8, torch.bfloat16, torch.float32, torch.int64])
@pytest.mark.parametrize("size", [1, 16, 512])
def test_atomic_loads_and_stores(dtype, size):
    body = f"""
        i = tl.arange(0, {size})
        tl.atomic_store(out + i, tl.atomic_load(x + i, i != 3, scope="sys"), i != 3)
        tl.atomic_store(out + {size}, x.atomic_load(sem="relaxed"), sem="relaxed")
    """
    x, out = ints((size,), 0, 2 if dtype == torch.bool else 60, dtype), blank(size + 1, dtype)
    wanted = torch.cat([torch.where(torch.arange(size) != 3, x, out[:-1].cpu()), x[:1]])
    ptx = kernel_of("x, out", body)[(1,)](dev(x), out).asm["ptx"]
    same(out, wanted)
    # A thread's several accesses share one fence.
    wanted = ("fence.acq_rel.sys", "fence.acq_rel.gpu") if size > 128 else ("ld.acquire.sys", "st.release.gpu")
    assert all(each in ptx for each in wanted) and "atom." not in ptx.replace("atomic", "")


def test_programs_hand_a_tile_on_through_a_flag():
    body = """
        me, i = tl.program_id(0), tl.arange(0, 256)
        tl.atomic_poll(flags + me, 1)
        tl.store(data + 255 - i + 256 * (me + 1), tl.load(data + i + 256 * me) + 1)
        tl.atomic_store(flags + me + 1, 1)
    """
    data, flags = dev(torch.arange(256).repeat(5, 1)), dev(torch.tensor([1, 0, 0, 0, 0], dtype=torch.int32))
    kernel_of("data, flags", body)[(4,)](data, flags)
    same(data[4], torch.arange(256) + 4)


@pytest.mark.parametrize("timeout", [0, 2_000_000])
def test_a_poll_that_times_out_tells_which_matched(timeout):
    body = "i = tl.arange(0, 64)\ntl.store(out + i, tl.atomic_poll(x + i, i % 2, timeout_ns=timeout))"
    x, out = ints((64,), 0, 2, torch.int16), blank(64)
    kernel_of("x, out, timeout", body)[(1,)](dev(x), out, timeout)
    same(out, x == torch.arange(64) % 2)


def test_a_descriptor_rounds_to_tf32():
    x = normal((16, 16))
    x[0, :4] = torch.tensor([1 + 2.0**-11, 1 + 3 * 2.0**-11, torch.inf, torch.nan])
    kernel = kernel_of("given, out", "out.store([0, 0], given.load([0, 0]))")
    # fp16 has the same ten bits after the point.
    mantissa, exponent = torch.frexp(x)
    for rounds, wanted in (True, torch.ldexp(mantissa.half().float(), exponent)), (False, x):
        given = TensorDescriptor.from_tensor(dev(x), [16, 16], round_f32_to_tf32=rounds)
        kernel[(1,)](given, TensorDescriptor.from_tensor(out := blank((16, 16), torch.float32), [16, 16]))
        same(out, wanted)


@triton.aggregate
class Scaled:
    value: tl.tensor
    factor: tl.constexpr = 3

    @triton.jit
    def __add__(self, other):
        return self.value * self.factor + other

    @triton.jit
    def __rsub__(self, other):
        return other - self.value

    @triton.jit
    def __neg__(self):
        return Scaled(-self.value, factor=self.factor)

    @triton.jit
    def __lt__(self, other):
        return self.value < other


@triton.aggregate
class Shifted(Scaled):
    shift: "tl.constexpr" = 0


@pytest.mark.parametrize(
    "expression, wanted",
    [
        ("Scaled(x) + 1", 3 * X + 1),
        ("-Scaled(x, 2) + x", -X),
        ("10 - Scaled(value=x)", 10 - X),
        ("4 > Scaled(x)", X < 4),
        ("Shifted(x, shift=2) + Shifted(x, 1, 5).shift", 3 * X + 5),
        ("tl.aggregate_replace(Scaled(x), factor=7) + 0", 7 * X),
    ],
)
def test_an_aggregate_gets_its_init_and_its_operators(expression, wanted):
    check(expression, wanted, x=X, Scaled=Scaled, Shifted=Shifted)


@pytest.mark.parametrize("arguments, words", [("", "needs a value"), ("p, 1, 2", "once"), ("p, value=p", "once")])
def test_an_aggregate_takes_each_field_once(arguments, words):
    with pytest.raises(triton.CompilationError, match=words):
        kernel_of("p", f"Scaled({arguments})", Scaled=Scaled)[(1,)](dev(X))
