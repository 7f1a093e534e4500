"""Launches a random kernel, compares with NumPy, and shrinks one that fails."""

import functools
import os
import re
import runpy
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

import sass_checks
import triton
from triton.backends.nvidia.driver import CudaDriver
from triton.tools.tensor_descriptor import TensorDescriptor

from . import facts, oracle

TORCH_NAMES = {"int1": "bool", "float8e5": "float8_e5m2", "float8e4nv": "float8_e4m3fn"}
SETTINGS = {"TRITON_VERIFY_PASSES": "1", "TRITON_SIM_GLOBAL_RACES": "1"}
RARE_TARGETS = {6: "sm_100", 14: "sm_89", 22: "sm_120", 30: "sm_89"}
#: What a passed kernel is counted under, and the sign of it in the PTX.
FEATURES = {"roles": "setmaxnreg", "inferred copies": r"(?s)setmaxnreg.*tensor\.4d", "clusters": r"barrier\.cluster"}
IMPORTS = "import triton\nimport triton.language as tl\n\n\n"


@dataclass(frozen=True)
class Failure:
    message: str
    #: Whether it has left the GPU unusable for the rest of the process.
    is_sticky: bool = False

    @property
    def kind(self):
        """What stays the same while the kernel shrinks."""
        lines = self.message.splitlines()
        line = lines[-1] if lines[0].startswith("CompilationError") else lines[0]
        return re.sub(r"\S*/\S*|\b0x\w+|\d+|\b(?:in|out)_\w+", "", line)[:70]


def uses_gpu():
    return CudaDriver.is_active()


def device_is_usable():
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


def choose_target(seed, target=None):
    """Half the seeds simulate an H100 and most others an A100, each with its own order of warps. A GPU runs all."""
    if not uses_gpu():
        os.environ["TRITON_SIMULATE"] = target or ("sm_90" if seed % 2 else RARE_TARGETS.get(seed % 32, "sm_80"))
        os.environ["TRITON_SIM_SEED"] = str(seed)
    if assemblers := _assemblers():
        os.environ["TRITON_PTXAS_PATH"] = assemblers[seed // 32 % len(assemblers)]
    triton.knobs.refresh_knobs()


@functools.cache
def _assemblers():
    return list(sass_checks.assemblers().values())


def make_tensors(program, device):
    """The program's buffers. For some seeds they start one element after an aligned address."""
    skew = int(program.seed % 7 == 0 and not re.search(r"descriptor|\bd\d", program.body))
    tensors = {}
    for name, buffer in program.make_buffers().items():
        dtype = getattr(torch, TORCH_NAMES.get(buffer.dtype.base, buffer.dtype.base))
        tensors[name] = torch.empty(skew + buffer.data.size, dtype=dtype, device=device)[skew:]
        tensors[name].copy_(torch.from_numpy(buffer.data))
    return tensors


def make_arguments(program, tensors):
    return program.make_arguments(tensors, int, TensorDescriptor)


def load_kernel(source, folder):
    path = Path(tempfile.mkdtemp(dir=folder)) / "kernel.py"
    path.write_text(IMPORTS + source)
    return runpy.run_path(str(path))["kernel"]


def check(program, expected, folder, check_facts=False, check_sass=False):
    """Launches `program`. Gives a `Failure`, "passed" and its features, or "too large" for the GPU."""
    device = triton.runtime.driver.active.get_active_torch_device()
    tensors = make_tensors(program, device)
    arguments = make_arguments(program, tensors)
    try:
        kernel, grid, options = load_kernel(program.source(), folder), (program.grid,), program.options
        if check_facts:
            options = facts.with_facts_asserted(kernel, grid, arguments, options, folder)
        if check_sass and (faults := sass_checks.faults(kernel.warmup(*arguments, grid=grid, **options).asm["sass"])):
            return Failure(faults[0])
        ptx = kernel[grid](*arguments, **options).asm["ptx"]
        results = {name: tensors[name].cpu() for name in expected}
    except Exception as error:
        if isinstance(error, triton.OutOfResources) or "each thread would hold" in str(error):
            return "too large"
        return Failure(f"{type(error).__name__}: {error}", is_sticky=not device_is_usable())
    for name, want in expected.items():
        got = (results[name].double() if want.dtype.exact else results[name]).numpy()
        if (wrong := np.flatnonzero((got != want.data) & ~(np.isnan(got) & np.isnan(want.data)))).size:
            first = wrong[0]
            return Failure(
                f"wrong result\n{name}[{first}] is {got[first]}, not {want.data[first]}; {wrong.size} differ"
            )
    return "".join(["passed", *(f", {name}" for name, sign in FEATURES.items() if re.search(sign, ptx))])


def _edits(statement):
    """What may stand in the place of `statement`, the boldest first."""
    yield ()
    if statement.plainer and statement.plainer != statement.text:
        yield (replace(statement, text=statement.plainer),)
    for part in ("body", "otherwise"):
        if block := getattr(statement, part):
            yield block
            yield from ((replace(statement, **{part: smaller}),) for smaller in _smaller_blocks(block))
    if unmasked := re.fullmatch(r"(tl\.store\(.*?, v\d+), mask=.*", statement.text):
        yield (replace(statement, text=unmasked[1] + ")"),)


def _smaller_blocks(block):
    for index in reversed(range(len(block))):
        for replacement in _edits(block[index]):
            yield (*block[:index], *replacement, *block[index + 1 :])


def _smaller_programs(program):
    if program.grid > 1:
        yield replace(program, grid=1)
    for statements in _smaller_blocks(program.statements):
        yield replace(program, statements=statements)


def _has_no_endless_loop(program):
    return all(f"{counter} += 1" in program.body for counter in re.findall(r"while (\w+)", program.body))


def shrink(program, failure, folder, **checks):
    """Yields ever smaller programs that fail as `program` does, each with its failure."""
    position, shrunk = 0, False
    while True:
        candidates = list(_smaller_programs(program))
        for index, candidate in enumerate(candidates[position:], position):
            try:
                expected = candidate.evaluate() if _has_no_endless_loop(candidate) else None
            except (oracle.Unspecified, NameError, SyntaxError):
                continue
            found = expected is not None and check(candidate, expected, folder, **checks)
            if isinstance(found, Failure) and found.is_sticky:
                return
            if isinstance(found, Failure) and found.kind == failure.kind:
                program, failure, position, shrunk = candidate, found, index, True
                yield program, failure
                break
        else:
            if not shrunk:
                return
            position, shrunk = 0, False


def describe(program, failure=None):
    scalars = {name: value for name, value in program.scalars.items() if name in program.parameters}
    launch = f"seed {program.seed}, grid ({program.grid},), {program.options}, {scalars}"
    return f"{launch}\n{program.source()}\n{failure.message if failure else ''}"
