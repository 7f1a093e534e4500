"""Grid dependency control, for kernels launched with `launch_pdl=True`.

Before sm_90 a kernel starts only when the one before it has finished, so both functions have nothing to do there.
"""

from __future__ import annotations

from ...builder import intrinsic
from ...dtypes import int32
from ...external import inline_asm_elementwise
from ...target_info import cuda_capability_geq


def _control(action: str) -> None:
    if cuda_capability_geq(9):
        inline_asm_elementwise(f"griddepcontrol.{action}; mov.u32 $0, 0;", "=r", (), int32, is_pure=False, pack=1)


@intrinsic
def gdc_wait() -> None:
    """Wait until the kernels that this one depends on have finished and their writes are visible."""
    _control("wait")


@intrinsic
def gdc_launch_dependents() -> None:
    """Let the kernels that depend on this one start, once every program has called this or finished."""
    _control("launch_dependents")
