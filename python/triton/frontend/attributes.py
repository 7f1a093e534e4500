"""What `owner.name` means in a kernel."""

from __future__ import annotations

import types

from ..language.constants import Tuple, is_aggregate, shown, type_of, unwrap
from ..language.extra import libdevice
from ..language.promotion import to_tensor
from ..language.tensors import known, tensor
from ..source.kernel_function import KernelFunction
from ..source.values import MISSING
from .asking import readings


def suggestion(name: str, candidates: list[str]) -> str:
    """The end of a message about a name that does not exist."""
    import difflib

    return "".join(f"; did you mean {match!r}?" for match in difflib.get_close_matches(name, candidates, 1, 0.75))


def attribute(owner: object, name: str) -> object:
    value = readings().attribute(owner, name)
    if value is MISSING:
        return _implied_attribute(owner, name)
    if isinstance(value, KernelFunction) and is_aggregate(owner):
        if any(vars(base).get(name) is value for base in type(owner).__mro__):
            return types.MethodType(value, owner)  # type: ignore[arg-type]
    return unwrap(value)


def _implied_attribute(owner: object, name: str) -> object:
    """Compile-time values are bare here, yet have the attributes of a `tl.constexpr`; numbers have a tensor's too."""
    if not isinstance(owner, types.ModuleType):
        if name == "type":
            readings().escape(owner)
            return type_of(owner)
        if name == "value" and not isinstance(known(owner), tensor):
            return known(owner)
        if name == "values" and isinstance(owner, tuple):
            return Tuple(owner)
        if isinstance(owner, (int, float)):
            return attribute(to_tensor(owner), name)
    raise AttributeError(f"{shown(owner)} has no attribute {name!r}{_advice(owner, name)}")


def _advice(owner: object, name: str) -> str:
    if isinstance(owner, tuple) and hasattr(list, name):
        return "; a list is an immutable tuple in a kernel, so build another, as with `items += (x,)`"
    if isinstance(owner, types.ModuleType) and owner.__name__.startswith("triton.language") and name in dir(libdevice):
        return f"; use libdevice.{name}, after `from triton.language.extra import libdevice`"
    return suggestion(name, dir(owner))
