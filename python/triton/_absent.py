"""Parts of upstream Triton that other packages import whether or not they use them. Only their use is an error."""

from __future__ import annotations

from types import ModuleType
from typing import NoReturn

#: Each package, with what it is part of.
ABSENT = {
    "triton.experimental.gluon": "Gluon",
    "triton.tools.triton_to_gluon_translator": "Gluon",
    "triton.language.extra.hip": "the AMD back end",
    "triton.knobs.amd": "the AMD back end",
    "triton.backends.amd": "the AMD back end",
}
#: The ends of the names that a module of kernels calls while it is imported.
_DEFINING = (".jit", ".constexpr_function", ".constexpr", ".builtin", "aggregate", ".must_use_result", "Layout")


def feature_of(name: str) -> str | None:
    return next((feature for package, feature in ABSENT.items() if f"{name}.".startswith(f"{package}.")), None)


class Absent(ModuleType):
    """Stands for a module, or for anything in one."""

    def __getattr__(self, name: str) -> Absent:
        if name.startswith("__") or name in ("fn", "value", "_fields", "element_ty"):
            raise AttributeError(name)  # By these, Python and the compiler ask what kind of thing they have.
        return vars(self).setdefault(name, Absent(f"{self.__name__}.{name}"))

    def __call__(self, *args: object, **kwargs: object) -> Absent:
        if not self.__name__.endswith(_DEFINING):
            self._refuse()
        return Absent(f"{self.__name__}(...)") if args else self

    def __getitem__(self, grid: object) -> NoReturn:
        self._refuse()

    # It may be taken for a class, which has no instances.

    def __or__(self, other: object) -> object:
        return other

    __ror__ = __or__

    def __instancecheck__(self, value: object) -> bool:
        return False

    __subclasscheck__ = __instancecheck__

    def __mro_entries__(self, bases: object) -> tuple[()]:
        return ()

    def _refuse(self) -> NoReturn:
        feature = feature_of(self.__name__)
        raise NotImplementedError(f"{self.__name__} is part of {feature}, which Nereid does not have")
