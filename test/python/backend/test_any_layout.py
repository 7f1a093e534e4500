"""Each lowering in random layouts, which is more than layout assignment happens to choose today.

The kernels are written in TTGIR. Only `triton-opt` compiles that, so they run in the simulator.
"""

import math
import random
import re
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest

import triton
from backend.machine import scan_affine

DTYPES = {"i8": np.int8, "i16": np.int16, "i32": np.int32, "i64": np.int64}


def log2(n):
    return n.bit_length() - 1


@dataclass(frozen=True)
class Tile:
    """A shape with a layout: the row-major offset that each bit of the thread id adds."""

    shape: tuple
    columns: tuple

    def type(self, element):
        dims = "x".join(map(str, self.shape))
        steps = [[int(i) for i in np.unravel_index(column, self.shape)] for column in self.columns]
        return f"tensor<{dims}x{element}, #ttg.layout<{dims}, lane = {steps[:5]}, warp = {steps[5:]}>>"

    def without(self, axis):
        shape = self.shape[:axis] + self.shape[axis + 1 :]
        steps = [np.delete(np.unravel_index(column, self.shape), axis) for column in self.columns]
        return Tile(shape, tuple(int(np.ravel_multi_index(step, shape)) for step in steps))


def random_tile(rng, shape, warp_bits, most_register_bits=4):
    bits = [1 << i for i in range(log2(math.prod(shape)))]
    threads = 5 + warp_bits
    fewest = max(0, len(bits) - most_register_bits)
    used = rng.choice([min(len(bits), threads), rng.randint(min(fewest, threads), min(len(bits), threads))])
    columns = rng.sample(bits, used) + [0] * (threads - used)
    if rng.random() < 0.7:
        rng.shuffle(columns)
    else:
        columns.sort(key=lambda column: column or math.inf)
    return Tile(shape, tuple(columns))


def random_shape(rng, warp_bits, rank):
    axes = [rng.randrange(rank) for _ in range(rng.randint(1, 8 + warp_bits))]
    return tuple(1 << axes.count(axis) for axis in range(rank))


class Kernel:
    """Builds the text of a kernel together with its arguments and what its outputs should hold."""

    def __init__(self, rng):
        self.numbers = np.random.default_rng(rng.getrandbits(32))
        self.lines, self.parameters, self.args, self.expected = [], [], [], []

    def emit(self, text, results=1):
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name}:{results} = {text}")
        return name

    def pointers(self, array, tile, element):
        base, pointer = f"%arg{len(self.args)}", f"!tt.ptr<{element}>"
        self.parameters.append(f"{base}: {pointer}")
        self.args.append(array)
        flat = Tile((array.size,), tile.columns).type("i32")
        counting = self.emit(f"tt.make_range {{start = 0 : i32, end = {array.size} : i32}} : {flat}")
        offsets = self.emit(f"tt.reshape {counting} : {flat} -> {tile.type('i32')}")
        bases = self.emit(f"tt.splat {base} : {pointer} -> {tile.type(pointer)}")
        return self.emit(f"tt.addptr {bases}, {offsets} : {tile.type(pointer)}, {tile.type('i32')}")

    def input(self, tile, element, low=None, high=None, odd=False):
        limits = np.iinfo(DTYPES[element])
        array = self.numbers.integers(limits.min if low is None else low, high or limits.max, tile.shape, limits.dtype)
        array |= odd
        pointers = self.pointers(array, tile, element)
        return array, self.emit(f"tt.load {pointers} : {tile.type(f'!tt.ptr<{element}>')}")

    def output(self, value, tile, element, want):
        array = np.full(tile.shape, 77, DTYPES[element])
        pointers = self.pointers(array, tile, element)
        self.lines.append(f"tt.store {pointers}, {value} : {tile.type(f'!tt.ptr<{element}>')}")
        self.expected.append((array, want))

    def text(self):
        return f"tt.func public @kernel({', '.join(self.parameters)}) {{\n" + "\n".join(self.lines) + "\ntt.return\n}"


def conversion(kernel, rng, warp_bits):
    element, source = rng.choice(list(DTYPES)), random_tile(rng, random_shape(rng, warp_bits, 2), warp_bits)
    want, value = kernel.input(source, element)
    for _ in range(3):
        result = random_tile(rng, source.shape, warp_bits)
        if rng.random() < 0.6:  # The warps keep their parts, so that shuffles can do it.
            warps = source.columns[5:]
            result = Tile(source.shape, tuple(0 if lane in warps else lane for lane in result.columns[:5]) + warps)
        rounds = rng.randrange(want.size) & ~sum({*source.columns, *result.columns})
        types = f"{source.type(element)} -> {result.type(element)}"
        value = kernel.emit(f"ttg.convert_layout {value} {{rounds = {rounds} : i32}} : {types}")
        kernel.output(value, result, element, want)
        source = result


def reduction(kernel, rng, warp_bits):
    rank = rng.choice([2, 3])
    source, axis = random_tile(rng, random_shape(rng, warp_bits, rank), warp_bits), rng.randrange(rank)
    element = rng.choice([*DTYPES, "i32", "i32"])
    op, function = rng.choice([("addi", np.add), ("xori", np.bitwise_xor), ("maxsi", np.maximum)])
    result = source.without(axis)
    if any(np.unravel_index(warp, source.shape)[axis] for warp in source.columns[5:]) and rng.random() < 0.5:
        result = random_tile(rng, result.shape, warp_bits)
    x, value = kernel.input(source, element)
    value = kernel.emit(f"""
        "tt.reduce"({value}) <{{axis = {axis} : i32}}> ({{
        ^bb0(%a: {element}, %b: {element}):
          %c = arith.{op} %a, %b : {element}
          tt.reduce.return %c : {element}
        }}) : ({source.type(element)}) -> {result.type(element)}""")
    kernel.output(value, result, element, function.reduce(x, axis, x.dtype))


