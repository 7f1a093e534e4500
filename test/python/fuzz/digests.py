"""Prints a digest of the PTX of each workload and of 500 random kernels, on sm_80 and sm_90.

A change that should move no code leaves the output as it is.
"""

import hashlib
import os
import re
import tempfile

import triton
from workloads import cases
from workloads.case import Tensors

from . import runner
from .generator import generate

RANDOM_KERNELS = 500


def launches(folder):
    for name, make in (cases.EVERYDAY | cases.MODELS).items():
        case = make(Tensors("cpu"), 1)
        yield name, case.kernel, case.args, case.constants | case.options
    for seed in range(RANDOM_KERNELS):
        program, _ = generate(seed)
        arguments = runner.make_arguments(program, runner.make_tensors(program, "cpu"))
        yield f"seed {seed}", runner.load_kernel(program.source(), folder), arguments, program.options


def main():
    triton.knobs.simulator.ptxas = False
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(TRITON_CACHE_DIR=folder, TRITON_DISABLE_LINE_INFO="1", TRITON_SIMULATE="sm_90")
        for name, kernel, arguments, options in launches(folder):
            for arch in "sm80", "sm90":
                try:
                    text = kernel.warmup(*arguments, grid=(1,), arch=arch, **options).asm["ptx"]
                except triton.CompilationError as error:
                    text = error.error_message
                # An assert holds the path of its kernel's temporary file.
                text = re.sub(r"\$text_\w+(\[.*)?", "", text)
                print(name, arch, hashlib.sha256(text.encode()).hexdigest()[:16])


if __name__ == "__main__":
    main()
