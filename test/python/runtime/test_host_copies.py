"""The simulator runs on CUDA tensors, as people debug on a machine with a GPU."""

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


class PretendsToBeOnAGpu(torch.Tensor):
    device, is_cuda = torch.device("cuda:0"), True

    def get_device(self):
        return 0


def on_gpu(tensor):
    return tensor.cuda() if torch.cuda.is_available() else tensor.as_subclass(PretendsToBeOnAGpu)


def values(tensor):
    return tensor.as_subclass(torch.Tensor).detach().cpu().tolist()


@pytest.fixture(autouse=True, params=["TRITON_INTERPRET=1", "TRITON_SIMULATE=sm_90"])
def interpreted(request, monkeypatch):
    monkeypatch.setenv(*request.param.split("="))


@triton.jit
def add_in_turn(first, second, step, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(first + i * step, tl.load(first + i * step) + 100)
    tl.debug_barrier()
    tl.store(second + i, tl.load(second + i) * 2)


def test_views_of_one_tensor_see_each_others_stores():
    x, want = on_gpu(torch.arange(40.0)), np.arange(40.0)
    for _ in range(2):
        add_in_turn[(1,)](x[1::2], x[8:], 2, 16)
        want[1:33:2] += 100
        want[8:24] *= 2
        assert values(x) == want.tolist()


def test_storages_that_overlap():
    x, want = on_gpu(torch.arange(40.0)), np.arange(40.0)
    alias = torch.from_dlpack(x.as_subclass(torch.Tensor)[3:]).as_subclass(type(x))
    assert alias.untyped_storage().data_ptr() != x.untyped_storage().data_ptr()
    add_in_turn[(1,)](alias, x, 1, 16)
    want[3:19] += 100
    want[:16] *= 2
    assert values(x) == want.tolist()


def test_tuples_descriptors_wrappers_and_host_tensors_together():
    @triton.jit
    def kernel(pair, blocks, bits, empty, place):
        i = tl.arange(0, 16)
        blocks.store([16], tl.load(pair[0] + i) + tl.load(pair[1] + i))
        tl.store(bits, 0x3F800000)
        tl.store(place, bits.to(tl.int64))

    weight, out, one = on_gpu(torch.arange(16.0)).requires_grad_(), on_gpu(torch.zeros(32)), on_gpu(torch.zeros(3))
    blocks, place = TensorDescriptor.from_tensor(out, [16]), np.zeros(1, np.int64)
    kernel[(1,)]((weight, torch.ones(16)), blocks, triton.reinterpret(one[1:], tl.int32), on_gpu(torch.ones(0)), place)
    assert values(out) == [0] * 16 + list(range(1, 17)) and values(one) == [0, 1, 0] and blocks.base is out
    assert place[0] != one[1:].data_ptr() and (place[0] - one[1:].data_ptr()) % 256 == 0


def test_a_fault_names_the_argument_and_keeps_earlier_stores():
    x = on_gpu(torch.zeros(16))
    with pytest.raises(triton.sim.KernelFault, match="out-of-bounds.*`second`"):
        add_in_turn[(1,)](x, on_gpu(torch.zeros(12)), 1, 16)
    assert values(x) == [100] * 16


def test_a_program_that_has_every_tensor_claim_to_be_on_a_gpu(monkeypatch):
    x = torch.zeros(16)
    with monkeypatch.context() as patch:
        patch.setattr(torch.Tensor, "device", torch.device("cuda:0"), raising=False)
        with pytest.raises(ValueError, match="is on cuda:0"):
            add_in_turn[(1,)](x, x, 1, 16)
    monkeypatch.setattr(torch.Tensor, "is_cuda", True, raising=False)
    add_in_turn[(1,)](x, x, 1, 16)
    assert x.tolist() == [200] * 16
