"""Predicted times. `docs/timing.md` says how they are made, and how far they can be trusted."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from .._C import libruntime
from ..cache.managers import get_cache_manager
from ..compiling.code import disassemble
from ..targets.ptxas import Assembler
from .errors import NotModelled
from .launch import checked_ptx, pack_launch


class LineShare(NamedTuple):
    share: float
    #: What most of that is spent on.
    reason: str


@dataclass(frozen=True)
class Estimate:
    """A prediction of one launch's time on a GPU whose caches start empty. Nothing in it was measured."""

    name: str
    gpu: str
    seconds: float
    low: float
    high: float
    #: Such as "tensor cores", "DRAM bandwidth" or "memory latency".
    limit: str
    #: The share of the time for which each unit and each bandwidth is busy.
    usage: dict[str, float] = field(repr=False)
    #: By file and line. The shares are of the time after the launch itself.
    lines: dict[tuple[str, int], LineShare] = field(repr=False)
    registers: int
    #: How many programs fit one multiprocessor, and how many times the grid fills the GPU.
    resident_programs: int
    waves: float
    #: Over the whole launch, from the sampled programs. Instructions are those of PTX, for a warp each.
    tensor_operations: float
    other_operations: float
    dram_bytes: float
    l2_bytes: float
    instructions: float

    def __str__(self) -> str:
        low, seconds, high = (f"{1e6 * time:,.1f}" for time in (self.low, self.seconds, self.high))
        return f"predicted {seconds} µs ({low} to {high}) on an {self.gpu}, limited by {self.limit}"


def modelled_cards() -> dict[str, libruntime.Card]:
    return {card.name: card for card in libruntime.cards() if card.dram_bytes_per_second}


def _target_of(ptx: str) -> int:
    return int(target[1]) if (target := re.search(r"(?m)^\s*\.target\s+sm_(\d+)", ptx)) else 0


def _card_for(gpu: str | None, ptx: str) -> libruntime.Card:
    cards, target = modelled_cards(), _target_of(ptx)
    if gpu is None:
        gpu = next((name for name, card in cards.items() if card.capability == target), None)
        if gpu is None:
            raise NotModelled(f"there is no model of an sm_{target} GPU, only of {', '.join(cards)}")
    if gpu not in cards:
        raise ValueError(f"`gpu` must be one of {', '.join(cards)}, not {gpu!r}")
    if target > cards[gpu].capability:
        raise NotModelled(f"PTX for sm_{target} does not run on an {gpu}")
    return cards[gpu]


def _listing_of(cubin: bytes) -> str:
    """`nvdisasm` takes longer to start than all the rest, so its text is kept with the kernels."""
    manager = get_cache_manager(hashlib.sha256(cubin).hexdigest())
    with contextlib.suppress(OSError, ValueError), open(manager.get_file("listing.sass") or "") as file:
        digest, _, listing = file.read().partition("\n")
        if digest == hashlib.sha256(listing.encode()).hexdigest():
            return listing
    listing = disassemble(cubin, "--print-instruction-encoding", "--print-line-info-ptx", "--no-dataflow")
    with contextlib.suppress(OSError):
        manager.put(f"{hashlib.sha256(listing.encode()).hexdigest()}\n{listing}", "listing.sass")
    return listing


@functools.lru_cache(64)
def _model(ptx: str, entry: str, cubin: bytes, capability: int) -> libruntime.sim.Model:
    if not cubin:
        name = libruntime.sim.Kernel(ptx, entry).name
        architecture = f"sm_{capability}" + "a" * bool(re.search(rf"\.target\s+sm_{capability}a", ptx))
        with Assembler([f"--gpu-name={architecture}", "--verbose", "--generate-line-info"]) as assembler:
            cubin = assembler.assemble(ptx.encode(), name).cubin
    try:
        listing = _listing_of(cubin)
    except RuntimeError as error:
        raise libruntime.sim.NotModelled(str(error)) from None
    if not re.search(rf"\.target\s+sm_{capability}|EF_CUDA_SM{capability}", listing[:2000]):
        raise libruntime.sim.NotModelled(f"its cubin is not for sm_{capability}")
    return libruntime.sim.Model(ptx, entry, cubin, listing)


def _estimate(
    ptx: str, entry: str, cubin: bytes, gpu: str | None, pack: Callable[[libruntime.sim.Kernel], libruntime.sim.Launch]
) -> Estimate:
    card = _card_for(gpu, ptx)
    lacks_lines = cubin.startswith(b"\x7fELF") and b".nv_debug_line_sass" not in cubin
    try:
        model = _model(ptx, entry, b"" if lacks_lines else cubin, card.capability)
        fields = model.estimate(pack(model.kernel), card)
    except libruntime.sim.NotModelled as error:
        raise NotModelled(f"the time of {entry or 'the kernel'} cannot be predicted: {error}") from None
    fields["lines"] = {place: LineShare(*share) for place, share in fields["lines"].items()}
    return Estimate(model.kernel.name, card.name, **fields)


def estimate(
    ptx: str,
    entry: str | None = None,
    grid: Sequence[int] | int = (1,),
    block: Sequence[int] | int = (1,),
    args: Sequence[object] = (),
    shared_bytes: int = 0,
    cubin: bytes | None = None,
    gpu: str = "A100",
) -> Estimate:
    """Predict the time of the launch that `run` would make with these arguments, which stay as they are.

    `cubin` is the machine code of `ptx`; without it, or if it has no line information, `ptxas` makes it.
    Raises `NotModelled` for a kernel whose time cannot be predicted.
    """
    text = ptx.decode() if isinstance(ptx, bytes) else checked_ptx(ptx)
    return _estimate(
        text, entry or "", bytes(cubin or b""), gpu, lambda kernel: pack_launch(kernel, grid, block, args, shared_bytes)
    )


class Forecast(NamedTuple):
    """Is told of each simulated launch before it runs."""

    notify: Callable[[Estimate | NotModelled], None]
    gpu: str | None
    lets_run: bool


_of_this_thread: ContextVar[Forecast | None] = ContextVar("forecast", default=None)
forecasts_of_all_threads: list[Forecast] = []


def predictor() -> Callable[..., bool] | None:
    """For the native simulator; its result says whether the launch is to run."""
    if (forecast := _of_this_thread.get() or next(iter(forecasts_of_all_threads), None)) is None:
        return None

    def predict_launch(ptx: str, entry: str, cubin: bytes, launch: libruntime.sim.Launch) -> bool:
        outcome: Estimate | NotModelled
        try:
            outcome = _estimate(ptx, entry, cubin, forecast.gpu, lambda kernel: launch)
        except NotModelled as error:
            outcome = error
        except FileNotFoundError as error:  # There is no `nvdisasm`.
            outcome = NotModelled(str(error))
        forecast.notify(outcome)
        return forecast.lets_run

    return predict_launch


@contextlib.contextmanager
def predict(gpu: str | None = None) -> Iterator[list[Estimate]]:
    """In the block, this thread's simulated launches do not run: their estimates go into the list that it gives."""
    estimates: list[Estimate] = []

    def add(outcome: Estimate | NotModelled) -> None:
        if isinstance(outcome, NotModelled):
            raise outcome
        estimates.append(outcome)

    token = _of_this_thread.set(Forecast(add, gpu, lets_run=False))
    try:
        yield estimates
    finally:
        _of_this_thread.reset(token)
