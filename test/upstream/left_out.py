"""The names of upstream Triton that Nereid leaves out on purpose; docs/compatibility.md has the same list."""

import re

_LEFT_OUT = {
    "Proton": r"triton\.profiler|_proton$",
    "AMD's part of the native module": r"\.libtriton\.amd\b",
    "upstream's own IR builder": r"\.to_ir$|\.code_generator\b|\.interpreter\.(interpreter_builder|_patch_lang)",
    "upstream's use of a C compiler and of cuBLAS": r"\.runtime\.build\b|\.testing\.cublas$",
    "the inside of an asynchronous compile": r"\.FutureKernel$|\.AsyncCompileMode\.submit$",
    "the length of upstream's error listings": r"\.source_line_count_max_in_message$",
}


def why_left_out(name: str) -> str | None:
    return next((reason for reason, pattern in _LEFT_OUT.items() if re.search(pattern, name)), None)
