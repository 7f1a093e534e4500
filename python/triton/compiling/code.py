"""A compiled kernel's code at each stage."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from . import native

STAGES = ("ttir", "ttgir", "llir", "ptx", "cubin")


class AsmDict(Mapping[str, Any]):
    """`ttir`, `ttgir`, `llir` and `ptx` as text, and `cubin` as bytes; `sass` too, with NVIDIA's disassembler.

    Printing the TTGIR and the LLVM IR is a good part of a compile, and few programs read them. The compiler is
    deterministic, so they are made from the TTIR when they are first asked for.
    """

    def __init__(self, code: dict[str, Any], settings: dict[str, Any], assemble: Callable[[], bytes] = bytes) -> None:
        self._assemble = assemble
        self._code = code
        self._settings = settings

    def __getitem__(self, stage: str) -> Any:
        if not self._code.get(stage):
            if stage in ("ttgir", "llir"):
                texts = native.lower(native.parse_ttir(self._code["ttir"], "ttir"), self._settings, texts=True)
                self._code |= {"ttgir": texts["ttgir"], "llir": texts["llir"]}
            elif stage == "cubin":
                self._code["cubin"] = self._assemble()
            elif stage == "sass":
                self._code["sass"] = disassemble(self["cubin"])
        return self._code[stage]

    def __contains__(self, stage: object) -> bool:
        return stage in STAGES

    def __iter__(self) -> Iterator[str]:
        return iter(STAGES)

    def __len__(self) -> int:
        return len(STAGES)

    def __repr__(self) -> str:
        return repr(dict(self))


def disassemble(cubin: bytes, *flags: str) -> str:
    import subprocess

    from ..targets import toolkit
    from ..targets.memory_files import memory_file, path_of

    with memory_file() as file:
        file.write(cubin)
        command = [toolkit.nvdisasm(), "--print-code", *flags, path_of(file)]
        result = subprocess.run(command, capture_output=True, text=True, pass_fds=[file.fileno()])
    if result.returncode != 0:
        raise RuntimeError(f"nvdisasm failed: {result.stderr.strip()}")
    return result.stdout
