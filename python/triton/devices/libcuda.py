"""NVIDIA's driver library, and what can be learnt of it without starting CUDA.

A process that has started CUDA cannot use it in the children that it forks, as Inductor and vLLM do.
"""

from __future__ import annotations

import os
import sys
from typing import TYPE_CHECKING, Any

from .. import knobs
from ..installation.driver_library import library_file, load

if TYPE_CHECKING:
    from .._C.libruntime import CudaLibrary

#: One of these exists where a process can reach a GPU: on Linux, under WSL, on a Jetson.
_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg", "/dev/nvmap")

#: By TRITON_LIBCUDA_PATH, once CUDA has been started: the library, or None and the reason.
_started: dict[str | None, tuple[Any, str]] = {}


def why_unavailable() -> str:
    """Why there is no GPU; empty if there is one, as far as can be told without starting CUDA."""
    chosen = knobs.nvidia.libcuda_path
    if chosen in _started:
        return _started[chosen][1]
    if reason := load(chosen)[1]:
        return reason
    if os.environ.get("CUDA_VISIBLE_DEVICES", "0").strip()[:1] in ("", "-"):
        return "CUDA_VISIBLE_DEVICES hides them all"
    if chosen or any(map(os.path.exists, _DEVICE_FILES)):
        return ""
    # PyTorch comes last because it may start CUDA to answer.
    torch = sys.modules.get("torch")
    return "" if torch and torch.cuda.is_available() else "the driver has no device"


def is_simulator_requested() -> bool:
    return bool(knobs.runtime.simulate or knobs.runtime.interpret)


def uses_gpu() -> bool:
    """Never starts CUDA, and holds in a process that was forked after CUDA had started."""
    return not is_simulator_requested() and not why_unavailable()


def try_to_start() -> tuple[CudaLibrary | None, str]:
    """The started library, or None and the reason, which `why_unavailable` gives from then on."""
    from .._C import libruntime

    chosen = knobs.nvidia.libcuda_path
    if chosen not in _started:
        if reason := load(chosen)[1]:
            return None, reason
        try:
            library = libruntime.CudaLibrary(library_file(chosen))
            _started[chosen] = (library, "") if library.device_count() else (None, "the driver has no device")
        except libruntime.DeviceError as error:
            if "CUDA_ERROR_NOT_INITIALIZED" in str(error):
                raise RuntimeError(
                    f"{error}. CUDA cannot be used in a process that was forked after CUDA had started; "
                    "use multiprocessing's 'spawn' method"
                ) from None
            _started[chosen] = None, str(error)
    return _started[chosen]


def started() -> CudaLibrary:
    library, reason = try_to_start()
    if library is None:
        raise RuntimeError(f"there is no GPU ({reason}); TRITON_SIMULATE=sm_80 runs kernels in the simulator")
    return library
