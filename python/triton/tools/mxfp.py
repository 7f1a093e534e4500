"""Host-side tensors in the OCP Microscaling formats, for making and checking the inputs of `tl.dot_scaled`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

_E2M1_MAGNITUDES = (0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0)
_E2M1_SIGN = 8
_E8M0_BIAS = 127
_E8M0_NAN = 255


class _Encoded:
    """Holds one code per element in the uint8 tensor `data`. It is made from floats, or from a size for `random`."""

    def __init__(
        self,
        data: torch.Tensor | None = None,
        size: Sequence[int] | None = None,
        device: torch.device | str | None = None,
    ) -> None:
        if data is not None:
            self.device, self.size, self.data = data.device, data.shape, self._encode(data.float())
        elif size is not None:
            self.device, self.size = device, size if isinstance(size, tuple) else (size,)
        else:
            raise ValueError("give either the data or a size")

    def _encode(self, values: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError


class MXFP4Tensor(_Encoded):
    """Four-bit floats (e2m1). Floats are rounded to nearest even and saturate at 6."""

    def _encode(self, values: torch.Tensor) -> torch.Tensor:
        codes = torch.zeros_like(values, dtype=torch.uint8)
        magnitude = values.abs().nan_to_num(nan=_E2M1_MAGNITUDES[-1])
        for code in range(1, len(_E2M1_MAGNITUDES)):
            tie = (_E2M1_MAGNITUDES[code - 1] + _E2M1_MAGNITUDES[code]) / 2
            codes += magnitude > tie if code % 2 else magnitude >= tie
        return codes + values.signbit().to(torch.uint8) * _E2M1_SIGN

    def random(self) -> MXFP4Tensor:
        self.data = torch.randint(16, self.size, dtype=torch.uint8, device=self.device)
        return self

    def to(self, dtype: torch.dtype) -> torch.Tensor:
        values = [*_E2M1_MAGNITUDES, *(-magnitude for magnitude in _E2M1_MAGNITUDES)]
        return torch.tensor(values, dtype=dtype, device=self.data.device)[self.data.long()]

    def to_packed_tensor(self, dim: int) -> torch.Tensor:
        """Two codes to a byte along `dim`, the first in the low half. An odd length is padded with zero."""
        codes = self.data.movedim(dim, -1)
        codes = torch.nn.functional.pad(codes, (0, codes.shape[-1] % 2))
        return (codes[..., ::2] | codes[..., 1::2] << 4).movedim(-1, dim).contiguous()

    def unpack_packed_tensor(
        self, packed_tensor: torch.Tensor, dim: int, original_shape: Sequence[int]
    ) -> torch.Tensor:
        """The inverse of `to_packed_tensor`."""
        packed = packed_tensor.movedim(dim, -1)
        codes = torch.stack((packed & 0xF, packed >> 4), -1).flatten(-2)
        return codes[..., : original_shape[dim]].movedim(-1, dim).contiguous()


class MXScaleTensor(_Encoded):
    """Powers of two (e8m0). Floats are rounded down; those that are not positive and finite become NaN."""

    def _encode(self, values: torch.Tensor) -> torch.Tensor:
        codes = (torch.frexp(values).exponent - 1 + _E8M0_BIAS).clamp(0, _E8M0_NAN - 1)
        return torch.where(values.isfinite() & (values > 0), codes, _E8M0_NAN).to(torch.uint8)

    def random(self, low: float | None = None, high: float | None = None) -> MXScaleTensor:
        """Random powers of two from `low` to `high`."""
        least = 0 if low is None else max(0, int(math.log2(low)) + _E8M0_BIAS)
        most = _E8M0_NAN - 1 if high is None else min(_E8M0_NAN - 1, int(math.log2(high)) + _E8M0_BIAS)
        self.data = torch.randint(least, most + 1, self.size, dtype=torch.uint8, device=self.device)
        return self

    def to(self, dtype: torch.dtype) -> torch.Tensor:
        powers = torch.exp2(self.data.double() - _E8M0_BIAS)
        return torch.where(self.data == _E8M0_NAN, math.nan, powers).to(dtype)


def fp8e8m0_to_float32(scale: torch.Tensor) -> torch.Tensor:
    """The powers of two that bytes of biased exponents stand for."""
    scales = MXScaleTensor(size=scale.shape, device=scale.device)
    scales.data = scale.view(torch.uint8)
    return scales.to(torch.float32)
