"""wgmma, bulk copies and mbarriers, from nvcc's PTX."""

import numpy as np
import pytest
import torch

from simulator.tensor_maps import tensor_map
from triton import sim

SWIZZLES = [16, 32, 64, 128]


def swizzled(offsets, swizzle):
    """Byte offsets after swizzling: the number of a 128-byte row permutes its 16-byte chunks."""
    return offsets ^ (offsets // 128 % (swizzle // 16) * 16)


def run_pipeline(hopper, fault):
    tiles, out = torch.randint(-99, 99, (9, 64), dtype=torch.int32), torch.ones(64, dtype=torch.int32)
    hopper("pipeline", tiles, out, 9, fault, block=96)
    assert torch.equal(out, 1 + tiles.sum(0).int())


@pytest.mark.parametrize("seed", range(4))
def test_producer_and_consumers(hopper, monkeypatch, seed):
    monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
    run_pipeline(hopper, 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (1, "bulk copy|read by"),
        (2, "bulk copy|read by"),
        (3, "bulk copy|read by"),
        (4, "fence.proxy"),
        (5, "bulk copy"),
    ],
    ids=["full-wait", "empty-wait", "early-arrival", "proxy-fence", "store-wait"],
)
def test_fault_planted_in_pipeline(hopper, monkeypatch, fault, words, seed):
    monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
    with pytest.raises(sim.KernelFault, match=words) as raised:
        run_pipeline(hopper, fault)
    assert raised.value.kind == "race"


def test_only_a_full_wait_orders_two_bulk_stores(hopper):
    hopper("store_twice", out := torch.zeros(64, dtype=torch.int32), 1)
    assert out.tolist() == [2] * 64
    with pytest.raises(sim.KernelFault, match="bulk copy") as raised:
        hopper("store_twice", out, 0)
    assert raised.value.kind == "race"


@pytest.mark.parametrize("swizzle", SWIZZLES)
def test_box_is_swizzled_and_padded(hopper, swizzle):
    tensor, columns = torch.randn(10, 24)[:, :22], swizzle // 4
    out = torch.zeros(16 * columns)
    hopper("load_box", tensor_map(tensor, (16, columns), swizzle, fill_with_nan=True), 20, -3, out, len(out))
    box = torch.nn.functional.pad(tensor, (0, 32, 3, 3), value=float("nan"))[:, 20 : 20 + columns]
    places = swizzled(4 * torch.arange(len(out)), swizzle) // 4
    torch.testing.assert_close(out[places], box.flatten(), rtol=0, atol=0, equal_nan=True)


def test_bad_tensor_maps(hopper):
    tensor, out = torch.zeros(16, 16), torch.zeros(64)
    with pytest.raises(ValueError, match="multiple of 16"):
        tensor_map(tensor, (16, 3))
    with pytest.raises(sim.KernelFault, match="tensor map is not valid"):
        hopper("load_box", bytes(128), 0, 0, out, 64)
    with pytest.raises(sim.KernelFault, match="misaligned"):
        hopper("load_box", tensor_map(tensor, (16, 4)), 1, 0, out, 64)


def lay_out(matrix, image, start, swizzle, major):
    """Stores a matrix, whose second axis is K, in the PTX ISA's canonical layout. Returns its descriptor."""
    mn, k = np.indices(matrix.shape)
    width = swizzle // 2
    if major == "k":
        leading, stride = 128, 1024
        offsets = mn // 8 * stride + mn % 8 * swizzle + k // width * leading + k % width * 2
    else:
        along_mn, along_k = 8 * swizzle, 4096
        leading, stride = (along_k, along_mn) if swizzle == 16 else (along_mn, along_k)
        offsets = mn // width * along_mn + mn % width * 2 + k // 8 * along_k + k % 8 * swizzle
    image[swizzled(start + offsets, swizzle) // 2] = matrix
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | (0, 3, 2, 1)[SWIZZLES.index(swizzle)] << 62


def run_product(hopper, swizzle, major, fault):
    rng = np.random.default_rng(0)
    a, b = rng.integers(-9, 9, (64, 16)), rng.integers(-9, 9, (16, 16))
    image, out = np.zeros(8192, np.float16), np.zeros((64, 16), np.float32)
    descriptors = lay_out(a, image, 0, swizzle, major), lay_out(b.T, image, 8192, swizzle, major)
    hopper(f"product_{major}_major", image, *descriptors, out, fault)
    assert np.array_equal(out, -a @ b)


@pytest.mark.parametrize("major", ["k", "mn"])
@pytest.mark.parametrize("swizzle", SWIZZLES)
def test_wgmma_layouts(hopper, swizzle, major):
    run_product(hopper, swizzle, major, 0)


@pytest.mark.parametrize(("fault", "words"), [(1, "accumulator is read"), (2, "read by a wgmma"), (3, "fence.proxy")])
def test_fault_planted_in_wgmma(hopper, fault, words):
    with pytest.raises(sim.KernelFault, match=words) as raised:
        run_product(hopper, 128, "k", fault)
    assert raised.value.kind == "race"


def test_vector_atomic(hopper):
    total, old = torch.zeros(4), torch.zeros(128, 4)
    hopper("add_vectors", total, old)
    assert torch.equal(old.sort(0).values, torch.arange(128.0)[:, None] * torch.arange(1.0, 5))
    assert total.tolist() == [128, 256, 384, 512]