def scan(kernel, rng, warp_bits):
    rank = rng.choice([1, 2, 3])
    tile, axis = random_tile(rng, random_shape(rng, warp_bits, rank), warp_bits), rng.randrange(rank)
    reverse, types = rng.random() < 0.5, f"({tile.type('i32')}, {tile.type('i32')})"
    (a, factors), (b, terms) = kernel.input(tile, "i32", odd=True), kernel.input(tile, "i32")
    # With a side effect, the region runs only where it has real operands.
    check = """%odd = arith.trunci %a : i32 to i1
          tt.assert %odd, "not an operand" : i1"""
    value = kernel.emit(
        f"""
        "tt.scan"({factors}, {terms}) <{{axis = {axis} : i32, reverse = {str(reverse).lower()}}}> ({{
        ^bb0(%a: i32, %b: i32, %c: i32, %d: i32):
          {check if rng.random() < 0.3 else ""}
          %ac = arith.muli %a, %c : i32
          %bc = arith.muli %b, %c : i32
          %sum = arith.addi %bc, %d : i32
          tt.scan.return %ac, %sum : i32, i32
        }}) : {types} -> {types}""",
        results=2,
    )
    for index, want in enumerate(scan_affine(a, b, axis, reverse)):
        kernel.output(f"{value}#{index}", tile, "i32", want)


def gather(kernel, rng, warp_bits):
    element, shape, axis = rng.choice(list(DTYPES)), random_shape(rng, warp_bits, 2), rng.randrange(2)
    picked = tuple(max(1, extent * 2 >> rng.randrange(4)) if i == axis else extent for i, extent in enumerate(shape))
    source, result = random_tile(rng, shape, warp_bits), random_tile(rng, picked, warp_bits)
    (x, table), (at, indices) = kernel.input(source, element), kernel.input(result, "i32", 0, shape[axis])
    value = kernel.emit(
        f"tt.gather {table}[{indices}] {{axis = {axis} : i32}} "
        f": ({source.type(element)}, {result.type('i32')}) -> {result.type(element)}"
    )
    kernel.output(value, result, element, np.take_along_axis(x, at, axis))


def histogram(kernel, rng, warp_bits):
    source, result = (random_tile(rng, random_shape(rng, warp_bits, 1), warp_bits) for _ in range(2))
    x, value = kernel.input(source, "i32", -2, result.shape[0] + 2)
    value = kernel.emit(f"tt.histogram {value} : {source.type('i32')} -> {result.type('i32')}")
    kernel.output(value, result, "i32", (x[:, None] == np.arange(result.shape[0])).sum(0))


def atomic(kernel, rng, warp_bits):
    """Each element is updated once, and every replica learns the old value."""
    element, tile = rng.choice(["i32", "i64"]), random_tile(rng, random_shape(rng, warp_bits, 1), warp_bits)
    x, value = kernel.input(tile, element, 1, 1000)
    sums = 3 * x
    pointers, types = kernel.pointers(sums, tile, element), (tile.type(f"!tt.ptr<{element}>"), tile.type(element))
    old = kernel.emit(f"tt.atomic_rmw add, relaxed, gpu, {pointers}, {value} : ({', '.join(types)}) -> {types[1]}")
    kernel.expected.append((sums, 4 * x))
    # Replicas divide the elements between them, so that each one's copy is stored.
    spread = Tile(tile.shape, tile.columns[::-1])
    old = kernel.emit(f"ttg.convert_layout {old} : {types[1]} -> {spread.type(element)}")
    kernel.output(old, spread, element, 3 * x)


def compile_all(kernels, warp_bits, capability, folder):
    """The PTX of each kernel and the bytes of its shared memory, from one run of `triton-opt`."""
    settings = f'"ttg.num-warps" = {1 << warp_bits} : i32, ttg.capability = {capability} : i32'
    text = "\n// -----\n".join(f"module attributes {{{settings}}} {{\n{kernel.text()}\n}}" for kernel in kernels)
    passes = ["-ttg-allocate-shared", "-ttg-place-barriers", "-llvm-stage", f"-emit-ptx=arch=sm_{capability}"]
    command = [sys.executable, "-m", "triton.tools.opt", "-split-input-file", *passes, "-o", folder / "rest.mlir"]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    sizes = re.findall(r"ttg\.shared = (\d+)", (folder / "rest.mlir").read_text())
    return zip(re.split(r"(?m)^(?=\.version)", done.stdout)[1:], map(int, sizes), strict=True)


def run_random_kernels(build, count, warp_bits, capability, folder, seed=0):
    rng = random.Random(f"{build.__name__} {warp_bits} {capability} {seed}")
    kernels = [Kernel(rng) for _ in range(count)]
    for kernel in kernels:
        build(kernel, rng, warp_bits)
    for kernel, (ptx, shared) in zip(kernels, compile_all(kernels, warp_bits, capability, folder), strict=True):
        triton.sim.run(ptx, block=32 << warp_bits, args=kernel.args, shared_bytes=shared)
        for got, want in kernel.expected:
            np.testing.assert_array_equal(got, want, err_msg=kernel.text())


@pytest.mark.parametrize("warp_bits, capability", [(0, 80), (1, 90), (2, 80), (4, 90)])
@pytest.mark.parametrize(
    "build, count", [(conversion, 16), (reduction, 16), (scan, 12), (gather, 4), (histogram, 4), (atomic, 6)]
)
def test_random_layouts(build, count, warp_bits, capability, tmp_path):
    run_random_kernels(build, count, warp_bits, capability, tmp_path)
