"""Trains a small GPT with `torch.compile`, beside the same model in eager PyTorch.

Inductor's kernels run on the GPU if there is one, and else in the simulator.
"""

import copy

import torch
import torch.nn.functional as F
from torch import nn


class Block(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads = heads
        self.attention_in = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.attention_out = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        q, k, v = self.attention_in(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.attention_out(F.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self, vocabulary=128, length=32, width=64, heads=4, layers=2):
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, width)
        self.positions = nn.Parameter(torch.randn(length, width))
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, vocabulary))

    def forward(self, text):
        """The loss of predicting each token from those before it."""
        logits = self.head(self.blocks(self.tokens(text[:, :-1]) + self.positions))
        return F.cross_entropy(logits.flatten(0, 1), text[:, 1:].flatten())


def main(device="cuda" if torch.cuda.is_available() else "cpu"):
    torch.manual_seed(0)
    text = torch.tensor(list(b"the quick brown fox jumps over the lazy dog. " * 3)[:132], device=device).view(4, 33)
    eager = GPT().to(device)
    # For CPU tensors Inductor writes C++ unless it is asked for Triton.
    compiled = torch.compile(
        copy.deepcopy(eager), options={"cpu_backend": "triton", "triton.autotune_pointwise": False}
    )
    optimisers = [torch.optim.SGD(model.parameters(), lr=0.2, momentum=0.9) for model in (eager, compiled)]

    for step in range(3):
        losses = [model(text) for model in (eager, compiled)]
        for loss, optimiser in zip(losses, optimisers, strict=True):
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"step {step}: loss {losses[0].item():.5f} in eager, {losses[1].item():.5f} compiled")
        torch.testing.assert_close(losses[1], losses[0], rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(list(compiled.parameters()), list(eager.parameters()), rtol=1e-3, atol=1e-4)
    print("The weights match after three steps.")


if __name__ == "__main__":
    main()
