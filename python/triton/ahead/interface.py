"""What the C functions for one compiled kernel take. Its header holds this for the linker."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_DIRECTIVE = "// nereid-linker: "
_KEYWORDS = frozenset(
    """auto bool case catch char const default delete do double enum explicit export extern false float friend goto
    inline int long namespace new operator private protected public register restrict short signed sizeof static struct
    switch template this throw true typedef union unsigned using virtual void volatile""".split()
)


def c_name(name: str) -> str:
    """A Python identifier as one of C and C++."""
    return f"{name}_" if name in _KEYWORDS or name.startswith(("nereid_", "algo_id")) else name


def checked_identifier(name: str, flag: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or name in _KEYWORDS:
        raise ValueError(f"{flag} must be an identifier of C, not {name!r}")
    return name


class Argument(NamedTuple):
    name: str
    c_type: str
    #: 16 if it must be a multiple of that, 1 if it must be 1, else 0.
    hint: int = 0


def prototype(function: str, arguments: list[Argument], last: str = "") -> str:
    parameters = ["CUstream nereid_stream", *(f"{each.c_type} {each.name}" for each in arguments), last]
    return f"CUresult {function}({', '.join(filter(None, parameters))})"


def header(declarations: str) -> str:
    guarded = f'#ifdef __cplusplus\nextern "C" {{\n#endif\n\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n'
    return f"#pragma once\n\n#include <cuda.h>\n#include <stdint.h>\n\n{guarded}"


class Interface(NamedTuple):
    #: What the linker calls the function that chooses among kernels.
    name: str
    #: Names the constants and options. Kernels that share it differ only in their hints.
    algorithm: str
    function: str
    arguments: list[Argument]

    @property
    def passed(self) -> list[Argument]:
        return [each for each in self.arguments if each.hint != 1]

    def declarations(self) -> str:
        name = self.function
        return f"void load_{name}(void);\nvoid unload_{name}(void);\n{prototype(name, self.passed)};\n"

    def directive(self) -> str:
        return f"{_DIRECTIVE}{json.dumps(self)}\n"


def read_interface(path: str) -> Interface:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        lines = [line.removeprefix(_DIRECTIVE) for line in file if line.startswith(_DIRECTIVE)]
    try:
        name, algorithm, function, arguments = json.loads(lines[0])
        return Interface(name, algorithm, function, [Argument(*each) for each in arguments])
    except (IndexError, TypeError, ValueError):
        raise ValueError(f"{path} is not a header that `python -m triton.tools.compile` wrote") from None
