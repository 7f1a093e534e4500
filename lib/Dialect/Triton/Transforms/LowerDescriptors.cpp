// Before: tt.descriptor_load %desc[%i]
// After:  tt.load %base + %offsets, %in_bounds, %padding

#include "TileBuilder.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/Dialect/SCF/Transforms/Patterns.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/DialectConversion.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONLOWERDESCRIPTORS
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

constexpr StringLiteral kRowDivisibilityAttr = "tt.row_divisibility";
constexpr unsigned kAlignmentBytes = 16;

/// The values that stand for one descriptor.
struct Fields {
  explicit Fields(ValueRange all)
      : base(all.front()), shape(all.slice(1, all.size() / 2 - 1)),
        strides(all.slice(all.size() / 2, all.size() / 2 - 1)), padWithNan(all.back()) {}

  static SmallVector<Type> getTypes(TensorDescType desc, Type sizeType) {
    Builder builder(desc.getContext());
    RankedTensorType block = desc.getSignlessBlockType();
    SmallVector<Type> types = {PointerType::get(block.getElementType())};
    types.append(block.getRank(), sizeType);
    types.append(block.getRank(), builder.getI64Type());
    types.push_back(builder.getI1Type());
    return types;
  }

  Value base;
  ValueRange shape, strides;
  Value padWithNan;
};

/// Replaces the descriptor parameter `index` of `function` by its fields and an op that joins them.
LogicalResult expandParameter(FuncOp function, unsigned index) {
  BlockArgument parameter = function.getArgument(index);
  auto desc = cast<TensorDescType>(parameter.getType());
  TileBuilder builder(&function.front().front());
  builder.setLoc(parameter.getLoc());
  SmallVector<Type> types = Fields::getTypes(desc, builder.getI64Type());
  for (Type type : llvm::reverse(types))
    if (failed(function.insertArgument(index + 1, type, {}, parameter.getLoc())))
      return failure();
  Fields fields(function.getArguments().slice(index + 1, types.size()));

  auto setDivisibility = [&](Value field, int64_t divisor) {
    function.setArgAttr(cast<BlockArgument>(field).getArgNumber(), kDivisibilityAttr,
                        builder.getI32IntegerAttr(static_cast<int32_t>(divisor)));
  };
  setDivisibility(fields.base, kAlignmentBytes);
  for (Value stride : fields.strides.drop_back())
    setDivisibility(stride,
                    kAlignmentBytes * 8 / std::max(8U, getElementBitWidth(desc.getBlockType())));
  if (auto divisor = function.getArgAttrOfType<IntegerAttr>(index, kRowDivisibilityAttr))
    setDivisibility(fields.shape.back(), divisor.getInt());
  if (Attribute rank = function.getArgAttr(index, kInTensorMapAttr))
    function.setArgAttr(index + 1, kInTensorMapAttr, rank);

  SmallVector<Value> values = {fields.base};
  for (Value size : fields.shape)
    values.push_back(builder.make<arith::TruncIOp>(builder.getI32Type(), size));
  llvm::append_range(values, fields.strides.drop_back());
  values.push_back(builder.integer(builder.getI64Type(), 1));
  auto padding = function.getArgAttrOfType<IntegerAttr>(index, kPaddingNanAttr);
  values.push_back(padding ? builder.integer(builder.getI1Type(), !padding.getValue().isZero())
                           : fields.padWithNan);
  parameter.replaceAllUsesWith(
      UnrealizedConversionCastOp::create(builder, desc, values).getResult(0));
  return function.eraseArgument(index);
}

