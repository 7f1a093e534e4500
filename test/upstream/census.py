"""List the names of `triton` that other packages use and this one lacks.

usage: census.py SOURCE... --upstream FOLDER...

A SOURCE is a folder of Python files, such as an unpacked wheel; it is read, and never run. Each FOLDER holds a release
of upstream Triton, from `pip install --target`: a name counts if one of them has it. The exit status is 1 if any is
missing. Gluon's and AMD's names count as present if they import.
"""

import argparse
import ast
import contextlib
import importlib
import json
import os
import re
import subprocess
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from left_out import why_left_out

# vLLM and PyTorch hand these on through modules of their own.
_HANDED_ON = {"triton": "triton", "tl": "triton.language"}


def _dotted(node: ast.expr) -> list[str]:
    if isinstance(node, ast.Attribute):
        return (owner := _dotted(node.value)) and [*owner, node.attr]
    return [node.id] if isinstance(node, ast.Name) else []


def names_in(source: bytes) -> Iterator[str]:
    """What a file imports of `triton`, and each chain of attributes that it reads from that."""
    nodes = list(ast.walk(ast.parse(source)))
    bound = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                bound[alias.asname or top] = alias.name if alias.asname else top
                yield alias.name
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            is_go_between = "triton" in module and module.partition(".")[0] != "triton"
            for alias in node.names:
                name = (_HANDED_ON.get(alias.name) if is_go_between else None) or f"{module}.{alias.name}"
                bound[alias.asname or alias.name] = name
                yield name.removesuffix(".*")
    for node in nodes:
        if isinstance(node, ast.Attribute) and (parts := _dotted(node)) and parts[0] in bound:
            yield ".".join([bound[parts[0]], *parts[1:]])


def take_census(sources: list[Path]) -> dict[str, set[str]]:
    """The packages that use each name."""
    users = defaultdict(set)
    for source in sources:
        for path in source.rglob("*.py"):
            if re.search(rb"import.*triton|triton.*import", text := path.read_bytes()):
                with contextlib.suppress(SyntaxError):  # Templates, and files for a later Python.
                    for name in names_in(text):
                        if re.match(r"triton(\.|$)", name):
                            users[name].add(source.name)
    return users


def exists(name: str) -> bool:
    found = importlib.import_module("triton")
    for part in name.split(".")[1:]:
        try:
            found = getattr(found, part)
        except AttributeError:
            try:
                found = importlib.import_module(f"{found.__name__}.{part}")
            except Exception:
                return False
        except RuntimeError:  # Upstream has no active driver where there is no GPU.
            return name.endswith(part)
    return True


def existing_in(folder: str, names: list[str]) -> list[str]:
    variables = os.environ | {"PYTHONPATH": os.path.abspath(folder)}
    command = [sys.executable, __file__, "--resolve"]
    return json.loads(
        subprocess.check_output(command, input=json.dumps(names).encode(), env=variables).splitlines()[-1]
    )


def main() -> int:
    warnings.simplefilter("ignore")
    if sys.argv[1:] == ["--resolve"]:
        print(json.dumps(list(filter(exists, json.load(sys.stdin)))))
        return 0
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--upstream", nargs="+", required=True)
    options = parser.parse_args()
    users = take_census(options.sources)
    names = sorted({name for folder in options.upstream for name in existing_in(folder, list(users))})
    left_out, missing = defaultdict(int), 0
    for name in names:
        if not exists(name):
            if reason := why_left_out(name):
                left_out[reason] += 1
            else:
                missing += 1
                print(f"missing {name}: {', '.join(sorted(users[name]))}")
    for reason, count in left_out.items():
        print(f"{count} left out: {reason}")
    print(f"{missing} of {len(names)} names are missing")
    return int(missing > 0)


if __name__ == "__main__":
    sys.exit(main())
