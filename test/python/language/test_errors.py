"""A mistake is reported at its line, with advice."""

import importlib.util
import pickle

import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, kernel_of, same, trace
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure, UnsupportedLanguageConstruct


def plain_function(x):
    return x


def error_of(body, **scope):
    body = "i = tl.arange(0, 8); x = tl.load(p + i)\n" + body
    kernel = kernel_of("p, c, n", body, VARIABLE=3, plain_function=plain_function, torch=torch, **scope)
    with pytest.raises(CompilationError) as caught:
        trace(kernel, p="*fp32", c="*kfp32", n="i32")
    return caught.value


# The caret must stand under the character after the "§".
MISTAKES = {
    "y = §xx + 1": "'xx' is not defined",
    "§tl.lod(p)": "did you mean 'load'",
    "§p[0]": "read memory with tl.load",
    "§tl.tanh(x)": "use libdevice.tanh",
    "§torch.exp(x)": "PyTorch's functions do not run inside a kernel",
    "§[].append(x)": "immutable tuple",
    "§print(x.shape)": "with tl.static_print",
    "y = x + §VARIABLE": r"VARIABLE = tl.constexpr\(...\)",
    "§plain_function(x)": "decorate it with @triton.jit",
    "§tl.arange(0, n)": "known at compile time, not a run-time int32",
    "§tl.arange(6, 6)": "end must be greater than its start",
    "§tl.zeros((4, 0), tl.int8)": "Shape element 1 must be positive",
    "§tl.zeros((1025, 513), tl.int8)": "rounded up to a power of 2, is over the limit",
    "§x[n:]": "bounds must be known at compile time",
    "§x[3:3]": "picks none",
    "§x[::0]": "step cannot be zero",
    "§x[99]": "index 99 is out of range",
    "§x[0, 0]": "too many indices",
    "§x[x]": "pick many with tl.gather",
    "§tl.zeros((4,), 'fp32')": "expected a type such as tl.float32",
    "§tl.zeros((4,), tl.float8e4b8)": "not supported in this architecture",
    "y = 1 + (§x + tl.zeros((4,), tl.float32))": r"shapes \[8\] and \[4\] cannot be broadcast",
    "§x & 1": "invalid operands of type fp32 and int32 for &",
    "§x // 2": "use / and tl.floor",
    "§i // n.to(tl.uint32)": "different signedness",
    "§i.to(tl.int8) + 300": "out of range for type int8",
    "§i + 2**64": "out of range for every type",
    "§p + 0.5": "a pointer moves by an integer",
    "§p * 2": "invalid operands",
    "§tl.store(p + i, x[:, None])": r"pointers of shape \[8\], as several of its elements would go to each address",
    "§tl.store(p + i, x[:, None], i < n)": "several of its elements",
    "§tl.store(p + tl.arange(0, 1), x)": "several of its elements",
    "§x**0.5": "libdevice.pow",
    "§x[0] = 1": "cannot be changed in place",
    "§(1, 2)[n]": "an index into a tuple must be an integer known at compile time",
    "§a, b = x": "cannot be unpacked",
    "§a, b = 1, 2, 3": "cannot unpack 3 values into 2",
    "§float(n)": r"convert it with \.to",
    "§max(x)": "tl.max reduces a tile",
    "y = f'{§n}'": "use tl.device_print",
    "§x.to(tl.int16, bitcast=True)": "widths differ",
    "§x.to(tl.float64, fp_downcast_rounding='rtz')": "only to a narrowing",
    "§p.to(tl.float32)": "did you mean to tl.load",
    "§tl.exp(i)": r"takes fp32 or fp64, not int32; convert with \.to",
    "§libdevice.tanh(x.to(tl.float16))": r"takes \(fp32\) or \(fp64\)",
    "§x.reshape(4, 4)": "another number of elements",
    "§x.reshape(2, 4).permute(0, 0)": "name each axis",
    "§x.split()": "last axis of size 2",
    "§tl.sum(x, 1)": "invalid axis 1",
    "§tl.topk(x, 16)": "from 1 to the length of the axis",
    "§tl.program_id(3)": "must be 0, 1, or 2",
    "§tl.load(x)": "needs pointers",
    "§tl.load(p + i, i)": "mask must be boolean",
    "§tl.load(p, other=0)": "without a mask",
    "§tl.load(p, cache_modifier='.wb')": "must be one of '.ca', '.cg', '.cs', '.cv'",
    "§tl.store(p, x)": "add offsets to the pointer",
    "§tl.store(c, 1)": "constant pointer",
    "§tl.atomic_or(p.to(tl.pointer_type(tl.int8)), 1)": "does not support int8",
    "§tl.atomic_add(p, 1, sem='strong')": "sem must be one of",
    "§tl.multiple_of(i, (4, 4))": "one integer for each axis",
    "§tl.dot(x[:, None], x[:, None])": r"\[..., M, K\] and \[..., K, N\]",
    "§tl.dot(x[:, None], x[None, :].to(tl.float16))": "must have one type",
    "§tl.dot(x[:, None], x[None, :], x)": r"accumulator of this dot must be a fp32\[8, 8\]",
    "§tl.make_block_ptr(p, (8,), (1,), (0,), (8,), (0,)).advance((1,))": "returns a new block pointer",
    "§tl.make_tensor_descriptor(p, (8,), (n,), (8,))": "last stride",
    "§tl.static_assert(n > 0)": "use tl.device_assert",
    "§tl.device_print(x)": "is a label",
    "if §x > 0:\n    pass": "use tl.where",
    "if n > 0:\n    y = 1\nz = §y": "only one branch at line 4",
    "if n > 0:\n    x = 1\nz = §x": r"is int32 in one branch at line 4 and fp32\[8\] in the other",
    "for _ in range(n):\n    y = 1\nz = §y": "only inside the loop at line 4",
    "y = 0\n§for _ in range(n):\n    y += x": r"Loop-carried variable 'y' is int32 before .* 5 but fp32\[8\]",
    "y = None\n§while n > 0:\n    y = x if y is None else y + x": "Loop-carried variable 'y' is None",
    "for _ in §range(0, n, 0):\n    pass": "must not be zero",
    "for _ in §range(0.5):\n    pass": "integer scalars",
    "for _ in §tl.static_range(n):\n    pass": "known at compile time",
    "if n > 0:\n    return 1\n§return x": "both need one type",
    "if n:\n    y = 1\nfor _ in tl.static_range(2):\n    if n > 1:\n        break\n    y = 2\n§y": "only one branch",
    "if n:\n    y = 1\nfor _ in (0, 1):\n    if n > 1:\n        continue\n    y = 2\n§y": "only one branch",
    "§for _ in range(n):\n    if n:\n        x = x.sum()\n    if n > 1:\n        continue\n    x = i * 1.0": "carried",
    "for j in range(n):\n    if j:\n        §last\n    last = j": "before any loop that carries it",
    "§type(x)": "builtins that a kernel cannot use",
    "§round(x)": "use libdevice.rint",
    "§x + None": "test it with `is not None`",
    "§tl.reduce(x, 0, None)": "expected a function",
    "§tl.inline_asm_elementwise('', '', [x], (), True, 1)": "at least one type",
    "for _ in §tl.range(n, num_stages=2**40):\n    pass": "num_stages must fit in int32",
    "§tl.make_tensor_descriptor(p, (8,), (1,), (8,)).load([2**32])": "offsets of a descriptor must fit in int32",
    "§tl.make_tensor_descriptor(p, (2**32,), (1,), (8,))": "sizes of a descriptor must fit in int32",
    "§tl.load(tl.make_tensor_descriptor(p, (8,), (1,), (8,)))": r"not tensor_descriptor<fp32\[8\]>",
    "y = §lambda: 0": "define a @triton.jit function",
    "§with n:\n    pass": "`With` syntax is not supported",
    "§for _ in range(n):\n    pass\nelse:\n    pass": "cannot have an `else`",
}


