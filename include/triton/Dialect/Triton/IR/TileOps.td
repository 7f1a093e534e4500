// Ops that combine the elements of a tile.

include "triton/Dialect/Triton/IR/Types.td"

def TT_DotOp : TT_Op<"dot", [Pure, TT_Derived<"the accumulator has the result's type", "d", "c">]> {
  let summary = "Matrix product plus an accumulator";
  let description = [{
    `d = a @ b + c`, on tiles of rank 2, or of rank 3 with a leading batch dimension. `a` and `b`
    have one element type, or are both fp8. `inputPrecision` matters for f32 operands only, and
    defaults to `ieee`. `maxNumImpreciseAcc` bounds how many fp8 products the tensor cores may add
    up in their reduced precision.

    ```mlir
    %d = tt.dot %a, %b, %c, inputPrecision = tf32
        : tensor<64x32xf32> * tensor<32x16xf32> -> tensor<64x16xf32>
    ```
  }];
  let arguments = (ins TT_TileOf<TT_Number>:$a, TT_TileOf<TT_Number>:$b, TT_TileOf<TT_Number>:$c,
      DefaultValuedAttr<TT_InputPrecision, "::mlir::triton::InputPrecision::IEEE">:$inputPrecision,
      DefaultValuedAttr<I32Attr, "0">:$maxNumImpreciseAcc);
  let results = (outs TT_TileOf<TT_Number>:$d);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` `inputPrecision` `=` $inputPrecision^)? attr-dict
    `:` type($a) `*` type($b) `->` type($d)
  }];
  let hasVerifier = 1;
}

class TT_CombiningOp<string mnemonic>
    : TT_Op<mnemonic, [RecursiveMemoryEffects, RecursivelySpeculatable, SingleBlock]> {
  let regions = (region SizedRegion<1>:$combineOp);
  let hasVerifier = 1;
  let hasRegionVerifier = 1;
}

class TT_CombineReturnOp<string mnemonic, string parent>
    : TT_Op<mnemonic # ".return", [HasParent<parent>, Pure, Terminator]> {
  let summary = "Ends the region of `tt." # mnemonic # "`";
  let arguments = (ins Variadic<AnyType>:$result);
  let assemblyFormat = "$result attr-dict `:` type($result)";
}

def TT_ReduceOp : TT_CombiningOp<"reduce"> {
  let summary = "Combines the elements along one axis";
  let description = [{
    The region is associative and commutative. It takes one element of each operand, then another
    of each, and holds no tensors at any depth. Reducing vectors gives scalars.

    ```mlir
    %sum = "tt.reduce"(%x) <{axis = 1 : i32}> ({
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      tt.reduce.return %s : f32
    }) : (tensor<32x4xf32>) -> tensor<32xf32>
    ```
  }];
  let arguments = (ins Variadic<TT_Tile>:$srcs, I32Attr:$axis);
  let results = (outs Variadic<TT_Value>:$result);
  let builders = [OpBuilder<(ins "ValueRange":$srcs, "uint32_t":$axis)>];
}
def TT_ReduceReturnOp : TT_CombineReturnOp<"reduce", "ReduceOp">;

def TT_ScanOp : TT_CombiningOp<"scan"> {
  let summary = "Inclusive prefix combination along one axis";
  let description = [{
    The region is associative. It takes the combination so far, then what follows it in the
    direction of the scan, and holds no tensors at any depth.

    ```mlir
    %sums = "tt.scan"(%x) <{axis = 0 : i32, reverse = false}> ({
    ^bb0(%a: f32, %b: f32):
      %s = arith.addf %a, %b : f32
      tt.scan.return %s : f32
    }) : (tensor<32xf32>) -> tensor<32xf32>
    ```
  }];
  let arguments = (ins Variadic<TT_Tile>:$srcs, I32Attr:$axis, BoolAttr:$reverse);
  let results = (outs Variadic<TT_Tile>:$result);
  let builders = [OpBuilder<(ins "ValueRange":$srcs, "uint32_t":$axis, "bool":$reverse), [{
    build($_builder, $_state, srcs.getTypes(), srcs, axis, reverse);
  }]>];
}
def TT_ScanReturnOp : TT_CombineReturnOp<"scan", "ScanOp">;

def TT_GatherOp : TT_Op<"gather", [Pure]> {
  let summary = "Picks elements along one axis";
  let description = [{
    For `axis = 1`, `result[i, j] = src[i, indices[i, j]]`. An index out of range gives an
    unspecified value.

    ```mlir
    %y = tt.gather %x[%i] {axis = 1 : i32} : (tensor<4x8xf32>, tensor<4x2xi32>) -> tensor<4x2xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src, TT_TileOf<TT_Int>:$indices, I32Attr:$axis);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = "$src `[` $indices `]` attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def TT_HistogramOp : TT_Op<"histogram", [
    Pure, TT_OptionalDerived<"mask has the shape of src", "src", "mask", "getI1SameShape($_self)">
  ]> {
  let summary = "Counts the occurrences of each integer from 0";
  let description = [{
    Elements that are masked off, or that have no bin, are not counted.

    ```mlir
    %counts = tt.histogram %x, %mask : tensor<512xi32> -> tensor<16xi32>
    ```
  }];
  let arguments = (ins TT_TileOf<TT_Int>:$src, Optional<TT_TileOf<I1>>:$mask);
  let results = (outs TT_TileOf<I32>:$result);
  let assemblyFormat = "$src (`,` $mask^)? attr-dict `:` type($src) `->` type($result)";
  let hasVerifier = 1;
}
