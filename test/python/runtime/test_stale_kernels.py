"""Whatever a kernel has read at compile time is in its key, and a change to it is never missed."""

import dataclasses
import functools
import operator
import os
import sys
import types
import typing

import numpy as np
import pytest
import torch

import triton
import triton.language as tl
from language.harness import kernel_of


def result_of(kernel, *args, **kwargs):
    out = torch.zeros(1, dtype=torch.int32, device=triton.runtime.driver.default.get_active_torch_device())
    kernel[(1,)](out, *args, **kwargs)
    return out.item()


@triton.constexpr_function
def call(function, argument):
    return int(function(argument))


@triton.jit
def put(out, READ: tl.constexpr, HOLDER: tl.constexpr):
    tl.store(out, call(READ, HOLDER))


class Size(int):
    pass


class Base:
    __slots__ = ("value",)


class Derived(Base):
    __slots__ = ("other",)


@dataclasses.dataclass(frozen=True, slots=True)
class Quiet:
    value: int = dataclasses.field(repr=False)


def with_value(holder, value):
    holder.value = value
    return holder


def reading_a_global(value):
    return eval("lambda: [SIZE for _ in 'a'][0]", {"SIZE": value, "__name__": "settings"})


def value_of(holder):
    return holder.value


def result_of_call(holder):
    return holder()


@pytest.mark.parametrize(
    "make, read",
    [
        pytest.param(Size, int, id="subclass of int"),
        pytest.param(lambda value: functools.partial(operator.add, 0, value), result_of_call, id="partial"),
        pytest.param(reading_a_global, result_of_call, id="global of a function"),
        pytest.param(lambda value: with_value(Derived(), value), value_of, id="inherited slot"),
        pytest.param(Quiet, value_of, id="field that repr hides"),
        pytest.param(lambda value: with_value(types.ModuleType("settings"), value), value_of, id="module"),
        pytest.param(lambda value: np.where(np.arange(2000) == 1000, value, 0), sum, id="long array"),
    ],
)
def test_constants_that_look_alike(make, read):
    assert [result_of(put, read, make(value)) for value in (3, 4, 3)] == [3, 4, 3]


def test_attribute_of_a_class():
    class Settings:
        SIZE = tl.constexpr(3)

    @triton.jit
    def kernel(out):
        tl.store(out, Settings.SIZE)

    assert result_of(kernel) == 3
    Settings.SIZE = tl.constexpr(4)
    assert result_of(kernel) == 4


@pytest.mark.parametrize("items", [[3], {0: 3}], ids=type)
def test_container_that_is_changed_in_place(items):
    def first(holder):
        return holder.value[0]

    holder = with_value(Derived(), items)
    assert result_of(put, first, holder) == 3
    items[0] = 4
    assert result_of(put, first, holder) == 4


def test_captured_list_that_is_changed_in_place():
    items = [3]

    @triton.constexpr_function
    def first():
        return items[0]

    @triton.jit
    def kernel(out):
        tl.store(out, first())

    assert result_of(kernel) == 3
    items[0] = 4
    with pytest.raises(RuntimeError, match="items has changed since first was compiled"):
        result_of(kernel)


def test_name_of_a_module_that_is_bound_anew():
    @triton.jit
    def three():
        return 3

    @triton.jit
    def four():
        return 4

    @triton.jit
    def kernel(out):
        tl.store(out, library.value())

    for function, want in [(three, 3), (four, 4)]:
        library = with_value(types.ModuleType("library"), function)
        assert result_of(kernel) == want


def test_global_that_a_branch_would_have_hidden(monkeypatch):
    @triton.jit
    def kernel(out, HIDE: tl.constexpr):
        if HIDE:
            HIDDEN = 9
        tl.store(out, HIDDEN)

    for value in (3, 4):
        monkeypatch.setitem(globals(), "HIDDEN", tl.constexpr(value))
        assert (result_of(kernel, False), result_of(kernel, True)) == (value, 9)


def test_edited_override(tmp_path):
    @triton.jit
    def kernel(out):
        tl.store(out, 333)

    ttir, path = kernel.warmup(torch.int32, grid=(1,)).asm["ttir"], tmp_path / "kernel.ttir"
    for value in (4, 55):
        path.write_text(ttir.replace("constant 333", f"constant {value}"))
        assert result_of(kernel, ir_override=str(path)) == value


def test_copy_of_a_ttir_file_has_its_own_lines(tmp_path):
    ttir = "tt.func public @put(%out: !tt.ptr<i32>) {\n%one = arith.constant 1 : i32\n"
    for path in (tmp_path / "first.ttir", tmp_path / "second.ttir"):
        path.write_text(ttir + "tt.store %out, %one : !tt.ptr<i32>\ntt.return\n}\n")
        assert path.name in triton.compile(path).asm["ptx"]


