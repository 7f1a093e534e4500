"""Kernel times, where there is a GPU."""

from contenders import Contender
from tables import Summary, number, pair, print_table
from workloads import cases


def measure_kernel_times(summary: Summary, ours: Contender, upstream: Contender, names: list[str], card: int) -> None:
    """Both compilers' A100 code runs on any later card too, and is measured there first."""
    names = [name for name in names if name in cases.EVERYDAY | cases.MODELS]
    for capability in sorted({80, card}):
        request = {"names": names, "libraries": capability == card}
        override = {} if capability == card else {"TRITON_OVERRIDE_ARCH": "sm80"}
        mine, theirs = (contender.probe("gpu", request, **override) for contender in (ours, upstream))
        rows = [[name, pair(row["ms"], theirs[name]["ms"]), number(row["reference_ms"])] for name, row in mine.items()]
        title = f"Milliseconds on the GPU for sm_{capability} code"
        print_table(title, ["Kernel", "Ours / upstream's", "Device copy, cuBLAS or SDPA"], rows)

        ratios = {name: mine[name]["ms"] / theirs[name]["ms"] for name in mine}
        speeds = {name: row["reference_ms"] / row["ms"] for name, row in mine.items() if row["reference_ms"]}
        title, own = f"sm_{capability}: kernel time", {name: ratios[name] for name in names}
        summary.add_mean(title, own, 0.95)
        summary.add_worst(title, own, 1.03)
        bandwidths = {name: speed for name, speed in speeds.items() if name in names}
        summary.add_worst(f"sm_{capability}: bandwidth over a device copy's", bandwidths, 0.9, at_least=True)
        large = {name: ratio for name, ratio in ratios.items() if name not in names}
        summary.add_worst(f"{title} of large matmuls and attention", large, 1.0)
        matmuls = {name: speeds[name] for name in large if "matmul" in name}
        summary.add_worst(f"sm_{capability}: matmul's speed over cuBLAS's", matmuls, 0.95, at_least=True)
