"""Clusters, distributed shared memory, multicast and `setmaxnreg`, from nvcc's PTX."""

import pytest
import torch

from simulator.conftest import compile_cuda, launcher
from triton import sim


@pytest.fixture(scope="module")
def launch(tmp_path_factory):
    return launcher(compile_cuda("clusters.cu", "sm_90a", tmp_path_factory.mktemp("cuda")))


def run(launch, entry, fault):
    values, out = torch.arange(256, dtype=torch.int32), torch.zeros(256, dtype=torch.int32)
    launch(entry, values, out, fault, grid=4, block=64)
    return values, out


@pytest.mark.parametrize("seed", range(3))
def test_blocks_read_each_other(launch, monkeypatch, seed):
    monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
    values, out = run(launch, "swap_halves", 0)
    assert torch.equal(out, values.view(2, 128).flip(1).flatten())


@pytest.mark.parametrize("seed", range(3))
def test_one_copy_reaches_both_blocks(launch, monkeypatch, seed):
    monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
    values, out = run(launch, "multicast", 0)
    assert torch.equal(out.view(2, 2, 64), values[:128].view(2, 1, 64) + torch.arange(2).int().view(1, 2, 1))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "entry, fault, kinds",
    [
        ("swap_halves", 1, {"race", "uninitialized"}),
        ("swap_halves", 2, {"race"}),
        ("multicast", 1, {"race", "uninitialized"}),
        ("multicast", 3, {"deadlock"}),
    ],
)
def test_fault_planted_across_blocks(launch, monkeypatch, entry, fault, kinds, seed):
    monkeypatch.setenv("TRITON_SIM_SEED", str(seed))
    with pytest.raises(sim.KernelFault) as raised:
        run(launch, entry, fault)
    assert raised.value.kind in kinds


def test_a_grid_is_whole_clusters(launch):
    with pytest.raises(Exception, match="cluster"):
        launch("swap_halves", *[torch.zeros(256, dtype=torch.int32)] * 2, 0, grid=3, block=64)


def test_registers_are_handed_over_within_the_budget(launch):
    launch("takes_what_is_free", out := torch.zeros(256, dtype=torch.int32), block=256)
    assert out.tolist() == [1] * 128 + [2] * 128
    with pytest.raises(sim.KernelFault, match="registers") as raised:
        launch("takes_too_much", out, block=256)
    assert raised.value.kind == "deadlock"
