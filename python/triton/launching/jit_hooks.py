"""What `jit_cache_hook` and `jit_post_compile_hook` are told, and the stored form of a specialisation."""

from __future__ import annotations

import collections
import importlib
import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from ..arguments.paths import Path, is_namedtuple
from ..arguments.type_names import canonicalize_dtype
from ..compiling.sources import ASTSource
from ..language import constexpr, dtype, str_to_ty
from ..source.callables import JITCallable

if TYPE_CHECKING:
    from ..compiling.compilation import Compilation
    from ..source.kernel_function import KernelFunction

#: Programs store specialisations, so every later release reads every earlier format.
FORMAT = 1


class JitFunctionInfo(NamedTuple):
    module: str
    name: str
    jit_function: KernelFunction


def notify(
    hook: Callable[..., object] | None, fn: KernelFunction, device: int, compilation: Compilation, warmup: bool
) -> bool:
    """Whether the hook asks for the compile to be left out."""
    if hook is None:
        return False
    source, options = compilation.source, compilation.options
    assert isinstance(source, ASTSource)
    details = options.__dict__ | {
        "key": compilation.key,
        "signature": source.signature,
        "device": device,
        "constants": source.constants,
        "configs": [source.attrs],
        "extern_libs": tuple(dict(compilation.given_options.get("extern_libs") or options.extern_libs).items()),
        "specialization_data": serialize_specialization_data(
            _full_name(fn), source.signature, source.constants, source.attrs, compilation.given_options
        ),
        "is_warmup": warmup,
    }
    parameters = ", ".join(f"{name}: {kind}" for name, kind in source.signature.items())
    return bool(
        hook(
            key=compilation.key,
            repr=f"{fn.__qualname__}[num_warps={options.num_warps}, num_stages={options.num_stages}]({parameters})",
            fn=JitFunctionInfo(fn.module, fn.__qualname__, fn),
            compile=details,
            is_manual_warmup=warmup,
            already_compiled=False,
        )
    )


def _encode(value: object) -> object:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, constexpr):
        return {"constexpr": _encode(value.value)}
    if is_namedtuple(value):
        return {"namedtuple": [type(value).__name__, value._fields, [_encode(item) for item in value]]}
    if isinstance(value, tuple):
        return {"tuple": [_encode(item) for item in value]}
    if isinstance(value, list):
        return {"list": [_encode(item) for item in value]}
    if isinstance(value, dict):
        return {"dict": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, dtype) and not hasattr(value, "element_ty"):
        return {"dtype": canonicalize_dtype(value)}
    if isinstance(value, JITCallable) and "<locals>" not in value.__qualname__:
        return {"function": [value.__module__, value.__qualname__]}
    return {"opaque": repr(value)}


def _decode(stored: Any) -> Any:
    match stored:
        case {"constexpr": value}:
            return constexpr(_decode(value))
        case {"namedtuple": [name, fields, items]}:
            return collections.namedtuple(name, fields)._make(map(_decode, items))  # type: ignore[attr-defined]
        case {"tuple": items}:
            return tuple(map(_decode, items))
        case {"list": items}:
            return list(map(_decode, items))
        case {"dict": pairs}:
            return {_decode(key): _decode(item) for key, item in pairs}
        case {"dtype": name}:
            return str_to_ty(name, None)
        case {"function": [module, name]}:
            found = importlib.import_module(module)
            for part in name.split("."):
                found = getattr(found, part)
            return found
        case {"opaque": text}:
            raise ValueError(f"cannot preload this specialisation, as its constant {text} has no stored form")
    return stored


def _full_name(fn: KernelFunction) -> str:
    return f"{fn.module}.{fn.__qualname__}"


def serialize_specialization_data(
    name: str,
    signature: Mapping[str, object],
    constants: Mapping[Path, object],
    attrs: Mapping[Path, object],
    options: object,
    key: object = None,
    target: object = None,
) -> str:
    """The text that `preload` takes, for any target. `options` is a dictionary, or what `parse_options` gives."""
    given = options if isinstance(options, dict) else vars(options)
    parts = {"signature": signature, "constants": constants, "attrs": attrs, "options": given}
    return json.dumps({"format": FORMAT, "name": name, **{part: _encode(value) for part, value in parts.items()}})


def read_specialization(fn: KernelFunction, text: str) -> tuple[ASTSource, dict[str, Any]]:
    stored = json.loads(text)
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise ValueError("this specialization data was not written by this compiler, or comes from a later release")
    if stored["name"] != _full_name(fn):
        raise RuntimeError(f"Specialization data is for {stored['name']}, and cannot preload {_full_name(fn)}")
    signature, constants, attrs, options = (
        _decode(stored[part]) for part in ("signature", "constants", "attrs", "options")
    )
    return ASTSource(fn, signature, constants, attrs), options
