"""Matrix products."""

from __future__ import annotations

import math

from .arithmetic import select
from .builder import current, intrinsic
from .casts import convert, reinterpret
from .constants import StaticInt, choose, static_int32
from .dtypes import (
    as_dtype,
    bfloat16,
    dtype,
    float8e4b15,
    float8e4nv,
    float8e5,
    float16,
    float32,
    float64,
    int8,
    int32,
    shaped,
    uint8,
    uint16,
    uint32,
)
from .promotion import to_tensor
from .shapes import interleave, reshaped, stretched, trans, with_axis, zeros
from .tensors import Operand, emit, tensor

_PRECISIONS = {"tf32": 0, "tf32x3": 1, "ieee": 2, "bf16x3": 3, "bf16x6": 4}
_FORMATS = {"e2m1": uint8, "e4m3": float8e4nv, "e5m2": float8e5, "bf16": bfloat16, "fp16": float16}


def _precision(input_precision: str | None, allow_tf32: bool | None) -> int:
    if input_precision is not None and allow_tf32 is not None:
        raise ValueError("give input_precision or allow_tf32, not both")
    if input_precision is None:
        input_precision = current().options.default_dot_input_precision if allow_tf32 is None or allow_tf32 else "ieee"
    return choose(_PRECISIONS, str(input_precision).lower(), "input_precision")


def _accumulator_type(a: dtype, b: dtype, wanted: dtype) -> dtype:
    if a is not b and not (a.is_fp8() and b.is_fp8()):
        raise TypeError(f"the operands of dot must have one type, not {a} and {b}; convert one with .to(...)")
    if a is int8:
        return int32
    if not a._floating:
        raise TypeError(f"dot takes floats or int8, not {a}")
    if wanted is not bfloat16 and a in (bfloat16, float32, float64):
        return float64 if a is float64 else float32
    if wanted not in (float16, float32):
        raise TypeError(f"dot cannot accumulate {a} in {wanted}; use fp32 and convert the result with .to(...)")
    return wanted


@intrinsic
def dot(
    input: Operand,
    other: Operand,
    acc: tensor | None = None,
    input_precision: str | None = None,
    allow_tf32: bool | None = None,
    max_num_imprecise_acc: StaticInt | None = None,
    out_dtype: dtype = float32,
) -> tensor:
    """The matrix product of two tiles, plus `acc`. Axes before the last two are batch axes.

    Beside a matrix or another vector, an operand may be a vector, as in NumPy.

    `input_precision` says how fp32 operands are multiplied: "tf32" (the default), "tf32x3", "bf16x3", "bf16x6" or
    "ieee". fp16 and fp8 products are summed in `out_dtype`, int8 in int32, and the others in fp32 or fp64.
    """
    a, b = to_tensor(input), to_tensor(other)
    if {len(a.dims), len(b.dims)} in ({1}, {1, 2}) and a.dims[-1] == b.dims[0]:
        dims, plane = (*a.dims[:-1], *b.dims[1:]), (math.prod(a.dims[:-1]), math.prod(b.dims[1:]))
        if acc is not None and (acc := to_tensor(acc)).dims != dims:
            raise TypeError(f"the accumulator of this dot must have shape {list(dims)}, and is a {acc}")
        a, b = a if a.dims[1:] else with_axis(a, 0), b if b.dims[1:] else with_axis(b, 1)
        acc = None if acc is None else reshaped(acc, plane)
        return reshaped(dot(a, b, acc, input_precision, allow_tf32, max_num_imprecise_acc, out_dtype), dims)
    if len(a.dims) < 2 or len(b.dims) != len(a.dims) or a.dims[:-2] != b.dims[:-2] or a.dims[-1] != b.dims[-2]:
        raise ValueError(f"cannot multiply {a} by {b}: dot needs shapes [..., M, K] and [..., K, N]")
    if current().region:
        raise ValueError(f"dot cannot be used inside {current().region}; multiply the elements with *")
    wanted = acc.dtype if isinstance(acc, tensor) and acc.dtype is float16 else as_dtype(out_dtype).scalar
    element = _accumulator_type(a.dtype, b.dtype, wanted)
    if float8e4b15 in (a.dtype, b.dtype):
        a, b = convert(a, float16), convert(b, float16)
    dims, depth = (*a.dims[:-1], b.dims[-1]), a.dims[-1]
    acc = zeros(dims, element) if acc is None else to_tensor(acc)
    if acc.type is not shaped(element, dims):
        raise TypeError(f"the accumulator of this dot must be a {shaped(element, dims)}, not a {acc}")
    if max_num_imprecise_acc is None:
        imprecise = current().options.max_num_imprecise_acc_default if a.dtype.is_fp8() else 0
    else:
        imprecise = static_int32(max_num_imprecise_acc, "max_num_imprecise_acc")
        if a.dtype.is_fp8() and imprecise > depth:
            raise ValueError(f"max_num_imprecise_acc ({imprecise}) must be <= K ({depth})")
    attributes = (
        f"inputPrecision = {_precision(input_precision, allow_tf32)} : i32, maxNumImpreciseAcc = {imprecise} : i32"
    )
    operands = [a, b, acc]
    if len(dims) > 3:
        operands = [reshaped(x, (math.prod(dims[:-2]), *x.dims[-2:])) for x in operands]
    return reshaped(emit("tt.dot", operands, operands[2].type, attributes), dims)


