"""Builds and controls a stand-in `libcuda` with two devices; `Driver.cpp` says what it checks."""

import ctypes
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

OUT_OF_MEMORY = 2
PINNED = -1


def find_cuda_header() -> Path | None:
    wheels = [Path(entry, "nvidia", wheel) for entry in sys.path for wheel in ("cu13", "cuda_runtime")]
    roots = [*wheels, Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
    return next((root / "include" for root in roots if (root / "include/cuda.h").is_file()), None)


def build(folder: Path) -> Path | None:
    """The library; None on a machine that has no C++ compiler or no `cuda.h`."""
    compiler, include = shutil.which("clang++-22") or shutil.which("c++"), find_cuda_header()
    if compiler is None or include is None:
        return None
    source, library = Path(__file__).with_name("Driver.cpp"), folder / "libcuda.so.1"
    flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-isystem", str(include)]
    subprocess.run([compiler, *flags, source, "-o", library], check=True)
    return library


class Launch(NamedTuple):
    name: str
    device: int
    grid: tuple[int, ...]
    threads: int
    shared: int
    stream: int
    attributes: list[int]
    #: As many bytes of each as the cubin says that it has.
    parameters: list[bytes]


def read_launch(logged: list[str]) -> Launch:
    name, *words = logged
    device, x, y, z, threads, shared, stream = map(int, words[:7])
    attributes, parameters = list(map(int, words[7].split(",")[1:])), list(map(bytes.fromhex, words[8:]))
    return Launch(name, device, (x, y, z), threads, shared, stream, attributes, parameters)


class StandInCuda:
    """One loaded copy of the library."""

    def __init__(self, path: Path, capability: int = 80, logging: bool = True) -> None:
        self.path = path
        self._library = ctypes.CDLL(str(path))
        self._library.standInTakeLog.restype = ctypes.c_char_p
        self._library.standInCreateStream.restype = ctypes.c_uint64
        self._library.standInConfigure(capability, logging)
        self._lines: list[str] = []

    def set_version(self, version: int) -> None:
        """Be a driver for this release of CUDA, as 12040 for 12.4."""
        self._library.standInSetVersion(version)

    def set_device(self, device: int) -> None:
        self._library.standInSetDevice(device)

    def create_context(self, device: int) -> None:
        self._library.standInCreateContext(device)

    def current_device(self) -> int:
        return self._library.standInDevice()

    def map(self, tensor: Any, device: int = 0) -> Any:
        """Have a PyTorch tensor count as memory of `device`."""
        self._library.standInMap(ctypes.c_uint64(tensor.data_ptr()), ctypes.c_uint64(tensor.nbytes), device)
        return tensor

    def create_stream(self, device: int = 0, capturing: bool = False) -> int:
        return self._library.standInCreateStream(device, capturing)

    def fail_next(self, call: str, result: int = OUT_OF_MEMORY) -> None:
        self._library.standInFailNext(call.encode(), result)

    def log(self, kind: str) -> list[list[str]]:
        """The words after `kind` on each line that has been logged with it."""
        self._lines += self._library.standInTakeLog().decode().splitlines()
        return [words[1:] for words in map(str.split, self._lines) if words[0] == kind]

    def launches(self) -> list[Launch]:
        return list(map(read_launch, self.log("launch")))
