"""The parameters of a kernel's PTX entry, as the compiler lists them in `metadata.parameters`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict


class Encoding(TypedDict):
    """Of a tensor map, in the form of PyTorch's `tensordesc_meta`."""

    swizzle: int
    elem_size: int
    elem_type: int
    block_size: list[int]


class Parameter(TypedDict):
    """`include/triton/Compiler/Manifest.h` describes the fields."""

    argument: int
    field: str
    type: str
    axis: int
    encoding: Encoding | None
    bytes: int
    alignment: int


def scratch_of(parameters: Sequence[Parameter]) -> Parameter | None:
    return parameters[-1] if parameters and parameters[-1]["field"] == "scratch" else None


def metadata_for_pytorch(parameters: Sequence[Parameter]) -> dict[str, object]:
    """The fields from which PyTorch's own launchers work out the same parameters."""
    fields: dict[str, object] = {"tensordesc_meta": [each["encoding"] for each in parameters if each["field"] == "map"]}
    # PyTorch passes one more pointer if the field so much as exists.
    if scratch := scratch_of(parameters):
        fields |= {"global_scratch_size": scratch["bytes"], "global_scratch_align": scratch["alignment"]}
    # Its static launcher would pass a host descriptor as a later upstream release lays it out. It leaves any kernel
    # that asks for profiling memory to our launcher.
    if any(each["field"] in ("map", "base") for each in parameters):
        fields["profile_scratch_size"] = 1
    return fields