def _unpack_e2m1(packed: tensor, element: dtype) -> tensor:
    """Two 4-bit floats from each byte along the last axis, the low half first."""
    byte = convert(reinterpret(packed, uint8), uint16)
    # On the low exponent bits of an fp16, the three bits of magnitude read as the value times 2**-14.
    halves = [reinterpret((nibble & 7) << 9 | (nibble & 8) << 12, float16) * 2.0**14 for nibble in (byte, byte >> 4)]
    return convert(interleave(*halves), element)


def _decode(x: tensor, format: str, element: dtype, k_last: bool, k_pack: bool) -> tensor:
    storage = choose(_FORMATS, format, "the format of a dot_scaled operand")
    if x.dtype is not storage and not (x.dtype._integer and x.dtype.int_bitwidth == storage.primitive_bitwidth):
        raise TypeError(f"an operand in format {format!r} must hold {storage} or its bits, not {x.dtype}")
    if format != "e2m1":
        return convert(reinterpret(x, storage), element)
    return _unpack_e2m1(x, element) if k_last == k_pack else trans(_unpack_e2m1(trans(x), element))


def _scaled(x: tensor, scale: tensor | None, name: str, k_last: bool, fast_math: bool) -> tensor:
    if scale is None:
        return x
    scale = to_tensor(scale)
    rows, depth = x.dims[-2:] if k_last else x.dims[-2:][::-1]
    # An integer scale is a biased exponent for 32 elements; an e4m3 scale covers 16.
    group = 16 if scale.dtype is float8e4nv else 32
    expected = (*x.dims[:-2], rows, depth // group)
    if scale.dims != expected:
        raise ValueError(f"{name} must be a tensor of shape {list(expected)}, not {list(scale.dims)}")
    if scale.dtype._integer:
        exponent = convert(reinterpret(scale, uint8), uint32)
        bits = select(exponent == 0, to_tensor(1 << 22).to(uint32), exponent << 23)
        if not fast_math:
            bits |= convert(exponent == 0xFF, uint32) << 22
        scale = reinterpret(bits, float32)
    # A scale may be out of fp16's range where its product with an element is not.
    scale = convert(scale, bfloat16 if x.dtype is bfloat16 else float32)
    scale = with_axis(scale, len(expected)) if k_last else with_axis(trans(scale), len(expected) - 1)
    spread = stretched(scale, (*expected, group) if k_last else (*x.dims[:-2], depth // group, group, rows))
    return convert(x * reshaped(spread, x.dims), x.dtype)


@intrinsic
def dot_scaled(
    lhs: Operand,
    lhs_scale: tensor | None,
    lhs_format: str,
    rhs: Operand,
    rhs_scale: tensor | None,
    rhs_format: str,
    acc: tensor | None = None,
    fast_math: bool = False,
    lhs_k_pack: bool = True,
    rhs_k_pack: bool = True,
    out_dtype: dtype = float32,
) -> tensor:
    """The matrix product of two tiles in microscaling formats, computed in bf16, or in fp16 if either format is that.

    A format is "e2m1" (two to a byte, along K unless `*_k_pack` is off), "e4m3", "e5m2", "bf16" or "fp16". The scales
    are None or have shapes [M, K // 32] and [N, K // 32]. `fast_math` assumes that no scale is NaN.
    """
    lhs, rhs = to_tensor(lhs), to_tensor(rhs)
    if min(len(lhs.dims), len(rhs.dims)) < 2:
        raise ValueError(f"cannot multiply {lhs} by {rhs}: dot_scaled needs at least two axes")
    element = float16 if "fp16" in (lhs_format, rhs_format) else bfloat16
    a = _scaled(_decode(lhs, lhs_format, element, True, bool(lhs_k_pack)), lhs_scale, "lhs_scale", True, fast_math)
    b = _scaled(_decode(rhs, rhs_format, element, False, bool(rhs_k_pack)), rhs_scale, "rhs_scale", False, fast_math)
    return dot(a, b, acc, out_dtype=out_dtype)