@pytest.mark.parametrize("marked", MISTAKES)
def test_mistake(marked):
    before = marked.partition("§")[0].split("\n")
    error = error_of(marked.replace("§", ""))
    (place,) = error.call_chain
    assert (place.line, place.column) == (3 + len(before), 5 + len(before[-1]))
    with pytest.raises(CompilationError, match=MISTAKES[marked]):
        raise error


def test_a_warning_names_the_users_line():
    kernel = kernel_of("n", "pass\ntl.where(n, 1, 2)")
    with pytest.warns(UserWarning, match="compare it with 0") as caught:
        trace(kernel, n="i32")
    assert (caught[0].filename, caught[0].lineno) == (kernel.file_name, 4)


def test_a_function_that_may_end_without_its_result():
    kernel = kernel_of("n", "sign(n)", sign=kernel_of("x", "if x > 0:\n    return 1"))
    with pytest.warns(UserWarning, match="may end without a `return`"):
        trace(kernel, n="i32")


def test_a_file_of_ttir_without_a_kernel(tmp_path):
    (tmp_path / "empty.ttir").touch()
    with pytest.raises(CompilationError, match="one public tt.func"):
        triton.compile(tmp_path / "empty.ttir")


def test_kinds_of_error():
    assert type(error_of("tl.static_assert(False)")) is CompileTimeAssertionFailure
    assert type(error_of("del x")) is UnsupportedLanguageConstruct
    error = error_of("tl.static_assert(x.numel == 4, f'{x.numel} elements')")
    assert error.error_message == "static assertion failed: 8 elements"
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


