"""Adds a library's launches to a corpus. Run it from `benchmarks`, in a Python that has the library's requirements.

usage: python -m corpus.capture LIBRARY CORPUS [CHECKOUT]
"""

import argparse
import random
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch.utils._python_dispatch import TorchDispatchMode

import triton
from triton.launching.binding import launch_options, pack
from workloads.inductor_graphs import GeneratedKernel, describe_launch

from . import launches
from .programs import LIBRARIES
from .sources import NotPortable

#: Of one kernel.
MOST_SPECIALISATIONS = 3


class SkippedProducts(TorchDispatchMode):
    def __torch_dispatch__(self, func: Any, types: object, args: Any = (), kwargs: Any = None) -> Any:
        is_product = func.overloadpacket in (torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm)
        if is_product and "out" in (kwargs or {}):
            return kwargs["out"]
        if is_product and not kwargs:
            left, right = [arg for arg in args if torch.is_tensor(arg)][-2:]
            return left.new_empty(*left.shape[:-1], right.shape[-1])
        return func(*args, **(kwargs or {}))

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True


def capture(library: str, folder: Path, checkout: Path) -> None:
    from torch._inductor.runtime.triton_heuristics import CachingAutotuner

    def save(kernel: Any, spec: dict[str, Any], grid: Any, args: list[Any]) -> None:
        try:
            if all(grid):
                launches.save(folder, kernel, spec, tuple(map(int, grid)), args, MOST_SPECIALISATIONS)
        except NotPortable as reason:
            print(f"{kernel.__name__} is left out: {reason}", file=sys.stderr)

    def run(kernel: Any, *args: object, grid: Any, warmup: bool, **kwargs: object) -> None:
        bound = kernel.signature.bind(*args, **{name: kwargs[name] for name in kwargs.keys() & kernel.arg_names})
        bound.apply_defaults()
        packed, options = pack(kernel, kwargs, bound.arguments), launch_options(kernel, kwargs)
        spec = {
            "signature": packed.signature,
            "constants": {kernel.arg_names[path[0]]: value for path, value in packed.constants.items()},
            "divisible": [path[0] for path, facts in packed.attrs.items() if facts],
            "options": {name: value for name, value in options.items() if name not in kernel.arg_names},
        }
        if not warmup:
            save(kernel, spec, grid(bound.arguments) if callable(grid) else grid, list(bound.arguments.values()))

    def run_generated(tuner: Any, *args: object, **kwargs: object) -> None:
        if not tuner.launchers:
            tuner.precompile()
        kernel = GeneratedKernel(tuner, tuner.launchers[0].config)
        save(tuner.fn, kernel.specification(), *describe_launch(kernel, args))

    prune = triton.runtime.Autotuner.prune_configs

    def draw_config(tuner: Any, kwargs: dict[str, object]) -> list[triton.Config]:
        return [random.Random(f"{tuner.base_fn.__name__} {len(tuner.cache)}").choice(prune(tuner, kwargs))]

    with (
        triton.sim.cuda(),
        mock.patch.object(triton.JITFunction, "run", run),
        mock.patch.object(triton.runtime.Autotuner, "prune_configs", draw_config),
        mock.patch.object(CachingAutotuner, "run", run_generated),
        SkippedProducts(),
    ):
        torch.manual_seed(0)
        for program in LIBRARIES[library](checkout):
            try:
                program()
            except Exception as error:  # Many need another package, or the results of their kernels.
                print(f"a program stopped early: {error!r:.200}", file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", choices=LIBRARIES)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("checkout", type=Path, nargs="?", default=Path())
    options = parser.parse_args()
    sys.path[:0] = [str(options.checkout), str(options.checkout / "src")]
    (options.corpus / options.library).mkdir(parents=True, exist_ok=True)
    capture(options.library, options.corpus / options.library, options.checkout)
