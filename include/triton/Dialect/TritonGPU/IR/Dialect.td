// The dialect with its layout attributes and shared-memory types.

#ifndef TRITONGPU_DIALECT_TD
#define TRITONGPU_DIALECT_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def TritonGPU_Dialect : Dialect {
  let name = "ttg";
  let cppNamespace = "::mlir::triton::gpu";
  let summary = "TTGIR: tiles spread over threads and shared memory";
  let description = [{
    TTIR in which each tile's type says which thread holds which element, with ops that move tiles
    between layouts and through shared memory. The module carries `ttg.num-warps`,
    `ttg.num-stages` and `ttg.capability`.
  }];
  let dependentDialects = ["::mlir::triton::TritonDialect", "::mlir::gpu::GPUDialect"];
  let hasOperationAttrVerify = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
}

class TTG_Attr<string name, string attrMnemonic> : AttrDef<TritonGPU_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def TTG_LayoutAttr : TTG_Attr<"Layout", "layout"> {
  let summary = "Which thread holds which element of a tile";
  let description = [{
    For each bit of the lane and warp index, the coordinates that it adds. The tile bits that no
    thread bit selects number the registers, from low to high.

    ```mlir
    // A thread holds four neighbouring columns, and a warp four rows.
    #ttg.layout<8x32, lane = [[0, 4], [0, 8], [0, 16], [1, 0], [2, 0]], warp = [[4, 0]]>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$shape, ArrayRefParameter<"uint32_t">:$threads);
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

def TTG_BlockedAttr : TTG_Attr<"Blocked", "blocked"> {
  let summary = "Shorthand for a layout of nested blocks";
  let description = [{
    Accepted as input; it stands for a matrix once the tile's shape is known.

    ```mlir
    #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$sizePerThread,
                        ArrayRefParameter<"int64_t">:$threadsPerWarp,
                        ArrayRefParameter<"int64_t">:$warpsPerCTA,
                        ArrayRefParameter<"int64_t">:$order);
  let assemblyFormat = [{
    `<` `{` `sizePerThread` `=` `[` $sizePerThread `]` `,`
    `threadsPerWarp` `=` `[` $threadsPerWarp `]` `,` `warpsPerCTA` `=` `[` $warpsPerCTA `]` `,`
    `order` `=` `[` $order `]` `}` `>`
  }];
  let genVerifyDecl = 1;
}

def TTG_SliceAttr : TTG_Attr<"Slice", "slice"> {
  let summary = "Shorthand for a layout with one dimension removed";
  let description = [{
    ```mlir
    #ttg.slice<{dim = 1, parent = #blocked}>
    ```
  }];
  let parameters = (ins "unsigned":$dim, "::mlir::Attribute":$parent);
  let assemblyFormat = "`<` `{` `dim` `=` $dim `,` `parent` `=` $parent `}` `>`";
}

def TTG_DotUnit : I32Enum<"DotUnit", "the instructions that carry out a dot", [
    I32EnumCase<"Fma", 0, "fma">, I32EnumCase<"Mma", 1, "mma">, I32EnumCase<"Wgmma", 2, "wgmma">]> {
  let cppNamespace = "::mlir::triton::gpu";
}

def TTG_DotUnitAttr : EnumAttr<TritonGPU_Dialect, TTG_DotUnit, "unit"> {
  let assemblyFormat = "`<` $value `>`";
}

class TTG_Type<string name, string typeMnemonic> : TypeDef<TritonGPU_Dialect, name> {
  let mnemonic = typeMnemonic;
}

def TTG_BufferType : TTG_Type<"Buffer", "buffer"> {
  let summary = "shared memory for one or more tiles of one type";
  let parameters = (ins "unsigned":$slots, "::mlir::RankedTensorType":$tile);
  let assemblyFormat = "`<` $slots `,` $tile `>`";
}

def TTG_ViewType : TTG_Type<"View", "view"> {
  let summary = "a tile in shared memory";
  let parameters = (ins "::mlir::RankedTensorType":$tile);
  let assemblyFormat = "`<` $tile `>`";
}

def TTG_TensorMapType : TTG_Type<"TensorMap", "tensor_map"> {
  let summary = "a tensor descriptor in the form that the tensor memory accelerator reads";
  let parameters = (ins "::mlir::RankedTensorType":$block);
  let assemblyFormat = "`<` $block `>`";
}

#endif
