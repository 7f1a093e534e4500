"""A launch as it is kept on disk: a module with its kernel, and a file with its grid and arguments."""

import hashlib
import mmap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .sources import Module, NotPortable

#: Integers may be indices, and are kept up to this many bytes. All other data is replaced by zeros.
_MOST_KEPT = 4 << 20


def _stored(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    if not torch.is_tensor(value):
        raise NotPortable(f"it takes a {type(value).__name__}")
    whole = torch.empty(0, dtype=torch.uint8).set_(value.untyped_storage())
    start = value.storage_offset() * value.element_size()
    is_kept = not value.is_floating_point() and len(whole) <= _MOST_KEPT
    return {"bytes": len(whole), "start": start, "data": whole.clone() if is_kept else None}


def _restored(stored: Any) -> Any:
    if not isinstance(stored, dict):
        return stored
    pages = mmap.mmap(-1, stored["bytes"] + 1, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | 0x4000)  # NORESERVE
    whole = np.frombuffer(pages, np.uint8)
    if stored["data"] is not None:
        whole[:-1] = stored["data"].numpy()
    return whole[stored["start"] :]


def save(folder: Path, kernel: Any, spec: dict[str, Any], grid: tuple[int, ...], args: list[Any], most: int) -> None:
    """Unless this specialisation is there, or `most` others of the kernel."""
    module = Module()
    name = module.spell(kernel)
    constants = ", ".join(f"{key!r}: {module.spell(value)}" for key, value in spec["constants"].items())
    text = f"{module.text()}\nCONSTANTS = {{{constants}}}\n"
    fixed = dict.fromkeys(spec["constants"], "constexpr")
    spec = spec | {"kernel": name, "constants": {}}
    stem = f"{name.strip('_')[:60]}.{hashlib.sha256(f'{text}{spec}'.encode()).hexdigest()[:4]}"
    if (folder / f"{stem}.pt").exists() or len(list(folder.glob(f"{stem[:-4]}*.pt"))) >= most:
        return
    spec["signature"] |= fixed
    kinds = spec["signature"].values()
    stored = [None if kind == "constexpr" else _stored(arg) for kind, arg in zip(kinds, args, strict=False)]
    (folder / f"{stem}.py").write_text(text)
    torch.save((spec, grid, stored), folder / f"{stem}.pt")


@dataclass
class Launch:
    spec: dict[str, Any]
    grid: tuple[int, ...]
    args: tuple[Any, ...]

    def specification(self) -> dict[str, Any]:
        return self.spec

    @classmethod
    def load(cls, path: Path) -> "Launch":
        spec, grid, stored = torch.load(path)
        return cls(spec | {"file": str(path.with_suffix(".py"))}, grid, tuple(map(_restored, stored)))


def find(corpus: Path) -> Iterator[tuple[str, Path]]:
    return ((f"{path.parent.name}.{path.stem}", path) for path in sorted(corpus.glob("*/*.pt")))
