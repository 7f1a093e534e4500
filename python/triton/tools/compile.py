"""Compile a kernel to a header and a C file that launch it with no Python."""

from __future__ import annotations

import argparse
import ast
import re
import runpy
import sys
from dataclasses import dataclass
from pathlib import Path

from ..ahead.interface import Argument, Interface, c_name, checked_identifier, header
from ..ahead.launcher import c_type, write_launcher
from ..arguments.type_names import SCALAR_TYPES
from ..compiling.compilation import compile
from ..compiling.manifest import Parameter, scratch_of
from ..compiling.sources import ASTSource
from ..errors import TritonError
from ..source.dependencies import digest
from ..source.kernel_function import KernelFunction
from ..targets.backend import GPUTarget


@dataclass
class CompileArgs:
    """The flags of the command."""

    path: str = ""
    kernel_name: str = ""
    signature: str = ""
    grid: str = ""
    target: str | None = None
    num_warps: int = 1
    num_stages: int = 3
    out_name: str | None = None
    out_path: Path | None = None
    wide_offsets: bool = False


def _split(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    items, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items] if text.strip() else []


def _load(path: str, name: str) -> KernelFunction:
    sys.path.insert(0, str(Path(path).resolve().parent))
    kernel = runpy.run_path(path, run_name=Path(path).stem).get(name)
    while not isinstance(kernel, KernelFunction):  # A tuner's choices are the signature's to make.
        if (kernel := getattr(kernel, "fn", None)) is None:
            raise ValueError(f"{path} has no @triton.jit function {name!r}")
    return kernel


def _specialise(kernel: KernelFunction, text: str) -> tuple[ASTSource, dict[str, int]]:
    """The source that a signature describes, and the hint of each run-time argument."""
    items = _split(text)
    if len(items) != len(kernel.arg_names):
        raise ValueError(f"the signature needs one item for each of {', '.join(kernel.arg_names)}, not {len(items)}")
    kinds, constants, hints = {}, {}, {}
    for name, item in zip(kernel.arg_names, items, strict=True):
        kind, _, hint = (part.strip() for part in item.partition(":"))
        if kind not in SCALAR_TYPES and not kind.startswith(("*", "tensordesc<")):
            try:
                kinds[name], constants[name] = "constexpr", ast.literal_eval(item)
            except (SyntaxError, ValueError):
                raise ValueError(f"{item!r}, for {name}, is neither a type such as i32 nor a constant") from None
            continue
        kinds[name] = kind = SCALAR_TYPES.get(kind, kind)
        if hint not in {"*": ("", "16"), "i": ("", "1", "16"), "u": ("", "1", "16")}.get(kind[0], ("",)):
            raise ValueError(f"{item!r}, for {name}: an integer may have the hint :1 or :16, and a pointer :16")
        hints[name] = int(hint or 0)
    constants |= {name: 1 for name, hint in hints.items() if hint == 1}
    attrs = {name: [["tt.divisibility", 16]] for name, hint in hints.items() if hint == 16}
    return ASTSource(kernel, kinds, constants, attrs), hints


def _arguments(source: ASTSource, hints: dict[str, int], manifest: list[Parameter]) -> list[tuple[Argument, str]]:
    """Each argument of the C function, with its type in the kernel. A descriptor is its parameters."""
    passed, found = [name for name, hint in hints.items() if hint != 1], []
    for name, hint in hints.items():
        kind = str(source.signature[name])
        if not kind.startswith("tensordesc"):
            found.append((Argument(c_name(name), c_type(kind), hint), kind))
            continue
        for at, part in enumerate(each for each in manifest if each["argument"] == passed.index(name)):
            found.append((Argument(f"{name}_{at}_{part['field']}", c_type(part["type"])), part["type"]))
    return found + [(Argument("nereid_scratch", "CUdeviceptr"), "*i8")] * bool(scratch_of(manifest))


