"""The benchmarks' kernels give PyTorch's answers, at their own sizes and at awkward ones."""

import pytest
import torch
from torch import bfloat16, float16, float32, float64, int8, int16, int32, int64

from workloads import cases
from workloads.case import Tensors
from workloads.inductor_graphs import SavedLaunch


def check(case):
    case.launch()
    assert case.error() <= case.tolerance


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.mark.parametrize("name", cases.EVERYDAY | cases.MODELS)
def test_as_benchmarked(name, device):
    check((cases.EVERYDAY | cases.MODELS)[name](Tensors(device), 1))


# The length of a row is its stride, so odd lengths misalign every row. One shape for each of 1, 2, 4, 8 and 16 warps.
VARIANTS = {
    cases.add: [(1, int64, 16), (777, int8, 256), (4096, bfloat16, 2048), (1000, float64, 64), (5001, float16, 4096)],
    cases.swiglu: [
        (33, float32, 32),
        (512, bfloat16, 512),
        (999, float16, 128),
        (16, float32, 8),
        (9000, bfloat16, 8192),
    ],
    cases.softmax: [(3, 1), (5, 781), (2, 64, float64), (4, 31), (3, 2048)],
    cases.layernorm: [(3, 130, float32), (2, 1024, bfloat16), (5, 7, float32), (2, 2047, float16), (3, 768, bfloat16)],
    cases.cross_entropy: [
        (3, 100, float32, 32),
        (2, 1024, bfloat16, 256),
        (4, 5, float16, 128),
        (2, 3001, float32, 1024),
        (3, 4096, float16, 64),
    ],
    cases.transpose: [
        (17, 33, int8, 16),
        (64, 48, float16, 32),
        (50, 70, float64, 32),
        (128, 144, int8, 128),
        (5, 300, int16, 8),
    ],
    cases.column_sum: [
        (9, 40, float32, (4, 32)),
        (64, 64, int32, (64, 16)),
        (100, 3, float64, (32, 4)),
        (33, 257, int64, (2, 256)),
        (160, 96, float32, (128, 32)),
    ],
    cases.cumsum: [(2, 100, int32), (3, 512, float64), (2, 3, int64), (2, 1023), (3, 48)],
    cases.argmax: [(4, 33, float32, 4), (32, 16, float16, 32), (2, 1000, float64, 1), (16, 5, bfloat16, 16), (8, 512)],
    cases.sort: [(2, 128, int32), (3, 8, float16), (2, 1024, int16), (2, 2, float64), (2, 64, int64)],
    cases.matmul: [
        (33, 20, 50, float16, (16, 16, 16)),
        (64, 96, 128, bfloat16, (64, 32, 32)),
        (70, 48, 40, float32, (32, 64, 16)),
        (1, 144, 272, float16, (16, 128, 64)),
        (130, 129, 65, float16, (128, 128, 32)),
    ],
    cases.attention: [
        (1, 32, 16, (16, 16)),
        (2, 96, 32, (32, 32)),
        (1, 128, 128, (64, 32)),
        (1, 64, 64, (32, 16)),
        (1, 256, 32, (128, 128)),
    ],
}


@pytest.mark.parametrize("offset", [0, 1], ids=["aligned", "misaligned"])
@pytest.mark.parametrize("index, warps", list(enumerate([1, 2, 4, 8, 16])))
@pytest.mark.parametrize("make", VARIANTS, ids=lambda make: make.__name__)
def test_other_shapes_types_and_warps(make, index, warps, offset, device):
    # The misaligned run also pairs each shape with another number of warps.
    case = make(Tensors(device, offset), *VARIANTS[make][(index + 3 * offset) % 5 if warps > 2 else index])
    case.options |= {"num_warps": warps, "num_stages": 1 + (index + offset) % 4}
    check(case)


@pytest.mark.parametrize("layout", ["nn", "nt", "tn", "tt"])
@pytest.mark.parametrize("dtype", [float16, float32, int8], ids=str)
def test_matmul_strides(layout, dtype, device):
    check(cases.strided_matmul(Tensors(device), 80, 48, 112, dtype, layout, (64, 32, 32)))


@pytest.mark.parametrize("name", cases.EVERYDAY | cases.MODELS)
def test_hopper(name, monkeypatch):
    monkeypatch.setenv("TRITON_SIMULATE", "sm_90")
    check((cases.EVERYDAY | cases.MODELS)[name](Tensors("cpu"), 1))


@pytest.mark.parametrize("name", ["swiglu", "matmul_bf16_nt", "attention"])
@pytest.mark.parametrize("planted", [0, float("nan")])
def test_one_wrong_element_is_noticed(name, planted):
    case = (cases.EVERYDAY | cases.MODELS)[name](Tensors("cpu"), 1)
    values = case.out.copy_(case.expected()).view(-1)
    assert case.error() <= case.tolerance
    values[(values.abs() - values.abs().mean()).abs().argmin()] = planted
    assert not case.error() <= case.tolerance


def test_a_wrong_result_of_an_inductor_kernel_is_noticed():
    right = torch.tensor([1.0, 2.0, float("nan")])
    launches = [SavedLaunch({}, (1,), (torch.tensor(got), 3), (right, 3)) for got in ([1.0, 2.0, 9.0], [1.0, 0.0, 9.0])]
    assert [launch.error() <= launch.tolerance for launch in launches] == [True, False]
