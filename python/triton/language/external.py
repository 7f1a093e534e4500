"""Element-wise code from outside the language: inline PTX, and functions in LLVM bitcode libraries."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from . import dtypes
from .builder import intrinsic, mlir_bool, quoted
from .casts import convert
from .constants import Tuple, static_int32, unwrap
from .dtypes import as_dtype, shaped
from .promotion import element_of, promote, to_tensor
from .shapes import aligned
from .tensors import Operand, emit, emit_many, tensor

#: The symbol and the result type for each tuple of argument types.
Overloads = dict[tuple[dtypes.dtype, ...], tuple[str, dtypes.dtype]]


@intrinsic
def inline_asm_elementwise(
    asm: str,
    constraints: str,
    args: Sequence[Operand],
    dtype: dtypes.dtype | tuple[dtypes.dtype, ...],
    is_pure: bool,
    pack: int,
) -> Any:
    """Run PTX on the elements of `args`, `pack` of each at a time, with LLVM's `constraints`.

    `dtype` is the element type of the result, or a tuple of them. Elements under 32 bits share a register.
    """
    if not (isinstance(asm, str) and isinstance(constraints, str)):
        raise TypeError("the assembly and its constraints must be strings")
    if not isinstance(args, (tuple, list)) or dtype == ():
        raise TypeError("`args` must be a list of tensors, and `dtype` at least one type")
    pack = static_int32(pack, "pack")
    if pack < 1:
        raise ValueError(f"pack must be positive, not {pack}")
    operands = aligned(*map(to_tensor, args))
    dims = operands[0].dims if operands else ()
    types = [shaped(as_dtype(element).scalar, dims) for element in (dtype if isinstance(dtype, tuple) else (dtype,))]
    attributes = (
        f"asm_string = {quoted(asm)}, constraints = {quoted(constraints)}, "
        f"pure = {mlir_bool(is_pure)}, packed_element = {pack} : i32"
    )
    results = emit_many("tt.elementwise_inline_asm", operands, types, attributes)
    return Tuple(results) if isinstance(dtype, tuple) else results[0]


@intrinsic
def extern_elementwise(
    lib_name: str, lib_path: str, args: Sequence[Operand], arg_type_symbol_dict: Overloads, is_pure: bool
) -> tensor:
    """Call a library function on each element.

    `arg_type_symbol_dict` maps a tuple of argument types to a symbol and its result type. Arguments whose types are not
    listed are promoted to their common type.
    """
    args = unwrap(args)
    elements = tuple(map(element_of, args))
    if elements and elements not in arg_type_symbol_dict:
        promoted = (functools.reduce(promote, elements),) * len(elements)
        if promoted not in arg_type_symbol_dict:
            choices = " or ".join(f"({', '.join(map(str, key))})" for key in arg_type_symbol_dict)
            raise TypeError(f"this function takes {choices}, not ({', '.join(map(str, elements))}); use .to(...)")
        elements = promoted
    symbol, result = arg_type_symbol_dict[elements]
    operands = aligned(*map(convert, args, elements))
    attributes = (
        f"libname = {quoted(lib_name)}, libpath = {quoted(lib_path)}, "
        f"symbol = {quoted(symbol)}, pure = {mlir_bool(is_pure)}"
    )
    return emit("tt.extern_elementwise", operands, shaped(result, operands[0].dims if operands else ()), attributes)
