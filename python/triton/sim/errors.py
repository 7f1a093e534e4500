"""What the simulator raises."""

from __future__ import annotations


class PtxError(ValueError):
    """The PTX is malformed, or uses something that the simulator lacks."""


class KernelFault(RuntimeError):
    """A kernel did something that is wrong on a GPU."""

    #: Such as "out-of-bounds" or "race"; `docs/simulator.md` and `docs/checks.md` list them.
    kind: str
    #: The source line, or None where the PTX has no line information.
    file: str | None
    line: int | None
    ptx_line: int
    program: tuple[int, int, int]
    thread: tuple[int, int, int]


class NotModelled(ValueError):
    """The time of this launch cannot be predicted."""


class OutOfBoundsWarning(RuntimeWarning):
    """An access outside the tensors was dropped, as `TRITON_SIM_OUT_OF_BOUNDS=warn` asks."""
