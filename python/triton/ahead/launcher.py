"""The C source that holds a cubin, loads it and launches it."""

from __future__ import annotations

import json
import textwrap
from collections.abc import Mapping

from ..compiling.kernel import CompiledKernel
from .interface import Argument, Interface, prototype

_INTEGERS = {f"{sign[:1] or 'i'}{bits}": f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_C_TYPES = _INTEGERS | {"u1": "int8_t", "tensormap": "CUtensorMap"}
#: How a parameter of each of these types is made from the `double`, or the flag, that the caller passes.
_CONVERSIONS = {
    "u1": "uint8_t {to} = {name} != 0;",
    "fp16": "_Float16 {to} = (_Float16){name};",
    "bf16": "uint16_t {to} = nereid_bf16({name});",
    "fp32": "float {to} = (float){name};",
    "fp64": "double {to} = {name};",
}

_SOURCE = """\
#include <cuda.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static const unsigned char nereid_cubin[] __attribute__((aligned(16))) = {{
{cubin}
}};

static CUmodule nereid_module;
static CUfunction nereid_function;

static inline __attribute__((unused)) uint16_t nereid_bf16(float value) {{
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return value != value ? 0x7FC0 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
}}

void unload_{function}(void) {{
  if (nereid_module)
    cuModuleUnload(nereid_module);
  nereid_module = NULL;
  nereid_function = NULL;
}}

static CUresult nereid_load(void) {{
  if (nereid_function)
    return CUDA_SUCCESS;
  CUresult result = cuModuleLoadData(&nereid_module, nereid_cubin);
  if (result == CUDA_SUCCESS)
    result = cuModuleGetFunction(&nereid_function, nereid_module, {entry});
  if (result == CUDA_SUCCESS && {shared} > 48 * 1024)
    result = cuFuncSetAttribute(nereid_function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, {shared});
  if (result != CUDA_SUCCESS)
    unload_{function}();
  return result;
}}

void load_{function}(void) {{
  const char *words = "an unknown error";
  CUresult result = nereid_load();
  if (result != CUDA_SUCCESS) {{
    cuGetErrorString(result, &words);
    fprintf(stderr, "cannot load {function}: %s\\n", words);
  }}
}}

{prototype} {{
{locals}
  const unsigned nereid_grid[] = {{{grid}}};
  if (!nereid_grid[0] || !nereid_grid[1] || !nereid_grid[2])
    return CUDA_SUCCESS;
  CUresult nereid_loaded = nereid_load();
  if (nereid_loaded != CUDA_SUCCESS)
    return nereid_loaded;
  void *nereid_parameters[] = {{{parameters}}};
  CUlaunchConfig nereid_config = {{
      nereid_grid[0], nereid_grid[1], nereid_grid[2], {threads}, 1, 1, {shared}, nereid_stream, NULL, 0}};
  return cuLaunchKernelEx(&nereid_config, nereid_function, nereid_parameters, NULL);
}}
"""


def c_type(kind: str) -> str:
    """What a caller passes for a parameter of this type."""
    if kind.startswith("*"):
        return "CUdeviceptr"
    if kind not in _C_TYPES | _CONVERSIONS:
        raise ValueError(f"C has no type for a {kind} argument; pass its bits as an integer")
    return _C_TYPES.get(kind, "double")


def write_launcher(
    kernel: CompiledKernel, interface: Interface, kinds: Mapping[str, str], constants: Mapping[str, object], grid: str
) -> str:
    """`kinds` has the type of each argument. `grid` is three expressions of C, over those and the `constants`."""
    lines = [
        f"const {'double' if isinstance(value, float) else 'int64_t'} {name} = {value + 0!r}; (void){name};"
        for name, value in constants.items()
        if isinstance(value, int | float) and abs(value) < 2**63
    ]

    def address(argument: Argument) -> str:
        if (conversion := _CONVERSIONS.get(kinds[argument.name])) is None:
            return f"&{argument.name}"
        lines.append(conversion.format(to=f"nereid_as_{argument.name}", name=argument.name))
        return f"&nereid_as_{argument.name}"

    parameters = ", ".join(map(address, interface.passed)) or "NULL"
    return _SOURCE.format(
        cubin=textwrap.fill(", ".join(map(str, kernel.kernel)), 118, initial_indent="  ", subsequent_indent="  "),
        function=interface.function,
        entry=json.dumps(kernel.name),
        shared=kernel.metadata.shared,
        threads=32 * kernel.metadata.num_warps,
        prototype=prototype(interface.function, interface.passed),
        locals="\n".join(f"  {line}" for line in lines),
        grid=grid,
        parameters=parameters,
    )
