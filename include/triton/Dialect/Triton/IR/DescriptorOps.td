// Accesses to global memory through tensor descriptors.

include "triton/Dialect/Triton/IR/Types.td"

defvar readDescriptor = Arg<TT_TensorDescType, "", [MemRead<GlobalMemory>]>;
defvar writtenDescriptor = Arg<TT_TensorDescType, "", [MemWrite<GlobalMemory>]>;
defvar updatedDescriptor =
    Arg<TT_TensorDescType, "", [MemRead<GlobalMemory>, MemWrite<GlobalMemory>]>;

def TT_MakeTensorDescOp : TT_Op<"make_tensor_descriptor", [Pure, SameVariadicOperandSize]> {
  let summary = "Describes a strided tensor";
  let description = [{
    Strides count elements. The last is 1; the others, and `base`, are multiples of 16 bytes.

    ```mlir
    %desc = tt.make_tensor_descriptor %base, [%m, %n], [%stride, %one] : <f16>, <tensor<64x32xf16>>
    ```
  }];
  let arguments = (ins TT_PointerType:$base, Variadic<I32>:$shape, Variadic<I64>:$strides,
      DefaultValuedAttr<TT_PaddingOption, "::mlir::triton::PaddingOption::Zero">:$padding);
  let results = (outs TT_TensorDescType:$result);
  let assemblyFormat = [{
    $base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict `:` type($base) `,` type($result)
  }];
  let hasVerifier = 1;
}

def TT_DescriptorLoadOp : TT_Op<"descriptor_load"> {
  let summary = "Reads the block that starts at the given indices";
  let description = [{
    Elements outside the tensor read as the descriptor's padding. The result may leave out leading
    dimensions of size 1.

    ```mlir
    %x = tt.descriptor_load %desc[%i, %j] : !tt.tensordesc<tensor<64x32xf16>> -> tensor<64x32xf16>
    ```
  }];
  let arguments = (ins readDescriptor:$desc, Variadic<I32>:$indices,
      DefaultValuedAttr<TT_CacheModifier, "::mlir::triton::CacheModifier::None">:$cache,
      DefaultValuedAttr<TT_EvictionPolicy, "::mlir::triton::EvictionPolicy::Normal">:$evict);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = [{
    $desc `[` $indices `]` oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)
    attr-dict `:` qualified(type($desc)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def TT_DescriptorStoreOp : TT_Op<"descriptor_store"> {
  let summary = "Writes the block that starts at the given indices";
  let description = [{
    Elements outside the tensor are not written.

    ```mlir
    tt.descriptor_store %desc[%i, %j], %x : !tt.tensordesc<tensor<64x32xf16>>, tensor<64x32xf16>
    ```
  }];
  let arguments = (ins writtenDescriptor:$desc, TT_Tile:$src, Variadic<I32>:$indices);
  let assemblyFormat = [{
    $desc `[` $indices `]` `,` $src attr-dict `:` qualified(type($desc)) `,` type($src)
  }];
  let hasVerifier = 1;
}

def TT_DescriptorReduceOp : TT_Op<"descriptor_reduce"> {
  let summary = "Updates a block atomically, element by element";
  let description = [{
    The updates are relaxed. Elements outside the tensor are left alone.

    ```mlir
    tt.descriptor_reduce add, %desc[%i], %x : !tt.tensordesc<tensor<64xf32>>, tensor<64xf32>
    ```
  }];
  let arguments = (ins TT_DescriptorReduceKind:$kind, updatedDescriptor:$desc, TT_Tile:$src,
                       Variadic<I32>:$indices);
  let assemblyFormat = [{
    $kind `,` $desc `[` $indices `]` `,` $src attr-dict `:` qualified(type($desc)) `,` type($src)
  }];
  let hasVerifier = 1;
}

def TT_DescriptorGatherOp : TT_Op<"descriptor_gather"> {
  let summary = "Reads one single-row block for each of a tile of rows";
  let description = [{
    ```mlir
    %x = tt.descriptor_gather %desc[%rows, %column]
        : (!tt.tensordesc<tensor<1x32xf16>>, tensor<8xi32>, i32) -> tensor<8x32xf16>
    ```
  }];
  let arguments = (ins readDescriptor:$desc, TT_TileOf<I32>:$x_offsets, I32:$y_offset);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = [{
    $desc `[` $x_offsets `,` $y_offset `]` attr-dict `:` functional-type(operands, results)
  }];
  let hasVerifier = 1;
}

def TT_DescriptorScatterOp : TT_Op<"descriptor_scatter"> {
  let summary = "Writes one single-row block for each of a tile of rows";
  let description = [{
    ```mlir
    tt.descriptor_scatter %desc[%rows, %column], %x
        : !tt.tensordesc<tensor<1x32xf16>>, tensor<8xi32>, i32, tensor<8x32xf16>
    ```
  }];
  let arguments = (ins writtenDescriptor:$desc, TT_TileOf<I32>:$x_offsets, I32:$y_offset,
                       TT_Tile:$src);
  let assemblyFormat = [{
    $desc `[` $x_offsets `,` $y_offset `]` `,` $src attr-dict `:` type(operands)
  }];
  let hasVerifier = 1;
}
