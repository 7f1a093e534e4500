"""Conversions between element types."""

from __future__ import annotations

import math

from .builder import current
from .constants import choose
from .dtypes import as_dtype, bfloat16, dtype, float8e4b15, float16, float32, int1, int64, shaped, uint8, uint16
from .promotion import element_of, rounded, to_tensor, wrapped
from .tensors import Constant, Operand, emit, method, retyped, tensor

_ROUNDING = {"rtz": "rounding = 0 : i32", "rtne": "rounding = 1 : i32"}


@method
def cast(input: Operand, dtype: dtype, fp_downcast_rounding: str | None = None, bitcast: bool = False) -> tensor:
    """Convert to `dtype`, or with `bitcast` reinterpret the bits.

    A narrower float is rounded to nearest even ("rtne") unless `fp_downcast_rounding` is "rtz".
    """
    target = as_dtype(dtype).scalar
    if isinstance(input, tensor):
        input = _kept_narrow(input)
    if bitcast:
        return reinterpret(to_tensor(input), target)
    if fp_downcast_rounding is None:
        return convert(input, target)
    choose(_ROUNDING, fp_downcast_rounding, "fp_downcast_rounding")
    x = to_tensor(input)
    if x.dtype is target:
        return x
    if not (x.dtype._floating and target._floating and target.primitive_bitwidth < x.dtype.primitive_bitwidth):
        raise ValueError(f"fp_downcast_rounding applies only to a narrowing of floats, not {x.dtype} to {target}")
    return _convert_float(x, target, fp_downcast_rounding)


@method
def to(self: Operand, dtype: dtype, fp_downcast_rounding: str | None = None, bitcast: bool = False) -> tensor:
    """The same as `tl.cast`."""
    return cast(self, dtype, fp_downcast_rounding, bitcast)


def _kept_narrow(x: tensor) -> tensor:
    """`x`, which goes on wrapping where offsets are widened."""
    if x.dtype._integer and type(x) is not Constant and current().widens_offsets:
        return emit("tt.bitcast", (x,), x.type, "tt.wraps")
    return x


def reinterpret(x: tensor, target: dtype) -> tensor:
    source = x.dtype
    if source is target or source.is_ptr() or target.is_ptr():
        return convert(x, target)
    if source.primitive_bitwidth != target.primitive_bitwidth:
        raise ValueError(f"cannot bitcast {source} to {target}, as their widths differ")
    if source._integer and target._integer:
        return convert(x, target)
    result = shaped(target, x.dims)
    return retyped(x, result) if source._mlir == target._mlir else emit("tt.bitcast", (x,), result)


def convert(x: Operand, target: dtype) -> tensor:
    """A tensor or a number as a tensor of `target` elements. A number is rounded once, straight to `target`."""
    if isinstance(x, tensor):
        if x.dtype is target:
            return x
        folded = _fold(x.value, target, x.dims) if type(x) is Constant else None
    else:
        if not (isinstance(x, int) and target.is_standard_floating()):
            element_of(x)  # It refuses what is not a number, and integers that no integer type holds.
        folded = _fold(x, target, ())
    if folded is not None:
        return folded
    x = to_tensor(x)
    source, result = x.dtype, shaped(target, x.dims)
    current().type(result)
    if source.is_ptr() or target.is_ptr():
        return _convert_pointer(x, target)
    if source._floating and target._floating:
        return _convert_float(x, target, "rtne")
    if source.is_fp8() or target.is_fp8():
        return convert(convert(x, float32), target)
    if target is int1:
        return x != 0
    if source._floating:
        return emit("arith.fptosi" if target._signed else "arith.fptoui", (x,), result)
    if target._floating:
        return emit("arith.sitofp" if source._signed else "arith.uitofp", (x,), result)
    if source.int_bitwidth == target.int_bitwidth:
        return retyped(_kept_narrow(x), result)
    if source.int_bitwidth > target.int_bitwidth:
        return emit("arith.trunci", (x,), result)
    return emit("arith.extsi" if source._signed else "arith.extui", (x,), result)


def _fold(value: float, target: dtype, dims: tuple[int, ...]) -> Constant | None:
    result = shaped(target, dims)
    if target is int1:
        return Constant(int(value != 0), result)
    if target._integer:
        if not isinstance(value, float):
            return Constant(wrapped(value, target), result)
        # It saturates, as the GPU's conversions do.
        limited = min(max(value, target.get_int_min_value()), target.get_int_max_value())
        return Constant(0 if math.isnan(value) else int(limited), result)
    if target.is_standard_floating():
        return Constant(rounded(value, target), result)
    if target._floating and value == 0 and target is not float8e4b15:
        current().type(result)
        return Constant(float(value), result)
    return None


def _convert_pointer(x: tensor, target: dtype) -> tensor:
    source, result = x.dtype, shaped(target, x.dims)
    if source.is_ptr() and target.is_ptr():
        return retyped(x, result) if source._mlir == target._mlir else emit("tt.bitcast", (x,), result)
    if source._integer:
        return emit("tt.int_to_ptr", (convert(x, int64),), result)
    if target._integer:
        return convert(emit("tt.ptr_to_int", (x,), shaped(int64, x.dims)), target)
    raise TypeError(f"cannot convert {source} to {target}; did you mean to tl.load it?")


def _convert_float(x: tensor, target: dtype, rounding: str) -> tensor:
    source, result = x.dtype, shaped(target, x.dims)
    if source is target:
        return x
    if source is float8e4b15:
        return convert(_widen_e4b15(x), target)
    if target is float8e4b15:
        return _narrow_to_e4b15(convert(x, float32), rounding)
    if source.primitive_bitwidth == target.primitive_bitwidth:
        return convert(convert(x, float32 if bfloat16 in (source, target) else float16), target)
    if source.primitive_bitwidth < target.primitive_bitwidth:
        return emit("tt.fp_to_fp" if source.is_fp8() else "arith.extf", (x,), result)
    if target.is_fp8() or rounding == "rtz":
        return emit("tt.fp_to_fp", (x,), result, _ROUNDING[rounding])
    return emit("arith.truncf", (x,), result)


# float8e4b15 has fp16's bias and no infinity or NaN: its seven low bits are bits 13 to 7 of the equal fp16.
_E4B15_LARGEST = 0x7E


def _widen_e4b15(x: tensor) -> tensor:
    bits = convert(reinterpret(x, uint8), uint16)
    return reinterpret((bits & 0x80) << 8 | (bits & 0x7F) << 7, float16)


def _narrow_to_e4b15(x: tensor, rounding: str) -> tensor:
    half = _convert_float(x, float16, "rtz")
    bits = reinterpret(half, uint16)
    magnitude = bits & 0x7FFF
    if rounding == "rtne":
        # The lowest bit records what the step to fp16 dropped, so that the value is rounded only once.
        magnitude = (magnitude | (convert(half, float32) != x)) + 0x3F + (magnitude >> 7 & 1)
    magnitude = magnitude >> 7
    limit = Constant(_E4B15_LARGEST, magnitude.type)
    magnitude = emit("arith.minui", (magnitude, limit), magnitude.type)
    return reinterpret(convert(magnitude | (bits >> 8 & 0x80), uint8), float8e4b15)
