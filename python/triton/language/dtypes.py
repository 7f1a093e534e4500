"""The types of the language. Element, pointer and block types are interned, so `is` compares them."""

from __future__ import annotations

import enum
import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, ClassVar, SupportsIndex

TRITON_MAX_TENSOR_NUMEL = 1 << 20

# name: (name in `triton.language`, MLIR type, width, mantissa width, exponent bias)
_FLOATS = {
    "fp8e4b15": ("float8e4b15", "i8", 8, 3, 15),
    "fp8e4nv": ("float8e4nv", "f8E4M3FN", 8, 3, 7),
    "fp8e4b8": ("float8e4b8", "", 8, 3, 8),
    "fp8e5": ("float8e5", "f8E5M2", 8, 2, 15),
    "fp8e5b16": ("float8e5b16", "", 8, 2, 16),
    "fp16": ("float16", "f16", 16, 10, 15),
    "bf16": ("bfloat16", "bf16", 16, 7, 127),
    "fp32": ("float32", "f32", 32, 23, 127),
    "fp64": ("float64", "f64", 64, 52, 1023),
}

_interned: dict[Any, Any] = {}


class base_type:
    """Base class of the type of every value in a kernel."""

    mangle: Callable[..., str]


class const:
    """Annotation for a pointer parameter that the kernel does not write through."""


class dtype(base_type):
    """An element type, such as `tl.float32`."""

    SINT_TYPES: ClassVar[list[str]] = ["int8", "int16", "int32", "int64"]
    UINT_TYPES: ClassVar[list[str]] = ["int1", "uint8", "uint16", "uint32", "uint64"]
    FP_TYPES: ClassVar[list[str]] = list(_FLOATS)
    STANDARD_FP_TYPES: ClassVar[list[str]] = ["fp16", "bf16", "fp32", "fp64"]
    OTHER_TYPES: ClassVar[list[str]] = ["void"]

    class SIGNEDNESS(enum.Enum):
        SIGNED = 0
        UNSIGNED = 1

    class KIND(enum.Enum):
        BOOLEAN = 0
        INTEGRAL = 1
        FLOATING = 2

    name: str
    scalar: dtype = None  # type: ignore[assignment]  # The element type of a block, and any other type itself.
    primitive_bitwidth: int
    itemsize: int
    int_bitwidth: int
    int_signedness: SIGNEDNESS
    fp_mantissa_width: int
    exponent_bias: int
    # Only pointers and blocks have these.
    element_ty: dtype
    address_space: int
    const: bool
    shape: tuple[int, ...]
    numel: int
    # What the compiler asks of every type. `_mlir` is empty where no NVIDIA GPU has the type.
    _mlir = ""
    _dims: tuple[int, ...] = ()
    _integer = _signed = _floating = False

    def __new__(cls, name: str) -> dtype:
        name = getattr(name, "value", name)
        if not dtype.is_dtype(name):
            raise ValueError(
                f"{name!r} is not a type; use one of {dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES}"
            )
        if name not in _interned:
            self = _interned[name] = super().__new__(cls)
            self._describe(name)
        return _interned[name]

    def _describe(self, name: str) -> None:
        self.name, self.scalar, width = name, self, 0
        if name in _FLOATS:
            self._floating = True
            _, self._mlir, width, self.fp_mantissa_width, self.exponent_bias = _FLOATS[name]
        elif name != "void":
            self._integer, self._signed = True, name in dtype.SINT_TYPES
            self.int_signedness = dtype.SIGNEDNESS.SIGNED if self._signed else dtype.SIGNEDNESS.UNSIGNED
            self.int_bitwidth = width = int(name.partition("int")[2])
            self._mlir = f"i{width}"
        self.primitive_bitwidth, self.itemsize = width, width // 8

    def __reduce__(self) -> tuple[object, ...]:
        return dtype, (self.name,)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"triton.language.{self.codegen_name()}"

    @staticmethod
    def is_dtype(type_str: str) -> bool:
        return type_str in dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES + dtype.OTHER_TYPES

    @property
    def cache_key_part(self) -> str:
        return self.name

    def codegen_name(self) -> str:
        return _FLOATS[self.name][0] if self._floating else self.name

    def mangle(self) -> str:
        """The type as a kernel signature spells it."""
        return f"{'i' if self._signed else 'u'}{self.int_bitwidth}" if self._integer else self.name

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return element_ty

    def kind(self) -> KIND:
        if self._floating:
            return dtype.KIND.FLOATING
        if not self._integer:
            raise TypeError(f"{self} is not a number type")
        return dtype.KIND.BOOLEAN if self is int1 else dtype.KIND.INTEGRAL

    def get_int_max_value(self) -> int:
        return (1 << (self.int_bitwidth - self._signed)) - 1

    def get_int_min_value(self) -> int:
        return -(1 << (self.int_bitwidth - 1)) if self._signed else 0

    def is_int(self) -> bool:
        return self._integer

    def is_int_signed(self) -> bool:
        return self._signed

    def is_int_unsigned(self) -> bool:
        return self._integer and not self._signed

    def is_bool(self) -> bool:
        return self is int1

    def is_floating(self) -> bool:
        return self._floating

    def is_standard_floating(self) -> bool:
        return self._floating and self.primitive_bitwidth > 8

    def is_fp8(self) -> bool:
        return self._floating and self.primitive_bitwidth == 8

    def is_ptr(self) -> bool:
        return False

    def is_block(self) -> bool:
        return False

    def is_const(self) -> bool:
        return False


