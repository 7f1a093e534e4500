"""The C source that chooses among compiled kernels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from .interface import Argument, Interface, prototype

#: A function's prototype, and the lines of its body.
Function = tuple[str, list[str]]


def _call(function: str, arguments: list[Argument]) -> str:
    return f"{function}({', '.join(['nereid_stream', *(each.name for each in arguments)])})"


def _loaders(name: str, members: Iterable[str]) -> Iterator[Function]:
    for verb in "load", "unload":
        yield f"void {verb}_{name}(void)", [f"{verb}_{member}();" for member in members]


def _by_hints(name: str, kernels: list[Interface]) -> Iterator[Function]:
    """The most specialised kernel that the arguments suit is launched."""
    lines = []
    for kernel in sorted(kernels, key=lambda kernel: -sum(each.hint > 0 for each in kernel.arguments)):
        tests = [f"{x.name} == 1" if x.hint == 1 else f"{x.name} % {x.hint} == 0" for x in kernel.arguments if x.hint]
        lines += [f"if ({' && '.join(tests) or 1})", f"  return {_call(kernel.function, kernel.passed)};"]
    yield prototype(name, kernels[0].arguments), [*lines, "return CUDA_ERROR_INVALID_VALUE;"]
    yield from _loaders(name, [kernel.function for kernel in kernels])


def _by_algorithm(name: str, kernels: list[Interface]) -> Iterator[Function]:
    if len({tuple(each[:2] for each in kernel.arguments) for kernel in kernels}) > 1:
        raise ValueError(
            f"the kernels called {kernels[0].name} differ in their arguments; give each its own --out-name"
        )
    algorithms, arguments = defaultdict(list), kernels[0].arguments
    for kernel in kernels:
        algorithms[f"{name}_{kernel.algorithm}"].append(kernel)
    for algorithm, members in algorithms.items():
        yield from _by_hints(algorithm, members)
    cases = [f"if (algo_id == {index})\n    return {_call(each, arguments)};" for index, each in enumerate(algorithms)]
    yield prototype(name, arguments, "int algo_id"), [*cases, "return CUDA_ERROR_INVALID_VALUE;"]
    yield prototype(f"{name}_default", arguments), [f"return {_call(next(iter(algorithms)), arguments)};"]
    yield f"int {name}_get_num_algos(void)", [f"return {len(algorithms)};"]
    yield from _loaders(name, algorithms)


def write_dispatchers(kernels: Iterable[Interface], prefix: str) -> tuple[str, str]:
    """The declarations and the source of the functions for each name among `kernels`."""
    unique = {kernel.function: kernel for kernel in kernels}.values()
    by_name = defaultdict(list)
    for kernel in unique:
        by_name[prefix + kernel.name].append(kernel)
    functions = [function for name, members in by_name.items() for function in _by_algorithm(name, members)]
    definitions = ["\n  ".join([f"{head} {{", *body]) + "\n}\n" for head, body in functions]
    parts = ["#include <cuda.h>\n#include <stdint.h>\n", *(kernel.declarations() for kernel in unique), *definitions]
    return "".join(f"{head};\n" for head, _ in functions), "\n".join(parts)
