"""Which compile-time values a text describes completely, and which are *opaque*: known only by asking them."""

from __future__ import annotations

import enum
import sys
import types
from typing import TYPE_CHECKING, TypeGuard

from .text import FunctionSource

if TYPE_CHECKING:
    import numpy

MISSING = object()
PLAIN = frozenset({type(None), bool, int, float, complex, str, bytes, type(...)})

_LANGUAGE = ("triton.language", "triton.sizes")
_UNIQUE = (type, types.ModuleType, types.FunctionType, FunctionSource, enum.Enum, int, float, str, tuple, list)
_PURE_MODULES = ("math", "cmath", "_operator")
_PURE_BUILTINS = frozenset(
    """abs all any ascii bin bool bytes callable chr complex dict divmod enumerate filter float format frozenset getattr
    hasattr hex int isinstance issubclass iter len list map max min next oct ord pow print range repr reversed round set
    slice sorted str sum tuple type zip""".split()
)
#: What `collections.namedtuple` and `typing.NamedTuple` put into a class, besides its fields.
_RECORD_MEMBERS = frozenset(
    """_asdict _field_defaults _fields _make _replace __annotate_func__ __annotations__ __annotations_cache__ __doc__
    __classdictcell__ __firstlineno__ __getnewargs__ __match_args__ __module__ __new__ __orig_bases__ __replace__
    __repr__ __slots__ __static_attributes__""".split()
)


def home_of(value: object) -> str:
    """The name of the module that defines a module, a function or a class, or else the value's class."""
    if isinstance(value, FunctionSource):
        value = value._defined
    if isinstance(value, types.FunctionType):  # A wrapper copies `__module__`.
        return str(value.__globals__.get("__name__"))
    if isinstance(value, types.ModuleType):
        return value.__name__
    return str((value if isinstance(value, type | types.BuiltinFunctionType) else type(value)).__module__)


def is_ours(value: object) -> bool:
    return home_of(value).partition(".")[0] == "triton"


def is_standard(value: object) -> bool:
    return home_of(value).partition(".")[0] in sys.stdlib_module_names


def is_pure_builtin(value: object) -> bool:
    """Whether this is one of Python's own functions or types that reads nothing but its arguments."""
    if not isinstance(value, type | types.BuiltinFunctionType):
        return False
    home = home_of(value)
    is_pure = home in _PURE_MODULES or (home == "builtins" and value.__name__ in _PURE_BUILTINS)
    return is_pure and getattr(sys.modules[home], value.__name__, None) is value


def is_plain_record(kind: object) -> bool:
    """Whether this is a class of named tuples to which nothing has been added."""
    if not (isinstance(kind, type) and kind.__bases__ == (tuple,) and "_fields" in vars(kind)):
        return False
    members = vars(kind)
    is_generated = home_of(kind.__new__).startswith("namedtuple_") and home_of(members.get("__repr__")) == "collections"
    return is_generated and members.keys() - {*members["_fields"]} <= _RECORD_MEMBERS


def is_numpy_scalar(value: object) -> TypeGuard[numpy.generic]:
    module = sys.modules.get("numpy")
    return module is not None and isinstance(value, module.generic) and value.dtype.kind in "biuf"


def fixed_name(value: object) -> str | None:
    """The name of a function, class or type whose meaning the version of this compiler or of Python settles."""
    home = home_of(value)
    if isinstance(value, type | types.FunctionType | FunctionSource | types.BuiltinFunctionType):
        # A function that was made inside another has a closure, which its name does not tell.
        name = f"{value.__module__}.{value.__qualname__}"
        is_fixed = home.startswith(_LANGUAGE) and name.startswith(_LANGUAGE) and "<" not in name
        return name if is_fixed or is_pure_builtin(value) else None
    if isinstance(value, enum.Enum) and home.startswith("triton."):
        return repr(value)
    if is_numpy_scalar(value):
        return f"numpy.{value.dtype.name}:{value.tobytes().hex()}"
    return str(value) if (home, type(value).__name__) == ("torch", "dtype") else None


def is_replaceable(value: object) -> bool:
    """Whether another object of the same type, which gives the same answers, can take the place of this one."""
    if type(value) in PLAIN or value is MISSING or isinstance(value, _UNIQUE):
        return False
    return not (fixed_name(value) or home_of(value).startswith(_LANGUAGE))


def fields_of(value: object) -> list[str]:
    members = (member for base in type(value).__mro__ if "__slots__" in vars(base) for member in vars(base).items())
    slots = [name for name, member in members if isinstance(member, types.MemberDescriptorType)]
    return [*getattr(value, "__dict__", ()), *slots]
