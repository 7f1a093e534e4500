"""Operations that apply a function to elements: reductions, scans and `map_elementwise`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .builder import current, intrinsic, mlir_bool
from .casts import convert
from .constants import StaticInt, Tuple, static_int32
from .dtypes import dtype, shaped
from .promotion import to_tensor
from .shapes import aligned, item, normal_axis, ravel, reshaped, stretched, with_axis
from .tensors import Constant, Operand, block_argument, emit_many, method, size, tensor


class _Body:
    """A block in which one thread works on single elements, and the scalars that it produces."""

    def __init__(
        self, owner: str, function: Callable[..., Operand | tuple[Operand, ...] | None], elements: Sequence[dtype]
    ) -> None:
        builder = current()
        self.block = builder.native.new_block()
        arguments = [block_argument(self.block, element) for element in elements]
        outer, builder.region = builder.region, owner
        with builder.inside(self.block):
            returned = function(*arguments)
            if returned is None:
                raise TypeError(f"the function given to {owner} must return a value")
            self.results = [item(value) for value in (returned if isinstance(returned, tuple) else (returned,))]
        builder.region = outer

    def close(self, terminator: str) -> list[int]:
        builder = current()
        with builder.inside(self.block):
            builder.create(terminator, self.results)
        return [self.block]


def _traced(function: object) -> Callable[..., Any]:
    return lambda *args: current().tracer.call(function, args)


def _combiner(owner: str, combine: Callable[..., Operand | tuple[Operand, ...]], operands: Sequence[tensor]) -> _Body:
    elements = [x.dtype for x in operands]
    body = _Body(owner, combine, elements * 2)
    if len(body.results) != len(elements):
        raise TypeError(f"the function given to {owner} returns {len(body.results)} values for {len(elements)} inputs")
    for index, (result, element) in enumerate(zip(body.results, elements, strict=True)):
        if type(result) is Constant:
            with current().inside(body.block):
                body.results[index] = convert(result, element)
        elif result.dtype._mlir != element._mlir:
            raise TypeError(
                f"the function given to {owner} returns {result.dtype} for an input of {element}; "
                "convert the input or the result with .to(...)"
            )
    return body


def reduce_all(
    operands: Sequence[tensor],
    axis: StaticInt | None,
    combine: Callable[..., Operand | tuple[Operand, ...]],
    keep_dims: bool,
) -> list[tensor]:
    """Reduce tensors of one shape together, with a Python function of their elements."""
    dims = operands[0].dims
    if axis is None:
        results = reduce_all([ravel(x, can_reorder=len(operands) == 1) for x in operands], 0, combine, False)
        return [stretched(x, (1,) * len(dims)) for x in results] if keep_dims else results
    axis = normal_axis(axis, len(dims))
    rest = dims[:axis] + dims[axis + 1 :]
    if dims[axis] == 1:
        return [x if keep_dims else reshaped(x, rest) for x in operands]
    regions = _combiner("tl.reduce", combine, operands).close("tt.reduce.return")
    results = emit_many(
        "tt.reduce", operands, [shaped(x.dtype, rest) for x in operands], f"axis = {axis} : i32", regions
    )
    return [with_axis(x, axis) for x in results] if keep_dims else results


def scan_all(
    operands: Sequence[tensor], axis: StaticInt, combine: Callable[..., Operand | tuple[Operand, ...]], reverse: bool
) -> list[tensor]:
    dims = operands[0].dims
    axis = normal_axis(axis, len(dims))
    if dims[axis] == 1:
        return list(operands)
    regions = _combiner("tl.associative_scan", combine, operands).close("tt.scan.return")
    attributes = f"axis = {axis} : i32, reverse = {mlir_bool(reverse)}"
    return emit_many("tt.scan", operands, [x.type for x in operands], attributes, regions)


def _inputs(input: Operand | tuple[Operand, ...]) -> list[tensor]:
    operands = [to_tensor(x) for x in (input if isinstance(input, tuple) else (input,))]
    if len({x.dims for x in operands}) != 1:
        raise ValueError(f"the inputs must have one shape, unlike {operands}; use tl.broadcast first")
    return operands


@method
def reduce(
    input: Operand | tuple[Operand, ...], axis: StaticInt | None, combine_fn: object, keep_dims: bool = False
) -> tensor | Tuple:
    """Combine the elements of a tensor, or of a tuple of tensors, along `axis` or along all axes if it is None.

    `combine_fn` is an associative and commutative jit function of two elements of each input.
    """
    results = reduce_all(_inputs(input), axis, _traced(combine_fn), keep_dims)
    return Tuple(results) if isinstance(input, tuple) else results[0]


@method
def associative_scan(
    input: Operand | tuple[Operand, ...], axis: StaticInt, combine_fn: object, reverse: bool = False
) -> tensor | Tuple:
    """The running combination of a tensor, or of a tuple of tensors, along `axis`. `combine_fn` is associative."""
    results = scan_all(_inputs(input), axis, _traced(combine_fn), reverse)
    return Tuple(results) if isinstance(input, tuple) else results[0]


@intrinsic
def map_elementwise(scalar_fn: object, *args: Operand, pack: int = 1) -> tensor | Tuple:
    """Apply a jit function of scalars, which may branch, to each element.

    With `pack`, it takes that many elements of each input at once and returns as many of each result.
    """
    pack = static_int32(pack, "pack")
    if not args or pack < 1 or pack & (pack - 1):
        raise ValueError("map_elementwise needs at least one input, and a `pack` that is a power of 2")
    operands = aligned(*map(to_tensor, args))
    dims = operands[0].dims
    if current().region:
        returned = current().tracer.call(scalar_fn, [item(x) for x in operands for _ in range(pack)])
        results = [stretched(item(x), dims) for x in (returned if isinstance(returned, tuple) else (returned,))[::pack]]
    else:
        body = _Body("tl.map_elementwise", _traced(scalar_fn), [x.dtype for x in operands for _ in range(pack)])
        elements = [result.dtype for result in body.results[::pack]]
        if [result.dtype for result in body.results] != [element for element in elements for _ in range(pack)]:
            raise TypeError(f"with pack={pack}, the function must return {pack} values of one type for each result")
        if size(operands[0]) == 1:
            operands = [reshaped(x, (1,)) for x in operands]
        types = [shaped(element, operands[0].dims) for element in elements]
        regions = body.close("tt.map_elementwise.return")
        results = [
            reshaped(x, dims) for x in emit_many("tt.map_elementwise", operands, types, f"pack = {pack} : i32", regions)
        ]
    return results[0] if len(results) == 1 else Tuple(results)
