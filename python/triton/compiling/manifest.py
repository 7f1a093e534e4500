"""The parameters of a kernel's PTX entry, as the compiler lists them in `metadata.parameters`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict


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
    factors: list[int]
    shape: list[int]


def scratch_of(parameters: Sequence[Parameter]) -> Parameter | None:
    return next((each for each in parameters if each["field"] == "scratch"), None)


def metadata_for_pytorch(parameters: Sequence[Parameter], cluster_size: int = 1) -> dict[str, object]:
    """The fields from which PyTorch's own launchers work out the same parameters."""
    fields: dict[str, object] = {"tensordesc_meta": [each["encoding"] for each in parameters if each["field"] == "map"]}
    # PyTorch passes one more pointer if the field so much as exists.
    if scratch := scratch_of(parameters):
        fields |= {"global_scratch_size": scratch["bytes"], "global_scratch_align": scratch["alignment"]}
    # Its static launcher would pass a host descriptor as a later upstream release lays it out, and knows no inferred
    # map or plain variant. It leaves any kernel that asks for profiling memory to our launcher.
    if cluster_size > 1 or any(each["field"] in ("map", "base", "inferred") for each in parameters):
        fields["profile_scratch_size"] = 1
    return fields


def launch_metadata(result: Mapping[str, Any], min_shared_mem: int | None) -> dict[str, Any]:
    """What a launcher has to know of the native compiler's `result`."""
    fields = {name: result[name] for name in ("name", "parameters", "num_warps", "cluster_size", "remarks")}
    # A program is one thread block, in a cluster too.
    fields |= {"shared": max(result["shared"], min_shared_mem or 0), "num_ctas": 1}
    return fields | metadata_for_pytorch(result["parameters"], result["cluster_size"])
