"""NVIDIA's libdevice, by the names in its manual without `__nv_` and the type suffix. Each is made on first use."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ... import dtypes
from ...builder import intrinsic, named
from ...casts import convert
from ...external import Overloads, extern_elementwise
from ...tensors import Operand, tensor

# Signatures below are written "arguments>result", with one letter for each type.
_TYPES = {
    "i": dtypes.int32,
    "u": dtypes.uint32,
    "l": dtypes.int64,
    "w": dtypes.uint64,
    "f": dtypes.float32,
    "d": dtypes.float64,
}

# Functions that exist as `namef` for fp32 and `name` for fp64, where "x" stands for the float type.
_FLOAT_PAIRS = {
    "x>x": """acos acosh asin asinh atan atanh cbrt ceil cos cosh cospi cyl_bessel_i0 cyl_bessel_i1 erf erfc erfcinv
        erfcx erfinv exp exp10 exp2 expm1 floor j0 j1 lgamma log log10 log1p log2 logb nearbyint normcdf normcdfinv
        rcbrt rint round rsqrt sin sinh sinpi sqrt tan tanh tgamma trunc y0 y1""",
    "xx>x": "atan2 copysign fdim fmod hypot nextafter pow remainder rhypot",
    "xxx>x": "fma norm3d rnorm3d",
    "xxxx>x": "norm4d rnorm4d",
    "x>i": "ilogb",
    "x>l": "llrint llround",
    "ix>x": "jn yn",
    "xi>x": "ldexp scalbn",
}

# Functions whose symbol is their name.
_SINGLES = {
    "f>f": "fast_cosf fast_exp10f fast_expf fast_log10f fast_log2f fast_logf fast_sinf fast_tanf fast_tanhf saturatef",
    "ff>f": "fast_powf",
    "d>d": "rcp64h",
    "iii>i": "byte_perm",
    "ii>d": "hiloint2double",
    "f>i": "finitef float_as_int float_as_uint",
    "d>i": "double2hiint double2loint isfinited",
    "d>l": "double_as_longlong",
    "i>f": "int_as_float",
    "u>f": "uint_as_float",
    "l>d": "longlong_as_double",
    "i>d": "int2double_rn",
    "u>d": "uint2double_rn",
}

_OVERLOADS = {
    "abs": "abs:i>i llabs:l>l fabsf:f>f fabs:d>d",
    "brev": "brev:i>i brevll:l>l",
    "clz": "clz:i>i clzll:l>i",
    "fast_dividef": "fast_fdividef:ff>f",
    "ffs": "ffs:i>i ffsll:l>i",
    "hadd": "hadd:ii>i uhadd:uu>u",
    "isinf": "isinff:f>i isinfd:d>i",
    "isnan": "isnanf:f>i isnand:d>i",
    "mul24": "mul24:ii>i umul24:uu>u",
    "mulhi": "mulhi:ii>i umulhi:uu>u mul64hi:ll>l umul64hi:ww>w",
    "popc": "popc:i>i popcll:l>i",
    "pow": "powif:fi>f powi:di>d",
    "rhadd": "rhadd:ii>i urhadd:uu>u",
    "rsqrt_rn": "frsqrt_rn:f>f",
    "sad": "sad:iiu>i usad:uuu>u",
    "signbit": "signbitf:f>i signbitd:d>i",
}

# Functions that exist for each rounding mode: to nearest, towards zero, down and up.
_ROUNDED_ARITHMETIC = {"add": "xx>x", "sub": "xx>x", "mul": "xx>x", "div": "xx>x", "rcp": "x>x", "sqrt": "x>x"}
_ROUNDED_CONVERSIONS = """double2float:d>f double2int:d>i double2uint:d>i double2ll:d>l double2ull:d>l float2int:f>i
    float2uint:f>i float2ll:f>l float2ull:f>l int2float:i>f uint2float:u>f ll2float:l>f ull2float:w>f ll2double:l>d
    ull2double:w>d"""

_PREDICATES = ("finitef", "isfinited", "isinf", "isnan")


@functools.cache
def _table() -> dict[str, Overloads]:
    """For each function, the symbol and result type that go with each tuple of argument types."""
    table: dict[str, Overloads] = {}

    def define(name: str, symbol: str, signature: str, real: str = "x") -> None:
        *arguments, result = (_TYPES[letter] for letter in signature.replace("x", real) if letter != ">")
        table.setdefault(name, {})[tuple(arguments)] = (f"__nv_{symbol}", result)

    for signature, names in _FLOAT_PAIRS.items():
        for name in names.split():
            define(name, f"{name}f", signature, "f")
            define(name, name, signature, "d")
    for signature, names in _SINGLES.items():
        for name in names.split():
            define(name, name, signature)
    for name, overloads in _OVERLOADS.items():
        for overload in overloads.split():
            define(name, *overload.split(":"))
    for mode in ("rn", "rz", "rd", "ru"):
        for real in "fd":
            define(f"fma_{mode}", f"fma{'f' if real == 'f' else ''}_{mode}", "xxx>x", real)
            for name, signature in _ROUNDED_ARITHMETIC.items():
                define(f"{name}_{mode}", f"{real}{name}_{mode}", signature, real)
        for conversion in _ROUNDED_CONVERSIONS.split():
            name, signature = conversion.split(":")
            define(f"{name}_{mode}", f"{name}_{mode}", signature)
    return table


@functools.cache
def _function(name: str) -> Callable[..., tensor]:
    import inspect

    overloads = _table()[name]
    arity = len(next(iter(overloads)))
    signature = inspect.Signature(
        [inspect.Parameter(f"arg{index}", inspect.Parameter.POSITIONAL_OR_KEYWORD) for index in range(arity)]
    )

    def function(*args: Operand, **kwargs: Operand) -> tensor:
        if kwargs or len(args) != arity:
            args = signature.bind(*args, **kwargs).args
        result = extern_elementwise("", "", args, overloads, is_pure=True)
        return convert(result, dtypes.int1) if name in _PREDICATES else result

    function.__dict__["__signature__"] = signature
    return intrinsic(named(function, name, f"libdevice's {', '.join(symbol for symbol, _ in overloads.values())}."))


def __dir__() -> list[str]:
    return sorted(_table())


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return __dir__()
    if name.startswith("_") or name not in _table():
        raise AttributeError(f"libdevice has no function {name!r}")
    return _function(name)
