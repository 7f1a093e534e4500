"""Processes with folders of their own share kernels and tuning results through a real Redis server on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import torch

import triton
from language.harness import kernel_of
from triton.cache import remote

redis = pytest.importorskip("redis")
pytestmark = pytest.mark.skipif(not shutil.which("redis-server"), reason="needs redis-server")

WORKER = """
import os, sys, warnings
import numpy as np
import triton
import triton.language as tl

@triton.jit
def fill(out, VALUE: tl.constexpr):
    tl.store(out + tl.arange(0, 8), VALUE)

hits = []
triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for value in range(int(sys.argv[1])):
        fill[(1,)](out := np.zeros(8, np.int32), value)
        assert (out == value).all()
print(hits.count(False), len(caught))
"""


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        flags = ["--port", str(self.port), "--bind", "127.0.0.1", "--save", "", "--dir", folder]
        self.process = subprocess.Popen(["redis-server", *flags], stdout=subprocess.PIPE, text=True)
        assert any("Ready to accept" in line for line in self.process.stdout)
        self.client = redis.Redis("127.0.0.1", self.port)


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = Server(tmp_path)
    monkeypatch.setenv("TRITON_CACHE_MANAGER", "triton.runtime.cache:RemoteCacheManager")
    monkeypatch.setenv("TRITON_REMOTE_CACHE_BACKEND", "triton.runtime.cache:RedisRemoteCacheBackend")
    monkeypatch.setenv("TRITON_REDIS_HOST", "127.0.0.1")
    monkeypatch.setenv("TRITON_REDIS_PORT", str(server.port))
    monkeypatch.setattr(remote, "_health", remote._Health())
    with server.process:
        yield server
        server.process.kill()


@pytest.fixture
def machine(tmp_path):
    """Starts a process that launches some kernels, with an empty local cache."""
    (script := tmp_path / "worker.py").write_text(WORKER)
    folders = (tmp_path / f"machine{index}" for index in range(100))

    def start(kernels):
        variables = os.environ | {"TRITON_CACHE_DIR": str(next(folders)), "TRITON_SIMULATE": "sm_80"}
        return subprocess.Popen([sys.executable, script, str(kernels)], env=variables, stdout=subprocess.PIPE)

    return start


def compiles_and_warnings(process):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == 0
    return tuple(map(int, output.split()))


def test_a_second_machine_compiles_only_what_is_new(server, machine):
    assert compiles_and_warnings(machine(3)) == (3, 0)
    assert compiles_and_warnings(machine(4)) == (1, 0)


@pytest.mark.parametrize("trouble", [signal.SIGKILL, signal.SIGSTOP], ids=["down", "slow"])
def test_a_server_that_does_not_answer_costs_one_warning(trouble, server, machine):
    server.process.send_signal(trouble)
    assert compiles_and_warnings(machine(4)) == (4, 1)


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:-30], lambda data: data[:200] + bytes([data[200] ^ 1]) + data[201:], lambda data: b""],
    ids=["cut", "flipped", "empty"],
)
def test_damaged_entries_cost_one_warning_and_are_mended(damage, server, machine):
    compiles_and_warnings(machine(2))
    for key in server.client.keys():
        server.client.set(key, damage(server.client.get(key)))
    assert compiles_and_warnings(machine(2)) == (2, 1)
    assert compiles_and_warnings(machine(2)) == (0, 0)


def test_eight_writers_leave_whole_entries(server, machine):
    assert all(compiles_and_warnings(writer)[1] == 0 for writer in [machine(5) for _ in range(8)])
    assert compiles_and_warnings(machine(5)) == (0, 0)


def test_eight_writers_outlive_the_server(server, machine):
    writers = [machine(12) for _ in range(8)]
    while server.client.dbsize() < 3 and writers[0].poll() is None:
        time.sleep(0.01)
    server.process.kill()
    assert [compiles_and_warnings(writer)[1] for writer in writers] == [1] * 8


def test_groups_of_files_travel(server, tmp_path, monkeypatch):
    from triton.runtime.cache import get_cache_manager

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "one"))
    manager = get_cache_manager("ab")
    manager.put_group("both", {name: manager.put(name * 2, name) for name in "xy"})
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "other"))
    group = get_cache_manager("ab").get_group("both")
    assert {name: open(path).read() for name, path in group.items()} == {"x": "xx", "y": "yy"}
    assert get_cache_manager("ab").get_file("z") is None


def test_tuning_results_travel(server, cuda, tmp_path, monkeypatch):
    configs, timed = [triton.Config({"VALUE": value}) for value in (1, 2)], []

    def later_is_faster(trial, quantiles):
        timed.append(trial)
        return -len(timed)

    for folder in "one", "other":
        monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / folder))
        tune = triton.autotune(configs, [], do_bench=later_is_faster, cache_results=True)
        tuned = tune(kernel_of("out, VALUE: tl.constexpr", "tl.store(out, VALUE)"))
        tuned[(1,)](cuda.map(torch.zeros(1)))
        assert len(timed) == 2 and tuned.best_config is configs[1]


def test_the_example_under_torchrun(server):
    example = os.path.join(os.path.dirname(__file__), "../../../examples/shared_cache.py")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, "-m", "torch.distributed.run", *flags, example]
    variables = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "TRITON_SIMULATE": "sm_80"}
    output = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=300, check=True).stdout
    assert "rank 0 compiled 3 of 3" in output and "rank 1 compiled 0 of 3" in output
