"""Small models for `torch.compile`."""

import torch
import torch.nn.functional as F
from torch import nn


def causal_attention(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """Written out, so that Inductor generates its kernels and calls no library's."""
    position = torch.arange(q.shape[-2], device=q.device)
    score = (q @ k.mT * q.shape[-1] ** -0.5).masked_fill(position[:, None] < position, float("-inf"))
    return score.float().softmax(-1).to(v.dtype) @ v


class TransformerBlock(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        x = x + self.project(causal_attention(q, k, v).transpose(1, 2).flatten(2))
        return x + self.down(F.gelu(self.up(self.norm2(x))))


class LlamaBlock(nn.Module):
    """RMSNorm, rotary positions, grouped-query attention and SwiGLU."""

    def __init__(self, width: int, heads: int, kv_heads: int) -> None:
        super().__init__()
        self.depth, self.group = width // heads, heads // kv_heads
        self.norm1, self.norm2 = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.q, self.project = nn.Linear(width, width, False), nn.Linear(width, width, False)
        self.kv = nn.Linear(width, 2 * kv_heads * self.depth, False)
        self.gate_up, self.down = nn.Linear(width, 6 * width, False), nn.Linear(3 * width, width, False)

    def _rotate(self, x: torch.Tensor) -> torch.Tensor:
        frequency = 1e4 ** -(torch.arange(0, self.depth, 2, device=x.device) / self.depth)
        angle = torch.arange(x.shape[-2], device=x.device)[:, None] * frequency
        low, high = x.float().chunk(2, -1)
        return torch.cat([low * angle.cos() - high * angle.sin(), high * angle.cos() + low * angle.sin()], -1).to(
            x.dtype
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normed = self.norm1(x)
        q = self.q(normed).unflatten(-1, (-1, self.depth)).transpose(1, 2)
        kv = self.kv(normed).unflatten(-1, (-1, self.depth)).transpose(1, 2)
        k, v = kv.repeat_interleave(self.group, 1).chunk(2, 1)
        x = x + self.project(causal_attention(self._rotate(q), self._rotate(k), v).transpose(1, 2).flatten(2))
        gate, up = self.gate_up(self.norm2(x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up)


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return F.relu(self.body(x) + self.shortcut(x))


def small_resnet(width: int, classes: int) -> nn.Module:
    stem = nn.Conv2d(3, width, 3, 1, 1, bias=False), nn.BatchNorm2d(width), nn.ReLU(), nn.MaxPool2d(3, 2, 1)
    head = nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(2 * width, classes)
    return nn.Sequential(*stem, _Residual(width, width, 1), _Residual(width, 2 * width, 2), *head)
