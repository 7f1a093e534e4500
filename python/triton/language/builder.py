"""The one way from the language to TTIR: a thin layer over `libtriton.ir.Builder`, whose handles are integers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from .constants import unwrap
from .dtypes import dtype

if TYPE_CHECKING:
    from .._C.libtriton import ir
    from ..targets.backend import GPUTarget
    from ..targets.options import CUDAOptions

Function = TypeVar("Function", bound=Callable[..., Any])

# Statements traced and operations made. Tracing this many takes about a second.
MAX_STEPS = 100_000

active: ContextVar[Builder] = ContextVar("builder")


def current() -> Builder:
    """The builder of the kernel that this thread is tracing."""
    try:
        return active.get()
    except LookupError:
        raise ValueError("triton.language works only inside a kernel; did you forget @triton.jit?") from None


class Value(Protocol):
    """A tensor, as far as an operation on it is concerned."""

    handle: int
    type: dtype


class Tracer(Protocol):
    """What the language needs from whatever reads the kernel's source."""

    def call(self, function: object, args: Sequence[object]) -> object:
        """Trace a call at the current place."""

    def warn(self, message: str) -> None:
        """Issue a warning at the user's current line."""


class Builder:
    """Appends operations to the current block."""

    def __init__(self, native: ir.Builder, options: CUDAOptions, target: GPUTarget, tracer: Tracer) -> None:
        self.native, self.options, self.target = native, options, target
        self.tracer = tracer
        self.checks_asserts: bool = options.debug or "asserts" in options.simulator_checks
        self.checks_overflow: bool = bool(options.debug and options.sanitize_overflow)
        self.widens_offsets = False
        #: From Triton 3.9 on, more operations keep a narrow type: see `docs/language.md`.
        self.keeps_narrow_types: bool = options.language_level >= 39
        self.node: Any = None  # The syntax being traced, which locates both operations and errors.
        self.region = ""  # The per-element operation whose body is being traced, if any.
        self.steps = 0
        self.positive: set[int] = set()  # Run-time integers that are always above zero.
        self.has_used_a_value = False  # Whether a known tensor has become a Python number, whose rules differ.
        self.hinted: dict[int, int] = {}  # The copies that stand for values here, since a hint was given.
        self._types: dict[Any, int] = {}
        self._attributes: dict[str, int] = {}
        self._constants: dict[tuple[int, Any], int] = {}

    def spend(self, ahead: int = 0) -> None:
        """Count one step, and refuse the kernel unless it can afford `ahead` more."""
        self.steps += 1
        if self.steps + ahead > MAX_STEPS:
            raise ValueError(
                f"the kernel unrolls to more than {MAX_STEPS} statements and operations; "
                "use range instead of tl.static_range, or less recursion"
            )

    def type(self, type: dtype) -> int:
        if self.region and type._dims:
            # A per-element region holds only scalars, so a one-element tensor is its element there.
            if any(size > 1 for size in type._dims):
                raise TypeError(
                    f"the function given to {self.region} works on one element at a time and cannot hold a {type}; "
                    "compute the tensor outside and pass it as another operand"
                )
            type = type.scalar
        handle = self._types.get(type)
        if handle is None:
            if not type._mlir:
                raise TypeError(f"type {type.scalar} is not supported in this architecture; try float8e4nv or float8e5")
            handle = self._types[type] = self.native.type(type._mlir)
        return handle

    def attributes(self, text: str) -> int:
        """The dictionary that MLIR spells `{text}`."""
        handle = self._attributes.get(text)
        if handle is None:
            handle = self._attributes[text] = self.native.attributes(f"{{{text}}}")
        return handle

    def constant(self, type: dtype, value: float) -> int:
        # `hex` keeps -0.0 apart from 0.0, and makes a NaN equal to itself.
        key = (self.type(type), value.hex() if isinstance(value, float) else value)
        handle = self._constants.get(key)
        if handle is None:
            if isinstance(value, float):
                handle = self.native.float_constant(key[0], value)
            else:
                handle = self.native.int_constant(key[0], value & (1 << 64) - 1)
            self._constants[key] = handle
        return handle

    def create(
        self,
        name: str,
        operands: Sequence[Value],
        results: Sequence[dtype] = (),
        attributes: str = "",
        regions: Sequence[int] = (),
    ) -> int:
        """Append an operation on tensors, with one block per region. Its results have consecutive handles."""
        self.spend()
        node, handles = self.node, [operand.handle for operand in operands]
        return self.native.create(
            name,
            [self.hinted.get(handle, handle) for handle in handles] if self.hinted else handles,
            [self.type(result) for result in results],
            self.attributes(attributes),
            regions,
            node.lineno,
            node.col_offset,
        )

    def promise(self, x: Value, hint: str) -> int:
        """State `hint` of `x`, and give its handle. A value from outside the current block is copied for it."""
        handle = self.hinted.get(x.handle, x.handle)
        if not (self.native.ignores_hints(handle) or self.native.annotate(handle, self.attributes(hint))):
            handle = self.create("tt.bitcast", [x], [x.type], hint)
            self.hinted = self.hinted | {x.handle: handle}
        return handle

    def inside(self, block: int) -> _Insertion:
        """A context in which operations go to the end of `block`."""
        return _Insertion(self, block)


class _Insertion:
    def __init__(self, builder: Builder, block: int) -> None:
        self.builder, self.block = builder, block

    def __enter__(self) -> None:
        self.block, self.hinted = self.builder.native.switch_to(self.block), self.builder.hinted

    def __exit__(self, *exception: object) -> None:
        self.builder.native.switch_to(self.block)
        self.builder.hinted = self.hinted


def quoted(text: str) -> str:
    """An MLIR string literal that holds exactly `text`."""
    return '"' + "".join(f"\\{byte:02X}" for byte in text.encode(errors="surrogateescape")) + '"'


def mlir_bool(value: object) -> str:
    return "true" if value else "false"


def intrinsic(function: Function) -> Function:
    """Make a function of this package callable from kernels. Its body sees bare values and may use operators."""

    @functools.wraps(function)
    def entry(*args: object, _semantic: object = None, _generator: object = None, **kwargs: object) -> object:
        if _semantic is not None:  # The caller is a user's builtin, whose values are wrapped.
            args, kwargs = tuple(map(unwrap, args)), {name: unwrap(value) for name, value in kwargs.items()}
        return function(*args, **kwargs)

    entry.__dict__.update(__triton_builtin__=True, __triton_intrinsic__=function)
    return entry  # type: ignore[return-value]


def named(function: Function, name: str, doc: str) -> Function:
    """Give one of a family of generated functions its own name, for `help` and for Python's errors."""
    function.__name__ = function.__qualname__ = name
    function.__doc__ = doc
    return function


def builtin(fn: Function) -> Function:
    """Mark a Python function as one that runs while a kernel is traced, on `constexpr` values and tensors."""
    fn.__dict__["__triton_builtin__"] = True
    return fn


def is_builtin(fn: object) -> bool:
    return getattr(fn, "__triton_builtin__", False)


def must_use_result(x: Any, s: Any = True) -> Any:
    """Make it an error to discard the result of a function: `@must_use_result` or `@must_use_result("advice")`."""
    if isinstance(x, str):
        return lambda function: must_use_result(function, x)
    x._must_use_result = s
    return x