/// The pointers and the mask of an access to a tile of type `tile`. Its start along each dimension
/// is a scalar, or for a gather the index of every row.
class Access {
public:
  Access(TileBuilder &builder, const Fields &desc, ValueRange starts, RankedTensorType tile)
      : builder(builder), tile(tile) {
    Type i64 = builder.getI64Type();
    // The scalar base alone changes from block to block.
    Value base = desc.base;
    Value offsets = builder.integer(tile.clone(i64), 0);
    mask = builder.integer(getI1SameShape(tile), 1);
    auto dim = tile.getRank() - static_cast<int64_t>(starts.size());
    for (auto [start, size, stride] : llvm::zip_equal(starts, desc.shape, desc.strides)) {
      Value within = start, index = start;
      if (!isTile(start.getType())) {
        base = builder.make<AddPtrOp>(base, scale(start, stride));
        // The tile may leave out leading dimensions of the block.
        within = builder.range(dim < 0 ? 1 : tile.getDimSize(dim));
        index = builder.make<arith::AddIOp>(builder.splatLike(start, within.getType()), within);
      }
      // Unsigned, so that a negative index is outside too.
      Value inside = builder.make<arith::CmpIOp>(arith::CmpIPredicate::ult, index,
                                                 builder.splatLike(size, index.getType()));
      mask = builder.make<arith::AndIOp>(mask, spread(inside, dim));
      offsets = builder.make<arith::AddIOp>(offsets, spread(scale(within, stride), dim));
      ++dim;
    }
    pointers = builder.make<AddPtrOp>(builder.splatLike(base, tile), offsets);
  }

  Value pointers, mask;

private:
  Value scale(Value index, Value stride) {
    Type wide = withElementType(index.getType(), stride.getType());
    return builder.make<arith::MulIOp>(builder.make<arith::ExtSIOp>(wide, index),
                                       builder.splatLike(stride, wide));
  }

  /// Lays `vector` along dimension `dim` of the tile, and repeats it along the others.
  Value spread(Value vector, int64_t dim) {
    for (int64_t axis = 0; axis < tile.getRank(); ++axis)
      if (axis != std::max<int64_t>(dim, 0))
        vector = builder.make<ExpandDimsOp>(vector, axis);
    return builder.make<BroadcastOp>(tile.clone(getElementTypeOrSelf(vector)), vector);
  }

  TileBuilder &builder;
  RankedTensorType tile;
};

Value load(TileBuilder &builder, const Fields &desc, ValueRange starts, RankedTensorType tile,
           CacheModifier cache = CacheModifier::None,
           EvictionPolicy evict = EvictionPolicy::Normal) {
  Access access(builder, desc, starts, tile);
  Value padding = builder.make<arith::ConstantOp>(builder.getZeroAttr(tile));
  if (isa<FloatType>(tile.getElementType()))
    padding = builder.make<arith::SelectOp>(desc.padWithNan, builder.real(tile, NAN), padding);
  return builder.make<LoadOp>(tile, access.pointers, access.mask, padding, cache, evict);
}

void store(TileBuilder &builder, const Fields &desc, ValueRange starts,
           TypedValue<RankedTensorType> tile) {
  Access access(builder, desc, starts, tile.getType());
  StoreOp::create(builder, access.pointers, tile, access.mask);
}

void reduce(TileBuilder &builder, const Fields &desc, DescriptorReduceOp op) {
  RankedTensorType tile = op.getSrc().getType();
  Access access(builder, desc, op.getIndices(), tile);
  auto update = [&](RMWOp kind, Value pointers, Value values, Value mask) {
    AtomicRMWOp::create(builder, values.getType(), kind, pointers, values, mask,
                        MemSemantic::Relaxed, MemSyncScope::GPU);
  };
  bool isFloat = isa<FloatType>(tile.getElementType());
  bool isMax = op.getKind() == DescriptorReduceKind::Max;
  if (isFloat && op.getKind() != DescriptorReduceKind::Add) {
    // The bits of floats sort as signed integers if positive, and in reverse if negative.
    Type integer = builder.getIntegerType(tile.getElementTypeBitWidth());
    Value bits = builder.make<BitcastOp>(tile.clone(integer), op.getSrc());
    Value pointers =
        builder.make<BitcastOp>(tile.clone(PointerType::get(integer)), access.pointers);
    auto where = [&](arith::CmpIPredicate sign) {
      return builder.make<arith::AndIOp>(
          access.mask, builder.make<arith::CmpIOp>(sign, bits, builder.integer(bits.getType(), 0)));
    };
    update(isMax ? RMWOp::Max : RMWOp::Min, pointers, bits, where(arith::CmpIPredicate::sge));
    update(isMax ? RMWOp::UMin : RMWOp::UMax, pointers, bits, where(arith::CmpIPredicate::slt));
    return;
  }
  RMWOp kind = isFloat ? RMWOp::FAdd : *symbolizeRMWOp(stringifyEnum(op.getKind()));
  if (op.getDesc().getType().getBlockType().getElementType().isUnsignedInteger())
    kind = kind == RMWOp::Max ? RMWOp::UMax : kind == RMWOp::Min ? RMWOp::UMin : kind;
  update(kind, access.pointers, op.getSrc(), access.mask);
}

