"""Names that programs import from here."""

from .. import knobs
from ..cache.fingerprint import triton_key
from ..cache.managers import (
    CacheManager,
    FileCacheManager,
    _base32,
    get_cache_manager,
    get_dump_manager,
    get_override_manager,
)
from ..cache.remote import RedisRemoteCacheBackend, RemoteCacheBackend, RemoteCacheManager

__all__ = [
    "CacheManager",
    "FileCacheManager",
    "RedisRemoteCacheBackend",
    "RemoteCacheBackend",
    "RemoteCacheManager",
    "_base32",
    "get_cache_manager",
    "get_dump_manager",
    "get_override_manager",
    "knobs",
    "triton_key",
]