def _is_named(name: str) -> Callable[[dtype], bool]:
    return lambda self: self.name == name


for _name in dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES + dtype.OTHER_TYPES:
    setattr(dtype, f"is_{_name}", _is_named(_name))


def as_dtype(value: object) -> dtype:
    value = getattr(value, "value", value)
    if not isinstance(value, dtype):
        found = type(value).__name__ if isinstance(value, Collection) and not isinstance(value, str) else repr(value)
        raise TypeError(f"expected a type such as tl.float32, not {found}")
    return value


class pointer_type(dtype):
    """The type of a pointer to `element_ty` in global memory."""

    primitive_bitwidth, itemsize = 64, 8

    def __new__(cls, element_ty: dtype, address_space: int | str = 1, const: bool = False) -> pointer_type:
        if isinstance(address_space := getattr(address_space, "value", address_space), str):
            if address_space not in ("global", "constant"):
                raise ValueError(f"a pointer's address space is 'global' or 'constant', not {address_space!r}")
            address_space, const = 1, const or address_space == "constant"
        element_ty = as_dtype(element_ty)
        key = (cls, element_ty, address_space, const)
        if key not in _interned:
            self = object.__new__(cls)
            self.element_ty, self.address_space, self.const, self.scalar = element_ty, address_space, const, self
            self.name = f"{'const_' if const else ''}pointer<{element_ty}>"
            self._mlir = element_ty._mlir and f"!tt.ptr<{element_ty._mlir}, {address_space}>"
            _interned.setdefault(key, self)
        return _interned[key]

    def __reduce__(self) -> tuple[object, ...]:
        return pointer_type, (self.element_ty, self.address_space, self.const)

    def __repr__(self) -> str:
        return self.name

    def mangle(self) -> str:
        return f"P{self.element_ty.mangle()}"

    def is_ptr(self) -> bool:
        return True

    def is_const(self) -> bool:
        return self.const


class block_type(dtype):
    """The type of a tile: an element type and a shape."""

    def __new__(cls, element_ty: dtype, shape: Iterable[SupportsIndex]) -> block_type:
        element_ty, dims = as_dtype(element_ty), tuple(map(operator.index, shape))
        key = (element_ty, dims)
        if key not in _interned:
            if not dims or element_ty.is_block():
                raise TypeError("a block type needs an element type and at least one dimension")
            self = object.__new__(cls)
            self.numel = validate_block_shape(dims)
            self.element_ty = self.scalar = element_ty
            self.shape = self._dims = dims
            self.name = f"{element_ty}{list(dims)}"
            self._mlir = element_ty._mlir and f"tensor<{'x'.join(map(str, dims))}x{element_ty._mlir}>"
            _interned.setdefault(key, self)
        return _interned[key]

    def __reduce__(self) -> tuple[object, ...]:
        return block_type, (self.element_ty, self.shape)

    def __repr__(self) -> str:
        return self.name

    @property
    def nbytes(self) -> int:
        return self.numel * self.element_ty.itemsize

    def with_element_ty(self, scalar_ty: dtype) -> dtype:
        return block_type(scalar_ty, self.shape)

    def get_block_shapes(self) -> tuple[int, ...]:
        return self.shape

    def mangle(self) -> str:
        return f"{self.element_ty.mangle()}S{'_'.join(map(str, self.shape))}S"

    def is_block(self) -> bool:
        return True


def padded_size(size: int) -> int:
    return 1 << (size - 1).bit_length()


