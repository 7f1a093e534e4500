"""Operators that Inductor compiles through us give eager PyTorch's results."""

import pytest
import torch
import torch.nn.functional as F
from torch._inductor import config
from torch._inductor.utils import run_and_get_code

import triton

DEVICE = triton.runtime.driver.default.get_active_torch_device()
CASES = {}


def case(name, function, inputs, *fragments, **options):
    """`fragments` must occur in the generated code, which shows that the case reaches what it is about."""
    CASES[name] = function, inputs, fragments, options


def rn(*shape, dtype=torch.float32, grad=False):
    return torch.randn(*shape).to(DEVICE, dtype).requires_grad_(grad)


def ri(low, high, *shape, dtype=torch.int64):
    return torch.randint(low, high, shape, dtype=dtype).to(DEVICE)


def with_nan():
    x = rn(7, 45)
    x[2, 9] = x[2, 30] = float("nan")
    x[4, 3] = x[4, 40] = 9.0
    return [x]


def check_dropout(dropped, x):
    kept = dropped != 0
    torch.testing.assert_close(dropped[kept], x[kept] / 0.75)
    assert 0.70 < kept.float().mean() < 0.80, "keep rate is far from 0.75"


def block(x, wqkv, wo, w1, w2):
    q, k, v = (F.layer_norm(x, (32,)) @ wqkv).view(2, 9, 3, 2, 16).permute(2, 0, 3, 1, 4)
    causal = torch.ones(9, 9, dtype=torch.bool, device=x.device).tril()
    p = (q @ k.mT * 0.25).masked_fill(~causal, float("-inf")).softmax(-1)
    x = x + (p @ v).transpose(1, 2).reshape(2, 9, 32) @ wo
    return x + F.gelu(F.layer_norm(x, (32,)) @ w1) @ w2


def block_inputs():
    return [rn(2, 9, 32)] + [rn(*s) * 0.2 for s in [(32, 96), (32, 32), (32, 64), (64, 32)]]


LOOPED = {"triton.persistent_reductions": False}
# Torch 2.13 writes an unparsable module when it times a fused epilogue on CPU.
TEMPLATES = {
    "max_autotune_gemm": True,
    "max_autotune_conv_backends": "TRITON",
    "max_autotune_gemm_backends": "TRITON",
    "benchmark_epilogue_fusion": False,
    "test_configs.max_mm_configs": 2,
}

