"""Finds the pieces of NVIDIA's toolkit that are used at run time, in NVIDIA's wheels or an installed toolkit."""

from __future__ import annotations

import functools
import os
import re
import sys
from typing import NamedTuple

from ... import knobs

# The folders of the CUDA 12 and CUDA 13 wheels. Their `nvidia` package is never imported.
_WHEELS = ("nvidia/cuda_nvcc", "nvidia/cu13")


class Tool(NamedTuple):
    path: str

    @property
    def version(self) -> str:
        """The CUDA release, as "12.9". This runs the tool, which no compile has to do."""
        import subprocess

        banner = subprocess.run([self.path, "--version"], capture_output=True, text=True, check=True).stdout
        if (release := re.search(r"release (\d+\.\d+)", banner)) is None:
            raise RuntimeError(f"{self.path} does not tell its CUDA release")
        return release[1]


def _toolkits() -> list[str]:
    """The folders that may hold an installed toolkit."""
    named = [os.environ[variable] for variable in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(variable)]
    tools = (os.path.join(folder, tool) for folder in os.get_exec_path() for tool in ("ptxas", "nvcc", "nvdisasm"))
    on_path = [os.path.dirname(os.path.dirname(os.path.realpath(tool))) for tool in tools if os.path.isfile(tool)]
    return [*named, *on_path, "/usr/local/cuda"]


@functools.cache
def _search(relative: str) -> str | None:
    roots = [os.path.join(entry, wheel) for wheel in _WHEELS for entry in sys.path]
    roots += _toolkits()
    paths = [os.path.join(root, relative) for root in roots]
    if relative.startswith("bin/"):
        paths += [os.path.join(folder, os.path.basename(relative)) for folder in os.get_exec_path()]
    return next((os.path.abspath(path) for path in paths if os.path.isfile(path)), None)


def _find(chosen: str | None, variable: str, relative: str, wheel: str) -> str:
    if chosen:
        if not os.path.isfile(chosen):
            raise FileNotFoundError(f"{variable} is {chosen}, but there is no such file")
        return os.path.abspath(chosen)
    if (found := _search(relative)) is None:
        raise FileNotFoundError(f"cannot find {os.path.basename(relative)}: `pip install {wheel}`, or set {variable}")
    return found


def ptxas() -> str:
    return _find(knobs.nvidia.ptxas_path, "TRITON_PTXAS_PATH", "bin/ptxas", "nvidia-cuda-nvcc-cu12")


def libdevice() -> str:
    relative = "nvvm/libdevice/libdevice.10.bc"
    return _find(knobs.nvidia.libdevice_path, "TRITON_LIBDEVICE_PATH", relative, "nvidia-cuda-nvcc-cu12")


def nvdisasm() -> str:
    return _find(knobs.nvidia.nvdisasm_path, "TRITON_NVDISASM_PATH", "bin/nvdisasm", "nvidia-cuda-nvdisasm")
