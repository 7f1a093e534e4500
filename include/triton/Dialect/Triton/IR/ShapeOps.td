// Ops that make tiles or rearrange their elements.

include "triton/Dialect/Triton/IR/Types.td"

class TT_ShapeOp<string mnemonic, list<Trait> traits = []>
    : TT_Op<mnemonic, traits # [Pure, SameOperandsAndResultElementType]> {
  let results = (outs TT_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
}

def TT_MakeRangeOp : TT_Op<"make_range", [Pure]> {
  let summary = "The integers from `start` up to `end`";
  let description = [{
    ```mlir
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32>
    ```
  }];
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs TT_TileOf<I32>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_SplatOp : TT_ShapeOp<"splat"> {
  let summary = "A tile filled with one scalar";
  let description = [{
    ```mlir
    %t = tt.splat %x : f32 -> tensor<32x4xf32>
    ```
  }];
  let arguments = (ins TT_Scalar:$src);
  let hasFolder = 1;
}

def TT_UnsplatOp : TT_Op<"unsplat", [
    Pure, TT_Derived<"the result has the element type of src", "src", "result",
                     "getElementTypeOrSelf($_self)">]> {
  let summary = "The element of a one-element tile";
  let description = [{
    ```mlir
    %x = tt.unsplat %t : tensor<1x1xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src);
  let results = (outs TT_Scalar:$result);
  let assemblyFormat = "$src attr-dict `:` type($src)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_ExpandDimsOp : TT_ShapeOp<"expand_dims"> {
  let summary = "Inserts a dimension of size 1";
  let description = [{
    ```mlir
    %column = tt.expand_dims %t {axis = 1 : i32} : tensor<32xf32> -> tensor<32x1xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src, I32Attr:$axis);
  let builders = [OpBuilder<(ins "Value":$src, "uint32_t":$axis)>];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_BroadcastOp : TT_ShapeOp<"broadcast"> {
  let summary = "Repeats a tile along its dimensions of size 1";
  let description = [{
    ```mlir
    %t = tt.broadcast %column : tensor<32x1xf32> -> tensor<32x4xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src);
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_ReshapeOp : TT_ShapeOp<"reshape"> {
  let summary = "Gives the same elements another shape";
  let description = [{
    Row-major order is kept, unless `allow_reorder` permits any order.

    ```mlir
    %flat = tt.reshape %t : tensor<32x4xf32> -> tensor<128xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src, UnitAttr:$allow_reorder);
  let assemblyFormat =
      "$src (`allow_reorder` $allow_reorder^)? attr-dict `:` type($src) `->` type($result)";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_TransOp : TT_ShapeOp<"trans"> {
  let summary = "Permutes dimensions";
  let description = [{
    Dimension `i` of the result is dimension `order[i]` of the source.

    ```mlir
    %u = tt.trans %t {order = array<i32: 1, 0>} : tensor<32x4xf32> -> tensor<4x32xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src, DenseI32ArrayAttr:$order);
  let builders = [OpBuilder<(ins "Value":$src, "ArrayRef<int32_t>":$order)>];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def TT_SliceOp : TT_ShapeOp<"slice"> {
  let summary = "Picks evenly spaced elements along one axis";
  let description = [{
    Position `i` of the result is position `start + i * step` of the source, and holds anything if
    the source has no such position.

    ```mlir
    %odd = tt.slice %t {axis = 0 : i32, start = 1 : i32, step = 2 : i32}
        : tensor<96xf32> -> tensor<48xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src, I32Attr:$axis, I32Attr:$start, I32Attr:$step);
  let hasFolder = 1;
  let hasVerifier = 1;
}

class TT_PairOp<string mnemonic>
    : TT_ShapeOp<mnemonic, [TT_Derived<"the operands have one type", "lhs", "rhs">]> {
  let arguments = (ins TT_Tile:$lhs, TT_Tile:$rhs);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)";
  let hasVerifier = 1;
}

def TT_JoinOp : TT_PairOp<"join"> {
  let summary = "Pairs two tiles along a new last dimension";
  let description = [{
    ```mlir
    %pairs = tt.join %a, %b : tensor<32xf32> -> tensor<32x2xf32>
    ```
  }];
  let builders = [OpBuilder<(ins "Value":$lhs, "Value":$rhs)>];
  let hasFolder = 1;
}

def TT_CatOp : TT_PairOp<"cat"> {
  let summary = "The elements of two vectors, in any order";
  let description = [{
    Found only in upstream's TTIR. `triton-simplify` rewrites it to a join and a reshape.

    ```mlir
    %both = tt.cat %a, %b : tensor<32xf32> -> tensor<64xf32>
    ```
  }];
}

def TT_SplitOp : TT_Op<"split", [
    Pure, SameOperandsAndResultElementType,
    TT_Derived<"the results have one type", "outLHS", "outRHS">]> {
  let summary = "Takes apart a last dimension of size 2";
  let description = [{
    The inverse of `tt.join`. A vector of two elements gives two scalars.

    ```mlir
    %a, %b = tt.split %pairs : tensor<32x2xf32> -> tensor<32xf32>
    ```
  }];
  let arguments = (ins TT_Tile:$src);
  let results = (outs TT_Value:$outLHS, TT_Value:$outRHS);
  let builders = [OpBuilder<(ins "Value":$src)>];
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($outLHS)";
  let hasFolder = 1;
  let hasVerifier = 1;
}
