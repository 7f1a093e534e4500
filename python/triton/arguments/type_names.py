"""The names of types in kernel signatures: `i32`, `fp16`, `*fp32`, `*kfp32` (pointer to constant)."""

import functools
from collections.abc import Hashable, Sequence
from typing import Any

#: An argument's entry in a signature: the name of a type, or those of a tuple's members.
Kind = str | Sequence["Kind"]
#: What is known of an argument, as in `[["tt.divisibility", 16]]`.
Facts = Sequence[Sequence[Any]]
ROUNDS_TO_TF32 = "tt.round_f32_to_tf32"
WIDE_OFFSETS = "tt.wide_offsets"

_ALIASES = {
    "u1": ("bool", "int1", "uint1", "i1"),
    "fp8e4nv": ("float8e4nv", "float8_e4m3fn"),
    "fp8e5": ("float8e5", "float8_e5m2"),
    "fp8e4b15": ("float8e4b15",),
    "fp8e4b8": ("float8e4b8", "float8_e4m3fnuz"),
    "fp8e5b16": ("float8e5b16", "float8_e5m2fnuz"),
    "fp16": ("float16", "half"),
    "bf16": ("bfloat16",),
    "fp32": ("float32", "float"),
    "fp64": ("float64", "double"),
    "i8": ("int8",),
    "i16": ("int16",),
    "i32": ("int32", "int"),
    "i64": ("int64",),
    **{f"u{bits}": (f"uint{bits}",) for bits in (8, 16, 32, 64)},
}

#: Maps the name that Python, NumPy, PyTorch or `triton.language` has for a scalar type to the one in signatures.
SCALAR_TYPES = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases)}


def canonicalize_dtype(dtype: object) -> str:
    """The signature's name for a PyTorch, NumPy or Triton element type."""
    name = SCALAR_TYPES.get(str(dtype).rpartition(".")[2])
    if name is None:
        raise TypeError(f"kernels have no element type {dtype}; view the data as a type that they have")
    return name


def canonicalize_ptr_dtype(dtype: object, is_const: bool) -> str:
    return ("*k" if is_const else "*") + canonicalize_dtype(dtype)


def get_primitive_bitwidth(dtype: object) -> int:
    name = canonicalize_dtype(dtype)
    return 8 if name.startswith("fp8") else int(name.lstrip("bfipu"))


def element_size(dtype: object) -> int:
    """In bytes."""
    return max(get_primitive_bitwidth(dtype) // 8, 1)


class TypeName(str):
    """A tensor's type in a tuning key. It is text, so that programs can store the keys."""

    dtype: Any

    def __reduce__(self) -> tuple[object, ...]:
        return str, (str(self),)


@functools.cache
def type_name(dtype: Hashable) -> TypeName:
    name = TypeName(dtype)
    name.dtype = dtype
    return name
