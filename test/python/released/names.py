"""The names that a release offers, with their parameters. As a script, prints those of the installed `triton`.

Every module must still import. Names count where a user would meet them: in a package's own namespace, in a module that
upstream or PyTorch names, and as members of the classes there.
"""

import importlib
import inspect
import json
import pkgutil
from typing import Any

import triton

PUBLIC_MODULES = """knobs errors backends.compiler backends.driver backends.nvidia.compiler backends.nvidia.driver
    compiler.compiler compiler.errors language.core language.math language.random language.standard language.target_info
    language.extra.libdevice language.extra.cuda.libdevice runtime.autotuner runtime.cache runtime.driver runtime.errors
    runtime.interpreter runtime.jit tools.mxfp tools.tensor_descriptor""".split()
PRIVATE_PACKAGES = ("triton._C", "triton.frontend")


def is_ours(value: Any) -> bool:
    return (getattr(value, "__module__", None) or "").startswith("triton")


def parameters(value: Any) -> list[str] | None:
    """Each parameter's name, marked `=` if it has a default and `*` if it cannot be given by position."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return None
    named = [p for p in found if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and not p.name.startswith("_")]
    return ["*" * (p.kind == p.KEYWORD_ONLY) + p.name + "=" * (p.default is not p.empty) for p in named]


def own_names(module: Any) -> list[str]:
    defined = [name for name, value in vars(module).items() if getattr(value, "__module__", None) == module.__name__]
    return [name for name in getattr(module, "__all__", defined) if not name.startswith("_")]


def record() -> dict[str, Any]:
    found = [m for m in pkgutil.walk_packages(triton.__path__, "triton.") if not m.name.endswith("__main__")]
    packages = [m.name for m in found if m.ispkg and not m.name.startswith(PRIVATE_PACKAGES)]
    names, classes = {}, set()
    for path in ["triton", *packages, *(f"triton.{name}" for name in PUBLIC_MODULES)]:
        module = importlib.import_module(path)
        for name in own_names(module):
            value = getattr(module, name)
            names[f"{path}:{name}"] = parameters(value)
            if inspect.isclass(value) and is_ours(value) and value not in classes:
                classes.add(value)
                for member in {m for base in value.__mro__ if is_ours(base) for m in vars(base) if m[0] != "_"}:
                    names[f"{path}:{name}.{member}"] = parameters(inspect.getattr_static(value, member))
    return {"modules": sorted(m.name for m in found), "names": dict(sorted(names.items()))}


def still_takes(old: list[str], new: list[str]) -> bool:
    by_name = {p.strip("*="): p for p in new}
    old_order, new_order = ([p.strip("=") for p in each if p[0] != "*"] for each in (old, new))
    kept = all(p.strip("*=") in by_name and (p[-1] != "=" or by_name[p.strip("*=")][-1] == "=") for p in old)
    added = by_name.keys() - {p.strip("*=") for p in old}
    return kept and new_order[: len(old_order)] == old_order and all(by_name[name][-1] == "=" for name in added)


def find_lost(released: dict[str, Any]) -> list[str]:
    lost = []
    for path in released["modules"]:
        try:
            importlib.import_module(path)
        except ImportError:
            lost.append(f"{path} does not import")
    for entry, old in released["names"].items():
        path, name = entry.split(":")
        outer, _, member = name.partition(".")
        try:
            value = getattr(importlib.import_module(path), outer)
            value = inspect.getattr_static(value, member) if member else value
        except (ImportError, AttributeError):
            lost.append(f"{entry} is gone")
            continue
        if old is not None and (new := parameters(value)) is not None and not still_takes(old, new):
            lost.append(f"{entry} took {old} and takes {new}")
    return lost


if __name__ == "__main__":
    print(json.dumps(record()).replace('], "triton', '],\n"triton').replace('null, "', 'null,\n"'))
