"""What a launch takes, what it specialises on, and what it refuses."""

import collections
import dataclasses
import enum

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


def variants(kernel):
    return sum(len(cache[0]) for cache in kernel.device_caches.values())


def make_put(**decorator_options):
    @triton.jit(**decorator_options)
    def put(out, value):
        tl.store(out, value)

    return put


put = make_put()


class Level(enum.IntEnum):
    HIGH = 7


@pytest.mark.parametrize(
    "value, kind, dtype",
    [
        (True, "u1", torch.bool),
        (np.bool_(False), "u1", torch.bool),
        (1, "i32", torch.int32),
        (-(2**31), "i32", torch.int64),
        (2**31, "i64", torch.int64),
        (-(2**63), "i64", torch.int64),
        (2**64 - 1, "u64", torch.uint64),
        (np.int16(-5), "i32", torch.int32),
        (Level.HIGH, "i32", torch.int32),
        (0.1, "fp32", torch.float32),
        (np.float32(2.5), "fp32", torch.float32),
        (tl.constexpr(9), "constexpr", torch.int32),
    ],
    ids=repr,
)
def test_scalars(value, kind, dtype, device):
    out = torch.empty(1, dtype=dtype, device=device)
    for _ in range(2):  # The second launch takes the native path alone.
        out.view(torch.uint8).fill_(1)
        assert put[(1,)](out, value).src.signature["value"] == kind
        assert out.item() == torch.tensor(getattr(value, "value", value), dtype=dtype).item()


@pytest.mark.parametrize(
    "annotation, dtype, value",
    [
        (tl.int8, torch.int8, -100),
        (tl.uint16, torch.uint16, 60000),
        ("tl.int64", torch.int64, 3),
        (tl.float16, torch.float16, 0.3),
        (tl.bfloat16, torch.bfloat16, 1e-3),
        (tl.float64, torch.float64, 0.1),
        (float, torch.float32, 1),
        (bool, torch.bool, True),
    ],
    ids=str,
)
def test_annotation_decides_the_type(annotation, dtype, value, device):
    def kernel(out, before, value, after):
        tl.static_assert(value.dtype.primitive_bitwidth == out.dtype.element_ty.primitive_bitwidth)
        tl.store(out, value, before == after)

    kernel.__annotations__ = {"value": annotation}
    out = torch.zeros(1, dtype=dtype, device=device)
    triton.jit(kernel)[(1,)](out, True, value, True)
    assert out.item() == torch.tensor(value, dtype=dtype).item()


@pytest.mark.parametrize(
    "options, count", [({}, 3), ({"do_not_specialize": ["value"]}, 1), ({"do_not_specialize_on_alignment": [1]}, 2)]
)
def test_integer_specialisations(options, count, device):
    kernel, out = make_put(**options), torch.empty(1, dtype=torch.int32, device=device)
    for value in (1, 2, 16, 17, 32, 1, 0, -16):
        kernel[(1,)](out, value)
        assert out.item() == value
    assert variants(kernel) == count


@triton.jit
def copy(source, target, N: tl.constexpr = 256):
    i = tl.arange(0, N)
    tl.store(target + i, tl.load(source + i))


def test_alignment_and_type_of_each_tensor_count(device):
    for dtype in (torch.float32, torch.int32, torch.float16):
        data = torch.arange(300, device=device).to(dtype)
        for first, second in [(0, 0), (1, 0), (0, 1), (8, 8), (0, 0)]:
            out = torch.zeros_like(data)
            copy[(1,)](data[first:], out[second:], num_warps=1)
            assert torch.equal(out[second : second + 256], data[first : first + 256])


def test_constants_that_compare_equal_are_told_apart(device):
    @triton.jit
    def describe(out, VALUE: tl.constexpr):
        tl.store(out, tl.full((), 1.0, tl.float32) / VALUE[0] + isinstance(VALUE[0], float) * 10)

    out = torch.empty(1, device=device)
    for value, want in 2 * [(2, 0.5), (2.0, 10.5), (0.0, float("inf")), (-0.0, float("-inf"))]:
        describe[(1,)](out, (value,))
        assert out.item() == want


def test_records_that_compare_equal_are_told_apart(device):
    @triton.jit
    def invert(out, RECORD: tl.constexpr):
        tl.store(out, tl.full((), 1.0, tl.float32) / RECORD.divisor)

    Record = dataclasses.make_dataclass("Record", ["divisor"], frozen=True)
    out = torch.empty(1, device=device)
    for value, want in 2 * [(0.0, float("inf")), (-0.0, float("-inf"))]:
        invert[(1,)](out, Record(value))
        assert out.item() == want


