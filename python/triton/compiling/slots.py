"""How each Python argument fills the parameters of the manifest; see `python/src/runtime/Packer.h`."""

from __future__ import annotations

import itertools
import operator
import re
from collections.abc import Container, Mapping, Sequence
from typing import Any

from ..arguments.paths import Path
from ..arguments.type_names import SCALAR_TYPES, Kind
from .manifest import Encoding, Parameter

Slot = tuple[object, ...]

#: `CU_TENSOR_MAP_DATA_TYPE_FLOAT16`, which may be filled with NaN.
_FLOAT16 = 6
_FLOAT_ALIASES = {"f16": "fp16", "f32": "fp32", "f64": "fp64"}


def describe_slots(
    signature: Mapping[str, Kind] | Mapping[int, Kind], constants: Container[Path], parameters: Sequence[Parameter]
) -> list[Slot]:
    passed = (parameter for parameter in parameters if parameter["field"] not in ("scratch", "inferred"))
    arguments = (list(group) for _, group in itertools.groupby(passed, operator.itemgetter("argument")))

    def describe(name: str, kind: Kind, path: Path) -> Slot:
        if kind == "constexpr" or path in constants:
            return name, "constexpr"
        if not isinstance(kind, str):
            return name, [describe(f"{name}[{i}]", item, (*path, i)) for i, item in enumerate(kind)], None
        group = next(arguments, None)
        if group is None or kind.startswith("tensordesc") != (group[0]["field"] != "value"):
            raise ValueError(f"the kernel's TTIR has no parameter for the {kind} argument '{name}'")
        # Only the signature tells signed from unsigned.
        return (name, _slot_type(kind)) if group[0]["field"] == "value" else _descriptor_slot(name, kind, group)

    slots = [describe(str(name), kind, (index,)) for index, (name, kind) in enumerate(signature.items())]
    if next(arguments, None):
        raise ValueError("the kernel's TTIR has more parameters than its signature has run-time arguments")
    return slots


def describe_inferred_maps(parameters: Sequence[Parameter]) -> list[Slot]:
    """As `python/src/runtime/InferredMaps.h` takes them."""
    return [
        (
            each["argument"],
            each["bytes"],
            [(position, parameters[position]["type"] == "i64") for position in each["factors"]],
            encoding["elem_type"],
            each["shape"],
            encoding["block_size"][2:],
            encoding["swizzle"],
        )
        for each in parameters
        if each["field"] == "inferred" and (encoding := each["encoding"])
    ]


def _slot_type(name: str) -> str:
    return "*" if name.startswith("*") else SCALAR_TYPES.get(_FLOAT_ALIASES.get(name, name), name)


def _descriptor_slot(name: str, kind: str, parameters: list[Parameter]) -> Slot:
    block = [int(size) for size in re.findall(r"\d+", kind.partition("[")[2].partition("]")[0])]
    starts = {"base": 0, "map": 0, "padding": 1, "shape": 2, "strides": 2 + len(block)}
    positions = [starts[parameter["field"]] + parameter["axis"] for parameter in parameters]
    pick, is_map, encoding = operator.itemgetter(*positions), parameters[0]["field"] == "map", parameters[0]["encoding"]

    def expand(descriptor: Any) -> tuple[object, ...]:
        if list(getattr(descriptor, "block_shape", ())) != block:
            raise TypeError(f"argument '{name}' must be a TensorDescriptor whose block shape is {block}")
        head = tensor_map_fields(descriptor, encoding) if is_map else descriptor.base
        return pick((head, descriptor.padding == "nan", *descriptor.shape, *descriptor.strides))

    axes = [f"{name}.{field}[{axis}]" for field in ("shape", "strides") for axis in range(len(block))]
    names = [name, f"{name}.padding", *axes]
    return name, [(names[at], _slot_type(each["type"])) for at, each in zip(positions, parameters, strict=True)], expand


def tensor_map_fields(descriptor: Any, encoding: Encoding | None) -> tuple[object, ...]:
    """The tuple that a "tensormap" slot takes."""
    shape = descriptor.shape
    layout = _layout(encoding, shape, descriptor.strides) if encoding else _layout_for_pointers(shape)
    return descriptor.base, *layout, int(descriptor.padding == "nan")


def _layout(encoding: Encoding, shape: Sequence[int], strides: Sequence[int]) -> tuple[object, ...]:
    """The driver counts dimensions from the innermost, and strides in bytes."""
    byte_strides = [stride * encoding["elem_size"] for stride in strides[-2::-1]]
    return encoding["elem_type"], shape[::-1], byte_strides, encoding["block_size"][::-1], encoding["swizzle"]


def _layout_for_pointers(shape: Sequence[int]) -> tuple[object, ...]:
    """A kernel that makes no tensor copy reads only the base, sizes and fill. The rest is what the driver accepts."""
    sizes = list(shape[::-1])
    strides = itertools.accumulate(sizes[:-1], lambda stride, size: min(stride * size, 1 << 39), initial=16)
    return _FLOAT16, sizes, list(strides)[1:], [8] + [1] * (len(sizes) - 1), 0
