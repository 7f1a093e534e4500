"""Chooses where the files under a key are kept."""

import base64

from .. import knobs
from .folders import CacheManager, FileCacheManager


def _base32(key: str) -> str:
    """The name of the folder for a hexadecimal key. PyTorch calls this to find cubins."""
    return base64.b32encode(bytes.fromhex(key)).decode().rstrip("=")


def get_cache_manager(key: str) -> CacheManager:
    chosen = knobs.cache.manager_class
    if chosen is None and knobs.cache.remote_manager_class is not None:
        from .remote import RemoteCacheManager as chosen
    return (chosen or FileCacheManager)(_base32(key))


def get_dump_manager(key: str) -> CacheManager:
    return FileCacheManager(_base32(key), dump=True)


def get_override_manager(key: str) -> CacheManager:
    return FileCacheManager(_base32(key), override=True)