def test_keywords_and_defaults(device):
    data, out = torch.arange(256.0, device=device), torch.zeros(256, device=device)
    copy[(1,)](target=out, N=16, source=data)
    assert out.sum() == data[:16].sum()
    seen = {}
    copy[lambda args: seen.update(args) or [1]](data, target=out, num_warps=2)
    assert torch.equal(out, data)
    assert list(seen) == ["source", "target", "N"] and seen["target"] is out and seen["N"] == 256


def test_parameter_named_like_an_option(device):
    @triton.jit
    def kernel(out, debug, num_warps: tl.constexpr):
        tl.store(out, num_warps + debug)

    out = torch.empty(1, dtype=torch.int32, device=device)
    assert kernel[(1,)](out, 0, 2).metadata.num_warps == 4
    compiled = kernel[(1,)](out, debug=16, num_warps=2)
    assert (compiled.metadata.num_warps, compiled.metadata.debug, out.item()) == (2, False, 18)


def test_tuples_and_none(device):
    @triton.jit
    def kernel(out, operands, bias):
        total = tl.load(operands.data + operands.steps[0]) * operands.steps[1] + operands.steps[2]
        if bias is not None:
            total += tl.load(bias)
        tl.store(out, total)

    Operands = collections.namedtuple("Operands", "data steps")
    data, out = torch.arange(10.0, 50.0, device=device), torch.empty(1, device=device)
    for steps, bias in 2 * [((3, 2, 0.5), None), ((1, 16, tl.constexpr(4)), data), ((16, 1, 2**40), None)]:
        kernel[(1,)](out, Operands(data, steps), bias)
        want = data[steps[0]] * steps[1] + float(getattr(steps[2], "value", steps[2])) + (10 if bias is not None else 0)
        assert out.item() == want.item()


def test_reinterpret(device):
    data, out = torch.randn(256, device=device), torch.empty(256, dtype=torch.int32, device=device)
    wrapped = triton.reinterpret(data, tl.int32)
    copy[(1,)](wrapped, out)
    assert torch.equal(out, data.view(torch.int32))
    assert triton.reinterpret(wrapped, torch.float32) is data


def test_address_as_a_pointer(device):
    @triton.jit
    def kernel(out: tl.pointer_type(tl.int32)):
        tl.store(out, 5)

    out = torch.zeros(1, dtype=torch.int32, device=device)
    compiled = kernel[(1,)](out.data_ptr())
    assert out.item() == 5
    for address in (-16, 2**64):
        with pytest.raises(OverflowError, match=f"'out' is {address}, .* a pointer"):
            compiled[(1,)](address)


def test_numpy_views(simulator):
    data = np.arange(600, dtype=np.int16)
    out = np.zeros(256, np.float64)
    copy[(1,)](data[301:302], out)  # The kernel may reach all of the array that this views.
    np.testing.assert_array_equal(out, data[301:557])
    with pytest.raises(triton.sim.KernelFault, match="source"):
        copy[(1,)](data[400:], out)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_host_descriptors(arch, monkeypatch):
    @triton.jit
    def corner(scale, source, target, at):
        target.store([0, 0], source.load([at, at]) * scale)

    monkeypatch.setenv("TRITON_SIMULATE", arch)
    data = torch.randn(24, 40)
    for padding, columns in 2 * [("zero", 40), ("nan", 40), ("zero", 37)]:
        out = torch.ones(16, 32)
        source = TensorDescriptor(data, [24, columns], data.stride(), [16, 32], padding)
        corner[(1,)](2.0, source, TensorDescriptor.from_tensor(out, [16, 32]), 16)
        want = torch.full_like(out, 0 if padding == "zero" else float("nan"))
        want[:8, : columns - 16] = 2 * data[16:, 16:columns]
        torch.testing.assert_close(out, want, equal_nan=True)


