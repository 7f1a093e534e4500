"""Compiles kernels with an empty cache, from the Python function to the cubin. It needs no GPU."""

import functools
import importlib.util
import resource
import time
from pathlib import Path
from typing import Any

import triton
import triton.language

from . import peak_megabytes, serve


@functools.cache
def load_module(file: str) -> Any:
    spec = importlib.util.spec_from_file_location(Path(file).stem, file)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def compile_specification(spec: dict[str, Any], capability: int) -> Any:
    from triton.backends.compiler import GPUTarget
    from triton.compiler import ASTSource

    module = load_module(spec["file"])
    constants = spec["constants"] | getattr(module, "CONSTANTS", {})
    hints = {(index,): [["tt.divisibility", 16]] for index in spec["divisible"]}
    source = ASTSource(getattr(module, spec["kernel"]), spec["signature"], constants, hints)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=spec["options"])


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def measure(specs: dict[str, Any], capability: int, folder: str) -> dict[str, Any]:
    rows = {}
    for name, spec in specs.items():
        load_module(spec["file"])
        start, cpu_start = time.perf_counter(), cpu_seconds()
        try:
            compiled = compile_specification(spec, capability)
        except Exception as error:
            rows[name] = {"error": f"{type(error).__name__}: {error}"}
            continue
        rows[name] = {
            "compile_ms": (time.perf_counter() - start) * 1e3,
            "cpu_ms": (cpu_seconds() - cpu_start) * 1e3,
            "peak_mb": peak_megabytes(),
            "shared": compiled.metadata.shared,
            "spills": getattr(compiled.metadata, "n_spills", None),  # Upstream learns them from the driver.
            "warps": compiled.metadata.num_warps,
            # Pointers that follow the kernel's own parameters: the bytes that each program needs behind them.
            "scratch": [
                getattr(compiled.metadata, field)
                for field in ("global_scratch_size", "profile_scratch_size")
                if hasattr(compiled.metadata, field)
            ],
        }
        Path(folder, f"{name}.ptx").write_text(compiled.asm["ptx"])
        Path(folder, f"{name}.cubin").write_bytes(compiled.asm["cubin"])
    return rows


if __name__ == "__main__":
    serve(measure)