@triton.jit
def widen(a, b):
    return a + tl.sum(b + tl.zeros((2,), tl.float32))


@triton.jit
def synchronise(a, b):
    tl.debug_barrier()
    return a


@pytest.mark.parametrize(
    "operation", ["tl.reduce(x, 0, f)", "tl.associative_scan(x, 0, f)", "tl.map_elementwise(f, x, x)"]
)
def test_regions_refuse_tiles_and_barriers(operation):
    assert "one element at a time and cannot hold a fp32[2]" in error_of(operation, f=widen).error_message
    assert "only some threads" in error_of(operation, f=synchronise).error_message


def test_a_call_that_does_not_fit():
    assert "cannot call widen(a, b): missing a required argument: 'b'" in str(error_of("f(x)", f=widen))
    assert "cannot launch another" in str(error_of("f[(1,)](1, 2)", f=widen))


SOURCE = """import triton
import triton.language as tl

@triton.jit
def helper(é, size: tl.constexpr):
    return "déjà vu" and é + tl.arange(0, size)

class Kernels:
    @staticmethod
    @triton.jit
    def kernel(out, size: tl.constexpr):
        '''Naïve.
'''
# A comment at the margin.
        tl.store(out + tl.arange(0, 4), helper(10, size))
"""


@pytest.mark.parametrize("newline, indent", [("\n", "    "), ("\r\n", "\t")])
def test_files_as_people_save_them(tmp_path, newline, indent):
    path = tmp_path / "née.py"
    path.write_bytes(b"\xef\xbb\xbf" + SOURCE.replace("    ", indent).replace("\n", newline).encode())
    specification = importlib.util.spec_from_file_location("saved", path)
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    out = blank((4,))
    module.Kernels.kernel[(1,)](out, 4)
    same(out, [10, 11, 12, 13])
    with pytest.raises(CompilationError) as caught:
        module.Kernels.kernel[(1,)](out, 0)
    assert str(caught.value).splitlines()[:-1] == [
        f"{path}:15:{2 * len(indent) + 33}, in kernel",
        "    tl.store(out + tl.arange(0, 4), helper(10, size))",
        "                                    ^",
        f"{path}:6:{len(indent) + 26}, in helper",
        '    return "déjà vu" and é + tl.arange(0, size)',
        "                             ^",
    ]


def test_the_compiler_works_after_an_error_inside_a_region():
    error_of("for _ in range(n):\n    if n > 2:\n        tl.reduce(x, 0, f)", f=widen)
    assert "tt.make_range" in trace(kernel_of("", "tl.arange(0, 4)"))
