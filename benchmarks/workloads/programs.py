"""Whole programs that are timed on a GPU, kernel by kernel."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn

from . import models


class Program(NamedTuple):
    run: Callable[[], list[torch.Tensor]]
    expected: Callable[[], list[torch.Tensor]]
    tolerance: float


def training_step(model: nn.Module, x: torch.Tensor) -> Program:
    """Forward and backward through `torch.compile` in bf16, against eager PyTorch in fp32."""
    model, x = model.to(x.device, torch.bfloat16), x.bfloat16()

    def step(module: nn.Module, x: torch.Tensor) -> list[torch.Tensor]:
        x = x.detach().requires_grad_()
        out = module(x)
        return [out.detach(), torch.autograd.grad(out, [x, *module.parameters()], out.detach())[0]]

    # Tuning would let each compiler run other configurations, and measure other processes' work.
    compiled = torch.compile(model, options={"cpu_backend": "triton", "triton.autotune_pointwise": False})
    return Program(lambda: step(compiled, x), lambda: step(copy.deepcopy(model).float(), x.float()), 3e-2)


PROGRAMS: dict[str, Callable[[str], Program]] = {
    "GPT block": lambda device: training_step(models.TransformerBlock(1024, 16), torch.randn(8, 1024, 1024).to(device)),
    "Llama block": lambda device: training_step(models.LlamaBlock(2048, 16, 4), torch.randn(4, 1024, 2048).to(device)),
}
