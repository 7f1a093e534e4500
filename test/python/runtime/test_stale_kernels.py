"""Whatever a kernel has read at compile time is in its key, and a change to it is never missed."""

import dataclasses
import functools
import operator
import types

import numpy as np
import pytest
import torch

import triton
import triton.language as tl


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
    with pytest.raises(RuntimeError, match=r"items has value list\(4\)"):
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
