"""A kernel's parameters, and the module around it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ... import knobs
from ...language.builder import Builder, active
from ...language.casts import convert
from ...language.constants import like, unwrap
from ...language.descriptors import handle_type, tensor_descriptor
from ...language.dtypes import dtype, str_to_ty, tensor_descriptor_type
from ...language.tensors import tensor
from ..errors import CompilationError
from .calls import Trace, inline
from .frame import Frame

Path = tuple[int, ...]


class _Parameters:
    """Turns a signature into the values of a kernel's variables, adding an IR parameter for each run-time leaf."""

    def __init__(self, builder: Builder, constants: Mapping[Path, Any], attrs: Mapping[Path, Any]) -> None:
        self.builder, self.constants, self.attrs = builder, constants, attrs

    def value(self, name: str, kind: Any, path: Path) -> Any:
        if path in self.constants:
            value = unwrap(self.constants[path])
            declared = str_to_ty(kind) if type(value) is int and isinstance(kind, str) else None
            # An integer that a launch has specialised is known, yet keeps the type that other values would have.
            return convert(value, declared) if isinstance(declared, dtype) and declared.is_int() else value
        if isinstance(kind, (tuple, list)):
            fields = getattr(kind, "_fields", range(len(kind)))
            members = enumerate(zip(fields, kind, strict=True))
            return like(kind, [self.value(f"{name}.{field}", member, (*path, i)) for i, (field, member) in members])
        declared, facts = str_to_ty(kind), self.attrs.get(path) or ()
        if isinstance(declared, dtype):
            return self._add(name, declared, facts)
        if not isinstance(declared, tensor_descriptor_type):
            raise TypeError(f"parameter {name!r} is a constexpr but has no value")
        handle = self._add(name, handle_type(declared.block_type), facts).handle
        shape = [self._add(f"{name}.shape.{axis}", index) for axis, index in enumerate(declared.shape_type)]
        strides = [self._add(f"{name}.stride.{axis}", index) for axis, index in enumerate(declared.strides_type)]
        return tensor_descriptor(handle, shape, strides, declared.block_type)

    def _add(self, name: str, type: dtype, facts: Sequence[Any] = ()) -> tensor:
        builder = self.builder
        attributes = builder.attributes(", ".join(f"{fact} = {int(value)} : i32" for fact, value in facts))
        return tensor(builder.native.add_parameter(name, builder.type(type), attributes), type)

    def variables(self, fn: Any, signature: Mapping[str, Any]) -> dict[str, Any]:
        variables = {}
        for param in fn.params:
            if param.is_constexpr and param.do_not_specialize:
                raise ValueError(f"{param.name} marked as constexpr and listed in do_not_specialize; drop one of them")
            is_fixed = param.is_constexpr and (param.num,) in self.constants
            kind = "constexpr" if is_fixed else signature[param.name]
            variables[param.name] = self.value(param.name, kind, (param.num,))
        return variables


def build_module(
    fn: Any,
    signature: Mapping[str, Any],
    constants: Mapping[Path, Any],
    attrs: Mapping[Path, Any],
    options: Any,
    target: Any,
    context: Any,
    name: str,
) -> Any:
    """Trace `fn` into a TTIR module of one function called `name`. The arguments are as `ASTSource` holds them."""
    from ..._C.libtriton import ir

    trace = Trace()
    native = ir.Builder(context, name, fn.file_name, fn.starting_line_number, fn.indent)
    builder = Builder(native, options, target, trace)
    token = active.set(builder)
    try:
        try:
            variables = _Parameters(builder, constants, attrs).variables(fn, signature)
        except (TypeError, ValueError) as error:
            frame = Frame(fn, builder, trace, {})
            raise CompilationError(fn.src, frame.definition, str(error), frame.call_chain(frame.definition)) from error
        inline(fn, builder, trace, variables)
    except CompilationError as error:
        raise error if knobs.compilation.front_end_debugging else error.with_traceback(None)  # noqa: B904
    finally:
        active.reset(token)
    return native.finish()
