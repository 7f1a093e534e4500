"""The options of a compile: the keywords that a launch takes besides the kernel's own parameters."""

from __future__ import annotations

import operator
from dataclasses import dataclass, fields
from typing import SupportsIndex

from ..errors import OutOfResources

MAX_THREADS = 1024
MAX_STAGES = 1024


class InvalidOption(ValueError, AssertionError):
    """Programs that were written for upstream Triton catch AssertionError."""


@dataclass(frozen=True)
class CUDAOptions:
    """`docs/settings.md` describes the fields that programs set."""

    num_warps: int = 4
    #: More than 1 asks for clusters of two programs.
    num_ctas: int = 1
    num_stages: int = 3
    warp_size: int = 32
    maxnreg: int | None = None
    #: 8.4 has every instruction that the compiler emits, and every `ptxas` since CUDA 12.4 reads it.
    ptx_version: int = 84
    ptx_options: str | None = None
    ir_override: str | None = None
    enable_fp_fusion: bool = True
    enable_reflect_ftz: bool = True
    launch_cooperative_grid: bool = False
    launch_pdl: bool = False
    supported_fp8_dtypes: tuple[str, ...] = ("fp8e4b15", "fp8e4nv", "fp8e5")
    deprecated_fp8_dot_operand_dtypes: tuple[str, ...] = ()
    default_dot_input_precision: str = "tf32"
    allowed_dot_input_precisions: tuple[str, ...] = ("tf32", "tf32x3", "ieee", "bf16x3", "bf16x6")
    max_num_imprecise_acc_default: int = 0
    extern_libs: tuple[tuple[str, str], ...] = ()
    debug: bool = False
    sanitize_overflow: bool = True
    backend_name: str = "cuda"
    #: The GPU that the PTX is written for, as "sm80".
    arch: str = "sm80"
    instrumentation_mode: str = ""
    #: 39 for Triton 3.9.
    language_level: int = 36
    min_shared_mem: int | None = None
    #: Those of `TRITON_SIM_CHECKS` that add code to a kernel.
    simulator_checks: tuple[str, ...] = ()
    #: Hints that change nothing.
    sched4reg: bool = False
    clc: bool = False
    fpsan_homomorphic_casts: bool = False
    wide_offsets: bool = False
    auto_schedule: bool = False
    #: Whether `warp_specialize` and `num_ctas` are honoured.
    schedule_hints: bool = True
    #: Another launcher than ours will run the kernel, so it can have no inferred tensor maps and no clusters.
    plain_launch: bool = False

    def __post_init__(self) -> None:
        for name in (
            "num_warps",
            "num_ctas",
            "num_stages",
            "ptx_version",
            "maxnreg",
            "language_level",
            "min_shared_mem",
        ):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, _integer(name, value))
        for name in _FLAGS:
            object.__setattr__(self, name, bool(getattr(self, name)))
        if self.num_warps < 1 or self.num_warps & (self.num_warps - 1):
            raise InvalidOption(f"num_warps must be a power of 2, not {self.num_warps}")
        if self.num_warps * self.warp_size > MAX_THREADS:
            raise OutOfResources(self.num_warps * self.warp_size, MAX_THREADS, "threads")
        if not 0 <= self.num_stages <= MAX_STAGES:
            raise InvalidOption(f"num_stages must be between 0 and {MAX_STAGES}, not {self.num_stages}")
        if self.maxnreg is not None and self.maxnreg < 1:
            raise InvalidOption(f"maxnreg must be positive, not {self.maxnreg}")
        if self.warp_size != 32:
            raise InvalidOption(f"a warp has 32 threads, not {self.warp_size}")
        if self.num_ctas != 1 and (self.capability < 90 or self.num_ctas not in (2, 4, 8, 16)):
            raise InvalidOption(f"num_ctas must be 1, or from sm_90 on a power of 2 up to 16; it is {self.num_ctas}")
        if self.instrumentation_mode:
            raise InvalidOption("instrumentation_mode is not supported; `python -m triton.sim` profiles kernels")

    @property
    def capability(self) -> int:
        return int(self.arch.removeprefix("sm"))

    def hash(self) -> str:
        import hashlib

        from ..cache.fingerprint import file_fingerprint

        libraries = [(name, file_fingerprint(path)) for name, path in self.extern_libs]
        return hashlib.sha256(repr(self.__dict__ | {"extern_libs": libraries}).encode()).hexdigest()


OPTION_NAMES = tuple(field.name for field in fields(CUDAOptions))
_FLAGS = tuple(field.name for field in fields(CUDAOptions) if field.type == "bool")


def _integer(name: str, value: SupportsIndex) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
