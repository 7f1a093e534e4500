"""Names that programs import from here."""

import ctypes
import mmap
import os
from typing import TYPE_CHECKING

from ... import knobs
from ...compiling.manifest import Encoding
from ...compiling.slots import tensor_map_fields
from ...devices.context import current_context
from ...devices.cuda import CudaDriver
from ...devices.libcuda import why_unavailable
from ...installation.driver_library import load
from ...targets.backend import GPUTarget

if TYPE_CHECKING:
    from ...tools.tensor_descriptor import TensorDescriptor

__all__ = ["CudaDriver", "GPUTarget", "libcuda_dirs", "make_tensordesc_arg", "why_unavailable"]

_RTLD_DI_ORIGIN = 6


def libcuda_dirs() -> list[str]:
    """The folder from which the driver's library is loaded. CUDA is not started."""
    library, reason = load(knobs.nvidia.libcuda_path)
    if library is None:
        raise RuntimeError(f"NVIDIA's driver is not installed ({reason})")
    folder = ctypes.create_string_buffer(os.pathconf("/", "PC_PATH_MAX"))
    ctypes.CDLL(None).dlinfo(ctypes.c_void_p(library._handle), _RTLD_DI_ORIGIN, folder)
    return [os.fsdecode(folder.value)]


class _TensorMap:
    """A `CUtensorMap`, in the form that PyTorch's own launcher takes."""

    def __init__(self, data: bytes) -> None:
        self._pages = mmap.mmap(-1, len(data))  # It must be aligned.
        self._pages.write(data)

    def tma_desc_cpu_ptr(self) -> int:
        return ctypes.addressof(ctypes.c_char.from_buffer(self._pages))


def make_tensordesc_arg(arg: "TensorDescriptor", metadata: Encoding | None, _: object = None) -> list[object]:
    """The parameters for a descriptor, given its item of `tensordesc_meta`, or None on a GPU without tensor maps."""
    if metadata is None:
        return [arg.base, *arg.shape, *arg.strides, arg.padding == "nan", *arg.shape, *arg.strides]
    context = current_context()
    data = context.open_device(context.current_device()).encode_tensor_map(tensor_map_fields(arg, metadata))
    return [_TensorMap(data), *arg.shape, *arg.strides]
