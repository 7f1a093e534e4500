"""Digests of the compiler and its tools, for cache keys. They do not depend on where the files are."""

from __future__ import annotations

import functools
import hashlib
import os

from .. import knobs
from .._package import PACKAGE_DIR

_PAGE_BYTES = 4096
_SAMPLED_PAGES = 16


@functools.cache
def _digest(path: str, size: int, modified: int) -> str:
    with open(path, "rb") as file:
        sample = file.read(_PAGE_BYTES)
        if sample.startswith(b"\x7fELF"):
            # Programs are too large to read. Our modules have a hash of their contents, the build id, in their
            # first page; the releases of `ptxas` differ in size and throughout.
            offsets = range(0, size, size // _SAMPLED_PAGES + 1)
            sample = b"".join(os.pread(file.fileno(), _PAGE_BYTES, offset) for offset in offsets)
        else:
            sample += file.read()
    return hashlib.sha256(b"%d:%s" % (size, sample)).hexdigest()


def file_fingerprint(path: str) -> str:
    status = os.stat(path)
    return _digest(path, status.st_size, status.st_mtime_ns)


@functools.cache
def _package_digest() -> str:
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(PACKAGE_DIR):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            if name.endswith((".py", ".so")):
                digest.update(f"{name}:{file_fingerprint(os.path.join(folder, name))}".encode())
    return digest.hexdigest()


def triton_key() -> str:
    """A string that changes whenever the compiler or the language level does. PyTorch's caches are keyed on it too."""
    return f"{knobs.language.version}-{_package_digest()}"
