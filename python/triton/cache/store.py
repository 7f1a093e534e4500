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


def find(key: str, name: str) -> dict[str, str]:
    """The paths of those of an entry's files that exist, by their names."""
    manager, stem = get_cache_manager(key), file_stem(name)
    return manager.get_files([f"{stem}.{extension}" for extension in (*EXTENSIONS, "json")])


def load(key: str, paths: Mapping[str, str]) -> Entry | None:
    """None unless the entry is whole."""
    files = {}
    try:
        for name, path in paths.items():
            with open(path, "rb") as file:
                files[name.rpartition(".")[2]] = file.read()
        metadata = dict(json.loads(files.pop("json")))
        checksum = metadata.pop("checksum")
        entry = Entry(metadata, files)
        return entry if checksum == _checksum(key, entry) else None
    except (OSError, ValueError, TypeError, KeyError):
        return None


def save(key: str, name: str, entry: Entry) -> dict[str, str]:
    """The paths of the files, by their names. A full or read-only disk is a warning."""
    manager, stem = get_cache_manager(key), file_stem(name)
    files = entry.files | {"json": json.dumps(entry.metadata | {"checksum": _checksum(key, entry)}).encode()}
    try:
        return manager.put_files({f"{stem}.{extension}": data for extension, data in files.items()})
    except OSError as error:
        warnings.warn(
            f"compiled kernels cannot be cached ({error.strerror}); TRITON_CACHE_DIR chooses another folder",
            RuntimeWarning,
            stacklevel=1,
        )
        return {}
