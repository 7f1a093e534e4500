"""Facts about the hardware that runs a program."""

from __future__ import annotations

from ...builder import current, intrinsic
from ...casts import cast
from ...dtypes import dtype, int32, int64
from ...external import inline_asm_elementwise
from ...tensors import Operand, tensor

_WARP_SIZE = 32


@intrinsic
def globaltimer() -> tensor:
    """The GPU's clock, in nanoseconds."""
    return inline_asm_elementwise("mov.u64 $0, %globaltimer;", "=l", (), int64, is_pure=False, pack=1)


@intrinsic
def smid() -> tensor:
    """The index of the multiprocessor that runs this program."""
    return inline_asm_elementwise("mov.u32 $0, %smid;", "=r", (), int32, is_pure=True, pack=1)


@intrinsic
def num_warps() -> int:
    """The number of warps in a program, as a compile-time value."""
    return current().options.num_warps


@intrinsic
def num_threads() -> int:
    """The number of threads in a program, as a compile-time value."""
    return num_warps() * _WARP_SIZE


@intrinsic
def convert_custom_float8_sm80(arg: Operand, dst_ty: dtype, fp_downcast_rounding: str | None = None) -> tensor:
    """Convert to or from `float8e4b15`, as `tl.cast` does."""
    return cast(arg, dst_ty, fp_downcast_rounding)


convert_custom_float8_sm70 = convert_custom_float8_sm80