def _target(text: str) -> GPUTarget:
    if not (found := re.fullmatch(r"(\w+):(\w+):(\d+)", text)):
        raise ValueError(f"a target is written as cuda:80:32, not {text!r}")
    return GPUTarget(found[1], int(found[2]) if found[2].isdigit() else found[2], int(found[3]))


def compile_kernel(args: CompileArgs) -> tuple[str, list[Path]]:
    """Gives the name of the C function, and the files."""
    name = checked_identifier(args.out_name or args.kernel_name, "--out-name")
    if not (1 <= len(grid := _split(args.grid)) <= 3 and all(grid)):
        raise ValueError(f"a grid is one to three expressions of C, not {args.grid!r}")
    function = _load(args.path, args.kernel_name)
    source, hints = _specialise(function, args.signature)
    options = {"num_warps": args.num_warps, "num_stages": args.num_stages}
    options |= {"wide_offsets": True} if args.wide_offsets else {}
    kernel = compile(source, _target(args.target) if args.target else None, options | {"plain_launch": True})
    kernel.refuse_breakpoints()

    constants = {function.arg_names[path[0]]: value for path, value in source.constants.items()}
    values = "x".join(re.sub(r"(?a)\W", "_", str(value)) for each, value in constants.items() if each not in hints)
    suffix = "".join(f"{function.arg_names.index(x)}{'c' if hint == 1 else 'd'}" for x, hint in hints.items() if hint)
    variant = f"{digest(kernel.asm['ptx'] + repr((args.signature, grid, options)))[:8]}_{suffix}"
    arguments = _arguments(source, hints, kernel.metadata.parameters)
    algorithm = f"{values}_warps{args.num_warps}xstages{args.num_stages}" + "xwide" * args.wide_offsets
    interface = Interface(name, algorithm, f"{name}_{variant}", [argument for argument, _ in arguments])

    notes = interface.directive()
    if scratch := scratch_of(kernel.metadata.parameters):
        notes += f"// nereid_scratch: {scratch['bytes']} bytes for each program, aligned to {scratch['alignment']}.\n"
    kinds = {argument.name: kind for argument, kind in arguments}
    in_c = {c_name(each): value for each, value in constants.items()}
    texts = {
        "h": header(notes + interface.declarations()),
        "c": write_launcher(kernel, interface, kinds, in_c, ", ".join(f"(unsigned)({x})" for x in [*grid, 1, 1][:3])),
    }
    paths = [Path(f"{args.out_path or name}.{variant}.{extension}") for extension in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_text(text, encoding="utf-8")
    return interface.function, paths


def main() -> None:
    parser = argparse.ArgumentParser("python -m triton.tools.compile", description=__doc__)
    parser.add_argument("path", help="the Python file that defines the kernel; it is run")
    parser.add_argument("--kernel-name", "-n", required=True)
    parser.add_argument(
        "--signature", "-s", required=True, help="a type or a constant for each parameter: '*fp32:16, 64'"
    )
    parser.add_argument(
        "--grid", "-g", required=True, help="expressions of C over the arguments: '(n + 63) / 64, 1, 1'"
    )
    parser.add_argument("--target", "-t", help="as cuda:80:32; by default that of the GPU, or of the simulator")
    parser.add_argument("--num-warps", "-w", type=int, default=CompileArgs.num_warps)
    parser.add_argument("--num-stages", "-ns", type=int, default=CompileArgs.num_stages)
    parser.add_argument("--wide-offsets", action="store_true", help="for tensors of over 2**31 elements")
    parser.add_argument("--out-name", "-on", help="begins the names of the C functions; by default the kernel's name")
    parser.add_argument("--out-path", "-o", type=Path, help="begins the paths of the files")
    try:
        compile_kernel(CompileArgs(**vars(parser.parse_args())))
    except (OSError, ValueError, TritonError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")


if __name__ == "__main__":
    main()
