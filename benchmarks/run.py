"""Measures this compiler beside upstream Triton, in one run and with one `ptxas`.

docs/performance.md describes the method. Each kernel's PTX and SASS are left in the output folder.
"""

import argparse
import compileall
import fnmatch
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path

import feature_table
import gpu_table
import host_table
import kernel_table
import predicted_table
import triton
from contenders import HERE, Contender
from tables import Summary
from triton.backends.nvidia.driver import CudaDriver
from workloads import cases, gpu_cases, inductor_graphs
from workloads.case import Case, Tensors

PARTS = (
    "gpu",
    "kernels",
    "inductor",
    "predicted",
    "schedules",
    "sizes",
    "start-up",
    "launch",
    "simulator",
    "checks",
    "scaling",
)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", default=["*"], help="names or patterns, such as 'matmul*'; default: all")
    parser.add_argument("--arch", type=int, nargs="+", choices=[80, 90], help="default: both, or 80 with --quick")
    parser.add_argument("--only", nargs="+", choices=PARTS, help="default: all, or 'kernels' with --quick")
    parser.add_argument(
        "--runs", type=int, help="compile times are medians of this many; default: 3, or 1 with --quick"
    )
    parser.add_argument("--quick", action="store_true", help="one table, with upstream's figures from an earlier run")
    parser.add_argument("--output", type=Path, default=HERE.parent / "build" / "benchmark")
    parser.add_argument(
        "--upstream-python",
        default=os.environ.get("NEREID_UPSTREAM_PYTHON"),
        help="a Python that has upstream Triton and PyTorch; default: $NEREID_UPSTREAM_PYTHON",
    )
    parser.add_argument("--upstream-path", type=Path, help="or a folder that `pip install --target` has put it in")
    arguments = parser.parse_args()
    if not (arguments.upstream_python or arguments.upstream_path):
        parser.error("say where upstream Triton is, with --upstream-python or --upstream-path")
    arguments.arch = arguments.arch or ([80] if arguments.quick else [80, 90])
    arguments.only = arguments.only or (["kernels"] if arguments.quick else PARTS)
    arguments.runs = arguments.runs or (1 if arguments.quick else 3)
    return arguments


def choose(makers: dict[str, Callable[[], Case]], patterns: list[str]) -> dict[str, Callable[[], Case]]:
    return {name: make for name, make in makers.items() if any(fnmatch.fnmatch(name, pattern) for pattern in patterns)}


def main() -> None:
    arguments = parse_arguments()
    output = arguments.output.resolve()
    # As pip does when it installs; a checkout may have no bytecode.
    compileall.compile_dir(Path(triton.__file__).parent, quiet=1)
    ours = Contender("ours", path=str(Path(triton.__file__).parents[1]))
    path = str(arguments.upstream_path.resolve()) if arguments.upstream_path else ""
    upstream = Contender("upstream", arguments.upstream_python or sys.executable, path)
    versions = ours.version(), upstream.version()
    if ["+nereid" in version for version in versions] != [True, False]:
        sys.exit(f"expected this compiler and upstream's, but found {versions[0]} and {versions[1]}")
    print(f"Nereid {versions[0]} and upstream Triton {versions[1]}, with ptxas {triton.knobs.nvidia.ptxas.version}")

    summary = Summary()
    if "gpu" in arguments.only and CudaDriver.is_active():
        driver = CudaDriver()
        print(f"Kernels are timed on an {driver.get_device_name()}")
        card = driver.get_current_target().arch
        gpu_table.measure_kernel_times(summary, ours, upstream, arguments.kernels, card, output)
    elif "gpu" in arguments.only:
        print("\nThere is no GPU, so kernel times are not measured.")

    everyday = {name: functools.partial(make, Tensors(), 1) for name, make in (cases.EVERYDAY | cases.MODELS).items()}
    names = list(choose(everyday, arguments.kernels))
    groups = {"": everyday} if "kernels" in arguments.only else {}
    if "inductor" in arguments.only:
        groups[", Inductor"] = inductor_graphs.load_cases(output / "inductor", reuse=arguments.quick)
    for capability in arguments.arch:
        for label, makers in groups.items():
            if chosen := choose(makers, arguments.kernels):
                table = kernel_table.KernelTable(chosen, capability, output)
                rows = table.measure(ours, upstream, arguments.runs, reuse=arguments.quick)
                table.print(*rows)
                kernel_table.summarise(summary, f"sm_{capability}{label}", *rows)
    timed = gpu_cases.WORKLOADS | gpu_cases.LARGE | gpu_cases.LATENCY_BOUND
    large = {name: functools.partial(each.build, predicted_table.Unfilled()) for name, each in timed.items()}
    for capability in arguments.arch if "predicted" in arguments.only else ():
        chosen = choose(large, arguments.kernels)
        predicted_table.measure_predicted_times(summary, ours, upstream, chosen, capability, output)
    if "schedules" in arguments.only and 90 in arguments.arch:
        feature_table.measure_schedules(summary, upstream, output)
    for capability in arguments.arch if "sizes" in arguments.only else ():
        feature_table.measure_sizes(summary, upstream, capability, output)
    if "start-up" in arguments.only:
        host_table.measure_start_up(summary, ours, upstream)
    if "launch" in arguments.only:
        host_table.measure_launch(summary, ours, upstream)
    if "simulator" in arguments.only:
        host_table.measure_simulator(summary, ours, upstream, names)
    if "checks" in arguments.only:
        host_table.measure_checks(summary, ours, names)
    if "scaling" in arguments.only:
        host_table.measure_scaling(summary, ours)
    summary.print()


if __name__ == "__main__":
    main()
