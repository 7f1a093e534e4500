"""What a kernel is compiled for: each argument's type, its divisibility by 16, and whether it is a constant."""

from __future__ import annotations

import enum
import math
import numbers
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..arguments import memory, type_names
from ..arguments.paths import Path, tuple_like
from ..arguments.type_names import canonicalize_dtype, canonicalize_ptr_dtype
from ..source.callables import JITCallable

if TYPE_CHECKING:
    from ..source.params import KernelParam

DIVISOR = 16
_PLAIN_TENSORS = ("torch", "Tensor"), ("torch.nn.parameter", "Parameter")


class Kind(enum.IntEnum):
    """How arguments of one Python type are passed. `python/src/runtime/Arguments.h` has the same list."""

    CONSTANT = 0
    BOOLEAN = 1
    INTEGER = 2
    FLOAT = 3
    TUPLE = 4
    #: PyTorch's own classes, which no override changes.
    PLAIN_TENSOR = 5
    TENSOR = 6
    DESCRIPTOR = 7
    UNSUPPORTED = 8


def kind_of(value: object) -> Kind:
    from ..language import constexpr, dtype

    if value is None or isinstance(value, constexpr | JITCallable | dtype | str):
        return Kind.CONSTANT
    if isinstance(value, bool) or (type(value).__module__, type(value).__name__.rstrip("_")) == ("numpy", "bool"):
        return Kind.BOOLEAN
    if isinstance(value, numbers.Integral):
        return Kind.INTEGER
    if isinstance(value, numbers.Real):
        return Kind.FLOAT
    if isinstance(value, tuple):
        return Kind.TUPLE
    if memory.is_tensor(value):
        is_plain = (type(value).__module__, type(value).__name__) in _PLAIN_TENSORS
        return Kind.PLAIN_TENSOR if is_plain else Kind.TENSOR
    if hasattr(value, "block_shape") and hasattr(value, "strides"):
        return Kind.DESCRIPTOR
    return Kind.UNSUPPORTED


def _integer_type(value: int) -> str:
    if -(2**31) <= value < 2**31:
        return "i32"
    if -(2**63) <= value < 2**63:
        return "i64"
    if 0 <= value < 2**64:
        return "u64"
    raise OverflowError(f"{value} does not fit in 64 bits")


def _type_of(value: Any, kind: Kind, is_const: bool) -> str:
    """The type of anything but a tuple."""
    match kind:
        case Kind.CONSTANT:
            return "constexpr"
        case Kind.BOOLEAN:
            return "u1"
        case Kind.INTEGER:
            return _integer_type(int(value))
        case Kind.FLOAT:
            return "fp32"
        case Kind.PLAIN_TENSOR | Kind.TENSOR:
            return canonicalize_ptr_dtype(memory.dtype_of(value), is_const)
        case Kind.DESCRIPTOR:
            return f"tensordesc<{canonicalize_dtype(memory.dtype_of(value.base))}{list(map(int, value.block_shape))}>"
    advice = "pass a tuple or a tensor" if isinstance(value, list) else "annotate the parameter with tl.constexpr"
    raise TypeError(f"a kernel cannot take a {type(value).__name__} at run time; {advice}")


def _is_divisible(value: Any, kind: Kind) -> bool:
    if kind in (Kind.PLAIN_TENSOR, Kind.TENSOR):
        return memory.address_of(value) % DIVISOR == 0
    return kind == Kind.INTEGER and value % DIVISOR == 0


def descriptor_traits(descriptor: Any) -> tuple[str, int, bool]:
    """Its padding, the power of two up to 16 that divides the length of its rows, and whether loads round."""
    return descriptor.padding, math.gcd(descriptor.shape[-1], DIVISOR), getattr(descriptor, "round_f32_to_tf32", False)


class Specialization:
    """The signature, constants and attributes of an `ASTSource` for one launch's arguments."""

    def __init__(self, params: Sequence[KernelParam], args: Sequence[object]) -> None:
        self.signature: dict[str, Any] = {}
        self.constants: dict[Path, Any] = {}
        self.attrs: dict[Path, list[list[Any]]] = {}
        for param, value in zip(params, args, strict=True):
            try:
                self.signature[param.name] = self._add(param, (param.num,), value)
            except (TypeError, OverflowError) as error:
                raise type(error)(f"argument '{param.name}': {error}") from None

    def _add(self, param: KernelParam, path: Path, value: Any) -> type_names.Kind:
        kind = Kind.CONSTANT if param.is_constexpr else kind_of(value)
        if kind == Kind.TUPLE:
            return tuple_like(value, [self._add(param, (*path, index), item) for index, item in enumerate(value)])
        if kind == Kind.CONSTANT:
            self.constants[path] = value
            return "constexpr"
        name = _type_of(value, kind, param.is_const)
        if len(path) == 1:
            name = _apply_annotation(param.annotation_type, name)
        if kind == Kind.DESCRIPTOR:
            padding, row_divisor, rounds = descriptor_traits(value)
            self.attrs[path] = [["tt.padding_nan", int(padding == "nan")], ["tt.row_divisibility", row_divisor]]
            if rounds:
                self.attrs[path].append([type_names.ROUNDS_TO_TF32, 1])
        if kind in (Kind.PLAIN_TENSOR, Kind.TENSOR) and memory.is_wide(value):
            self.attrs[path] = [[type_names.WIDE_OFFSETS, 1]]
        if param.do_not_specialize or name[0] not in "iu*" or name == "u1":
            return name
        if kind == Kind.INTEGER and value == 1 and name[0] != "*":
            self.constants[path] = 1
        elif not param.do_not_specialize_on_alignment and _is_divisible(value, kind):
            self.attrs[path] = [["tt.divisibility", DIVISOR], *self.attrs.get(path, ())]
        return name


def _apply_annotation(annotated: str, actual: str) -> str:
    """A scalar type converts numbers. A pointer type reinterprets tensors and takes integers as addresses."""
    if not annotated or actual.startswith("tensordesc"):
        return actual
    if actual[0] == "*" and annotated[0] != "*":
        return actual  # Kernels in the wild annotate their pointers with the element type.
    if actual == "fp32" and annotated[0] in "iu*":
        raise TypeError(f"a float cannot be passed as {annotated}")
    return annotated


def native_specialize_impl(backend: Any, arg: Any, is_const: bool, specialize: bool, align: bool) -> tuple[Any, Any]:
    """An argument's type and its specialisation, in the form that PyTorch asks for; "D" is divisible by 16."""
    kind = kind_of(arg)
    if kind == Kind.TUPLE:
        parts = [native_specialize_impl(backend, item, is_const, specialize, align) for item in arg]
        return tuple_like(arg, [part[0] for part in parts]), tuple_like(arg, [part[1] for part in parts])
    if kind == Kind.CONSTANT:
        return "constexpr", arg.cache_key if isinstance(arg, JITCallable) else arg
    name = _type_of(arg, kind, is_const)
    if not specialize or kind in (Kind.BOOLEAN, Kind.FLOAT, Kind.DESCRIPTOR):
        return name, None
    if kind == Kind.INTEGER and arg == 1:
        return "constexpr", 1
    return name, "D" if align and _is_divisible(arg, kind) else ""


def mangle_type(arg: Any, specialize: bool = False) -> Any:
    """The type that `arg` has in a signature."""
    return native_specialize_impl(None, arg, False, specialize, False)[0]
