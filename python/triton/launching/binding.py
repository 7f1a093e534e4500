"""The steps of a launch, one at a time, for programs that compile ahead of one as vLLM and Helion do."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from .. import knobs
from ..source.dependencies import Describer
from ..targets.options import OPTION_NAMES
from .specialization import Specialization, native_specialize_impl

if TYPE_CHECKING:
    from ..source.kernel_function import KernelFunction
    from ..source.params import KernelParam

#: The arguments by name, what each is specialised on, and the other keywords.
Bound = tuple[dict[str, object], list[object], dict[str, object]]


def _specialise(param: KernelParam, value: object) -> object:
    if param.is_constexpr:
        return "constexpr", value
    kind, traits = native_specialize_impl(
        None, value, param.is_const, not param.do_not_specialize, not param.do_not_specialize_on_alignment
    )
    return kind if kind == "constexpr" else param.annotation_type or kind, traits


def make_binder(fn: KernelFunction) -> Callable[..., Bound]:
    def bind(*args: object, **kwargs: object) -> Bound:
        options = {name: kwargs.pop(name) for name in list(kwargs) if name not in fn.arg_names}
        bound = fn.signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return bound.arguments, list(map(_specialise, fn.params, bound.arguments.values())), options

    return bind


def compute_cache_key(
    kernel_key_cache: Mapping[object, object], specialization: Sequence[object], options: Mapping[str, object]
) -> str:
    """A text that is the same for two results of a binder if they lead to the same kernel."""
    describer = Describer()
    text = describer.describe((list(specialization), sorted(options.items())))
    return f"{text} {describer.describe_functions()} {sorted(describer.opaque)}"


def launch_options(fn: KernelFunction, keywords: Mapping[str, object]) -> dict[str, object]:
    run_time_names = {param.name for param in fn.params if not param.is_constexpr}
    options = {name: value for name, value in keywords.items() if name not in run_time_names}
    return options | {"debug": bool(options.get("debug", fn.debug) or knobs.runtime.debug)}


def pack(fn: KernelFunction, keywords: Mapping[str, object], bound_args: Mapping[str, object]) -> Specialization:
    if unknown := keywords.keys() - {*OPTION_NAMES, *fn.arg_names}:
        raise KeyError(f"{fn.__name__} has no parameter or option {min(unknown)!r}")
    return Specialization(fn.params, list(bound_args.values()))
