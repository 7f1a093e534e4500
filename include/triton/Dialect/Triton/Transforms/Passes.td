// The passes on TTIR.

include "mlir/Pass/PassBase.td"

def TritonInline : Pass<"triton-inline", "ModuleOp"> {
  let summary = "Inline every call, and turn branches into structured control flow";
  let description = [{
    The front end emits neither calls nor branches, but upstream's TTIR has both. Afterwards only
    public functions remain, each with one block. Recursion is refused.

    ```mlir
    cf.cond_br %done, ^exit, ^work        // becomes:  scf.if %done {} else { ... }
    ```
  }];
}

def TritonCheckKernel : Pass<"triton-check-kernel", "ModuleOp"> {
  let summary = "Refuse valid IR that is no kernel we can compile";
  let description = [{
    Changes nothing. A kernel returns nothing, takes scalars and descriptors, uses only the ops and
    types of TTIR, has well-formed hints and stays within the limits on size and nesting. Later
    passes rely on all of that.
  }];
}

def TritonWidenOffsets : Pass<"triton-widen-offsets", "ModuleOp"> {
  let summary = "Compute offsets in 64 bits, if an argument has `tt.wide_offsets`";
  let description = [{
    Goes back from each use of a pointer through sums, differences, products, quotients, selects,
    minima, maxima and the variables and counters of loops. It stops at any other op, and at a copy
    with `tt.wraps`. Signed comparisons and remainders of such offsets are widened too.

    ```mlir
    %i = arith.muli %row, %stride : i32
    tt.load addptr(%x, %i), cmpi(slt, %i, %n)
    // becomes
    %i = arith.muli extsi(%row), extsi(%stride) : i64
    tt.load addptr(%x, %i), cmpi(slt, %i, extsi(%n))
    ```
  }];
}

def TritonCheckOffsets : Pass<"triton-check-offsets", "ModuleOp"> {
  let summary = "Assert that no offset of an access with `tt.check_offsets` has wrapped";
  let description = [{
    Computes the address a second time, with its sums, differences and products in 64 bits. Any
    other op is taken as it is, so a hash may wrap before it is masked or divided.

    ```mlir
    %p = tt.addptr %x, muli(%row, %stride)
    tt.load %p, %mask {tt.check_offsets}
    // gains
    tt.assert(!%mask | %p == addptr(%x, muli(extsi(%row), extsi(%stride))))
    ```
  }];
}

def TritonUnrollLoops : Pass<"triton-unroll-loops", "ModuleOp"> {
  let summary = "Unroll each `scf.for` that has a `tt.loop_unroll_factor`";
  let description = [{
    The loop becomes one that runs whole groups of trips, then one for the rest, which is not
    pipelined. Both count trips, so no bound overflows. Numerics are unchanged.

    ```mlir
    scf.for %i = %lb to %ub step %s { body(%i) } {tt.loop_unroll_factor = 2 : i32}
    // becomes
    scf.for %k = %c0 to %groups step %c1 { body(%lb + 2 * %k * %s); body(%lb + (2 * %k + 1) * %s) }
    scf.for %k = %c0 to %rest step %c1 { body(%lb + (2 * %groups + %k) * %s) }
    ```
  }];
}

def TritonSimplify : Pass<"triton-simplify", "ModuleOp"> {
  let summary = "Fold constants, drop dead code and combine ops";
  let description = [{
    Includes the rewrites of `triton-reorder-broadcast`, and these:

    | Before | After |
    |---|---|
    | A rearranged splat; two broadcasts, reshapes or transpositions in a row | One op |
    | An access with a constant mask | The access with no mask, or nothing |
    | `select(m, load(p, m), constant)` | `load(p, m, constant)` |
    | `addptr(addptr(p, c1), c2)`, if `c1 + c2` does not overflow | `addptr(p, c1 + c2)` |
    | An assert on a splat or a broadcast | The assert on its source |
    | A loop's variable that only its own updates read, as an accumulator that is never stored | Nothing |
    | `dot(a, b, 0) + c` | `dot(a, b, c)` |

    Only the last changes numerics: it adds the same terms in the same type, in another order. A
    hint on an op that is folded away moves to the value that replaces it.
  }];
}

def TritonReorderBroadcast : Pass<"triton-reorder-broadcast", "ModuleOp"> {
  let summary = "Move elementwise ops before splats and broadcasts";
  let description = [{
    Each distinct element is then computed once. Only ops on tiles are rewritten, so no tensor op
    can appear in a region that holds only scalars. Numerics are unchanged.

    ```mlir
    %t = tt.splat %x : f32 -> tensor<64xf32>
    %y = math.exp %t : tensor<64xf32>
    // becomes
    %e = math.exp %x : f32
    %y = tt.splat %e : f32 -> tensor<64xf32>
    ```
  }];
}

def TritonLICM : Pass<"triton-licm", "ModuleOp"> {
  let summary = "Hoist loop-invariant ops";
  let description = [{
    A division whose divisor may be zero leaves only a loop that is known to run. A load leaves an
    `scf.for` that writes nothing, masked by the loop's entry condition. A loop with
    `tt.disable_licm` keeps its ops. Numerics are unchanged.

    ```mlir
    scf.for %i = %lb to %ub step %s { %x = tt.load %p : !tt.ptr<f32> ... }
    // becomes
    %runs = arith.cmpi slt, %lb, %ub : i32
    %x = tt.load %p, %runs : !tt.ptr<f32>
    scf.for %i = %lb to %ub step %s { ... }
    ```
  }];
}

def TritonPadTiles : Pass<"triton-pad-tiles", "ModuleOp"> {
  let summary = "Round every size up to a power of two, and expand slices";
  let description = [{
    Padding holds anything. Accesses and asserts get masks, reductions an identity or a flag for
    each value, and dots zeros along their depth. Slices, and reshapes that move the padding, become
    splits and joins where their blocks can lie in registers, and else gathers.

    ```mlir
    tt.load %p : tensor<96x!tt.ptr<f32>>
    // becomes
    tt.load %p, (range(128) < 96) : tensor<128x!tt.ptr<f32>>
    ```
  }];
}

def TritonExpandDots : Pass<"triton-expand-dots", "ModuleOp"> {
  let summary = "Expand `tf32x3`, `bf16x3` and `bf16x6` dots into plain ones";
  let description = [{
    Each f32 operand is split into a sum of narrower parts, and the products that matter are added
    from the smallest to the largest. This is the precision that the program asked for.

    ```mlir
    dot(a, b, c), inputPrecision = tf32x3
    // becomes
    dot(a_high, b_high, finite(dot(a_high, b_low, dot(a_low, b_high, 0)))) + c
    ```
  }];
}

def TritonLowerDescriptors : Pass<"triton-lower-descriptors", "ModuleOp"> {
  let summary = "Rewrite tensor descriptors to tiles of pointers";
  let description = [{
    Every `!tt.tensordesc` that is left becomes its fields: a base pointer, i64 sizes, i64 strides,
    and an i1 that selects NaN padding. That holds in loops and branches, and for the kernel's
    parameters. A pass that wants a descriptor for TMA takes it over before this one runs.

    A descriptor parameter is 16-byte aligned, as are its strides but the last, which is 1. It may
    have the attributes `tt.padding_nan` (0 or 1), which fixes the padding, and
    `tt.row_divisibility`, a power of two that divides its last size.

    ```mlir
    %x = tt.descriptor_load %desc[%i] : !tt.tensordesc<tensor<64xf32>> -> tensor<64xf32>
    // becomes
    %x = tt.load %pointers, %in_bounds, %padding : tensor<64x!tt.ptr<f32>>
    ```
  }];
}
