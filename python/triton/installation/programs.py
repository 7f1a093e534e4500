"""Finds the pieces of NVIDIA's toolkit that are used at run time, in NVIDIA's wheels or an installed toolkit."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

from .driver_library import major_release

# The folders of the CUDA 12 and CUDA 13 wheels. Their `nvidia` package is never imported.
_WHEELS = ("nvidia/cuda_nvcc", "nvidia/cu13")


@functools.cache
def release(path: str) -> tuple[int, ...]:
    """The CUDA release of a tool, as (12, 9, 86); empty if it does not run, or does not tell."""
    with contextlib.suppress(OSError):
        banner = subprocess.run([path, "--version"], stdin=subprocess.DEVNULL, capture_output=True).stdout
        if found := re.search(rb"release (\d+)\.(\d+)(?:, V\d+\.\d+\.(\d+))?", banner):
            return tuple(map(int, found.groups(b"0")))
    return ()


class Tool(NamedTuple):
    path: str

    @property
    def version(self) -> str:
        """The CUDA release, as "12.9"."""
        if not (numbers := release(self.path)):
            raise RuntimeError(f"{self.path} does not tell its CUDA release")
        return f"{numbers[0]}.{numbers[1]}"


def _toolkits() -> list[str]:
    """The folders that may hold an installed toolkit."""
    named = [os.environ[variable] for variable in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(variable)]
    on_path = (shutil.which(tool) for tool in ("ptxas", "nvcc", "nvdisasm"))
    roots = [os.path.dirname(os.path.dirname(os.path.realpath(tool))) for tool in on_path if tool]
    return [*named, *roots, "/usr/local/cuda"]


@functools.cache
def installed(relative: str) -> list[str]:
    """Every copy of a toolkit's file, those of the wheels first."""
    roots = [os.path.join(entry, wheel) for wheel in _WHEELS for entry in sys.path] + _toolkits()
    paths = (os.path.join(root, relative) for root in roots)
    return list(dict.fromkeys(os.path.realpath(path) for path in paths if os.path.isfile(path)))


def find(chosen: str | None, variable: str, relative: str, wheel: str) -> list[str]:
    if chosen:
        if not os.path.isfile(chosen):
            raise FileNotFoundError(f"{variable} is {chosen}, but there is no such file")
        return [os.path.abspath(chosen)]
    if not (found := installed(relative)):
        raise FileNotFoundError(f"cannot find {os.path.basename(relative)}: `pip install {wheel}`, or set {variable}")
    return found


def suits_driver(ptxas: str, libcuda_path: str | None) -> bool:
    """A driver loads the cubins of every minor release within its own major one, and of all before."""
    driver = major_release(libcuda_path)
    return driver is None or release(ptxas)[:1] <= (driver,)


def newest_ptxas(chosen: str | None, libcuda_path: str | None) -> str:
    """The newest whose cubins the driver can load."""
    found = find(chosen, "TRITON_PTXAS_PATH", "bin/ptxas", "nvidia-cuda-nvcc-cu12")
    if len(found) == 1:
        return found[0]
    return max(found, key=lambda path: (suits_driver(path, libcuda_path), release(path)))
