"""A cubin's machine code, from NVIDIA's disassembler."""

import os
import re

from ..compiling.code import disassemble


def get_sass(cubin_asm: bytes, fun: str | None = None) -> str:
    """The code of the function `fun`, or of all."""
    text = disassemble(cubin_asm)
    if fun is None:
        return text
    sections = re.split(r"(?m)^(?=//-+ \.text\.)", text)
    if found := [section for section in sections if re.match(rf"//-+ \.text\.{re.escape(fun)} ", section)]:
        return found[0]
    raise ValueError(f"the cubin has no function {fun!r}")


def extract(file_path: str | os.PathLike[str], fun: str | None) -> str:
    """`get_sass` of a file."""
    with open(file_path, "rb") as file:
        return get_sass(file.read(), fun)