case("pointwise", lambda a, b: (a * b + 1).relu(), lambda: [rn(1000), rn(1000)], "tl.store")
case("broadcast_transpose", lambda a, b, c: a + b.t() * c, lambda: [rn(33, 70), rn(70, 33), rn(70)], "tl.load")
case(
    "libdevice",
    lambda x: F.gelu(x) + x.tanh() + x.abs().log1p() + (x * x + 1).rsqrt() + x.abs() ** 1.7,
    lambda: [rn(300)],
    "libdevice.erf",
    "libdevice.pow",
)
case(
    "integer_division",
    lambda a, b: (a // b, a % b, (a << 2) ^ b),
    lambda: [ri(-99, 99, 200), ri(1, 9, 200) * (ri(0, 2, 200) * 2 - 1)],
    "tl.where",
)
case(
    "half_and_bool",
    lambda a, m: (torch.where(m, a * 2, -a), m & (a > 0)),
    lambda: [rn(5, 77, dtype=torch.float16), ri(0, 2, 5, 77).bool()],
    "*fp16",
    "*i1",
)
case("mutates_input", lambda a, b: a.mul_(2).add_(b) + 1, lambda: [rn(9, 31), rn(31)], "tl.store")
case(
    "dynamic_shapes",
    lambda x: (x * x.shape[1]).sum(1),
    lambda: [rn(6, 37)],
    "ks0",
    dynamic=True,
    again=lambda: [rn(11, 150)],
)
case("sum_looped", lambda x: x.sum(1), lambda: [rn(3, 5000)], "for r0_offset", config=LOOPED, tol=1e-3)
case(
    "int32_min_max",
    lambda x: (x.amin(1), x.amax(1)),
    lambda: [ri(-(2**31), 2**31 - 1, 9, 50, dtype=torch.int32)],
    "triton_helpers.min2",
    "triton_helpers.max2",
)
case("argmax_nan_ties", lambda x: (x.argmax(1), x.min(1).indices), with_nan, "max_with_index", "min_with_index")
case(
    "any_prod",
    lambda x: ((x > 2).any(1), (x * 0.1 + 1).prod(1)),
    lambda: [rn(12, 40)],
    "triton_helpers.any",
    "triton_helpers.prod",
)
case("welford", lambda x: torch.var_mean(x, 1), lambda: [rn(3, 3000)], "triton_helpers.welford", config=LOOPED)
case("softmax", lambda x: x.softmax(-1), lambda: [rn(10, 100)], "tl.sum")
case(
    "layer_norm_backward",
    lambda x, w, b: F.layer_norm(x, (48,), w, b),
    lambda: [rn(20, 48, grad=True), rn(48, grad=True), rn(48, grad=True)],
    "rsqrt",
)
case(
    "mlp_backward",
    lambda x, a, b: F.silu(x @ a) @ b,
    lambda: [rn(8, 16, grad=True), rn(16, 24, grad=True), rn(24, 4, grad=True)],
    "tl.store",
)
case("cross_entropy_backward", F.cross_entropy, lambda: [rn(12, 50, grad=True), ri(0, 50, 12)], "tl.device_assert")
case("embedding_backward", F.embedding, lambda: [ri(0, 10, 4, 16), rn(10, 24, grad=True)], "tl.atomic_add")
case("cumsum", lambda x: x.cumsum(1), lambda: [rn(5, 100)], "tl.associative_scan")
case("cumsum_across_programs", lambda x: x.cumsum(0), lambda: [ri(-9, 9, 20000)], "decoupled_lookback")
case("cummax", lambda x: tuple(x.cummax(1)), lambda: [rn(5, 40)], "tl.associative_scan")
case(
    "sort",
    lambda x: tuple(x.sort(dim=1, stable=True, descending=True)),
    lambda: [ri(0, 9, 4, 27).float()],
    "sort_with_index",
)
case("bucketize", torch.bucketize, lambda: [rn(150), rn(11).sort().values], "bucketize_binary_search")
case("cat_pad", lambda a, b: F.pad(torch.cat([a + 1, b * 2], 1), (1, 2)), lambda: [rn(6, 10), rn(6, 23)], "tl.load")
case("dropout", lambda x: F.dropout(x, 0.25, True), lambda: [rn(4000).abs() + 1], "rand", check=check_dropout)
case("transformer_block", block, block_inputs, "tl.sum", tol=1e-3)
case(
    "matmul_template",
    lambda a, b: (a @ b).relu(),
    lambda: [rn(40, 48, dtype=torch.float16), rn(48, 24, dtype=torch.float16)],
    "tl.dot",
    config=TEMPLATES,
    tol=2e-2,
)

case("bmm_template", torch.bmm, lambda: [rn(3, 24, 40), rn(3, 40, 20)], "tl.dot", config=TEMPLATES, tol=2e-2)
case(
    "convolution_template",
    lambda x, w: F.conv2d(x, w, padding=1),
    lambda: [rn(2, 16, 9, 9), rn(16, 16, 3, 3)],
    "tl.dot",
    config=TEMPLATES | {"max_autotune": True},
    tol=5e-2,
)
case(
    "block_pointers",
    lambda a, b: (a + b).sum(1),
    lambda: [rn(32, 64), rn(32, 64)],
    "tl.make_block_ptr",
    config={"triton.use_block_ptr": True},
)


def evaluate(function, make_inputs):
    """The outputs, the inputs as they are afterwards, and their gradients."""
    torch.manual_seed(0)
    inputs = make_inputs()
    result = function(*inputs)
    outputs = list(result) if isinstance(result, tuple) else [result]
    if outputs[0].requires_grad:
        outputs[0].backward(torch.linspace(-1, 2, outputs[0].numel()).view(outputs[0].shape).to(outputs[0]))
    return outputs + inputs + [tensor.grad for tensor in inputs if tensor.requires_grad]


@pytest.mark.filterwarnings("ignore:TypedStorage")
@pytest.mark.parametrize("name", CASES)
def test_matches_eager(name):
    function, inputs, fragments, options = CASES[name]
    compiled = torch.compile(function, fullgraph=True, dynamic=options.get("dynamic", False))
    makers = [inputs, *([options["again"]] if "again" in options else [])]
    with config.patch(options.get("config", {})):
        results, sources = run_and_get_code(lambda: [evaluate(compiled, make) for make in makers])

    tolerance = options.get("tol", 1e-4)
    for got, make in zip(results, makers, strict=True):
        if "check" in options:
            options["check"](*got)
        else:
            torch.testing.assert_close(got, evaluate(function, make), rtol=tolerance, atol=tolerance, equal_nan=True)
    source = "\n".join(sources)
    assert "@triton.jit" in source and "async_compile.cpp" not in source
    assert [fragment for fragment in fragments if fragment not in source] == []


def test_index_out_of_range_is_reported(simulator):
    with pytest.raises(triton.sim.KernelFault, match="index out of bounds"):
        torch.compile(lambda x, i: x[i] + 1)(torch.zeros(8), torch.tensor([1, 8]))
