"""List the public names and parameters that upstream Triton has and this package lacks.

usage: compare_api.py UPSTREAM_PYTHON

UPSTREAM_PYTHON is an interpreter whose `triton` is upstream's. The exit status is 1 if anything is missing.
"""

import enum
import importlib
import inspect
import json
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

from left_out import why_left_out

MODULES = """triton triton.compiler triton.compiler.errors triton.language triton.language.extra
    triton.language.extra.cuda triton.language.extra.cuda.libdevice triton.language.extra.libdevice triton.language.math
    triton.language.random triton.language.standard triton.language.target_info triton.runtime triton.runtime.errors
    triton.testing triton.tools.mxfp triton.tools.tensor_descriptor""".split()
# Defaults of 3.9 that mean what those of 3.6 do.
SYNONYMS = {("'global'", "1"), ("any", "0")}


def _parameters(value: Any, is_method: bool = False) -> list[list[str]] | None:
    """The name, kind and default of each parameter that a user may pass."""
    try:
        parameters = inspect.signature(value if inspect.isclass(value) else getattr(value, "fn", value)).parameters
    except (TypeError, ValueError):
        return None

    def default(parameter: inspect.Parameter) -> str:
        given = parameter.default
        if given is parameter.empty:
            return "required"
        given = getattr(given, "value", given)
        return repr(int(given) if isinstance(given, bool) else given) if isinstance(given, (int, float, str)) else "any"

    return [[name, p.kind.name, default(p)] for name, p in list(parameters.items())[is_method:] if name[0] != "_"]


def _is_tritons(value: Any) -> bool:
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", None) or ""
    return home.partition(".")[0] == "triton"


def _public(module: Any) -> Iterator[tuple[str, Any]]:
    """What a module exports, or else defines; not what it merely imports."""
    exported = getattr(module, "__all__", None)
    for name in (name.rpartition(".")[2] for name in exported or dir(module)):
        value = getattr(module, name, None)
        is_own = callable(value) and getattr(value, "__module__", None) == module.__name__
        if name[0] != "_" and (exported or is_own or (hasattr(module, "__path__") and _is_tritons(value))):
            yield name, value


def surface() -> dict[str, Any]:
    """Every public name of the installed `triton`, with its parameters if it has any."""
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name, value in _public(module):
            found[f"{module.__name__}:{name}"] = _parameters(value)
            if inspect.isclass(value) and _is_tritons(value):
                for member, definition in inspect.getmembers(value):
                    if member[0] != "_":
                        found[f"{module.__name__}:{name}.{member}"] = _parameters(definition, is_method=True)
    return found


def _resolve(path: str) -> Any:
    module, _, names = path.partition(":")
    value = importlib.import_module(module)
    for name in names.split("."):
        # An enumeration shows `name` and `value` only on its members.
        value = getattr(next(iter(value)) if isinstance(value, enum.EnumMeta) and name.islower() else value, name)
    return value


def _differences(theirs: list[list[str]], ours: list[list[str]]) -> Iterator[str]:
    """The ways in which a call that upstream accepts would fail, or mean something else, here."""
    kinds = [kind for _, kind, _ in ours]
    by_name = {name: (index, default) for index, (name, _, default) in enumerate(ours)}
    for index, (name, kind, default) in enumerate(theirs):
        if kind.startswith("VAR_"):
            if kind not in kinds:
                yield f"takes no *{name}"
        elif name not in by_name:
            if "VAR_KEYWORD" not in kinds:
                yield f"has no parameter {name}"
        elif kind != "KEYWORD_ONLY" and by_name[name][0] != index:
            yield f"has {name} at another position"
        elif default != "required" and by_name[name][1] != default and (default, by_name[name][1]) not in SYNONYMS:
            yield f"has {by_name[name][1]} as the default of {name}, not {default}"


def main() -> int:
    if sys.argv[1:] == ["--dump"]:
        print(json.dumps(surface()))
        return 0
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    upstream = json.loads(subprocess.run([sys.argv[1], __file__, "--dump"], check=True, stdout=subprocess.PIPE).stdout)
    problems, left_out = [], 0
    for path, theirs in upstream.items():
        name = path.replace(":", ".")
        if why_left_out(name):
            left_out += 1
            continue
        try:
            ours = _parameters(_resolve(path), is_method="." in path.partition(":")[2])
        except (AttributeError, ImportError):
            problems.append(f"{name} is missing")
            continue
        if theirs is not None and ours is not None:
            problems += [f"{name} {difference}" for difference in _differences(theirs, ours)]
    print(*problems, f"{len(upstream)} names, {left_out} left out on purpose, {len(problems)} problems", sep="\n")
    return int(bool(problems))


if __name__ == "__main__":
    sys.exit(main())
