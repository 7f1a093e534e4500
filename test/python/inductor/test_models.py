"""Whole models match eager PyTorch, forward and backward, through three steps of an optimiser."""

import copy
import runpy
from pathlib import Path

import torch
import torch.nn.functional as F

from workloads import models


def train(model, batch, loss_of):
    """Each step's loss, and how far the weights have moved."""
    before = [weight.detach().clone() for weight in model.parameters()]
    optimiser, losses = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9), []
    for _ in range(3):
        optimiser.zero_grad()
        losses.append(loss_of(model(batch)))
        losses[-1].backward()
        optimiser.step()
    moves = [
        (weight.detach().float() - old.float()).flatten()
        for weight, old in zip(model.parameters(), before, strict=True)
    ]
    return torch.stack(losses).detach(), torch.cat(moves)


def distance(got, want):
    return ((got - want).norm() / want.norm()).item()


def test_gpt(device):
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / "train_gpt.py"))["main"](device)


def test_resnet(device, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    # Inductor updates the running statistics by passing one tensor as two arguments. Threads that hold copies of an
    # element then read it while its owner writes it; they store nothing, but the optional check rightly sees a race.
    monkeypatch.setenv("TRITON_SIM_GLOBAL_RACES", "0")
    monkeypatch.setenv("TRITON_SIM_CHECKS", "races")
    eager = models.small_resnet(8, 10).to(device)
    compiled = torch.compile(copy.deepcopy(eager), fullgraph=True)
    images, labels = torch.randn(4, 3, 16, 16, device=device), torch.randint(10, (4,), device=device)
    got, want = (train(model, images, lambda logits: F.cross_entropy(logits, labels)) for model in (compiled, eager))
    assert distance(got[0], want[0]) < 1e-4 and distance(got[1], want[1]) < 1e-3
    torch.testing.assert_close(list(compiled.buffers()), list(eager.buffers()), rtol=1e-3, atol=1e-4)


def test_llama_block_in_bfloat16(device):
    """Inductor rounds less often than eager does, so both are held against fp32, and Inductor must be no farther."""
    eager = models.LlamaBlock(64, 4, 2).to(device, torch.bfloat16)
    exact, compiled = copy.deepcopy(eager).float(), torch.compile(copy.deepcopy(eager), fullgraph=True)
    x, target = torch.randn(2, 2, 24, 64, device=device).bfloat16()

    def loss_of(y):
        return 10 * F.mse_loss(y.float(), target.float())

    want = train(exact, x.float(), loss_of)
    errors, eager_errors = (list(map(distance, train(model, x, loss_of), want)) for model in (compiled, eager))
    assert errors[0] < 5e-3 and errors[1] < min(1.2 * eager_errors[1], 0.1), (errors, eager_errors)
