"""What the back end's tests ask of a launch besides its results."""

import numpy as np

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


def build(kernel, capability, types, constants, **options):
    """Compile for a GPU. Parameters that are in neither dict are i32; pointers and integers are multiples of 16."""
    signature = {name: "constexpr" if name in constants else types.get(name, "i32") for name in kernel.arg_names}
    hints = {(at,): [["tt.divisibility", 16]] for at, kind in enumerate(signature.values()) if kind[0] in "*i"}
    source = ASTSource(kernel, signature, constants, hints)
    return triton.compile(source, target=GPUTarget("cuda", capability, 32), options=options)


def counted(kernel, grid, *args, **options):
    """Launch in the simulator, and give the counters."""
    with triton.sim.record() as launches:
        kernel[grid](*args, **options)
    (launch,) = launches
    return launch.counters


def barriers_of(kernel, *args, num_warps=4, **options):
    """How many barriers each warp of one program passes."""
    return counted(kernel, (1,), *args, num_warps=num_warps, **options).barriers // num_warps


def compose(first, second):
    """The affine map `second` after `first`, modulo 2**32. It is associative, and the order of its operands shows."""
    (a, b), (c, d) = first, second
    return a * c, b * c + d


def scan_affine(a, b, axis, reverse):
    a, b = (np.moveaxis(np.asarray(x).astype(np.uint32), axis, 0)[:: -1 if reverse else 1] for x in (a, b))
    for i in range(1, len(a)):
        a[i : i + 1], b[i : i + 1] = compose((a[i - 1 : i], b[i - 1 : i]), (a[i : i + 1], b[i : i + 1]))
    return [np.moveaxis(x[:: -1 if reverse else 1], 0, axis).astype(np.int32) for x in (a, b)]
