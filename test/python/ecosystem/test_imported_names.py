"""The names that vLLM, Helion, unsloth and PyTorch take from inside `triton` do their jobs."""

import ctypes
import gc

import pytest
import torch

import triton
import triton.language as tl
from language.harness import blank, define, dev, ints, kernel_of, same
from triton.backends.nvidia import compiler as nvidia_compiler
from triton.backends.nvidia import driver as nvidia_driver
from triton.runtime import jit
from triton.tools import disasm, ragged_tma
from triton.tools.tensor_descriptor import TensorDescriptor


def make_fill():
    return kernel_of("out, n, VALUE: tl.constexpr = 5", "tl.store(out + n, VALUE)")


def test_a_module_of_gluon_kernels_imports_and_refuses_to_run_them():
    scope = define("""
        from triton.experimental import gluon
        from triton.experimental.gluon import language as gl
        from triton.experimental.gluon.language.nvidia.hopper import mbarrier
        import triton.language.extra.hip.libdevice

        SIZE = gl.constexpr(gl.BlockedLayout([1], [32], [4], [0]))

        @gluon.jit(do_not_specialize=["x"])
        def kernel(x, N: gl.constexpr | None):
            pass

        class Layout(gl.DistributedLayout):
            pass

        assert not isinstance(1, gl.tensor) and isinstance(1, int | gl.tensor)
    """)
    for use in (lambda: scope["kernel"][(1,)](0)), scope["gl"].arange, scope["mbarrier"].init:
        with pytest.raises(NotImplementedError, match="Gluon, which Nereid does not have"):
            use()


def test_a_binder_gives_one_key_for_each_specialisation():
    kernel, out = make_fill(), blank(64)
    _, keys, _, _, binder = kernel.device_caches[0]

    def key(*args, **kwargs):
        return jit.compute_cache_key(keys, *binder(*args, **kwargs)[1:])

    assert key(out, 3) == key(n=5, out=blank(8), VALUE=5) and binder(out, 3)[0] == {"out": out, "n": 3, "VALUE": 5}
    others = [key(out, 1), key(out, 16), key(out[1:], 3), key(out, 3, 5.0), key(out, 3, num_warps=2), key(out, 2**40)]
    assert len({key(out, 3), *others}) == 7


def test_what_helion_compiles_ahead_is_what_a_launch_finds(fresh_cache, monkeypatch):
    kernel, out, hits = make_fill(), blank(4), []
    monkeypatch.setattr(triton.knobs.compilation, "listener", lambda cache_hit, **_: hits.append(cache_hit))
    _, _, target, backend, binder = kernel.device_caches[0]
    options, *parts = kernel._pack_args(backend, {"num_warps": 2}, *binder(out, 1, num_warps=2))
    kernel.compile(kernel.ASTSource(kernel, *parts), target=target, options=options.__dict__)
    kernel[(1,)](out, 1, num_warps=2)
    assert hits == [False, True] and out[1] == 5


def test_serialised_specialisation_preloads():
    kernel = make_fill()
    signature = {"out": "*i32", "n": "i32", "VALUE": "constexpr"}
    text = jit.serialize_specialization_data("generated.kernel", signature, {(2,): 9}, {}, {}, "key", None)
    kernel.preload(text)[(1,)](out := blank(4), 2)
    assert out[2] == 9


def test_hooks_and_modes_that_are_not_supported_say_so(monkeypatch):
    assert triton.knobs.compilation.instrumentation_mode == ""
    monkeypatch.setenv("TRITON_INSTRUMENTATION_MODE", "consan")
    with pytest.raises(ValueError, match="not supported"):
        make_fill()[(1,)](blank(4), 2)
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", print)
    with pytest.raises(NotImplementedError, match="ir_override"):
        make_fill()[(1,)](blank(4), 2)


def test_the_least_shared_memory_is_asked_of_the_driver(cuda):
    make_fill()[(1,)](cuda.map(torch.zeros(4)), 2, min_shared_mem=5000)
    assert cuda.launches()[0].shared == 5000


def test_a_hook_hears_of_a_kernel_that_is_dropped(cuda, monkeypatch):
    heard = []
    monkeypatch.setattr(triton.knobs.runtime, "kernel_unload_hook", lambda *details: heard.append(details[1:3]))
    handle = make_fill()[(1,)](cuda.map(torch.zeros(4)), 2).function
    gc.collect()
    assert heard.count((handle, "kernel")) == 1


