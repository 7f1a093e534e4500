// The asynchronous matrix products and tensor copies of sm_90.

def TTG_Factor : AnyTypeOf<[TT_Tile, TTG_ViewType]>;

def TTG_WarpgroupDotOp : TTG_Op<"warpgroup_dot", [
    MemoryEffects<[MemRead<SharedMemory>]>, AllTypesMatch<["c", "d"]>]> {
  let summary = "A `tt.dot` on `wgmma`, which reads its factors from shared memory";
  let description = [{
    `a` may also be in registers. Until `ttg-place-waits` has run, the op counts as finishing at
    once. With `overlaps_trips`, nothing overwrites its factors before the next trip's first barrier.
    If `guard` is false, the result is `c`.

    ```mlir
    %d = ttg.warpgroup_dot %a, %b, %c
        : !ttg.view<tensor<128x64xf16>> * !ttg.view<tensor<64x128xf16>> -> tensor<128x128xf32, #mma>
    ```
  }];
  let arguments = (ins TTG_Factor:$a, TTG_ViewType:$b, TT_Tile:$c, Optional<I1>:$guard,
                       UnitAttr:$overlaps_trips);
  let results = (outs TT_Tile:$d);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`if` $guard^)? attr-dict `:` type($a) `*` qualified(type($b)) `->` type($d)
  }];
  let hasVerifier = 1;
}

def TTG_WarpgroupWaitOp : TTG_Op<"warpgroup_wait", [
    MemoryEffects<[MemWrite<SharedMemory>]>,
    RangedTypesMatchWith<"the results are the operands", "sums", "results", "$_self">]> {
  let summary = "Waits until at most `pending` warpgroup dots are unfinished";
  let description = [{
    Gives back `sums`, which are results of the finished ones, for ordinary ops to use.

    ```mlir
    %ready = ttg.warpgroup_wait 0, %d : tensor<128x128xf32, #mma>
    ```
  }];
  let arguments = (ins I32Attr:$pending, Variadic<TT_Tile>:$sums);
  let results = (outs Variadic<TT_Tile>:$results);
  let assemblyFormat = "$pending (`,` $sums^ `:` type($sums))? attr-dict";
}

