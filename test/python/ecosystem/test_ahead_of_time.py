"""C that the tools write launches kernels with no Python, on the stand-in driver and on a GPU if there is one."""

import ctypes
import shutil
import struct
import subprocess
import sys

import pytest
import torch

import stand_in_cuda
from triton.backends.nvidia.driver import libcuda_dirs
from triton.tools.compile import CompileArgs, compile_kernel

KERNELS = """
import triton
import triton.language as tl

@triton.jit
def matmul(C, A, B, M, N, K, stride_a, stride_k, scale, BLOCK: tl.constexpr):
    rows, columns = (tl.program_id(axis) * BLOCK + tl.arange(0, BLOCK) for axis in (0, 1))
    total = tl.zeros((BLOCK, BLOCK), tl.float32)
    for start in range(0, K, 64):
        k = start + tl.arange(0, 64)
        a = tl.load(A + rows[:, None] * stride_a + k * stride_k)
        total += tl.dot(a, tl.load(B + k[:, None] * N + columns))
    tl.store(C + rows[:, None] * N + columns, total * scale)

@triton.jit
def scalars(default, größe, half, brain, wide, flag, KIND: tl.constexpr):
    tl.store(default, größe + half + brain.to(tl.float32) + wide + flag)
"""
PROGRAM = """
#include <stdio.h>
#include "linked.h"
const char *standInTakeLog(void);
void standInConfigure(int, int);
int main(void) {
  CUdevice device;
  CUcontext context;
  standInConfigure(80, 1);
  if (cuInit(0) || cuDeviceGet(&device, 0) || cuDevicePrimaryCtxRetain(&context, device)) return 1;
  cuCtxSetCurrent(context);
  load_mm();
  if (mm_get_num_algos() != 2) return 2;
  if (mm_default(0, 0x1000, 0x2000, 0x3000, 256, 128, 192, 192, 1, 0.5)) return 3;
  if (mm(0, 0x1000, 0x2000, 0x3000, 256, 128, 192, 200, 3, 0.5, 0)) return 4;
  if (mm(0, 0x1000, 0x2000, 0x3000, 256, 128, 192, 192, 1, 0.5, 1)) return 5;
  if (mm(0, 0x1000, 0x2000, 0x3000, 256, 128, 192, 200, 1, 0.5, 1) != CUDA_ERROR_INVALID_VALUE) return 6;
  if (mm(0, 0x1000, 0x2000, 0x3000, 256, 128, 192, 192, 1, 0.5, 2) != CUDA_ERROR_INVALID_VALUE) return 7;
  unload_mm();
  fputs(standInTakeLog(), stdout);
}
"""


