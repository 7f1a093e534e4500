"""Compiled kernels in the disk cache.

An entry is a kernel's files and its metadata, which is written last and holds a checksum of them all. An entry that
fails its checksum is a miss, so a damaged cache costs a compile and never runs a wrong binary.
"""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

from .managers import get_cache_manager

EXTENSIONS = ("ttir", "ptx", "cubin")


class Entry(NamedTuple):
    metadata: dict[str, Any]
    #: By extension.
    files: dict[str, bytes]


def file_stem(name: str) -> str:
    """A kernel's name, made short and plain enough to name its files."""
    return name.replace("/", "_").replace("\0", "_").encode(errors="replace")[:230].decode(errors="ignore")[:150]


def _checksum(key: str, entry: Entry) -> str:
    digest = hashlib.sha256(json.dumps([key, entry.metadata, [len(entry.files[ext]) for ext in EXTENSIONS]]).encode())
    for extension in EXTENSIONS:
        digest.update(entry.files[extension])
    return digest.hexdigest()


def _file_names(name: str, is_for_cpu: bool) -> list[str]:
    """PyTorch 2.16 asks CUDA for a device wherever it sees a `.cubin`, so the code for CPU tensors has another name."""
    return [f"{file_stem(name)}.{ending}" for ending in ("ttir", "ptx", "elf" if is_for_cpu else "cubin", "json")]


def find(key: str, name: str, is_for_cpu: bool = False) -> dict[str, str]:
    """The paths of those of an entry's files that exist, by their names."""
    return get_cache_manager(key).get_files(_file_names(name, is_for_cpu))


def load(key: str, paths: Mapping[str, str]) -> Entry | None:
    """None unless the entry is whole."""
    files = {}
    try:
        for name, path in paths.items():
            with open(path, "rb") as file:
                files[name.rpartition(".")[2].replace("elf", "cubin")] = file.read()
        metadata = dict(json.loads(files.pop("json")))
        checksum = metadata.pop("checksum")
        entry = Entry(metadata, files)
        return entry if checksum == _checksum(key, entry) else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


def save(key: str, name: str, entry: Entry, is_for_cpu: bool = False) -> dict[str, str]:
    """The paths of the files, by their names. A full or read-only disk is a warning."""
    metadata = json.dumps(entry.metadata | {"checksum": _checksum(key, entry)}).encode()
    contents = [*(entry.files[extension] for extension in EXTENSIONS), metadata]
    try:
        return get_cache_manager(key).put_files(dict(zip(_file_names(name, is_for_cpu), contents, strict=True)))
    except OSError as error:
        warnings.warn(
            f"compiled kernels cannot be cached ({error.strerror}); TRITON_CACHE_DIR chooses another folder",
            RuntimeWarning,
            stacklevel=1,
        )
        return {}
