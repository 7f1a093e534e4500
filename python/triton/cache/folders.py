"""Folders of files that are found by a key. Each file appears whole or not at all."""

from __future__ import annotations

import contextlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from .. import knobs


class CacheManager(ABC):
    """The files under one key. TRITON_CACHE_MANAGER names a subclass to use in place of `FileCacheManager`."""

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        self.key = key

    @abstractmethod
    def get_file(self, filename: str) -> str | None:
        """The path of a local copy, or None if there is no such file."""

    @abstractmethod
    def put(self, data: bytes | str, filename: str, binary: bool = True) -> str:
        """Store a file and return its path. Text is stored as UTF-8."""

    @abstractmethod
    def get_group(self, filename: str) -> dict[str, str] | None:
        """What `put_group` stored, if all of its files still exist."""

    @abstractmethod
    def put_group(self, filename: str, group: dict[str, str]) -> str:
        """Store a map from the names of files to their paths."""

    def get_files(self, filenames: Sequence[str]) -> dict[str, str]:
        """The paths of those that exist, of files that `put_files` has stored together."""
        return {name: path for name in filenames if (path := self.get_file(name))}

    def put_files(self, files: Mapping[str, bytes]) -> dict[str, str]:
        """Store files in this order, and return their paths."""
        return {name: self.put(data, name) for name, data in files.items()}


class FileCacheManager(CacheManager):
    """Keeps the files in a folder named after the key. Any number of processes may share it."""

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        super().__init__(key)
        root = knobs.cache.dump_dir if dump else knobs.cache.override_dir if override else knobs.cache.dir
        self.cache_dir = os.path.join(root, key)

    def _make_path(self, filename: str) -> str:
        return os.path.join(self.cache_dir, filename)

    def has_file(self, filename: str) -> bool:
        return os.path.isfile(self._make_path(filename))

    def get_file(self, filename: str) -> str | None:
        return self._make_path(filename) if self.has_file(filename) else None

    def put(self, data: bytes | str, filename: str, binary: bool = True) -> str:
        os.makedirs(self.cache_dir, exist_ok=True)
        # The draft is outside the key's folder, where PyTorch would bundle one that a killed process has left.
        draft = f"{self.cache_dir}.{os.urandom(8).hex()}.tmp"
        try:
            with open(draft, "xb") as file:
                file.write(data if isinstance(data, bytes) else str(data).encode())
            os.replace(draft, self._make_path(filename))
        except BaseException:
            with contextlib.suppress(OSError):
                os.unlink(draft)
            raise
        return self._make_path(filename)

    def get_group(self, filename: str) -> dict[str, str] | None:
        try:
            with open(self._make_path(f"__grp__{filename}"), "rb") as file:
                group = json.load(file)["child_paths"]
        except (OSError, ValueError, KeyError):
            return None
        return group if all(map(os.path.isfile, group.values())) else None

    def put_group(self, filename: str, group: dict[str, str]) -> str:
        return self.put(json.dumps({"child_paths": group}), f"__grp__{filename}")
