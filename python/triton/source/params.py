"""What a kernel's definition says about each of its parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..arguments.type_names import SCALAR_TYPES

if TYPE_CHECKING:
    import inspect


def _annotation_text(annotation: Any) -> str:
    """An annotation, which may be a class, a dtype or a string, in the spelling of signatures where it has one."""
    if hasattr(annotation, "element_ty"):
        return ("*k" if annotation.const else "*") + _annotation_text(annotation.element_ty)
    text = annotation.__name__ if isinstance(annotation, type) else str(annotation).strip("'\" ")
    if text.startswith("*"):
        return text
    if text.endswith("*"):  # As in C.
        pointee = text[:-1].removeprefix("const ")
        return ("*k" if text.startswith("const ") else "*") + _annotation_text(pointee)
    if "constexpr" in text:
        return "constexpr"
    name = text.rpartition(".")[2]
    return SCALAR_TYPES.get(name, name)


class KernelParam:
    """One parameter of a `@triton.jit` function."""

    def __init__(
        self, num: int, param: inspect.Parameter, do_not_specialize: bool, do_not_specialize_on_alignment: bool
    ) -> None:
        self.num = num
        self.name = param.name
        self.do_not_specialize = do_not_specialize
        self.do_not_specialize_on_alignment = do_not_specialize_on_alignment
        self.default = param.default
        self.has_default = param.default is not param.empty
        self.annotation = "" if param.annotation is param.empty else _annotation_text(param.annotation)
        self.is_constexpr = self.annotation == "constexpr"
        self.is_const = self.annotation == "const" or self.annotation.startswith("*k")
        pointee = self.annotation.removeprefix("*k").removeprefix("*")
        #: The type that the annotation forces on arguments, or "".
        self.annotation_type = self.annotation if pointee in SCALAR_TYPES else ""
