"""The compiler's view of an NVIDIA target."""

from __future__ import annotations

import os
import sys
from types import FrameType
from typing import Any

from .. import knobs
from ..cache.fingerprint import file_fingerprint
from . import toolkit
from .architectures import code_capability, gpu, parse_capability, simulated_capability
from .backend import BaseBackend, GPUTarget
from .options import OPTION_NAMES, CUDAOptions


def _newest_ptx_version() -> int:
    """That both `ptxas` and LLVM know. Instructions for the GPUs after Hopper are still being added."""
    release = toolkit.release(toolkit.ptxas())
    return 90 if release >= (13, 0) else 88 if release >= (12, 9) else 87


def _is_for_aot_inductor() -> bool:
    """Its C++ wrapper launches the cubin itself. In a worker, only the tuner that calls us knows of that."""
    frame: FrameType | None = sys._getframe() if "torch._inductor" in sys.modules else None
    while frame and frame.f_code.co_name != "_precompile_config":
        frame = frame.f_back
    return bool(frame and getattr(frame.f_locals.get("self"), "inductor_meta", {}).get("store_cubin"))


class CUDABackend(BaseBackend):
    """Makes cubins, for a GPU or for the simulator."""

    binary_ext = "cubin"

    def __init__(self, target: GPUTarget) -> None:
        super().__init__(target)
        #: The GPU that the cubin is for.
        self.capability = (
            simulated_capability() if target.backend == "cpu" else parse_capability(target.arch, "the target")
        )

    @staticmethod
    def supports_target(target: GPUTarget) -> bool:
        return target.backend in ("cuda", "cpu")

    def hash(self) -> str:
        return f"{self.target.backend}-{self.capability}-{file_fingerprint(toolkit.ptxas())}"

    def parse_options(self, options: dict[str, Any]) -> CUDAOptions:
        given = {name: options[name] for name in OPTION_NAMES if options.get(name) is not None}
        capability = code_capability(self.capability, given.get("arch"))
        libraries = {name: os.fspath(path) for name, path in dict(given.get("extern_libs", ())).items() if path}
        if "libdevice" not in libraries:
            libraries["libdevice"] = toolkit.libdevice()
        defaults = {
            "enable_fp_fusion": knobs.language.default_fp_fusion,
            "default_dot_input_precision": knobs.language.fp32_default or "tf32",
            "max_num_imprecise_acc_default": 2**30 if gpu(capability).has_wgmma else 0,
            "ptx_options": knobs.nvidia.ptxas_options,
            "instrumentation_mode": knobs.compilation.instrumentation_mode,
            "language_level": knobs.language.level_number,
            "auto_schedule": knobs.compilation.auto_schedule is True,
            "schedule_hints": knobs.compilation.auto_schedule is not False,
            "plain_launch": gpu(capability).has_wgmma and _is_for_aot_inductor(),
        }
        settled: dict[str, object] = {"arch": f"sm{capability}", "extern_libs": tuple(libraries.items())}
        if knobs.language.force_disable_fp_fusion:
            settled["enable_fp_fusion"] = False
        if capability > 90:
            defaults["ptx_version"] = _newest_ptx_version()
        elif self.capability > 90:  # The card would take the hint, but its code is the A100's.
            given.pop("num_ctas", None)
        if "ir_override" in given:
            given["ir_override"] = os.fspath(given["ir_override"])
        sequences = {name: tuple(value) for name, value in given.items() if isinstance(value, list)}
        fields: dict[str, Any] = defaults | given | sequences | settled
        return CUDAOptions(**fields)
