"""Has `torch.compile` write Triton for the tensors on the CPU, and choose as it would for the simulated GPU."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from .. import knobs
from ..targets.architectures import simulated_capability
from . import device
from .patches import Patches, believes
from .places import GPU


def _patch_dynamo(patches: Patches, module: ModuleType) -> None:
    for name, answer in {"device": GPU, "is_cuda": True}.items():

        def ask(real: Callable[..., object], tensor: Any, tx: Any, answer: object = answer) -> object:
            # Nothing could move the tensors that a mask or a score function makes back to the CPU.
            is_in_flex = "flex_attention" in str(tx.output.current_tracer.source_target)
            if tensor.device == torch.device("cpu") and believes(tx.f_globals.get("__name__", "")) and not is_in_flex:
                return module.ConstantVariable.create(answer)
            return real(tensor, tx)

        patches.wrap(module.TensorVariable, f"method_attr_{name}", ask)


def _patch_contexts(patches: Patches, module: ModuleType) -> None:
    """With one GPU, choosing it does nothing."""
    for name in ("CUDADeviceVariable", "AcceleratorDeviceIndexVariable"):
        if kind := getattr(module, name, None):
            patches.replace(kind, "create", staticmethod(lambda *args, **kwargs: module.NullContextVariable()))


def _patch_config(patches: Patches, config: ModuleType) -> None:
    settings = {
        "cpu_backend": "triton",
        "compile_threads": 1,
        "triton.autotune_pointwise": False,
        "benchmark_epilogue_fusion": False,
        "cpp.weight_prepack": False,
    }
    for name, value in settings.items():
        patches.replace(config._config[name], "default", value)
    # This holds for one thread alone, but outranks what an earlier patch has left behind.
    patches.enter_context(config.patch(settings))
    tag = f"{torch.compiler.config.cache_key_tag} simulated sm_{simulated_capability()}"
    patches.enter_context(torch.compiler.config.patch(cache_key_tag=tag))


def _patch_hints(patches: Patches, hints: ModuleType) -> None:
    real = hints.DeviceProperties.create

    def create(place: torch.device) -> object:
        described = device.properties()
        shared = {name: getattr(described, name) for name in hints.DeviceProperties._fields if hasattr(described, name)}
        return real(place)._replace(**shared) if place.type == "cpu" else real(place)

    patches.replace(hints.DeviceProperties, "create", staticmethod(create))


def _patch_choices(patches: Patches, module: ModuleType) -> None:
    def configs(real: Callable[..., object], choices: object, device_type: str | None = "cuda") -> object:
        return real(choices, "cuda" if device_type == "cpu" else device_type)

    patches.wrap(module.InductorChoices, "get_config_heuristics", configs)
    cooperates = module.InductorChoices.should_use_cooperative_reduction

    def may_cooperate(*args: object) -> object:
        return cooperates(*(GPU if isinstance(arg, torch.device) else arg for arg in args))

    patches.replace(module.InductorChoices, "should_use_cooperative_reduction", staticmethod(may_cooperate))


def _patch_ir(patches: Patches, module: ModuleType) -> None:
    """It splits long reductions and scans only for a GPU."""
    patches.wrap(module, "is_gpu", lambda real, kind: kind == "cpu" or real(kind))


def _patch_alignment(patches: Patches, module: ModuleType) -> None:
    """Only for a GPU does it take inputs to be aligned, and copy those that turn out not to be."""
    patches.replace(module, "should_assume_input_aligned", sys.modules["torch._inductor.utils"].tensor_is_aligned)
    if hasattr(module, "get_input_idxs_to_check"):
        _patch_ir(patches, module)


def _patch_patterns(patches: Patches, module: ModuleType) -> None:
    patches.wrap(module, "prepare_softmax_extra_check", lambda real, match: module.config.online_softmax)


def _patch_flex(patches: Patches, module: ModuleType) -> None:
    def lower_for_gpu(real: object, query: Any, *args: object) -> object:
        """The lowering comes here after one look at the query's device, so it gets another answer once."""

        def once() -> torch.device:
            del query.get_device
            return GPU

        query.get_device = once
        return module.flex_attention.__wrapped__(query, *args)

    patches.wrap(module, "lower_cpu", lower_for_gpu)


def _patch_tuner(patches: Patches, module: ModuleType) -> None:
    def take_first(real: Callable[..., object], tuner: Any, *args: object, **kwargs: object) -> object:
        return dict.fromkeys(tuner.launchers, 1.0)

    def without_ptxas(real: Callable[..., object], result: Any) -> object:
        if not knobs.simulator.ptxas:  # Inductor reads these only to pass them on.
            vars(result.kernel).update(n_regs=None, n_spills=None)
        return real(result)

    patches.wrap(module.CachingAutotuner, "benchmark_all_configs", take_first)
    patches.wrap(module.TritonCompileResult, "make_launcher", without_ptxas)


def forget_functions() -> None:
    """Dynamo has tables of PyTorch's functions, some of which have been replaced or put back."""
    if rules := sys.modules.get("torch._dynamo.trace_rules"):
        rules.clear_lru_cache()
        tables = sys.modules["torch._dynamo.variables.torch"]
        for table in (tables.constant_fold_functions, tables.constant_fold_functions_need_guards):
            for function in list(table):
                home = sys.modules.get(getattr(function, "__module__", ""))
                table[getattr(home, getattr(function, "__name__", ""), function)] = None


def install(patches: Patches) -> None:
    for name, patch in {
        "_dynamo.variables.ctx_manager": _patch_contexts,
        "_dynamo.variables.tensor": _patch_dynamo,
        "_inductor.config": _patch_config,
        "_inductor.choices": _patch_choices,
        "_inductor.compile_fx": _patch_alignment,
        "_inductor.graph": _patch_alignment,
        "_inductor.fx_passes.post_grad": _patch_patterns,
        "_inductor.ir": _patch_ir,
        "_inductor.kernel.flex.flex_attention": _patch_flex,
        "_inductor.runtime.hints": _patch_hints,
        "_inductor.runtime.triton_heuristics": _patch_tuner,
    }.items():
        patches.after_import(f"torch.{name}", functools.partial(patch, patches))