/// Rewrites any op but control flow that makes or takes a descriptor.
struct LowerDescriptorOp : ConversionPattern {
  LowerDescriptorOp(const TypeConverter &converter, MLIRContext *context)
      : ConversionPattern(converter, MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op, ArrayRef<ValueRange> operands,
                                ConversionPatternRewriter &rewriter) const override {
    if (isa<scf::SCFDialect>(op->getDialect()))
      return failure();
    TileBuilder builder(op, rewriter);
    SmallVector<Value> results;
    TypeSwitch<Operation *>(op)
        .Case([&](UnrealizedConversionCastOp cast) { results = cast.getInputs(); })
        .Case([&](MakeTensorDescOp make) {
          results = make.getOperands();
          results.push_back(
              builder.integer(builder.getI1Type(), make.getPadding() == PaddingOption::NaN));
        })
        .Case([&](ub::PoisonOp poison) {
          auto desc = cast<TensorDescType>(poison.getType());
          for (Type type : Fields::getTypes(desc, builder.getI32Type()))
            results.push_back(ub::PoisonOp::create(builder, type));
        })
        .Case([&](arith::SelectOp select) {
          for (auto [ifTrue, ifFalse] : llvm::zip_equal(operands[1], operands[2]))
            results.push_back(builder.make<arith::SelectOp>(operands[0][0], ifTrue, ifFalse));
        })
        .Case([&](DescriptorLoadOp access) {
          results = {load(builder, Fields(operands[0]), access.getIndices(), access.getType(),
                          access.getCache(), access.getEvict())};
        })
        .Case([&](DescriptorGatherOp access) {
          results = {load(builder, Fields(operands[0]), {access.getXOffsets(), access.getYOffset()},
                          access.getType())};
        })
        .Case([&](DescriptorStoreOp access) {
          store(builder, Fields(operands[0]), access.getIndices(), access.getSrc());
        })
        .Case([&](DescriptorScatterOp access) {
          store(builder, Fields(operands[0]), {access.getXOffsets(), access.getYOffset()},
                access.getSrc());
        })
        .Case([&](DescriptorReduceOp access) { reduce(builder, Fields(operands[0]), access); });
    if (results.empty())
      rewriter.eraseOp(op);
    else
      rewriter.replaceOpWithMultiple(op, {results});
    return success();
  }
};

bool touchesDescriptor(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorDescType>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorDescType>);
}

struct LowerDescriptorsPass : impl::TritonLowerDescriptorsBase<LowerDescriptorsPass> {
  void runOnOperation() override {
    if (failed(run(getOperation())))
      signalPassFailure();
  }

  LogicalResult run(ModuleOp module) {
    for (FuncOp function : module.getOps<FuncOp>())
      for (unsigned index : llvm::reverse(llvm::seq(function.getNumArguments())))
        if (isa<TensorDescType>(function.getArgumentTypes()[index]) &&
            failed(expandParameter(function, index)))
          return failure();
    if (!hasOp(module, touchesDescriptor))
      return success();

    TypeConverter converter;
    converter.addConversion([](Type type) { return type; });
    converter.addConversion([](TensorDescType desc, SmallVectorImpl<Type> &types) {
      types.append(Fields::getTypes(desc, IntegerType::get(desc.getContext(), 32)));
      return success();
    });
    ConversionTarget target(getContext());
    target.markUnknownOpDynamicallyLegal([](Operation *op) { return !touchesDescriptor(op); });
    RewritePatternSet patterns(&getContext());
    patterns.add<LowerDescriptorOp>(converter, &getContext());
    scf::populateSCFStructuralTypeConversions(converter, patterns);
    if (failed(applyPartialConversion(module, target, std::move(patterns))))
      return failure();

    OpPassManager cleanUp(ModuleOp::getOperationName());
    buildCleanUp(cleanUp);
    return runPipeline(cleanUp, module);
  }
};

} // namespace
} // namespace mlir::triton
