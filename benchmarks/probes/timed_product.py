"""Compiles the kernel of the published times under Triton 3.0, whose interface this is."""

import os
import re
from pathlib import Path
from typing import Any

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, AttrsDescriptor

from . import serve
from .compile import load_module


def measure(source: str, stem: str, capability: int, types: list[str], values: dict[str, int], **rest: Any) -> int:
    """The sizes that `values` lacks are parameters, of which those in `rest["divisible"]` are multiples of 16."""
    sizes = [name for name in "MNK" if name not in values]
    file = Path(stem).with_name(f"product_{''.join(sizes)}.py")
    file.write_text(re.sub(rf"\b([{''.join(sizes)} ]): tl.constexpr", r"\1", Path(source).read_text()))
    kernel = load_module(str(file)).product
    os.environ |= {"TRITON_F32_DEFAULT": rest["precision"], "TRITON_ALWAYS_COMPILE": "1"}
    position = kernel.arg_names.index
    signature = dict(enumerate(f"*{name}" for name in types)) | {position(name): "i32" for name in sizes}
    hints = AttrsDescriptor([0, 1, 2, *(position(name) for name in sizes if name in rest["divisible"])], [])
    constants = {position(name): value for name, value in values.items()}
    compiled = triton.compile(
        ASTSource(kernel, signature, constants, hints), GPUTarget("cuda", capability, 32), rest["options"]
    )
    Path(f"{stem}.ptx").write_text(compiled.asm["ptx"])
    Path(f"{stem}.cubin").write_bytes(compiled.asm["cubin"])
    return compiled.metadata.shared


if __name__ == "__main__":
    serve(measure)