def tool(name, folder, *flags):
    command = [sys.executable, "-m", f"triton.tools.{name}", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.fixture
def kernels(tmp_path):
    (path := tmp_path / "my kernels.py").write_text(KERNELS, encoding="utf-8", newline="\r\n")
    return path


def write_matmuls(kernels, target):
    headers = []
    for strides, block in ("i32, i32", 64), ("i32:16, i32:1", 64), ("i32:16, i32:1", 128):
        signature = f"*fp32:16, *fp16:16, *fp16:16, i32, i32:16, i32, {strides}, fp32, {block}"
        flags = ["-n", "matmul", "-on", "mm", "-w", "4", "-ns", "4", "-s", signature, "-g", "M / BLOCK, N / BLOCK, 1"]
        result = tool("compile", kernels.parent, kernels, *flags, *target)
        assert result.returncode == 0, result.stderr
        headers += set(kernels.parent.glob("mm.*.h")) - set(headers)
    assert tool("link", kernels.parent, *headers, "-o", "linked").returncode == 0


def build(folder, library, *flags):
    sources = [*folder.glob("*.c"), library, f"-Wl,-rpath,{library.parent}"]
    strict = ["-Wall", "-Werror", "-isystem", stand_in_cuda.find_cuda_header()]
    subprocess.run([shutil.which("cc"), *strict, *flags, *sources, "-o", folder / "built"], check=True)
    return folder / "built"


def test_a_program_launches_the_matmul_that_suits_its_arguments(kernels, stand_in_library, tmp_path):
    write_matmuls(kernels, ["-t", "cuda:80:32"])
    (tmp_path / "main.c").write_text(PROGRAM)
    log = subprocess.check_output([build(tmp_path, stand_in_library)], text=True).splitlines()
    launches = [stand_in_cuda.read_launch(line.split()[1:]) for line in log if line.startswith("launch ")]

    def packed(*strides):
        fields = [("Q", 0x1000), ("Q", 0x2000), ("Q", 0x3000), *(("i", n) for n in (256, 128, 192, *strides))]
        return [struct.pack(*field) for field in [*fields, ("f", 0.5)]]

    assert [(each.name, each.grid, each.threads, each.parameters) for each in launches] == [
        ("matmul", (4, 2, 1), 128, packed(192)),
        ("matmul", (4, 2, 1), 128, packed(200, 3)),
        ("matmul", (2, 1, 1), 128, packed(192)),
    ]
    assert launches[2].shared > 48 * 1024
    kinds = [line.split()[0] for line in log]
    assert "violation" not in kinds and kinds.count("load") == kinds.count("unload") == 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_the_matmul_is_right_on_a_gpu(kernels, tmp_path):
    write_matmuls(kernels, [])
    library = ctypes.CDLL(build(tmp_path, type(tmp_path)(libcuda_dirs()[0], "libcuda.so.1"), "-shared", "-fPIC"))
    a, b = (torch.randn(shape, device="cuda").half() for shape in ((256, 192), (192, 128)))
    for algorithm in 0, 1:
        c = torch.empty(256, 128, device="cuda")
        pointers = [ctypes.c_uint64(x.data_ptr()) for x in (c, a, b)]
        assert library.mm(None, *pointers, 256, 128, 192, 192, 1, ctypes.c_double(0.5), algorithm) == 0
        torch.testing.assert_close(c, a.float() @ b.float() / 2, rtol=1e-3, atol=1e-3)


def test_numbers_of_every_type_and_names_that_c_has_taken(kernels, cuda, tmp_path):
    signature = "*fp32, u16, fp16, bf16, fp64, i1, '*/ \"text\"'"
    function, _ = compile_kernel(CompileArgs(kernels, "scalars", signature, "größe", out_path=tmp_path / "k"))
    launch = getattr(ctypes.CDLL(build(tmp_path, type(tmp_path)(cuda.path), "-shared", "-fPIC")), function)
    cuda.set_device(0)
    for size in 0, 9:
        assert launch(None, ctypes.c_uint64(64), size, *map(ctypes.c_double, (0.1, 0.1, 0.1)), 1) == 0
    tenths = [torch.tensor([0.1], dtype=t).view(torch.uint8) for t in (torch.float16, torch.bfloat16, torch.float64)]
    wanted = [struct.pack("Q", 64), struct.pack("H", 9), *(bytes(x.tolist()) for x in tenths), b"\1"]
    assert [(each.grid, each.parameters) for each in cuda.launches()] == [((9, 1, 1), wanted)]


@pytest.mark.parametrize(
    "flags, words",
    [
        (["-n", "absent"], "no @triton.jit function 'absent'"),
        (["-s", "*fp32, i32"], "one item for each of default"),
        (["-s", "*fp32:1, i32, fp16, bf16, fp64, i1, 0"], "a pointer :16"),
        (["-s", "*fp32, i33, fp16, bf16, fp64, i1, 0"], "neither a type"),
        (["-g", "1, 1, 1, 1"], "one to three expressions"),
        (["-t", "hip:gfx942:64"], "NVIDIA"),
        (["-on", "a b"], "identifier of C"),
        (["-w", "3"], "power of 2"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(flags, words, kernels, tmp_path):
    right = ["-n", "scalars", "-s", "*fp32, i32, fp16, bf16, fp64, i1, 0", "-g", "1", "-t", "cuda:80:32"]
    result = tool("compile", tmp_path, kernels, *right, *flags)
    assert result.returncode == 1 and words in result.stderr and "Traceback" not in result.stderr
    assert not list(tmp_path.glob("*.[ch]"))


def test_the_linker_refuses_another_header(tmp_path):
    (tmp_path / "other.h").write_text("int f(void);\n")
    assert "is not a header that" in tool("link", tmp_path, "other.h").stderr