@pytest.mark.parametrize(
    "make, words",
    [
        (lambda x: TensorDescriptor.from_tensor(x.T, [8, 8]), "contiguous"),
        (lambda x: TensorDescriptor.from_tensor(x[:, 1:], [8, 8]), "aligned"),
        (lambda x: TensorDescriptor(x, [8, 8], [9, 1], [8, 8]), "multiples of 16"),
        (lambda x: TensorDescriptor.from_tensor(x, [0, 16]), "must be positive"),
        (lambda x: TensorDescriptor.from_tensor(x, [8]), "2 items"),
        (lambda x: TensorDescriptor.from_tensor(x.int(), [8, 8], "nan"), "NaN"),
    ],
)
def test_wrong_descriptors(make, words):
    with pytest.raises(ValueError, match=words):
        make(torch.zeros(16, 16))


def test_grids(device):
    @triton.jit
    def count(out):
        tl.atomic_add(out, 1)

    for grid, programs in [((3,), 3), ([2, 3], 6), ((2, np.int64(2), torch.tensor(2)), 8), ((0,), 0), ((5, 0, 2), 0)]:
        out = torch.zeros(1, dtype=torch.int32, device=device)
        count[grid](out)
        assert out.item() == programs


def endless_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    "launch, error, words",
    [
        (lambda x: put[(1,)]([1.0], 2), TypeError, "argument 'out'.* list"),
        (lambda x: put[(1,)](x, {"a": 1}), TypeError, "argument 'value'.* dict"),
        (lambda x: put[(1,)](x, (1, [2])), TypeError, "argument 'value'.* list"),
        (lambda x: put[(1,)](x, 2**64), OverflowError, "argument 'value'.* 64 bits"),
        (lambda x: put[(1,)](x.to(torch.complex64), 2), TypeError, "argument 'out'.* torch.complex64"),
        (lambda x: put[(1,)](np.zeros(1, ">f4"), 2), TypeError, "argument 'out'.* >f4"),
        (lambda x: put[(1,)](x), TypeError, "missing the argument 'value'"),
        (lambda x: put[(1,)](x, 2, 3), TypeError, "takes 2 arguments but 3"),
        (lambda x: put[(1,)](x, 2, out=x), TypeError, "multiple values for argument 'out'"),
        (lambda x: put[(1,)](x, 2, num_wraps=2), KeyError, "no parameter 'num_wraps'"),
        (lambda x: put[(1,)](x, 2, num_warps=3), ValueError, "power of 2"),
        (lambda x: put[(1,)](x, 2, num_warps=4.0), TypeError, "num_warps must be an integer"),
        (lambda x: put[(1,)](x, 2, num_warps=64), triton.OutOfResources, "threads, Required: 2048"),
        (lambda x: put[(1,)](x, 2, num_stages=-1), ValueError, "num_stages"),
        (lambda x: put[(1,)](x, 2, num_ctas=3), ValueError, "num_ctas"),
        (lambda x: put[4](x, 2), TypeError, "a grid is a tuple"),
        (lambda x: put[lambda args: None](x, 2), TypeError, "a grid is a tuple"),
        (lambda x: put[(2.0,)](x, 2), TypeError, "integers, not 2.0"),
        (lambda x: put[()](x, 2), ValueError, "one to three"),
        (lambda x: put[(1, 1, 1, 1)](x, 2), ValueError, "one to three"),
        (lambda x: put[(-1,)](x, 2), ValueError, "axis 0 .* not -1"),
        (lambda x: put[(2**31,)](x, 2), ValueError, "axis 0 .* 2147483647"),
        (lambda x: put[(1, 65536)](x, 2), ValueError, "axis 1 .* 65535"),
        (lambda x: put(x, 2), RuntimeError, r"put\[grid\]"),
        (lambda x: copy[(1,)](x, x, endless_list()), RecursionError, "recursion"),
    ],
)
def test_wrong_launches(launch, error, words, device):
    out = torch.zeros(1, device=device)
    with pytest.raises(error, match=words):
        launch(out)
    put[(1,)](out, 5)
    assert out.item() == 5


def test_value_must_fit_its_annotation(device):
    @triton.jit
    def kernel(out, value: tl.int8):
        tl.store(out, value)

    out = torch.zeros(1, device=device)
    kernel[(1,)](out, 127)
    with pytest.raises(OverflowError, match="'value' is 129, .* i8"):
        kernel[(1,)](out, 129)
    with pytest.raises(TypeError, match="'value': a float"):
        kernel[(1,)](out, 1.5)


def test_simulator_refuses_a_tensor_that_is_elsewhere(simulator):
    with pytest.raises(ValueError, match="argument 'out' is on meta"):
        put[(1,)](torch.empty(1, device="meta"), 2)
