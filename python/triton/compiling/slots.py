"""How each Python argument becomes parameters of a kernel; see `python/src/runtime/Packer.h`."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from ..arguments.paths import Path
from ..arguments.type_names import SCALAR_TYPES

_NO_MAP: dict[str, Any] = {}
#: `CU_TENSOR_MAP_DATA_TYPE_FLOAT16`, which may be filled with NaN.
_FLOAT16 = 6
_FLOAT_ALIASES = {"f16": "fp16", "f32": "fp32", "f64": "fp64"}


def describe_slots(
    signature: Mapping[Any, Any], constants: Container[Path], tensor_maps: Sequence[dict[str, Any] | None]
) -> list[tuple[Any, ...]]:
    """`tensor_maps` has an item for each descriptor in turn, or none at all on a GPU without TMA."""
    remaining = iter(tensor_maps)

    def describe(name: str, kind: Any, path: Path) -> tuple[Any, ...]:
        if kind == "constexpr" or path in constants:
            return name, "constexpr"
        if isinstance(kind, tuple | list):
            return name, [describe(f"{name}[{i}]", item, (*path, i)) for i, item in enumerate(kind)], None
        if kind.startswith("*"):
            return name, "*"
        if kind.startswith("tensordesc"):
            return _descriptor_slot(name, kind, remaining)
        return name, SCALAR_TYPES.get(_FLOAT_ALIASES.get(kind, kind), kind)

    return [describe(str(name), kind, (index,)) for index, (name, kind) in enumerate(signature.items())]


def _descriptor_slot(name: str, kind: str, tensor_maps: Iterator[dict[str, Any] | None]) -> tuple[Any, ...]:
    block = [int(size) for size in re.findall(r"\d+", kind.partition("[")[2].partition("]")[0])]

    def sizes(field: str, width: str) -> list[tuple[str, str]]:
        return [(f"{name}.{field}[{axis}]", width) for axis in range(len(block))]

    tensor_map = next(tensor_maps, _NO_MAP)
    if tensor_map is _NO_MAP:
        head = [(name, "*"), *sizes("shape", "i64"), *sizes("strides", "i64"), (f"{name}.padding", "u1")]
    else:
        head = [(name, "tensormap")]
    parts = [*head, *sizes("shape", "i32"), *sizes("strides", "i64")]
    return name, parts, functools.partial(_expand_descriptor, name, block, tensor_map)


def _map_for_pointers(base: Any, shape: Sequence[int], fills_nan: bool) -> tuple[Any, ...]:
    """A kernel that makes no tensor copy reads only these three of the map. The rest is what the driver accepts."""
    sizes = list(shape[::-1])
    strides = itertools.accumulate(sizes[:-1], lambda stride, size: min(stride * size, 1 << 39), initial=16)
    return base, _FLOAT16, sizes, list(strides)[1:], [8] + [1] * (len(sizes) - 1), 0, int(fills_nan)


def _expand_descriptor(name: str, block: list[int], tensor_map: dict[str, Any] | None, descriptor: Any) -> Any:
    if list(getattr(descriptor, "block_shape", ())) != block:
        raise TypeError(f"argument '{name}' must be a TensorDescriptor whose block shape is {block}")
    shape, strides, fills_nan = descriptor.shape, descriptor.strides, descriptor.padding == "nan"
    if tensor_map is _NO_MAP:
        return descriptor.base, *shape, *strides, fills_nan, *shape, *strides
    if tensor_map is None:
        return _map_for_pointers(descriptor.base, shape, fills_nan), *shape, *strides
    # The driver counts dimensions from the innermost, and strides in bytes.
    byte_strides = [stride * tensor_map["elem_size"] for stride in strides[-2::-1]]
    layout = shape[::-1], byte_strides, tensor_map["block_size"][::-1], tensor_map["swizzle"]
    return (descriptor.base, tensor_map["elem_type"], *layout, int(fills_nan)), *shape, *strides
