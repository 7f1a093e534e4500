"""Runs PTX from any compiler."""

from __future__ import annotations

import numbers
import operator
import struct
from collections.abc import Sequence
from typing import Any

from .._C import libruntime
from ..arguments.memory import address_of, is_tensor
from ..arguments.storage import argument_storage
from .counters import Counters

_FLOAT_FORMATS = {2: "<e", 4: "<f", 8: "<d"}


def _count(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 2**32:
        raise ValueError(f"{name} cannot be {value}")
    return operator.index(value)


def _extent(name: str, sizes: Sequence[int] | int) -> list[int]:
    given = [sizes] if isinstance(sizes, int) else list(sizes)
    if not 1 <= len(given) <= 3:
        raise ValueError(f"the {name} needs one to three sizes, not {len(given)}")
    return [_count(f"a size of the {name}", size) for size in given] + [1] * (3 - len(given))


def _pack(value: Any, kind: str, size: int) -> bytes:
    """The bytes of one parameter. The messages of its errors follow the argument's name."""
    if isinstance(value, bytes):
        if len(value) != size:
            raise ValueError(f"has {len(value)} bytes, but its parameter has {size}")
        return value
    if value is None or is_tensor(value):
        if size != 8 or kind == "float":
            raise TypeError(f"is a pointer, but its parameter is of the kind {kind!r} and has {size} bytes")
        value = 0 if value is None else address_of(value)
    if isinstance(value, numbers.Integral) and kind != "float":
        number = int(value)
        if not -(1 << 8 * size - 1) <= number < 1 << 8 * size:
            raise ValueError(f"is {number}, which does not fit in {size} bytes")
        return number.to_bytes(size, "little", signed=number < 0)
    if isinstance(value, numbers.Real) and kind != "integer" and size in _FLOAT_FORMATS:
        try:
            return struct.pack(_FLOAT_FORMATS[size], value)
        except OverflowError:
            return struct.pack(_FLOAT_FORMATS[size], float(value) * float("inf"))
    raise TypeError(f"is a {type(value).__name__}, but its parameter is of the kind {kind!r} and has {size} bytes")


def checked_ptx(ptx: str) -> str:
    if not isinstance(ptx, str | bytes):
        raise TypeError(f"`ptx` must be the text of a module, not a {type(ptx).__name__}")
    return ptx


def pack_launch(
    kernel: libruntime.sim.Kernel,
    grid: Sequence[int] | int,
    block: Sequence[int] | int,
    args: Sequence[object],
    shared_bytes: int,
    cooperative: bool = False,
) -> libruntime.sim.Launch:
    parameters = kernel.parameters
    if len(args) != len(parameters):
        raise TypeError(f"{kernel.name} has {len(parameters)} parameters, but `args` has {len(args)} values")

    packed = bytearray(kernel.parameter_bytes)
    buffers = []
    for index, (value, (name, kind, offset, size)) in enumerate(zip(args, parameters, strict=True)):
        try:
            packed[offset : offset + size] = _pack(value, kind, size)
            if is_tensor(value) and (storage := argument_storage(value)):
                buffers.append((name, address_of(value), storage))
        except (TypeError, ValueError) as error:
            raise type(error)(f"args[{index}] {error}") from None
    shape = _extent("grid", grid), _extent("block", block), _count("shared_bytes", shared_bytes)
    return libruntime.sim.Launch(*shape, cooperative, bytes(packed), buffers)


def run(
    ptx: str,
    entry: str | None = None,
    grid: Sequence[int] | int = (1,),
    block: Sequence[int] | int = (1,),
    args: Sequence[object] = (),
    shared_bytes: int = 0,
    *,
    cooperative: bool = False,
) -> Counters:
    """Run one entry of a PTX module to its end; `entry` may be left out if there is only one.

    `args` has a value for each parameter: a tensor or array on the CPU, None for a null pointer, a number, or the
    `bytes` of a structure. `shared_bytes` is the dynamic shared memory. Raises `KernelFault` or `PtxError`.
    """
    kernel = libruntime.sim.Kernel(checked_ptx(ptx), entry or "")
    return Counters(*kernel.launch(pack_launch(kernel, grid, block, args, shared_bytes, cooperative)))