def TTG_MakeTensorMapOp : TTG_Op<"make_tensor_map", [SameVariadicOperandSize]> {
  let summary = "Writes a tensor map to the program's scratch space in global memory";
  let description = [{
    The map is number `index` of the `ttg.tensor_maps` that each program has in `scratch`.

    ```mlir
    %map = ttg.make_tensor_map %scratch, %base, [%m, %n], [%n64, %one] {index = 0 : i32}
        : !tt.ptr<i8>, !tt.ptr<f16> -> !ttg.tensor_map<tensor<128x64xf16>>
    ```
  }];
  let arguments = (ins Arg<TT_PointerType, "", [MemWrite<GlobalMemory>]>:$scratch,
                       TT_PointerType:$base, Variadic<I32>:$shape, Variadic<I64>:$strides,
                       I32Attr:$index, UnitAttr:$pads_with_nan);
  let results = (outs TTG_TensorMapType:$result);
  let assemblyFormat = [{
    $scratch `,` $base `,` `[` $shape `]` `,` `[` $strides `]` attr-dict
    `:` qualified(type($scratch)) `,` qualified(type($base)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def TTG_TensorLoadOp : TTG_Op<"tensor_load", [MemoryEffects<[MemRead<GlobalMemory>]>]> {
  let summary = "Reads a block through a tensor map, from memory that the kernel never writes";
  let description = [{
    Pipelining or `ttg-stage-operands` turns it into a `ttg.tensor_copy`.

    ```mlir
    %x = ttg.tensor_load %map[%i, %j] : !ttg.tensor_map<tensor<128x64xf16>> -> tensor<128x64xf16>
    ```
  }];
  let arguments = (ins TTG_TensorMapType:$map, Variadic<I32>:$indices);
  let results = (outs TT_Tile:$result);
  let assemblyFormat = "$map `[` $indices `]` attr-dict `:` qualified(type($map)) `->` type($result)";
  let hasVerifier = 1;
}

def TTG_TensorCopyOp : TTG_Op<"tensor_copy", [AttrSizedOperandSegments]> {
  let summary = "Starts a copy of a block to shared memory, if `guard` holds";
  let description = [{
    The copy counts as one arrival at `signal`, once all its bytes are there; with
    `always_arrives`, so does a copy that is not made. `receivers` is for a pair of programs: 1 copies
    as usual, 2 to the same place in both, and 0 only expects what the other program sends.

    ```mlir
    ttg.tensor_copy %map[%i, %j], %v, %full if %more : !ttg.tensor_map<tensor<128x64xf16>>
        -> !ttg.view<tensor<128x64xf16>>, !ttg.view<tensor<1xi64>>
    ```
  }];
  let arguments = (ins TTG_TensorMapType:$map, Variadic<I32>:$indices, writtenView:$view,
                       writtenView:$signal, I1:$guard, Optional<I32>:$receivers,
                       UnitAttr:$always_arrives);
  let assemblyFormat = [{
    $map `[` $indices `]` `,` $view `,` $signal `if` $guard (`to` $receivers^)? attr-dict
    `:` qualified(type($map))
    `->` qualified(type($view)) `,` qualified(type($signal))
  }];
  let hasVerifier = 1;
}

def TTG_TensorStoreOp : TTG_Op<"tensor_store"> {
  let summary = "Writes a block from shared memory, or with `kind` combines it with what is there";
  let description = [{
    It is over once the block has been read, and may land later. With `waits`, it starts only when all
    earlier tensor stores have landed. With `lingers`, the block is read until a `ttg.tensor_store_wait`.

    ```mlir
    ttg.tensor_store %map[%i, %j], %v
        : !ttg.view<tensor<128x64xf16>> -> !ttg.tensor_map<tensor<128x64xf16>>
    ```
  }];
  let arguments = (ins Arg<TTG_TensorMapType, "", [MemWrite<GlobalMemory>]>:$map,
                       Variadic<I32>:$indices, readView:$view,
                       OptionalAttr<TT_DescriptorReduceKind>:$kind, UnitAttr:$waits,
                       UnitAttr:$lingers);
  let assemblyFormat = [{
    $map `[` $indices `]` `,` $view attr-dict `:` qualified(type($view)) `->` qualified(type($map))
  }];
  let hasVerifier = 1;
}

def TTG_TensorStoreWaitOp : TTG_Op<"tensor_store_wait"> {
  let summary = "Waits until the tensor stores so far have read their blocks, as from `buffer`";
  let arguments = (ins Arg<TTG_BufferType, "", [MemRead<SharedMemory>, MemWrite<DefaultResource>]>:$buffer);
  let assemblyFormat = "$buffer attr-dict `:` qualified(type($buffer))";
}

defvar signalBuffer = Arg<TTG_BufferType, "", [MemWrite<SharedMemory>]>;

def TTG_SignalInitOp : TTG_Op<"signal_init"> {
  let summary = "Makes each slot of a buffer an mbarrier that completes after `arrivals` copies or warps";
  let arguments = (ins signalBuffer:$buffer, ConfinedAttr<I32Attr, [IntPositive]>:$arrivals);
  let assemblyFormat = "$buffer `,` $arrivals attr-dict `:` qualified(type($buffer))";
}

def TTG_SignalWaitOp : TTG_Op<"signal_wait"> {
  let summary = "Waits until an mbarrier has completed the phase whose parity is `phase`";
  let arguments = (ins writtenView:$signal, I32:$phase);
  let assemblyFormat = "$signal `,` $phase attr-dict `:` qualified(type($signal))";
}

def TTG_SignalReleaseOp : TTG_Op<"signal_release"> {
  let summary = "If `guard` holds, each warp arrives at `signal` once it has read a slot of `ring`";
  let description = [{
    In a pair of programs, it arrives at the other one's signal too.
  }];
  let arguments = (ins writtenView:$signal, Arg<TTG_BufferType, "", [MemRead<SharedMemory>]>:$ring,
                       I1:$guard);
  let assemblyFormat = [{
    $signal `,` $ring `if` $guard attr-dict `:` qualified(type($signal)) `,` qualified(type($ring))
  }];
}

def TTG_SignalDropOp : TTG_Op<"signal_drop"> {
  let summary = "Makes a buffer of mbarriers ordinary memory again";
  let arguments = (ins signalBuffer:$buffer);
  let assemblyFormat = "$buffer attr-dict `:` qualified(type($buffer))";
}
