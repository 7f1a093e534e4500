"""One launch of a kernel, with its right answer."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

_POINTEES = {
    torch.float64: "fp64",
    torch.float32: "fp32",
    torch.float16: "fp16",
    torch.bfloat16: "bf16",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
}


def relative_error(outputs: Iterable[tuple[torch.Tensor, torch.Tensor]]) -> float:
    """Norm of the error over the norm of the answer, for the worst output; NaN where one was left unwritten."""
    pairs = [(got.double(), want.double()) for got, want in outputs]
    return float(torch.stack([(got - want).norm() / want.norm().clamp(min=1e-30) for got, want in pairs]).max())


def worst_element(got: torch.Tensor, want: torch.Tensor) -> float:
    """The largest error of one element, over its own size and a typical one's. A norm would hide a few wrong ones."""
    got, want = got.double(), want.double()
    return float(((got - want).abs() / (want.abs() + want.square().mean().sqrt()).clamp(min=1e-30)).max())


@dataclass
class Case:
    kernel: Any
    grid: tuple[int, ...]
    args: tuple[Any, ...]
    constants: dict[str, int]
    out: torch.Tensor
    expected: Callable[[], torch.Tensor]
    tolerance: float = 1e-5
    options: dict[str, int] = field(default_factory=dict)
    #: Further outputs, each with its right answer.
    others: list[tuple[torch.Tensor, Callable[[], torch.Tensor]]] = field(default_factory=list)

    def launch(self) -> Any:
        return self.kernel[self.grid](*self.args, **self.constants, **self.options)

    def error(self) -> float:
        """One element may be off by 16 times the tolerance."""
        pairs = [(got, answer()) for got, answer in [(self.out, self.expected), *self.others]]
        return max(relative_error(pairs), *(worst_element(*pair) / 16 for pair in pairs))

    def specification(self) -> dict[str, Any]:
        """What a launch would compile, as JSON that `probe.py` takes."""
        signature, constants, divisible = {}, dict(self.constants), []
        for index, (name, arg) in enumerate(zip(self.kernel.arg_names, self.args, strict=False)):
            if isinstance(arg, torch.Tensor):
                signature[name], value = "*" + _POINTEES[arg.dtype], arg.data_ptr()
            else:
                signature[name], value = "i32" if isinstance(arg, int) else "fp32", arg
            if isinstance(value, int) and value == 1:
                constants[name] = 1
            elif isinstance(value, int) and value % 16 == 0:
                divisible.append(index)
        return {
            "file": self.kernel.fn.__code__.co_filename,
            "kernel": self.kernel.__name__,
            "signature": signature | dict.fromkeys(constants, "constexpr"),
            "constants": constants,
            "divisible": divisible,
            "options": self.options,
        }


@dataclass
class Tensors:
    """Makes a case's tensors. With an `offset` each starts that many elements into its allocation."""

    device: str = "cpu"
    offset: int = 0

    def place(self, values: torch.Tensor) -> torch.Tensor:
        storage = torch.empty(values.numel() + self.offset, dtype=values.dtype, device=self.device)
        return storage[self.offset :].view(values.shape).copy_(values)

    def random(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        values = torch.randn(shape, device=self.device)
        return self.place((values if dtype.is_floating_point else (values * 30).clamp(-127, 127)).to(dtype))

    def poison(self, *shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
        marker = float("nan") if dtype.is_floating_point else -1
        return self.place(torch.full(shape, marker, dtype=dtype, device=self.device))


def rounding(dtype: torch.dtype) -> float:
    """The error that is allowed in a result that is computed in fp32 and stored as `dtype`."""
    return {torch.float16: 1e-3, torch.bfloat16: 8e-3}.get(dtype, 1e-5 if dtype.is_floating_point else 0)
