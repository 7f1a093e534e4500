// Ops that work on each element alone, beyond those of `arith` and `math`.

include "triton/Dialect/Triton/IR/Types.td"

class TT_ElementwiseOp<string mnemonic, list<Trait> traits = []>
    : TT_Op<mnemonic, traits # [Elementwise, Pure]>;

class TT_CastOp<string mnemonic, Type from, Type to> : TT_ElementwiseOp<mnemonic> {
  let arguments = (ins from:$src);
  let results = (outs to:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TT_IntToPtrOp : TT_CastOp<"int_to_ptr", TT_I64Like, TT_PointerLike> {
  let summary = "Reads an integer as an address";
  let description = [{
    ```mlir
    %p = tt.int_to_ptr %address : i64 -> !tt.ptr<f32>
    ```
  }];
}

def TT_PtrToIntOp : TT_CastOp<"ptr_to_int", TT_PointerLike, TT_I64Like> {
  let summary = "The address in a pointer";
  let description = [{
    ```mlir
    %address = tt.ptr_to_int %p : !tt.ptr<f32> -> i64
    ```
  }];
}

def TT_BitcastOp : TT_CastOp<"bitcast", TT_Value, TT_Value> {
  let summary = "Reads the same bits as another type";
  let description = [{
    Converts between numbers of one width, or between pointers.

    ```mlir
    %bits = tt.bitcast %x : tensor<32xf32> -> tensor<32xi32>
    ```
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_FpToFpOp : TT_ElementwiseOp<"fp_to_fp"> {
  let summary = "Converts between floating-point types";
  let description = [{
    Covers what `arith.extf` and `arith.truncf` do not: fp8, and rounding toward zero. A narrowing
    conversion needs a rounding mode. A conversion to fp8 saturates at the largest finite value.

    ```mlir
    %y = tt.fp_to_fp %x, rounding = rtne : tensor<32xf32> -> tensor<32xf8E4M3FN>
    ```
  }];
  let arguments = (ins TT_FloatLike:$src, OptionalAttr<TT_RoundingMode>:$rounding);
  let results = (outs TT_FloatLike:$result);
  let assemblyFormat =
      "$src attr-dict (`,` `rounding` `=` $rounding^)? `:` type($src) `->` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_ClampFOp : TT_ElementwiseOp<"clampf", [SameOperandsAndResultType]> {
  let summary = "Limits a value to a range";
  let description = [{
    `min(max(x, min), max)`. With `propagateNan = all`, a NaN in `x` gives NaN.

    ```mlir
    %y = tt.clampf %x, %low, %high, propagateNan = none : tensor<32xf32>
    ```
  }];
  let arguments = (ins TT_FloatLike:$x, TT_FloatLike:$min, TT_FloatLike:$max,
                       TT_PropagateNan:$propagateNan);
  let results = (outs TT_FloatLike:$result);
  let assemblyFormat = [{
    $x `,` $min `,` $max `,` `propagateNan` `=` $propagateNan attr-dict `:` type($result)
  }];
}

def TT_PreciseSqrtOp : TT_ElementwiseOp<"precise_sqrt", [SameOperandsAndResultType]> {
  let summary = "Square root, rounded to nearest";
  let description = [{
    `math.sqrt` is approximate on f32.

    ```mlir
    %y = tt.precise_sqrt %x : tensor<32xf32>
    ```
  }];
  let arguments = (ins TT_FloatLike:$x);
  let results = (outs TT_FloatLike:$result);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}

class TT_BinaryOp<string mnemonic, Type type>
    : TT_ElementwiseOp<mnemonic, [SameOperandsAndResultType]> {
  let arguments = (ins type:$x, type:$y);
  let results = (outs type:$result);
  let assemblyFormat = "$x `,` $y attr-dict `:` type($x)";
}

def TT_PreciseDivFOp : TT_BinaryOp<"precise_divf", TT_FloatLike> {
  let summary = "Division, rounded to nearest";
  let description = [{
    `arith.divf` may be off by two units in the last place on f32.

    ```mlir
    %q = tt.precise_divf %x, %y : tensor<32xf32>
    ```
  }];
}

def TT_MulhiUIOp : TT_BinaryOp<"mulhiui", TT_IntLike> {
  let summary = "The high half of an unsigned product";
  let description = [{
    ```mlir
    %high = tt.mulhiui %x, %y : tensor<32xi32>
    ```
  }];
}

def TT_AddPtrOp : TT_ElementwiseOp<"addptr", [
    TT_Derived<"the pointer has the result's type", "result", "ptr">]> {
  let summary = "Moves a pointer by a number of elements";
  let description = [{
    The offset is sign-extended to 64 bits, then scaled by the size of the pointee.

    ```mlir
    %q = tt.addptr %p, %offset : tensor<32x!tt.ptr<f32>>, tensor<32xi32>
    ```
  }];
  let arguments = (ins TT_PointerLike:$ptr, TT_IntLike:$offset);
  let results = (outs TT_PointerLike:$result);
  let builders = [OpBuilder<(ins "Value":$ptr, "Value":$offset), [{
    build($_builder, $_state, ptr.getType(), ptr, offset);
  }]>];
  let assemblyFormat = "$ptr `,` $offset attr-dict `:` type($result) `,` type($offset)";
  let hasFolder = 1;
}

def TT_ExternElementwiseOp : TT_Op<"extern_elementwise", [
    Elementwise, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    DeclareOpInterfaceMethods<ConditionallySpeculatable>]> {
  let summary = "Calls a library function on each element";
  let description = [{
    `symbol` is defined by libdevice or by one of the compile's `extern_libs`.

    ```mlir
    %y = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"}
        : (tensor<32xf32>) -> tensor<32xf32>
    ```
  }];
  let arguments = (ins Variadic<TT_Value>:$srcs, StrAttr:$libname, StrAttr:$libpath,
                       StrAttr:$symbol, BoolAttr:$pure);
  let results = (outs TT_Value:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, $result)";
}

def TT_ElementwiseInlineAsmOp : TT_Op<"elementwise_inline_asm", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "Runs inline PTX on groups of elements";
  let description = [{
    Each run takes `packed_element` elements of every operand and gives as many of every result.
    Elements narrower than 32 bits share registers. Which elements form a group is unspecified.

    ```mlir
    %y = tt.elementwise_inline_asm "ex2.approx.f16x2 $0, $1;"
        {constraints = "=r,r", packed_element = 2 : i32, pure = true}
        %x : tensor<256xf16> -> tensor<256xf16>
    ```
  }];
  let arguments = (ins StrAttr:$asm_string, StrAttr:$constraints, BoolAttr:$pure,
                       ConfinedAttr<I32Attr, [IntPositive]>:$packed_element,
                       Variadic<TT_Value>:$args);
  let results = (outs Variadic<TT_Value>:$result);
  let assemblyFormat = "$asm_string attr-dict ($args^ `:` type($args))? `->` type($result)";
  let hasVerifier = 1;
}

def TT_MapElementwiseOp : TT_Op<"map_elementwise", [RecursiveMemoryEffects]> {
  let summary = "Runs a scalar region on groups of elements";
  let description = [{
    The region takes `pack` elements of the first operand, then `pack` of the second and so on, and
    returns the results in the same arrangement. It may branch, and holds no tensors.

    ```mlir
    %y = "tt.map_elementwise"(%x) <{pack = 1 : i32}> ({
    ^bb0(%a: f32):
      %square = arith.mulf %a, %a : f32
      tt.map_elementwise.return %square : f32
    }) : (tensor<32xf32>) -> tensor<32xf32>
    ```
  }];
  let arguments = (ins Variadic<TT_Tile>:$srcs, ConfinedAttr<I32Attr, [IntPositive]>:$pack);
  let results = (outs Variadic<TT_Tile>:$result);
  let regions = (region MinSizedRegion<1>:$scalarOp);
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

def TT_MapElementwiseReturnOp : TT_Op<"map_elementwise.return", [
    HasParent<"MapElementwiseOp">, Pure, Terminator]> {
  let summary = "Ends the region of `tt.map_elementwise`";
  let arguments = (ins Variadic<AnyType>:$result);
  let assemblyFormat = "attr-dict ($result^ `:` type($result))?";
}
