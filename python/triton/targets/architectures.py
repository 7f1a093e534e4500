"""Which code a GPU gets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .. import knobs

if TYPE_CHECKING:
    from .._C.libruntime import Gpu

_OLDEST_CAPABILITY = 80


def gpu(capability: int) -> Gpu:
    """A row of the table of GPUs, `lib/Target/Info`."""
    from .._C import libruntime

    return libruntime.gpu(capability)


def parse_capability(text: int | str, origin: str) -> int:
    """80 from 80, "80", "sm80" or "sm_80"; `origin` says where the text came from."""
    digits = str(text).lower().removeprefix("sm").removeprefix("_").removesuffix("a")
    if not (digits.isascii() and digits.isdigit()):
        raise ValueError(f"{origin} must name a GPU, as sm_80 does, but it is {text!r}")
    if int(digits) < _OLDEST_CAPABILITY:
        raise ValueError(f"{origin} is sm_{digits}, but kernels need sm_80 (an A100 or an RTX 30) or later")
    return int(digits)


def simulated_capability() -> int:
    """The GPU that the simulator stands for."""
    choice = knobs.runtime.simulate
    return parse_capability(choice, "TRITON_SIMULATE") if choice else 80


def code_capability(device: int, requested: str | None) -> int:
    """The GPU to write PTX for when the cubin is for `device`; `requested` is the `arch` option."""
    chosen = device
    if requested:
        chosen = parse_capability(requested, "the option `arch`")
    elif override := knobs.runtime.override_arch:
        chosen = parse_capability(override, "TRITON_OVERRIDE_ARCH")
    if device > chosen and gpu(chosen).has_tma:  # Such code runs on its own GPU alone.
        chosen = device
    return gpu(chosen).ptx_capability


def ptxas_architecture(device: int, code: int) -> str:
    """What `ptxas` assembles for: the card that is present, unless the PTX is too new for it."""
    capability = max(device, code)
    return f"sm_{code}a" if capability == code and gpu(code).has_tma else f"sm_{capability}"
