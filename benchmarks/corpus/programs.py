"""Calls into each library at the sizes of real models. No kernel runs, so the data means nothing."""

import functools
import itertools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves

from workloads import models

Programs = Iterator[Callable[[], object]]


def data(*shape: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    return torch.empty(shape, dtype=dtype, device="cuda", requires_grad=True)


def train(function: Callable[..., object], *args: object, **kwargs: object) -> Callable[[], None]:
    def step() -> None:
        outputs = [x for x in tree_leaves(function(*args, **kwargs)) if torch.is_tensor(x) and x.requires_grad]
        torch.autograd.backward(outputs, [torch.empty_like(x) for x in outputs])

    return step


def liger(checkout: Path) -> Programs:
    import liger_kernel.transformers.functional as liger

    # Llama 3 8B, Qwen 2.5 7B and GPT-2.
    for rows, width, inner, heads, groups, words in [
        (2048, 4096, 14336, 32, 8, 128256),
        (16, 3584, 18944, 28, 4, 152064),
        (8192, 768, 3072, 12, 12, 50257),
    ]:
        x, vector, few = (lambda n=width, rows=rows: data(rows, n)), (lambda n=width: data(n)), min(rows, 256)
        labels = torch.randint(words, (few,), device="cuda")
        for mode in ("llama", "gemma"):
            yield train(liger.liger_rms_norm, x(), vector(), 1e-6, casting_mode=mode)
        yield train(liger.liger_fused_add_rms_norm, x(), x(), vector(), 1e-6)
        yield train(liger.liger_modulated_rms_norm, x(), vector(), x(), x())
        yield train(liger.liger_layer_norm, x(), vector(), vector(), 1e-5)
        yield train(liger.liger_poly_norm, x(), data(3), data())
        yield train(liger.liger_dyt, x(), data(1), vector(), vector())
        for gate in (liger.liger_swiglu, liger.liger_geglu):
            yield train(gate, x(inner), x(inner))
        for function in (liger.liger_relu_squared, liger.liger_softmax):
            yield train(function, x())
        yield train(liger.liger_sparsemax, data(few, width))
        yield train(liger.liger_cross_entropy, data(few, words), labels, label_smoothing=0.1 * (rows == 16))
        for loss in (liger.liger_kl_div, liger.liger_jsd, liger.liger_tvd):
            yield train(loss, data(few, words), data(few, words).detach())
        q, k, depth = *(data(1, rows, n, width // heads).transpose(1, 2) for n in (heads, groups)), width // heads
        yield train(liger.liger_rope, q, k, *data(2, 1, rows, depth).detach())
        yield train(liger.liger_qwen2vl_mrope, q, k, *data(2, 3, 1, rows, depth).detach(), [depth // 8, 24, 24])
        yield train(liger.liger_group_norm, data(8, 320, width), data(320), data(320), 320, 32, 1e-5)
        yield train(liger.liger_attn_res, data(4, 1, few, width), vector(), vector())
        yield train(liger.liger_fused_neighborhood_attention, *(data(2, 8, 512, depth) for _ in "qkv"))
        scales = (data(dtype=torch.float32) for _ in range(3))
        mixing = data(4 * width, 24), data(24, dtype=torch.float32), *scales
        yield train(liger.liger_mhc_forward, data(1, few, 4, width), torch.nn.Identity(), *mixing)


def fla(checkout: Path) -> Programs:
    import fla.layers
    import fla.modules

    def run(name: str) -> None:
        layer = getattr(fla.layers, name)(hidden_size=1024, layer_idx=0).to("cuda", torch.bfloat16)
        train(layer, data(2, 2048, 1024))()
        with torch.no_grad():
            layer.eval()(data(32, 1, 1024))

    # Without their CUDA extensions, these loop over the tokens in Python.
    yield from (functools.partial(run, name) for name in fla.layers.__all__ if "Mamba" not in name)
    labels = torch.randint(32000, (512,), device="cuda")
    yield train(fla.modules.FusedCrossEntropyLoss(), data(512, 32000), labels)
    yield train(fla.modules.FusedLinearCrossEntropyLoss(), data(512, 1024), labels, data(32000, 1024))


class LargestCases:
    """A pytest plugin. Of each test function it keeps the largest case and the median one."""

    def __init__(self) -> None:
        sys.path.append(str(Path(__file__).parents[2] / "test" / "libraries"))

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        from run_sample import is_skipped, size_of

        chosen = []
        wanted = (item for item in items if hasattr(item, "callspec") and not is_skipped(item))
        for _, group in itertools.groupby(wanted, lambda item: item.nodeid.partition("[")[0]):
            cases = sorted(group, key=lambda item: size_of(item.callspec.params))
            chosen += dict.fromkeys([cases[-1], cases[len(cases) // 2]])
        items[:] = chosen


def vllm(checkout: Path) -> Programs:
    """Its tests have its models' sizes. They fail, as no kernel runs."""
    import pytest

    names = "attention/test_triton_*attention attention/test_lightning_attn attention/test_merge_attn_states fla/test_*"
    names += " mamba/test_causal_conv1d mamba/test_mamba_ssm mamba/test_mamba_ssm_ssd quantization/test_awq_triton"
    names += " quantization/test_triton_scaled_mm quantization/test_block_int8 moe/test_batched_moe core/test_mrope"
    names += " moe/test_triton_moe_no_act_mul core/test_fused_sigmoid_gate_mul"
    files = [str(path) for name in names.split() for path in checkout.glob(f"tests/kernels/{name}.py")]
    flags = ["-q", "--tb=no", "-p", "no:cacheprovider", "--disable-warnings", "--timeout=3", "-rN"]
    yield lambda: pytest.main([*files, *flags], plugins=[LargestCases()])


def inductor(checkout: Path) -> Programs:
    from torch.nn.attention import flex_attention as flex

    def compiled(model: torch.nn.Module, *shape: int) -> Callable[[], None]:
        return train(torch.compile(model.to("cuda", torch.bfloat16), dynamic=False), data(*shape))

    yield compiled(models.TransformerBlock(768, 12), 4, 1024, 768)
    yield compiled(models.LlamaBlock(2048, 16, 4), 1, 1024, 2048)
    yield torch.no_grad()(
        lambda: torch.compile(models.LlamaBlock(2048, 16, 4).to("cuda", torch.bfloat16))(data(32, 1, 2048))
    )
    stem = torch.nn.Sequential(models._Residual(64, 128, 2), torch.nn.MaxPool2d(3, 2, 1), torch.nn.GroupNorm(32, 128))
    yield compiled(stem, 16, 64, 56, 56)
    words = torch.randint(50257, (512,), device="cuda")
    yield train(torch.compile(lambda x: F.cross_entropy(x.float(), words)), data(512, 50257))
    yield train(torch.compile(lambda table: F.dropout(F.embedding(words, table), 0.1)), data(50257, 768))
    mask = flex.create_block_mask(lambda b, h, i, j: i >= j, None, None, 2048, 2048, "cuda")
    attend = torch.compile(flex.flex_attention, dynamic=False)
    for depth in (64, 128):
        yield train(attend, *(data(2, 16, 2048, depth) for _ in "qkv"), block_mask=mask)
    yield torch.no_grad()(lambda: attend(data(16, 16, 1, 128), data(16, 16, 2048, 128), data(16, 16, 2048, 128)))


LIBRARIES = {function.__name__: function for function in (liger, fla, vllm, inductor)}
