// Ops that move tiles between layouts and through shared memory.

include "triton/Dialect/Triton/IR/Types.td"
include "triton/Dialect/TritonGPU/IR/Dialect.td"

class TTG_Op<string mnemonic, list<Trait> traits = []> : Op<TritonGPU_Dialect, mnemonic, traits>;

def SharedMemory : Resource<"::mlir::triton::gpu::SharedMemory">;
defvar readView = Arg<TTG_ViewType, "", [MemRead<SharedMemory>]>;
defvar writtenView = Arg<TTG_ViewType, "", [MemWrite<SharedMemory>]>;

def TTG_ConvertLayoutOp : TTG_Op<"convert_layout", [Pure]> {
  let summary = "The same tile in another layout";
  let description = [{
    Lowers to selects, to shuffles or to a trip through shared memory, whichever is cheapest.
    Allocation may set `rounds` to tile bits along which that trip is made in parts.

    ```mlir
    %y = ttg.convert_layout %x : tensor<64x64xf32, #rows> -> tensor<64x64xf32, #columns>
    ```
  }];
  let arguments = (ins TT_Tile:$src, DefaultValuedAttr<I32Attr, "0">:$rounds);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = "$src attr-dict `:` type($src) `->` type($result)";
  let hasVerifier = 1;
}

def TTG_AllocOp : TTG_Op<"alloc"> {
  let summary = "Reserves shared memory until its last use";
  let description = [{
    Layout assignment sets `address`: for each tile bit, the bits that it flips in the element's
    index. A buffer is never passed on, so its aliases are plain to see. The accesses to a
    `pipelined` one already have the waits and barriers that order them.

    ```mlir
    %ring = ttg.alloc : !ttg.buffer<3, tensor<128x64xf16>>
    ```
  }];
  let arguments = (ins OptionalAttr<DenseI32ArrayAttr>:$address, UnitAttr:$pipelined);
  let builders = [OpBuilder<(ins "Type":$tile, "unsigned":$slots), [{
    auto plain = cast<RankedTensorType>(tile).dropEncoding();
    build($_builder, $_state, BufferType::get(tile.getContext(), slots, plain), {}, false);
  }]>];
  let results = (outs Res<TTG_BufferType, "", [MemAlloc<SharedMemory>]>:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def TTG_ViewOp : TTG_Op<"view", [Pure]> {
  let summary = "One slot of a buffer, perhaps transposed, reshaped or in part";
  let description = [{
    Tile bit `i` of the view is the bit `bits[i]` of the buffer's tile, counted from the element at
    offset `origin`.

    ```mlir
    // The second half of each row.
    %v = ttg.view %ring[%slot] {bits = array<i32: 1, 4>, origin = 2 : i32}
        : !ttg.buffer<3, tensor<2x4xf16>> -> !ttg.view<tensor<2x2xf16>>
    ```
  }];
  let arguments = (ins TTG_BufferType:$buffer, Optional<I32>:$slot, DenseI32ArrayAttr:$bits,
                       DefaultValuedAttr<I32Attr, "0">:$origin);
  let results = (outs TTG_ViewType:$result);
  let builders = [
    OpBuilder<(ins "Value":$buffer, "Value":$slot)>,
    OpBuilder<(ins "Value":$buffer, "Value":$slot, "ArrayRef<int64_t>":$shape,
                   "const nereid::BitMatrix &":$bits, "nereid::Bits":$origin)>];
  let extraClassDeclaration = [{
    AllocOp getAlloc() { return getBuffer().getDefiningOp<AllocOp>(); }
    nereid::BitMatrix getMap() { return toMatrix(getBits()); }
  }];
  let assemblyFormat = [{
    $buffer (`[` $slot^ `]`)? attr-dict `:` qualified(type($buffer)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def TTG_LocalLoadOp : TTG_Op<"local_load"> {
  let summary = "Reads a tile from shared memory";
  let description = [{
    ```mlir
    %x = ttg.local_load %v : !ttg.view<tensor<128x16xf16>> -> tensor<128x16xf16, #operand>
    ```
  }];
  let arguments = (ins readView:$view);
  let results = (outs TT_Tile:$result);
  let builders = [OpBuilder<(ins "Value":$view), [{
    build($_builder, $_state, cast<ViewType>(view.getType()).getTile(), view);
  }]>];
  let assemblyFormat = "$view attr-dict `:` qualified(type($view)) `->` type($result)";
  let hasVerifier = 1;
}

def TTG_LocalStoreOp : TTG_Op<"local_store"> {
  let summary = "Writes a tile to shared memory";
  let description = [{
    ```mlir
    ttg.local_store %x, %v : tensor<128x64xf16, #rows> -> !ttg.view<tensor<128x64xf16>>
    ```
  }];
  let arguments = (ins TT_Tile:$src, writtenView:$view);
  let assemblyFormat = "$src `,` $view attr-dict `:` type($src) `->` qualified(type($view))";
  let hasVerifier = 1;
}

def TTG_AsyncCopyOp : TTG_Op<"async_copy", [AttrSizedOperandSegments,
    TT_OptionalDerived<"mask has the shape of ptr", "ptr", "mask", "getI1SameShape($_self)">]> {
  let summary = "Starts a copy from global to shared memory";
  let description = [{
    Elements that `mask` turns off become zero. If `guard` is false, nothing happens at all.
    The buffer must be `pipelined`.

    ```mlir
    ttg.async_copy %p, %v mask %m if %more
        : tensor<128x64x!tt.ptr<f16>> -> !ttg.view<tensor<128x64xf16>>
    ```
  }];
  let arguments = (ins Arg<TT_PointerLike, "", [MemRead<GlobalMemory>]>:$ptr, writtenView:$view,
      Optional<TT_BoolLike>:$mask, Optional<I1>:$guard,
      DefaultValuedAttr<TT_CacheModifier, "::mlir::triton::CacheModifier::None">:$cache,
      DefaultValuedAttr<TT_EvictionPolicy, "::mlir::triton::EvictionPolicy::Normal">:$evict);
  let assemblyFormat = [{
    $ptr `,` $view (`mask` $mask^)? (`if` $guard^)? attr-dict
    `:` type($ptr) `->` qualified(type($view))
  }];
  let hasVerifier = 1;
}

def TTG_AsyncCommitOp : TTG_Op<"async_commit", [MemoryEffects<[MemWrite<SharedMemory>]>]> {
  let summary = "Closes a group of asynchronous copies";
  let assemblyFormat = "attr-dict";
}

def TTG_AsyncWaitOp : TTG_Op<"async_wait", [MemoryEffects<[MemWrite<SharedMemory>]>]> {
  let summary = "Waits until at most `pending` of this thread's copy groups are unfinished";
  let description = [{
    `buffers` are the ones that the copies may be writing.

    ```mlir
    ttg.async_wait 1, %ring : !ttg.buffer<3, tensor<128x64xf16>>
    ```
  }];
  let arguments = (ins I32Attr:$pending, Variadic<TTG_BufferType>:$buffers);
  let assemblyFormat = "$pending `,` $buffers attr-dict `:` qualified(type($buffers))";
}

include "triton/Dialect/TritonGPU/IR/HopperOps.td"