def test_scalar_tensor_as_a_constant():
    kernel = kernel_of("Out, VALUE: tl.constexpr", "tl.store(Out, int(VALUE))")
    assert [result_of(kernel, torch.tensor(value)) for value in (2, 5)] == [2, 5]


def test_only_the_variable_that_was_read_counts(monkeypatch):
    @triton.constexpr_function
    def level():
        return int(os.environ["LEVEL"])

    kernel = kernel_of("Out", "tl.store(Out, level())", level=level)
    monkeypatch.setenv("LEVEL", "3")
    for unrelated in "before", "after":
        monkeypatch.setenv("UNRELATED", unrelated)
        assert result_of(kernel) == 3


def test_a_message_shows_no_container():
    with pytest.raises(triton.CompilationError) as caught:
        result_of(kernel_of("Out, D: tl.constexpr", "tl.store(Out, D)"), {"token": "secret"})
    assert "dict" in str(caught.value) and "secret" not in str(caught.value)


#: A module that is edited between two runs, where § stands, and what the kernel stores from it.
EDITS = {
    "dictionary": ("TABLE = {'a': §}\ndef get(): return TABLE['a']", "settings.get()"),
    "attribute": ("class Box: pass\nbox = Box()\nbox.size = §\ndef get(): return box.size", "settings.get()"),
    "import in a function": ("SIZE = §\ndef get():\n import settings\n return settings.SIZE", "settings.get()"),
    "cached function": ("import functools\n@functools.cache\ndef get(): return §", "settings.get()"),
    "file": ("def get(): return int(open(__file__).read()[-1])\n# §", "settings.get()"),
    "environment": ("import os\nos.environ['SIZE'] = '§'\ndef get(): return int(os.getenv('SIZE'))", "settings.get()"),
    "enumeration": ("import enum\nclass Mode(enum.Enum):\n A = §", "settings.Mode.A.value"),
    "property": (
        "import typing\nclass Tile(typing.NamedTuple):\n rows: int\n @property\n def size(self): return self.rows * §",
        "settings.Tile(1).size",
    ),
    "function of a tensor": ("SIZES = [§]\ndef add(x): return x + SIZES[0]", "settings.add(tl.program_id(0))"),
    "method": ("class A:\n def get(self): return §\nclass B(A): pass", "settings.B().get()"),
}


@pytest.mark.parametrize("name", EDITS)
def test_an_edit_is_seen_and_an_unchanged_kernel_is_found(name, tmp_path, fresh_cache, monkeypatch):
    (text, expression), path = EDITS[name], tmp_path / "settings.py"
    monkeypatch.setenv("SIZE", "")
    for value in 3, 4, 3:
        path.write_text(text.replace("§", str(value)))
        settings = with_value(types.ModuleType("settings"), None)
        settings.__file__ = str(path)
        monkeypatch.setitem(sys.modules, "settings", settings)
        exec(compile(path.read_text(), path, "exec"), vars(settings))
        assert result_of(kernel_of("Out", f"tl.store(Out, {expression})", settings=settings)) == value
    assert len(list(fresh_cache.glob("*/*.cubin"))) == 2


ANNOTATED = """
import typing, torch, triton, triton.language as tl

class View(typing.NamedTuple):
    data: torch.Tensor

class Settings:
    def __init__(self):
        self.size, self.names, self.lock = 2, {"a", "b", "c"}, object()

@triton.jit
def kernel(Out, S: tl.constexpr):
    tl.store(View(Out).data, S.size)

print(triton.compiler.ASTSource(kernel, {"Out": "*i32", "S": "constexpr"}, {"S": Settings()}).hash())
"""


def test_a_key_is_the_same_in_every_process(run_python):
    assert run_python(ANNOTATED, PYTHONHASHSEED="1").stdout == run_python(ANNOTATED, PYTHONHASHSEED="2").stdout


class Shape(typing.NamedTuple):
    sizes: tuple[int, int]


@dataclasses.dataclass(frozen=True)
class Tiling:
    sizes: tuple[int, int]


@pytest.mark.parametrize("kind", [Shape, Tiling])
def test_a_warm_launch_does_not_look_at_the_kernel_again(kind, monkeypatch):
    kernel = kernel_of("Out, S: tl.constexpr", "tl.store(Out, S.sizes[1])")
    assert result_of(kernel, kind((2, 3))) == 3
    monkeypatch.delattr("triton.launching.dispatch.Compilation")
    assert result_of(kernel, kind((2, 3))) == 3