def validate_block_shape(shape: Iterable[int]) -> int:
    """Check that a tile may have this shape, and return its number of elements."""
    numel = padded = 1
    for axis, size in enumerate(shape):
        if size < 1:
            raise ValueError(f"Shape element {axis} must be positive, not {size}")
        numel, padded = numel * size, padded * padded_size(size)
    if padded > TRITON_MAX_TENSOR_NUMEL:
        rounded = ", with each size rounded up to a power of 2," * (padded > numel)
        raise ValueError(
            f"a tile of {padded} elements{rounded} is over the limit of {TRITON_MAX_TENSOR_NUMEL}; "
            "loop over smaller tiles"
        )
    return numel


def shaped(element: dtype, dims: tuple[int, ...]) -> dtype:
    """The type of a tensor of this shape, which is the element type itself for a scalar."""
    if not dims:
        return element
    return _interned.get((element, dims)) or block_type(element, dims)


class _structural_type(base_type):
    """A type that is compared by its fields."""

    def __eq__(self, other: object) -> bool:
        return vars(other) == vars(self) if type(other) is type(self) else NotImplemented

    def __hash__(self) -> int:
        return hash(repr(self))


class constexpr_type(_structural_type):
    """The type of one compile-time value."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        if isinstance(other, tuple_type) and isinstance(self.value, tuple):
            return other.types == list(map(constexpr_type, self.value))
        return super().__eq__(other)

    __hash__ = _structural_type.__hash__

    def __repr__(self) -> str:
        return f"constexpr_type[{self.value}]"

    def mangle(self) -> str:
        return repr(self)


class tuple_type(_structural_type):
    """The type of a tuple; `fields` holds the names of a named tuple."""

    def __init__(self, types: Iterable[base_type], fields: Iterable[str] | None = None) -> None:
        self.types = list(types)
        self.fields = list(fields) if fields else None

    def __repr__(self) -> str:
        return f"[{', '.join(map(str, self.types))}]"

    def __iter__(self) -> Iterator[Any]:
        return iter(self.types)

    def __getitem__(self, index: int) -> base_type:
        return self.types[index]

    def mangle(self) -> str:
        return f"T{'_'.join(member.mangle() for member in self.types)}T"


class tensor_descriptor_type(_structural_type):
    """The type of a tensor descriptor that moves tiles of `block_type`."""

    def __init__(self, block_type: block_type, shape_type: tuple_type, strides_type: tuple_type) -> None:
        self.block_type, self.shape_type, self.strides_type = block_type, shape_type, strides_type

    def __repr__(self) -> str:
        return f"tensor_descriptor<{self.block_type}>"

    def mangle(self) -> str:
        return f"TD{self.block_type.mangle()}"


void = dtype("void")
int1, int8, int16, int32, int64 = (dtype(f"int{width}") for width in (1, 8, 16, 32, 64))
uint8, uint16, uint32, uint64 = (dtype(f"uint{width}") for width in (8, 16, 32, 64))
float8e4b15, float8e4nv, float8e4b8, float8e5, float8e5b16, float16, bfloat16, float32, float64 = map(dtype, _FLOATS)
pi32_t = pointer_type(int32)

_BY_SIGNATURE_NAME = {"i1": int1, "B": int1} | {
    name: element for element in map(dtype, dtype.SINT_TYPES + dtype.UINT_TYPES + dtype.FP_TYPES)
    for name in (element.mangle(), element.name, element.codegen_name())
}  # fmt: skip


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    """The integer type of this width."""
    return int1 if bitwidth == 1 else dtype(f"{'' if signed else 'u'}int{operator.index(bitwidth)}")


def str_to_ty(name: Any, c: Any = None) -> Any:
    """The type that a kernel signature spells as `name`; `c` is the value of a "constexpr"."""
    if isinstance(name, tuple):
        return tuple_type([str_to_ty(member, c) for member in name], getattr(name, "_fields", None))
    if name in _BY_SIGNATURE_NAME:
        return _BY_SIGNATURE_NAME[name]
    if name.startswith("*"):
        return pointer_type(str_to_ty(name[1:].removeprefix("k")), const=name.startswith("*k"))
    if name.startswith("constexpr"):
        return constexpr_type(c)
    if name.startswith("tensordesc<"):
        element, _, sizes = name.removeprefix("tensordesc<").partition("]")[0].partition("[")
        block = block_type(str_to_ty(element), map(int, sizes.split(",")))
        return tensor_descriptor_type(block, *(tuple_type([index] * len(block.shape)) for index in (int32, int64)))
    raise ValueError(f"unknown type {name!r} in a kernel signature; use one such as 'i32', 'fp32' or '*fp16'")
