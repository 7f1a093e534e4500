"""Each op of TTIR on each element type, fitting or not, gives PTX if the verifier takes it."""

import contextlib
import itertools
import re

import pytest

from triton._C import libtriton
from triton.targets import toolkit

TYPES = "i1 i8 i16 i32 i64 f8E5M2 f8E4M3FN f16 bf16 f32 f64 !tt.ptr<f32>".split()
FIT_IN_HALF_A_REGISTER = "i8 i16 f8E5M2 f8E4M3FN f16 bf16".split()

# %x and %y are tiles of A that %p points to, %z is a tile of B, and %m is a mask. `[A]` is the type of such a tile.
UNARY = "math.absi math.ctlz math.ctpop arith.negf math.absf math.exp math.log math.floor math.sqrt tt.precise_sqrt"
BINARY = """arith.addi arith.muli arith.divsi arith.remui arith.shrsi arith.maxsi arith.ceildivsi tt.mulhiui arith.addf
    arith.divf arith.remf arith.maximumf arith.minnumf math.copysign math.powf tt.precise_divf"""
ATOMICS = "add fadd max umin xor exch"
COMBINER = "({ ^bb0(%a: A, %b: A): %c = arith.select %flag, %a, %b : A  tt.KIND.return %c : A })"
DESCRIPTOR = "%d = tt.make_tensor_descriptor %base, [%n], [%wide] : <A>, <[A]>\n"
SAME_TYPE = [
    *(f"%r = {op} %x : [A]" for op in UNARY.split()),
    *(f"%r = {op} %x, %y : [A]" for op in BINARY.split()),
    *(f"%r = tt.atomic_rmw {op}, acq_rel, gpu, %p, %x, %m : ([PA], [A], [i1]) -> [A]" for op in ATOMICS.split()),
    *(DESCRIPTOR + f"tt.descriptor_reduce {op}, %d[%n], %x : !tt.tensordesc<[A]>, [A]" for op in ("add", "min", "xor")),
    DESCRIPTOR + "%r = tt.descriptor_load %d[%n] : !tt.tensordesc<[A]> -> [A]",
    DESCRIPTOR + "tt.descriptor_store %d[%n], %x : !tt.tensordesc<[A]>, [A]",
    "%r = tt.atomic_cas relaxed, sys, %p, %x, %y : ([PA], [A], [A]) -> [A]",
    "%c = arith.cmpi slt, %x, %y : [A]\n%r = arith.select %c, %x, %y : [i1], [A]",
    "%c = arith.cmpf une, %x, %y : [A]\n%r = arith.select %c, %x, %y : [i1], [A]",
    "%r = tt.clampf %x, %y, %y, propagateNan = all : [A]",
    "%r = ub.poison : [A]",
    "%r = scf.for %k = %n to %end step %n iter_args(%a = %x) -> [A] : i32 {\n"
    "%b = tt.load %p, %m, %a {isVolatile = true} : [PA]\nscf.yield %b : [A] }",
    f'%s = "tt.reduce"(%x) <{{axis = 0 : i32}}> {COMBINER.replace("KIND", "reduce")} : ([A]) -> A\n'
    "%r = tt.splat %s : A -> [A]",
    f'%r = "tt.scan"(%x) <{{axis = 0 : i32, reverse = true}}> {COMBINER.replace("KIND", "scan")} : ([A]) -> [A]',
    '%r = tt.elementwise_inline_asm "mov.b32 $0, $1;" {constraints = "=r,r", packed_element = 2 : i32, pure = true} '
    "%x : [A] -> [A]",
    *(f'tt.print "x" {{hex = {hex}, isSigned = array<i32: 1>}} : %x : [A]' for hex in ("true", "false")),
    'tt.assert %x, "x" : [A]',
    "%q = tt.addptr %p, %x : [PA], [A]\n%r = tt.load %q : [PA]",
    "%r = tt.gather %y[%x] {axis = 0 : i32} : ([A], [A]) -> [A]",
    "%h = tt.histogram %x, %m : [A] -> [i32]\n%r = tt.gather %y[%h] {axis = 0 : i32} : ([A], [i32]) -> [A]",
]
CASTS = """arith.extsi arith.extui arith.trunci arith.extf arith.truncf arith.sitofp arith.uitofp arith.fptosi
    arith.fptoui arith.bitcast"""
TWO_TYPES = [
    *(f"%r = {op} %z : [B] to [A]" for op in CASTS.split()),
    *(f"%r = tt.{op} %z : [B] -> [A]" for op in ("bitcast", "int_to_ptr", "ptr_to_int", "histogram")),
    "%r = tt.fp_to_fp %z, rounding = rtz : [B] -> [A]",
    "%a = tt.reshape %z : [B] -> tensor<16x16xB>\n%c = tt.reshape %x : [A] -> tensor<16x16xA>\n"
    "%d = tt.dot %a, %a, %c, inputPrecision = tf32 : tensor<16x16xB> * tensor<16x16xB> -> tensor<16x16xA>\n"
    "%r = tt.reshape %d : tensor<16x16xA> -> [A]",
]
KERNEL = """tt.func public @kernel(%base: PA, %other: !tt.ptr<B>, %n: i32, %end: i32, %wide: i64, %flag: i1) {
%i = tt.make_range {start = 0 : i32, end = 256 : i32} : [i32]
%limit = tt.splat %n : i32 -> [i32]
%m = arith.cmpi slt, %i, %limit : [i32]
%first = tt.splat %base : PA -> [PA]
%p = tt.addptr %first, %i : [PA], [i32]
%x = tt.load %p : [PA]
%y = tt.load %p, %m : [PA]
%second = tt.splat %other : !tt.ptr<B> -> [!tt.ptr<B>]
%p2 = tt.addptr %second, %i : [!tt.ptr<B>], [i32]
%z = tt.load %p2 : [!tt.ptr<B>]
BODY
tt.return
}"""


def spell(body, a, b):
    text = KERNEL.replace("BODY", body + "\ntt.store %p, %r : [PA]" * ("%r =" in body))
    text = re.sub(r"\[([^%\]]+)\]", r"tensor<256x\1>", text).replace("PA", "!tt.ptr<A>")
    return re.sub(r"(?<![A-Z])[AB](?![A-Za-z])", lambda name: a if name[0] == "A" else b, text)


@pytest.mark.parametrize("body", SAME_TYPE + TWO_TYPES)
def test_an_op_compiles_on_every_type_that_it_takes(body):
    taken = 0
    for a, b in itertools.product(TYPES, TYPES if body in TWO_TYPES else ["i32"]):
        try:
            module = libtriton.ir.parse_module(spell(body, a, b), libtriton.ir.context())
        except libtriton.UserError:
            continue
        taken += 1
        fits = "inline_asm" not in body or a in FIT_IN_HALF_A_REGISTER
        for capability in 80, 90:
            with contextlib.nullcontext() if fits else pytest.raises(libtriton.UserError, match="constraints"):
                libtriton.compile(module, capability=capability, extern_libs=[toolkit.libdevice()], verify_each=True)
    assert taken > 0
