// Accesses to global memory through pointers.

include "triton/Dialect/Triton/IR/Types.td"

class TT_Pointee<string name> : TT_Derived<
    name # " has the shape and pointee type of ptr", "ptr", name, "getPointeeType($_self)">;
def TT_MaskMatchesPointer : TT_OptionalDerived<
    "mask has the shape of ptr", "ptr", "mask", "getI1SameShape($_self)">;

defvar cacheAttr = DefaultValuedAttr<TT_CacheModifier, "::mlir::triton::CacheModifier::None">;
defvar evictAttr = DefaultValuedAttr<TT_EvictionPolicy, "::mlir::triton::EvictionPolicy::Normal">;

def TT_LoadOp : TT_Op<"load", [
    AttrSizedOperandSegments, DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    TT_Pointee<"result">, TT_MaskMatchesPointer,
    TT_OptionalDerived<"other has the result's type", "ptr", "other", "getPointeeType($_self)">]> {
  let summary = "Reads through a pointer or a tile of pointers";
  let description = [{
    Where `mask` is false nothing is read, and the result is `other`, or unspecified without it.
    A volatile load counts as a write too, so no pass merges, moves or drops it.

    ```mlir
    %x = tt.load %p, %mask, %other evictionPolicy = evict_last : tensor<32x!tt.ptr<f32>>
    ```
  }];
  let arguments = (ins TT_PointerLike:$ptr, Optional<TT_BoolLike>:$mask, Optional<TT_Value>:$other,
                       cacheAttr:$cache, evictAttr:$evict,
                       DefaultValuedAttr<BoolAttr, "false">:$isVolatile);
  let results = (outs TT_Value:$result);
  let assemblyFormat = [{
    $ptr (`,` $mask^)? (`,` $other^)?
    oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)
    attr-dict `:` qualified(type($ptr))
  }];
  let hasVerifier = 1;
}

def TT_StoreOp : TT_Op<"store", [TT_Pointee<"value">, TT_MaskMatchesPointer]> {
  let summary = "Writes through a pointer or a tile of pointers";
  let description = [{
    Where `mask` is false nothing is written.

    ```mlir
    tt.store %p, %x, %mask cacheModifier = cs : tensor<32x!tt.ptr<f32>>
    ```
  }];
  let arguments = (ins Arg<TT_PointerLike, "", [MemWrite<GlobalMemory>]>:$ptr, TT_Value:$value,
                       Optional<TT_BoolLike>:$mask, cacheAttr:$cache, evictAttr:$evict);
  let assemblyFormat = [{
    $ptr `,` $value (`,` $mask^)?
    oilist(`cacheModifier` `=` $cache | `evictionPolicy` `=` $evict)
    attr-dict `:` qualified(type($ptr))
  }];
}

defvar updatedPointer = Arg<TT_PointerLike, "", [MemRead<GlobalMemory>, MemWrite<GlobalMemory>]>;

def TT_AtomicRMWOp : TT_Op<"atomic_rmw", [
    TT_Pointee<"val">, TT_Pointee<"result">, TT_MaskMatchesPointer]> {
  let summary = "Updates memory atomically and gives the old value";
  let description = [{
    A scalar atomic, or one with the unit attribute `tt.explicit_sem`, orders the whole program's
    accesses as `sem` says. Any other orders only those of the thread that runs it.

    `load` only reads, and ignores `val`; `store` only writes, and its result is undefined. Each is
    relaxed, or acquires or releases respectively, and may have elements of 8 bits.

    ```mlir
    %old = tt.atomic_rmw fadd, relaxed, gpu, %p, %x, %mask
        : (tensor<32x!tt.ptr<f32>>, tensor<32xf32>, tensor<32xi1>) -> tensor<32xf32>
    ```
  }];
  let arguments = (ins TT_RMWOp:$atomic_rmw_op, updatedPointer:$ptr, TT_NumberLike:$val,
                       Optional<TT_BoolLike>:$mask, TT_MemSemantic:$sem, TT_MemSyncScope:$scope);
  let results = (outs TT_NumberLike:$result);
  let assemblyFormat = [{
    $atomic_rmw_op `,` $sem `,` $scope `,` $ptr `,` $val (`,` $mask^)? attr-dict
    `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}

def TT_AtomicCASOp : TT_Op<"atomic_cas", [
    TT_Pointee<"cmp">, TT_Pointee<"val">, TT_Pointee<"result">, TT_MaskMatchesPointer]> {
  let summary = "Compares and swaps atomically, and gives the old value";
  let description = [{
    Writes `val` where memory holds the bits of `cmp`. It orders accesses as `tt.atomic_rmw` does.

    ```mlir
    %old = tt.atomic_cas acq_rel, gpu, %lock, %zero, %one : (!tt.ptr<i32>, i32, i32) -> i32
    ```
  }];
  let arguments = (ins updatedPointer:$ptr, TT_NumberLike:$cmp, TT_NumberLike:$val,
                       Optional<TT_BoolLike>:$mask, TT_MemSemantic:$sem, TT_MemSyncScope:$scope);
  let results = (outs TT_NumberLike:$result);
  let assemblyFormat = [{
    $sem `,` $scope `,` $ptr `,` $cmp `,` $val (`,` $mask^)? attr-dict
    `:` functional-type(operands, $result)
  }];
  let hasVerifier = 1;
}
