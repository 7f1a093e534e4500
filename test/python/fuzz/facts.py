"""Runs a kernel with an assertion for every fact that the compiler has concluded about its values."""

import subprocess
import sys
from pathlib import Path


def with_facts_asserted(kernel, grid, arguments, options, folder):
    """The options under which a launch of `kernel` asserts its strides, alignments and ranges."""
    plain, checked = Path(folder, "plain.ttir"), Path(folder, "checked.ttir")
    plain.write_text(kernel.warmup(*arguments, grid=grid, **options).asm["ttir"])
    passes = ["-triton-lower-descriptors", "-ttg-scalarize-increments", "-ttg-check-index-division"]
    command = [sys.executable, "-m", "triton.tools.opt", plain, *passes, "-ttg-assert-axis-facts"]
    subprocess.run([*command, "-mlir-print-debuginfo", "-o", checked], check=True)
    return options | {"ir_override": str(checked)}
