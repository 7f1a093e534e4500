"""The kernel cache gives the right kernel or none, whatever has happened to the disk."""

import contextlib
import os
import resource
import shutil
import subprocess
import sys

import pytest
import torch

import triton
import triton.language as tl
from triton import knobs
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.cache import FileCacheManager
from triton.targets import toolkit


@triton.jit
def put(out, VALUE: tl.constexpr):
    tl.store(out, VALUE)


def source(value=7, kind="*i32", attrs=None):
    return ASTSource(put, {"out": kind}, {"VALUE": value}, attrs)


@pytest.fixture
def hits(fresh_cache):
    """For each compile so far, whether the cache had the kernel."""
    hits = []
    with knobs.compilation.scope():
        knobs.compilation.listener = lambda cache_hit, **details: hits.append(cache_hit)
        yield hits


def run(compiled, device):
    out = torch.zeros(1, dtype=torch.int32, device=device)
    compiled[(1,)](out)
    return out.item()


def test_key_covers_everything(tmp_path, monkeypatch):
    def key(src=None, capability=80, **options):
        return triton.compiling.compilation.Compilation(src or source(), GPUTarget("cuda", capability, 32), options).key

    keys = [key(), key(source(8)), key(source(7.0)), key(source(kind="*i64")), key(capability=86), key(capability=87)]
    keys += [key(source(attrs={(0,): [["tt.divisibility", 16]]})), key(num_warps=8), key(debug=True), key(maxnreg=64)]
    wrapper, library = tmp_path / "ptxas", tmp_path / "libdevice.bc"
    wrapper.write_text(f'#!/bin/sh\nexec {toolkit.ptxas()} "$@"\n')
    shutil.copy(toolkit.libdevice(), library)
    monkeypatch.setenv("TRITON_LIBDEVICE_PATH", str(library))
    assert key() == keys[0], "where a file is must not matter"
    library.write_bytes(library.read_bytes() + b"\0")
    keys.append(key())
    for variable, value in [("TRITON_PTXAS_PATH", wrapper), ("TRITON_DISABLE_LINE_INFO", 1), ("PTXAS_OPTIONS", "-O1")]:
        monkeypatch.setenv(variable, str(value))
        keys.append(key())
    monkeypatch.setattr("triton.compiling.compilation.triton_key", lambda: "another build")
    keys.append(key())
    assert len(set(keys)) == len(keys)


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


DAMAGE = {
    "truncated": lambda path: path.write_bytes(path.read_bytes()[:-7]),
    "emptied": lambda path: path.write_bytes(b""),
    "missing": lambda path: path.unlink(),
    "bit flipped": flip_a_bit,
    "another kernel's": lambda path: shutil.copy(triton.compile(source(8)).metadata_group[path.name], path),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_file_is_replaced(damage, hits, fresh_cache, device):
    triton.compile(source())
    for path in list(fresh_cache.glob("*/put.*")):
        whole = path.read_bytes()
        DAMAGE[damage](path)
        assert run(triton.compile(source()), device) == 7
        assert not hits[-1] and path.read_bytes() == whole
    triton.compile(source())
    assert hits[-1]


@pytest.mark.parametrize("text", ["[]", "7", "null", '{"checksum": 1}', "\xff"])
def test_manifest_of_another_shape(text, hits, fresh_cache):
    triton.compile(source())
    next(fresh_cache.glob("*/put.json")).write_text(text, encoding="latin-1")
    triton.compile(source())
    assert hits == [False, False]


@contextlib.contextmanager
def full_disk(folder):
    """The system refuses a write part of the way through, whoever makes it."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1500, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@contextlib.contextmanager
def read_only_disk(folder):
    """Permissions do not stop root, so it becomes another user."""
    user = os.geteuid()
    folder.chmod(0o555)
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)
        folder.chmod(0o755)


@pytest.mark.parametrize("trouble, words", [(full_disk, "too large"), (read_only_disk, "Permission denied")])
def test_full_or_read_only_disk(trouble, words, hits, fresh_cache, device):
    class Troubled(FileCacheManager):
        def put(self, data, filename, binary=True):
            with trouble(fresh_cache):
                return super().put(data, filename, binary)

    triton.compile(source(6))
    with knobs.cache.scope():
        knobs.cache.manager_class = Troubled
        assert run(triton.compile(source(6)), device) == 6
        with pytest.warns(RuntimeWarning, match=words):
            assert run(triton.compile(source()), device) == 7
    assert not list(fresh_cache.glob("*.tmp"))
    assert run(triton.compile(source()), device) == 7
    assert hits == [False, True, False, False]


def test_folder_that_cannot_be_made(tmp_path, monkeypatch, device):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "file" / "cache"))
    with pytest.warns(RuntimeWarning, match="cannot be cached"):
        assert run(triton.compile(source()), device) == 7


def test_custom_manager(hits):
    stored = []

    class Recording(FileCacheManager):
        def put(self, data, filename, binary=True):
            stored.append(filename)
            return super().put(data, filename, binary)

    with knobs.cache.scope():
        knobs.cache.manager_class = Recording
        triton.compile(source())
        triton.compile(source())
    assert stored == ["put.ttir", "put.ptx", "put.cubin", "put.json"] and hits == [False, True]


def test_long_name(fresh_cache, device):
    kernel = triton.jit(repr=lambda _: "k" * 400)(put.fn)
    kernel.__name__ = "k" * 400
    assert run(triton.compile(ASTSource(kernel, {"out": "*i32"}, {"VALUE": 7})), device) == 7
    assert len(list(fresh_cache.glob(f"*/{'k' * 150}.*"))) == 4


SCRIPT = """
import array, os, signal, sys
import triton
import triton.language as tl

@triton.jit
def put(out):
    tl.store(out, 7)

class Cell(array.array):
    dtype = "int32"
    def data_ptr(self):
        return self.buffer_info()[0]

if sys.argv[1:]:  # Die in the middle of writing that many files.
    remaining, replace = int(sys.argv[1]), os.replace
    def replace_or_die(draft, path):
        global remaining
        if not (remaining := remaining - 1):
            os.truncate(draft, 10)
            os.kill(os.getpid(), signal.SIGKILL)
        replace(draft, path)
    os.replace = replace_or_die

out = Cell("i", [0])
compiled = put[(1,)](out)
assert out[0] == 7
print(compiled.hash, compiled.asm["cubin"].hex(), "triton._C.libtriton" in sys.modules)
"""


@pytest.fixture
def script(tmp_path, fresh_cache, simulator):
    (tmp_path / "put.py").write_text(SCRIPT)
    return [sys.executable, tmp_path / "put.py"]


@pytest.mark.parametrize("files", [1, 3, 4])
def test_killed_while_writing(files, script):
    assert subprocess.run([*script, str(files)]).returncode == -9
    compiled_again, then_cached = (subprocess.check_output(script).split() for _ in range(2))
    assert compiled_again[:2] == then_cached[:2]
    assert (compiled_again[2], then_cached[2]) == (b"True", b"False"), "a cached kernel must not load MLIR"


def test_eight_processes_compile_one_kernel(script, fresh_cache):
    seeds = [os.environ | {"PYTHONHASHSEED": str(seed)} for seed in range(8)]
    processes = [subprocess.Popen(script, stdout=subprocess.PIPE, env=variables) for variables in seeds]
    outputs = {tuple(process.communicate()[0].split()[:2]) for process in processes}
    assert [process.returncode for process in processes] == [0] * 8 and len(outputs) == 1
    assert sorted(path.name for path in fresh_cache.rglob("*.*")) == ["put.cubin", "put.json", "put.ptx", "put.ttir"]
