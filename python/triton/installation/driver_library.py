"""Opens `libcuda` without starting CUDA. `chosen` is TRITON_LIBCUDA_PATH."""

from __future__ import annotations

import contextlib
import functools
import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import ctypes


def library_file(chosen: str | None) -> str:
    return os.path.join(chosen, "libcuda.so.1") if chosen and os.path.isdir(chosen) else chosen or "libcuda.so.1"


@functools.cache
def load(chosen: str | None) -> tuple[ctypes.CDLL | None, str]:
    """The library, not started; or None and the reason."""
    import ctypes

    path = library_file(chosen)
    try:
        return ctypes.CDLL(path), ""
    except OSError as error:
        if chosen and not os.path.exists(path):
            raise FileNotFoundError(f"TRITON_LIBCUDA_PATH leads to {path}, but there is no such file") from None
        return None, str(error)


@functools.cache
def major_release(chosen: str | None) -> int | None:
    """The latest major release of CUDA whose cubins the driver loads; None if there is no driver."""
    import ctypes

    version = ctypes.c_int()
    with contextlib.suppress(FileNotFoundError, AttributeError):
        if library := load(chosen)[0]:
            library.cuDriverGetVersion(ctypes.byref(version))  # The one call that needs no `cuInit`.
    return version.value // 1000 or None
