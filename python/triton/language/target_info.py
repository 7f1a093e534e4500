"""Compile-time questions about the GPU that a kernel is being compiled for."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .builder import active, intrinsic

if TYPE_CHECKING:
    from ..targets.backend import GPUTarget


@intrinsic
def current_target() -> GPUTarget:
    """The target of the kernel being compiled; outside a kernel, that of the active device."""
    builder = active.get(None)
    if builder is not None:
        return builder.target
    from ..devices.active import driver

    return driver.active.get_current_target()


@intrinsic
def is_cuda() -> bool:
    """Always true: every target is an NVIDIA GPU, or the simulator of one."""
    return True


@intrinsic
def cuda_capability_geq(major: int, minor: int = 0) -> bool:
    """Whether the compute capability is at least `major.minor`."""
    builder = active.get(None)
    capability = int(current_target().arch) if builder is None else builder.options.capability
    return capability >= major * 10 + minor


@intrinsic
def is_hip() -> bool:
    """Always false: AMD GPUs are not a target."""
    return False


is_hip_cdna3 = is_hip_cdna4 = is_hip_gfx1250 = is_hip
