"""Files for NVIDIA's tools that need no disk, and vanish however the process ends."""

from typing import IO


def path_of(file: IO[bytes]) -> str:
    """Also valid in a child process that has inherited the file."""
    return f"/proc/self/fd/{file.fileno()}"


def memory_file() -> IO[bytes]:
    from .._C import libruntime

    # Only a file that was opened by name can be leased.
    with open(libruntime.create_memory_file(), "rb") as anonymous:
        return open(path_of(anonymous), "r+b", buffering=0)
