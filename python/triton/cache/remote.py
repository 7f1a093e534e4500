"""A cache that many machines share, behind each one's own folder."""

from __future__ import annotations

import functools
import io
import os
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from .. import knobs
from .folders import FileCacheManager

if TYPE_CHECKING:
    from redis import Redis

T = TypeVar("T")

_TIMEOUT_SECONDS = 2
#: How long a server that has failed is left alone.
_PAUSE_SECONDS = 60
_MOST_ENTRY_BYTES = 1 << 30


class RemoteCacheBackend(ABC):
    """Stores bytes under a key and a name. TRITON_REMOTE_CACHE_BACKEND names a subclass."""

    def __init__(self, key: str) -> None:  # noqa: B027
        pass

    @abstractmethod
    def get(self, filenames: list[str]) -> dict[str, bytes]:
        """The contents of those of the files that exist."""

    @abstractmethod
    def put(self, filename: str, data: bytes) -> None: ...


@functools.cache
def _client(host: str, port: int) -> Redis:
    try:
        from redis import Redis, backoff, retry
    except ImportError:
        raise ImportError("a cache on Redis needs its client: `pip install redis`") from None
    return Redis(
        host,
        port,
        socket_timeout=_TIMEOUT_SECONDS,
        socket_connect_timeout=_TIMEOUT_SECONDS,
        retry=retry.Retry(backoff.NoBackoff(), 0),
    )


class RedisRemoteCacheBackend(RemoteCacheBackend):
    """The server that `triton.knobs.redis` names."""

    def __init__(self, key: str) -> None:
        self._key = key
        self._redis = _client(knobs.redis.host, knobs.redis.port)

    def _name(self, filename: str) -> str:
        return knobs.redis.key_format.format(key=self._key, filename=filename)

    def get(self, filenames: list[str]) -> dict[str, bytes]:
        found = self._redis.mget(list(map(self._name, filenames)))
        return {name: data for name, data in zip(filenames, found, strict=True) if data is not None}

    def put(self, filename: str, data: bytes) -> None:
        self._redis.set(self._name(filename), data)


class _Health:
    """What this process has seen of the server. Each kind of trouble is one warning."""

    def __init__(self) -> None:
        self.paused_until = 0.0
        self._warned: dict[str, int] = {}

    def warn(self, trouble: str, error: Exception) -> None:
        if trouble not in self._warned and self._warned.setdefault(trouble, me := threading.get_ident()) == me:
            message = f"the shared kernel cache {trouble} ({type(error).__name__}: {error}); compiling here instead"
            warnings.warn(message, RuntimeWarning, stacklevel=1)


_health = _Health()


class RemoteCacheManager(FileCacheManager):
    """Asks the backend for what the local folder lacks, and hands it all that is stored.

    Files that belong together travel as one archive, so that no reader mixes two writers' and damage shows.
    """

    def __init__(self, key: str, override: bool = False, dump: bool = False) -> None:
        super().__init__(key, override, dump)
        if (backend := knobs.cache.remote_manager_class) is None:
            raise RuntimeError("RemoteCacheManager needs TRITON_REMOTE_CACHE_BACKEND, as 'module:Class'")
        self._backend_class = backend
        self._is_shared = not (override or dump)

    def _ask(self, request: Callable[[RemoteCacheBackend], T]) -> T | None:
        if not self._is_shared or time.monotonic() < _health.paused_until:
            return None
        try:
            return request(self._backend_class(self.key))
        except ImportError:
            raise
        except Exception as error:  # A backend may be anyone's, and fail in any way.
            _health.paused_until = time.monotonic() + _PAUSE_SECONDS
            _health.warn("does not answer", error)
            return None

    def _upload(self, name: str, files: Mapping[str, bytes]) -> None:
        import zipfile

        with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for filename, data in files.items():
                archive.writestr(filename, data)
        self._ask(lambda backend: backend.put(name, buffer.getvalue()))

    def _download(self, name: str) -> dict[str, str]:
        """Copies an archive's files into the local folder, and gives their paths."""
        import zipfile

        if (data := (self._ask(lambda backend: backend.get([name])) or {}).get(name)) is None:
            return {}
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MOST_ENTRY_BYTES:
                    raise ValueError("it is too large")
                files = {os.path.basename(filename): archive.read(filename) for filename in archive.namelist()}
            return {filename: FileCacheManager.put(self, data, filename) for filename, data in files.items()}
        except OSError:  # Storing the kernel warns of the disk.
            return {}
        except Exception as error:  # Damaged bytes raise many kinds.
            _health.warn("holds a damaged entry", error)
            return {}

    def get_files(self, filenames: Sequence[str]) -> dict[str, str]:
        if not all(map(self.has_file, filenames)):
            self._download(filenames[-1])
        return {name: self._make_path(name) for name in filenames if self.has_file(name)}

    def put_files(self, files: Mapping[str, bytes]) -> dict[str, str]:
        self._upload(list(files)[-1], files)
        return {filename: FileCacheManager.put(self, data, filename) for filename, data in files.items()}

    def get_file(self, filename: str) -> str | None:
        return self.get_files([filename]).get(filename)

    def put(self, data: bytes | str, filename: str, binary: bool = True) -> str:
        return self.put_files({filename: data if isinstance(data, bytes) else str(data).encode()})[filename]

    def get_group(self, filename: str) -> dict[str, str] | None:
        return super().get_group(filename) or self._download(f"__grp__{filename}") or None

    def put_group(self, filename: str, group: dict[str, str]) -> str:
        files = {}
        for name, path in group.items():
            with open(self._make_path(name) if self.has_file(name) else path, "rb") as file:
                files[name] = file.read()
        self._upload(f"__grp__{filename}", files)
        return FileCacheManager(self.key).put_group(filename, group)