def test_the_tuner_tells_its_listener(monkeypatch):
    told, configs = [], [triton.Config({"VALUE": value}) for value in (1, 2)]
    monkeypatch.setattr(triton.knobs.autotuning, "listener", lambda **details: told.append(details))
    tuned = triton.autotune(configs, ["n"])(make_fill())
    for _ in range(2):
        tuned[(1,)](blank(4), 2)
    assert [(x["best_config"], list(x["configs_timings"]), x["cache_hit"]) for x in told] == [
        (tuned.best_config, configs, False)
    ]


def test_facts_about_the_toolkit(cuda, tmp_path):
    versions = {"11.8": 78, "12.4": 84, "12.6": 85, "12.8": 87, "12.9": 88, "13.0": 90}  # The ISA's release notes.
    assert {release: nvidia_compiler.ptx_get_version(release) for release in versions} == versions
    assert nvidia_compiler.get_ptxas(100) == triton.knobs.nvidia.ptxas
    assert [nvidia_compiler.min_dot_size(None)(t, t)[2] for t in (tl.int8, tl.float16, tl.float32)] == [32, 16, 8]
    assert nvidia_driver.libcuda_dirs() == [str(tmp_path)]


def test_disassembly_of_a_file(tmp_path):
    (path := tmp_path / "fill.cubin").write_bytes(make_fill().warmup(torch.int32, 3, grid=(1,)).asm["cubin"])
    assert "STG" in disasm.extract(path, "kernel") and "STG" in disasm.extract(path, None)
    with pytest.raises(ValueError, match="no function"):
        disasm.extract(path, "other")


@pytest.mark.parametrize("cuda", [80, 90], indirect=True)
def test_a_descriptor_expands_as_a_launch_passes_it(cuda):
    descriptor = TensorDescriptor.from_tensor(cuda.map(torch.zeros(50, 64)), [16, 32])
    compiled = kernel_of("d", "d.store([0, 0], tl.zeros([16, 32], tl.float32))")[(1,)](descriptor)
    encoding = next(iter(compiled.metadata.tensordesc_meta), None)
    head, *numbers = nvidia_driver.make_tensordesc_arg(descriptor, encoding, None)
    first, *passed = cuda.launches()[0].parameters
    assert numbers == [int.from_bytes(data, "little") for data in passed]
    if encoding:
        launched, expanded = cuda.log("tensormap")
        assert launched == expanded and ctypes.string_at(head.tma_desc_cpu_ptr(), 128) == first
    else:
        assert head is descriptor.base


def test_pytorchs_launcher_finds_the_allocator():
    from triton.runtime._allocation import _allocator

    earlier = _allocator.get()
    triton.set_allocator(print)
    assert _allocator.get() is print
    triton.set_allocator(earlier)


def test_statistics_and_scales():
    from triton.tools.mxfp import fp8e8m0_to_float32

    times = [1.0, 2.0, 7.0]
    assert triton.testing._summarize_statistics(times, [0.25], "mean") == torch.tensor(times).quantile(0.25)
    codes = torch.tensor([0, 126, 130, 255], dtype=torch.uint8)
    same(fp8e8m0_to_float32(codes), codes.view(torch.float8_e8m0fnu).float())


@triton.jit
def ragged_copy(source, target, start, size, to, AXIS: tl.constexpr, ADDS: tl.constexpr):
    at = (1,) * AXIS + (0, 0)
    block = ragged_tma.load_ragged(source, start, size, at, AXIS)
    write: tl.constexpr = ragged_tma.atomic_add_ragged if ADDS else ragged_tma.store_ragged
    write(target, to, size + 2, at, block, AXIS)


@pytest.mark.parametrize("adds", [False, True])
@pytest.mark.parametrize("batch", [(), (3,)])
def test_ragged_descriptors(batch, adds):
    x, axis = ints((*batch, 50, 32), 1, 9, torch.float32), len(batch)
    out, wanted = dev(torch.ones_like(x)), torch.ones_like(x)
    descriptors = [ragged_tma.create_ragged_descriptor(t, [1] * axis + [16, 32], axis) for t in (dev(x), out)]
    ragged_copy[(1,)](*descriptors, 7, 11, 30, axis, adds)
    rows = wanted[(1,) * axis][30:43]
    rows *= adds
    rows[:11] += x[(1,) * axis][7:18]
    same(out, wanted)
