"""Each way of lowering an elementwise op, on every value where that is feasible."""

import numpy as np
import pytest
import scipy.special
import torch

import triton
import triton.language as tl
from language.harness import blank, check, dev, ints, kernel_of, same
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompilationError

FP8 = [torch.float8_e4m3fn, torch.float8_e5m2]


@pytest.fixture(params=["sm_80", "sm_90"])
def each_target(request, device, monkeypatch):
    """8-bit floats convert in software on the first, and in hardware on the second. A GPU runs its own way."""
    if device == "cpu":
        monkeypatch.setenv("TRITON_SIMULATE", request.param)
    triton.knobs.refresh_knobs()
    yield
    monkeypatch.undo()
    triton.knobs.refresh_knobs()


@triton.jit
def convert(X, Out, n, ROUNDING: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(Out + i, tl.load(X + i, i < n).to(Out.dtype.element_ty, fp_downcast_rounding=ROUNDING), i < n)


def converted(x, dtype, rounding=None, block=1024):
    out = torch.zeros(len(x), dtype=dtype)
    convert[(triton.cdiv(len(x), block),)](dev(x), out := dev(out), len(x), rounding, block)
    return out.cpu().double().numpy()


def every_value(dtype):
    bits = 8 * dtype.itemsize
    return torch.arange(2**bits).to(getattr(torch, f"int{bits}")).view(dtype)


def round_by_search(x, dtype, rounding):
    """Finds each magnitude's two neighbours among all the finite values of `dtype`."""
    table = every_value(dtype).double().numpy()
    table = np.unique(np.abs(table[np.isfinite(table)]))
    magnitude = np.minimum(np.abs(x), table[-1])
    below = np.minimum(np.searchsorted(table, magnitude, side="right") - 1, len(table) - 2)
    middle = (table[below] + table[below + 1]) / 2
    up = (
        magnitude == table[-1]
        if rounding == "rtz"
        else (magnitude > middle) | ((magnitude == middle) & (below % 2 == 1))
    )
    return np.where(np.isnan(x), np.nan, np.copysign(table[below + up], x))


def around_every_tie(narrow, wide):
    """The values of `narrow`, the midpoints between them, and the nearest values of `wide` on each side of both."""
    if wide.itemsize == 2:
        return every_value(wide)
    table = every_value(narrow).double().numpy()
    table = np.unique(table[np.isfinite(table)])
    points = torch.from_numpy(np.concatenate([table, (table[1:] + table[:-1]) / 2])).to(wide)
    return torch.cat([points, *(points.nextafter(torch.tensor(end, dtype=wide)) for end in (-np.inf, np.inf))])


def assert_same_bits(got, want):
    np.testing.assert_array_equal(got, want)
    np.testing.assert_array_equal(np.signbit(got[~np.isnan(want)]), np.signbit(want[~np.isnan(want)]))


@pytest.mark.parametrize("narrow", FP8, ids=str)
@pytest.mark.parametrize("wide", [torch.float16, torch.bfloat16, torch.float32, torch.float64], ids=str)
def test_fp8_rounds_once_and_saturates(narrow, wide, each_target):
    for block in (128, 1024):
        assert_same_bits(converted(every_value(narrow), wide, block=block), every_value(narrow).double().numpy())
    x = torch.cat([around_every_tie(narrow, wide), torch.tensor([np.inf, -np.inf, np.nan, 6e4, -0.0] * 16, dtype=wide)])
    for rounding in ("rtne", "rtz"):
        assert_same_bits(converted(x, narrow, rounding), round_by_search(x.double().numpy(), narrow, rounding))


@pytest.mark.parametrize("narrow", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("wide", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("rounding", ["rtne", "rtz"])
def test_16_bit_floats_round_once(narrow, wide, rounding, each_target):
    x = around_every_tie(narrow, wide)[::7]
    assert_same_bits(converted(x, narrow, rounding), round_by_search(x.double().numpy(), narrow, rounding))


def run_ttir_op(op, element, tmp_path, *operands):
    """Applies an op that only saved TTIR can hold."""
    tile, pointers = f"tensor<64x{element}>", f"tensor<64x!tt.ptr<{element}>>"
    lines = ["%i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32>"]
    for n in range(len(operands)):
        lines.append(f"%base{n} = tt.splat %arg{n} : !tt.ptr<{element}> -> {pointers}")
        lines.append(f"%p{n} = tt.addptr %base{n}, %i : {pointers}, tensor<64xi32>")
        lines.append(f"%x{n} = tt.load %p{n} : {pointers}")
    lines.append(f"%y = {op} {', '.join(f'%x{n}' for n in range(len(operands)))} : {tile}")
    if op.startswith("math.is"):
        lines.append(f"%z = arith.uitofp %y : tensor<64xi1> to {tile}")
    lines.append(f"tt.store %p0, {lines[-1][:2]} : {pointers}")
    parameters = ", ".join(f"%arg{n}: !tt.ptr<{element}>" for n in range(len(operands)))
    (path := tmp_path / "op.ttir").write_text(
        "\n".join([f"tt.func @kernel({parameters}) {{", *lines, "tt.return", "}"])
    )
    arguments = [dev(x) for x in operands]
    triton.compile(str(path), options={"num_warps": 1})[(1, 1, 1)](*arguments)
    return arguments[0]


UNARY = {
    name: getattr(np, name) for name in "cbrt cosh expm1 log10 log1p sinh tan tanh trunc isnan isinf isfinite".split()
}
UNARY |= {f"a{name}": getattr(np, f"arc{name}") for name in "cos sin tan cosh sinh tanh".split()}
UNARY |= {"erfc": scipy.special.erfc, "roundeven": np.rint, "round": lambda x: np.trunc(x + np.copysign(0.5, x))}
BINARY = {"math.atan2": np.arctan2, "math.powf": np.power, "math.copysign": np.copysign, "arith.remf": np.fmod}


@pytest.mark.parametrize("op", [*(f"math.{name}" for name in UNARY), *BINARY])
def test_float_ops_of_saved_ttir(op, tmp_path):
    x = np.concatenate([np.arange(-30, 31) / 8, [np.inf, np.nan, 3e9]]).astype(np.float32)
    operands = [x, np.resize(np.float32([3, -2, 0.7]), 64)] if op in BINARY else [x]
    with np.errstate(all="ignore"):
        want = (BINARY.get(op) or UNARY[op.removeprefix("math.")])(*(each.astype(np.float64) for each in operands))
    same(run_ttir_op(op, "f32", tmp_path, *operands), want, tolerance=1e-6)


@pytest.mark.parametrize(
    ("op", "reference"),
    [
        ("arith.floordivsi", lambda a, b: a // b),
        ("arith.ceildivsi", lambda a, b: -(-a // b)),
        ("arith.ceildivui", lambda a, b: -(-(a % 2**32) // (b % 2**32))),
        ("math.ctpop", lambda a: (a % 2**32).bit_count()),
        ("math.ctlz", lambda a: 32 - (a % 2**32).bit_length()),
        ("math.cttz", lambda a: (a & -a).bit_length() - 1 if a else 32),
    ],
)
def test_integer_ops_of_saved_ttir(op, reference, tmp_path):
    operands = [torch.arange(-32, 32, dtype=torch.int32), ints(64, -3, 3) * 2 + 1][: reference.__code__.co_argcount]
    want = torch.tensor(list(map(reference, *(x.tolist() for x in operands))))
    same(run_ttir_op(op, "i32", tmp_path, *operands), want)


@pytest.mark.parametrize("size", [1, 128, 1024])
def test_packed_assembly_with_any_number_of_elements_in_a_thread(size):
    kernel = kernel_of(
        "X, Low, Wide, N: tl.constexpr",
        """
        i = tl.arange(0, N)
        low, wide = tl.inline_asm_elementwise(
            "and.b32 $0, $3, 0x0f0f0f0f; prmt.b32 $1, $3, 0, 0x4140; prmt.b32 $2, $3, 0, 0x4342;",
            "=&r,=&r,=&r,r", [tl.load(X + i)], (tl.uint8, tl.int16), is_pure=True, pack=4)
        tl.store(Low + i, low)
        tl.store(Wide + i, wide)
        """,
    )
    x, low, wide = ints(size, 0, 256, torch.uint8), blank((size,), torch.uint8), blank((size,), torch.int16)
    kernel[(1,)](dev(x), low, wide, size)
    same(low, x & 15)
    same(wide, x)


@pytest.mark.parametrize(
    ("text", "constraints", "dtype", "pack", "message"),
    [
        ("mov.b32 $0, $1;", "=r", torch.int32, 1, "needs 1 output and 1 input constraints"),
        ("mov.b32 $0, $1;", "r,r", torch.int32, 1, r'constraint "r" does not suit \$0, an output'),
        ("mov.b32 $0, $1;", "=r,z", torch.int32, 1, r'constraint "z" does not suit \$1, an input'),
        ("mov.b32 $0, $1;", "=l,r", torch.int64, 1, "an input of 64 bits"),
        ("mov.b32 $0, $2;", "=r,r", torch.int32, 1, r"has the operands \$0 to \$1"),
        ("mov.b32 $0, $1;", "=r,r", torch.int8, 3, "power of two"),
    ],
)
def test_mistakes_in_assembly_name_their_line(text, constraints, dtype, pack, message):
    call = f"tl.inline_asm_elementwise({text!r}, {constraints!r}, [x], x.dtype, is_pure=True, pack={pack})"
    kernel = kernel_of("X", f"x = tl.load(X)\ntl.store(X, {call})")
    with pytest.raises(CompilationError, match=f"(?s):4:.*{message}"):
        triton.compile(ASTSource(kernel, {"X": f"*i{8 * dtype.itemsize}"}), target=GPUTarget("cuda", 80, 32))


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64"])
def test_a_constant_shift_by_the_whole_width_shifts_everything_out(dtype):
    x, width = np.arange(-32, 32).astype(dtype), 8 * np.dtype(dtype).itemsize
    check(f"(x << {width}) | 1, (x >> {width + 1}) ^ 2", (x << width) | 1, (x >> width + 1) ^ 2, x=x)


@pytest.mark.parametrize("source", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_a_float_out_of_range_still_gives_a_value_of_the_integer_type(source, each_target):
    x = torch.tensor([-300.0, -1.5, 127.5, 300.0]).to(source)
    wrapped = x.to(torch.int32).to(torch.int8)
    check("x.to(tl.int8).to(tl.int32)", wrapped.int(), x=x)
    known = f"(tl.full((4,), 1e4, tl.{str(source).removeprefix('torch.')}) * 4).to(tl.int16)"
    check(f"{known} + x.to(tl.int16) * 0", torch.full((4,), 32767, dtype=torch.int16), x=x)


def test_subnormals_are_kept_on_request():
    kernel = kernel_of("X", "tl.store(X, tl.sqrt(tl.load(X)))\ntl.store(X + 1, tl.exp2(tl.load(X + 1)))")
    for flush, want in ((True, [0, 0]), (False, [2.0**-70, 2.0**-140])):
        x = dev(torch.tensor([2.0**-140, -140]))
        kernel[(1,)](x, enable_reflect_ftz=flush)
        torch.testing.assert_close(x.cpu(), torch.tensor(want, dtype=torch.float32), rtol=0.01, atol=0)
