"""A kernel's parameters, and the module around it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import knobs
from ..arguments.paths import Path
from ..arguments.type_names import ROUNDS_TO_TF32, WIDE_OFFSETS, Facts, Kind
from ..errors import CompilationError
from ..language.builder import Builder, active
from ..language.casts import convert
from ..language.constants import like, unwrap
from ..language.descriptors import handle_type, tensor_descriptor
from ..language.dtypes import dtype, str_to_ty, tensor_descriptor_type
from ..language.semantic import TritonSemantic
from ..language.tensors import tensor
from .calls import Tracer, inline
from .frame import Frame, Trace

if TYPE_CHECKING:
    from .._C.libtriton import ir
    from ..source.kernel_function import KernelFunction
    from ..source.readings import Readings
    from ..targets.backend import GPUTarget
    from ..targets.options import CUDAOptions


class Arguments(NamedTuple):
    """The type of each parameter, the values of the constant ones, and facts about the others."""

    signature: Mapping[str, Any]
    constants: Mapping[Path, Any]
    attrs: Mapping[Path, Any]


class _Parameters:
    """Turns a signature into the values of a kernel's variables, adding an IR parameter for each run-time leaf."""

    def __init__(self, builder: Builder, arguments: Arguments, hides_values: bool) -> None:
        self.builder = builder
        self.signature, self.constants, self.attrs = arguments
        self.hides_values = hides_values
        self.has_specialised = False

    def value(self, name: str, kind: Kind, path: Path) -> object:
        if path in self.constants:
            value = unwrap(self.constants[path])
            declared = str_to_ty(kind) if type(value) is int and isinstance(kind, str) else None
            if not (isinstance(declared, dtype) and declared.is_int()):
                return value
            # An integer that a launch has specialised is known, yet keeps the type that other values would have.
            self.has_specialised, integer = True, convert(value, declared)
            return tensor(integer.handle, declared) if self.hides_values else integer
        if isinstance(kind, (tuple, list)):
            fields = getattr(kind, "_fields", range(len(kind)))
            members = enumerate(zip(fields, kind, strict=True))
            return like(kind, [self.value(f"{name}.{field}", member, (*path, i)) for i, (field, member) in members])
        declared, facts = str_to_ty(kind), self.attrs.get(path) or ()
        if isinstance(declared, dtype):
            return self._add(name, declared, facts)
        if not isinstance(declared, tensor_descriptor_type):
            raise TypeError(f"parameter {name!r} is a constexpr but has no value")
        rounds = any(fact == ROUNDS_TO_TF32 for fact, _ in facts)
        handle = self._add(name, handle_type(declared.block_type), facts).handle
        shape = [self._add(f"{name}.shape.{axis}", index) for axis, index in enumerate(declared.shape_type)]
        strides = [self._add(f"{name}.stride.{axis}", index) for axis, index in enumerate(declared.strides_type)]
        return tensor_descriptor(handle, shape, strides, declared.block_type, rounds)

    def _add(self, name: str, type: dtype, facts: Facts = ()) -> tensor:
        builder, given = self.builder, {fact[0]: fact[1] for fact in facts}
        if builder.options.wide_offsets or WIDE_OFFSETS in given:
            given[WIDE_OFFSETS], builder.widens_offsets, builder.checks_overflow = 1, True, False
        attributes = builder.attributes(", ".join(f"{fact} = {int(value)} : i32" for fact, value in given.items()))
        return tensor(builder.native.add_parameter(name, builder.type(type), attributes), type)

    def variables(self, fn: KernelFunction) -> dict[str, object]:
        variables = {}
        for param in fn.params:
            if param.is_constexpr and param.do_not_specialize:
                raise ValueError(f"{param.name} marked as constexpr and listed in do_not_specialize; drop one of them")
            is_fixed = param.is_constexpr and (param.num,) in self.constants
            kind = "constexpr" if is_fixed else self.signature[param.name]
            variables[param.name] = self.value(param.name, kind, (param.num,))
        return variables


def build_module(
    fn: KernelFunction,
    arguments: Arguments,
    name: str,
    options: CUDAOptions,
    target: GPUTarget,
    context: ir.Context,
    readings: Readings,
) -> ir.Module:
    """Trace `fn` into a TTIR module of one function called `name`."""
    from .._C.libtriton import ir

    def trace_kernel(hides_values: bool) -> _Parameters:
        trace = Trace(readings)
        native = ir.Builder(context, os.fsencode(name), os.fsencode(fn.file_name), fn.starting_line_number, fn.indent)
        parameters = _Parameters(TritonSemantic(native, options, target, Tracer(trace)), arguments, hides_values)
        _trace_body(fn, parameters, trace)
        return parameters

    traced = trace_kernel(hides_values=False)
    # Specialising must not change a result. A kernel that needs the values has no other to keep.
    if traced.has_specialised and traced.builder.has_used_a_value:
        with contextlib.suppress(CompilationError):
            traced = trace_kernel(hides_values=True)
    return traced.builder.native.finish()


def _trace_body(fn: KernelFunction, parameters: _Parameters, trace: Trace) -> None:
    builder = parameters.builder
    token = active.set(builder)
    try:
        try:
            variables = parameters.variables(fn)
        except (TypeError, ValueError) as error:
            frame = Frame(fn, builder, trace, {})
            raise CompilationError(fn.src, frame.definition, str(error), frame.call_chain(frame.definition)) from error
        inline(fn, builder, trace, variables)
    except CompilationError as error:
        raise error if knobs.compilation.front_end_debugging else error.with_traceback(None)  # noqa: B904
    finally:
        active.reset(token)
