"""Whole programs that are timed on a GPU, kernel by kernel."""

import copy
import importlib.util
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch._inductor.config
from torch import nn

from . import models

# Tuning would let each compiler run other configurations, and measure other processes' work.
_OPTIONS = {"cpu_backend": "triton", "triton.autotune_pointwise": False}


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

    compiled = torch.compile(model, options=_OPTIONS)
    return Program(lambda: step(compiled, x), lambda: step(copy.deepcopy(model).float(), x.float()), 3e-2)


def distilgpt2(device: str) -> Program:
    """Its weights are random, as a GPU machine may have no network. Inductor forks its workers."""
    from transformers import GPT2Config, GPT2LMHeadModel

    torch._inductor.config.worker_start_method = "fork"
    model = GPT2LMHeadModel(GPT2Config(n_layer=6, use_cache=False)).to(device).eval().requires_grad_(False)
    tokens = torch.randint(50257, (8, 512), device=device)
    compiled = torch.compile(model, options=_OPTIONS)
    return Program(lambda: [compiled(tokens).logits], lambda: [model(tokens).logits], 1e-4)


PROGRAMS: dict[str, Callable[[str], Program]] = {
    "GPT block": lambda device: training_step(models.TransformerBlock(1024, 16), torch.randn(8, 1024, 1024).to(device)),
    "Llama block": lambda device: training_step(models.LlamaBlock(2048, 16, 4), torch.randn(4, 1024, 2048).to(device)),
}
if importlib.util.find_spec("transformers"):
    PROGRAMS["distilgpt2"] = distilgpt2
