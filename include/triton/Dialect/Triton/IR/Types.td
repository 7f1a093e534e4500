// The dialect's types, and the type constraints of its ops.

#ifndef TRITON_TYPES_TD
#define TRITON_TYPES_TD

include "mlir/IR/AttrTypeBase.td"
include "triton/Dialect/Triton/IR/Dialect.td"

def TT_PointerType : TypeDef<Triton_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "pointer";
  let description = [{
    A 64-bit address of a scalar in global memory, which is address space 1.

    ```mlir
    !tt.ptr<f32>
    ```
  }];
  let parameters = (ins "Type":$pointeeType, DefaultValuedParameter<"int", "1">:$addressSpace);
  let builders = [TypeBuilderWithInferredContext<(ins "Type":$pointeeType,
                                                      CArg<"int", "1">:$addressSpace), [{
    return $_get(pointeeType.getContext(), pointeeType, addressSpace);
  }]>];
  let assemblyFormat = "`<` $pointeeType (`,` $addressSpace^)? `>`";
  let genVerifyDecl = 1;
}

def TT_TensorDescType : TypeDef<Triton_Dialect, "TensorDesc"> {
  let mnemonic = "tensordesc";
  let summary = "tensor descriptor";
  let description = [{
    A strided tensor in global memory that is accessed in blocks of one type. An integer element
    type carries its sign, which `tt.descriptor_reduce` needs.

    ```mlir
    !tt.tensordesc<tensor<32x64xsi32>>
    ```
  }];
  let parameters = (ins "RankedTensorType":$blockType);
  let assemblyFormat = "`<` $blockType `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    /// The type of the tiles that are loaded and stored: the block type with signless integers.
    RankedTensorType getSignlessBlockType() const;
  }];
}

class TT_TileOf<Type element> : Type<
    And<[CPred<"::mlir::triton::isTile($_self)">,
         SubstLeaves<"$_self", "::mlir::getElementTypeOrSelf($_self)", element.predicate>]>,
    "tile of " # element.summary, "::mlir::RankedTensorType">;
class TT_ScalarOrTileOf<Type element> : Type<
    Or<[element.predicate, TT_TileOf<element>.predicate]>,
    element.summary # ", or a tile of it">;

def TT_Int : Type<CPred<"::mlir::triton::isTritonInteger($_self)">, "integer">;
def TT_Float : Type<CPred<"::mlir::triton::isTritonFloat($_self)">, "floating-point">;
def TT_Number : Type<Or<[TT_Int.predicate, TT_Float.predicate]>, "number">;
def TT_Scalar : Type<CPred<"::mlir::triton::isTritonScalar($_self)">, "number or pointer">;

def TT_Tile : TT_TileOf<TT_Scalar>;
def TT_Value : TT_ScalarOrTileOf<TT_Scalar>;
def TT_BoolLike : TT_ScalarOrTileOf<I1>;
def TT_IntLike : TT_ScalarOrTileOf<TT_Int>;
def TT_I64Like : TT_ScalarOrTileOf<I64>;
def TT_FloatLike : TT_ScalarOrTileOf<TT_Float>;
def TT_NumberLike : TT_ScalarOrTileOf<TT_Number>;
def TT_PointerLike : TT_ScalarOrTileOf<TT_PointerType>;

#endif
