"""A softmax and an fp16 matmul, checked against NumPy. They run on the GPU if there is one, else in the simulator."""

import ctypes
import sys

import numpy as np

import triton
import triton.language as tl


@triton.jit
def softmax(x, out, cols, BLOCK: tl.constexpr):
    col = tl.arange(0, BLOCK)
    at = tl.program_id(0) * cols + col
    row = tl.load(x + at, col < cols, other=float("-inf"))
    weight = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, weight / tl.sum(weight, 0), col < cols)


@triton.jit
def matmul(a, b, c, M, N, K, TILE: tl.constexpr, STEP: tl.constexpr):
    m = (tl.program_id(0) * TILE + tl.arange(0, TILE))[:, None]
    n = (tl.program_id(1) * TILE + tl.arange(0, TILE))[None, :]
    acc = tl.zeros((TILE, TILE), tl.float32)
    for done in range(0, K, STEP):
        k = done + tl.arange(0, STEP)
        lhs = tl.load(a + m * K + k[None, :], (m < M) & (k[None, :] < K), other=0.0)
        rhs = tl.load(b + k[:, None] * N + n, (k[:, None] < K) & (n < N), other=0.0)
        acc = tl.dot(lhs, rhs, acc)
    tl.store(c + m * N + n, acc.to(tl.float16), (m < M) & (n < N))


def launch(kernel, grid, *args, **constants):
    """Runs a kernel on NumPy arrays. A real program would hold its data in PyTorch or CuPy, on the GPU."""
    driver = triton.runtime.driver.active
    if "simulator" in driver.get_device_name():
        return kernel[grid](*args, **constants)
    # A GPU reaches host memory that is pinned, once it has a context.
    cuda, gpu = ctypes.CDLL("libcuda.so.1"), driver.open_device(0)
    gpu.synchronize(0)
    arrays = [arg for arg in args if isinstance(arg, np.ndarray)]
    pinned = []
    for array in arrays:
        address = ctypes.c_void_p()
        if cuda.cuMemAllocHost_v2(ctypes.byref(address), ctypes.c_size_t(array.nbytes)) != 0:
            raise MemoryError("cannot pin memory for the GPU")
        memory = (ctypes.c_char * array.nbytes).from_address(address.value)
        pinned.append(np.frombuffer(memory, array.dtype).reshape(array.shape))
        pinned[-1][...] = array
    compiled = kernel[grid](*pinned, *args[len(arrays) :], **constants)
    gpu.synchronize(0)
    for array, copy in zip(arrays, pinned, strict=True):
        array[...] = copy
        cuda.cuMemFreeHost(ctypes.c_void_p(copy.ctypes.data))
    return compiled


def report(compiled, got, want, tolerance):
    error = np.linalg.norm(got - want) / np.linalg.norm(want)
    verdict = "matches" if error <= tolerance else "DIFFERS FROM"
    print(f"{compiled.name} {verdict} NumPy: relative error {error:.1e}, allowed {tolerance:.0e}")
    path = compiled.metadata_group.get(f"{compiled.name}.cubin", "not cached")
    print(f"  cubin: {len(compiled.asm['cubin'])} bytes, {compiled.n_regs} registers, {path}")
    return error <= tolerance


def main():
    print(f"Nereid {triton.__version__} on {triton.runtime.driver.active.get_device_name()}", flush=True)
    random = np.random.default_rng(0)

    x = random.standard_normal((64, 1000), np.float32)
    probabilities = np.full_like(x, np.nan)
    compiled = launch(softmax, (len(x),), x, probabilities, x.shape[1], BLOCK=1024)
    right = report(compiled, probabilities, np.exp(x) / np.exp(x).sum(1, keepdims=True), 1e-5)

    M, N, K = 200, 256, 304
    a, b = (random.standard_normal(shape).astype(np.float16) for shape in [(M, K), (K, N)])
    c = np.full((M, N), np.nan, np.float16)
    compiled = launch(matmul, (triton.cdiv(M, 64), triton.cdiv(N, 64)), a, b, c, M, N, K, TILE=64, STEP=32)
    right &= report(compiled, c, a.astype(np.float64) @ b, 1e-3)
    return 0 if right else 1


if __name__ == "__main__":
    sys.exit(main())
