// What every pass asks of a module, a type or an op.

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

unsigned moduleOption(Operation *op, StringRef name, unsigned byDefault) {
  Operation *module = isa<ModuleOp>(op) ? op : op->getParentOfType<ModuleOp>();
  auto value = module->getAttrOfType<IntegerAttr>(name);
  return value ? value.getValue().getLimitedValue(1024) : byDefault;
}

} // namespace

Launch::Launch(Operation *op)
    : target(TargetInfo::get(int(moduleOption(op, kCapabilityAttr, 80)))),
      numWarps(moduleOption(op, kNumWarpsAttr, 4)), numStages(moduleOption(op, kNumStagesAttr, 3)),
      consumerRegisters(moduleOption(op, kConsumerRegistersAttr, 0)) {}

unsigned Launch::registersFor(Type tile) const {
  return getTileBytes(tile) / kWordBytes / numThreads();
}

Type getTile(Type type) {
  auto view = dyn_cast<ViewType>(type);
  return view ? view.getTile() : type;
}

unsigned getTileBits(Type type) { return tileBitsOf(getShape(type)); }

unsigned getElementBytes(Type type) { return std::max(1U, getElementBitWidth(type) / 8); }

unsigned getTileBytes(Type type) { return getElementBytes(type) << getTileBits(type); }

std::optional<BitMatrix> getSourceMap(Operation *op) {
  if (!isa<SplatOp, BroadcastOp, ExpandDimsOp, ReshapeOp, TransOp>(op) && !isCopy(op))
    return std::nullopt;
  Shape source = getShape(op->getOperand(0).getType());
  Shape result = getShape(op->getResult(0).getType());
  unsigned bits = tileBitsOf(result);
  if (isa<SplatOp>(op))
    return BitMatrix::dropping(bits, lowBits(bits));
  if (isa<BroadcastOp>(op))
    return broadcastSource(result, source);
  if (auto trans = dyn_cast<TransOp>(op))
    return transposition(source, trans.getOrder()).transposed(bits);
  return BitMatrix::identity(bits);
}

bool isElementwise(Operation *op) {
  return (op->hasTrait<OpTrait::Elementwise>() && !isCopy(op)) || isa<ElementwiseInlineAsmOp>(op);
}

bool isPlainElementwise(Operation *op) {
  return isElementwise(op) && !isa<ElementwiseInlineAsmOp>(op) && op->getNumResults() == 1 &&
         op->getNumRegions() == 0 && isMemoryEffectFree(op);
}

bool isIndexArithmetic(Operation *op) {
  auto isIndexType = [](Type type) {
    type = getElementTypeOrSelf(type);
    return isa<PointerType>(type) || type.isInteger(1) || type.isInteger(32) || type.isInteger(64);
  };
  return isa<AddPtrOp>(op) ||
         (op->getNumResults() == 1 && isa<arith::ArithDialect>(op->getDialect()) &&
          llvm::all_of(op->getOperandTypes(), isIndexType) &&
          isIndexType(op->getResult(0).getType()));
}

std::optional<GlobalAccess> GlobalAccess::of(Operation *op) {
  return llvm::TypeSwitch<Operation *, std::optional<GlobalAccess>>(op)
      .Case<LoadOp, StoreOp, AtomicRMWOp, AtomicCASOp, AsyncCopyOp>(
          [](auto access) { return GlobalAccess{access.getPtr(), access.getMask()}; })
      .Default(std::nullopt);
}

BoxLayout getBoxLayout(TensorMapType map) {
  return nereid::getBoxLayout(map.getBlock().getShape(), getElementBytes(map.getBlock()));
}

unsigned getTensorMapElementType(Type element) {
  enum : uint8_t { U8, U16, U32, S32, U64, S64, F16, F32, F64, BF16 };
  bool isFloat = isa<FloatType>(element);
  switch (element.getIntOrFloatBitWidth()) {
  case 16:
    return !isFloat ? U16 : element.isF16() ? F16 : BF16;
  case 32:
    return isFloat ? F32 : element.isUnsignedInteger() ? U32 : S32;
  case 64:
    return isFloat ? F64 : element.isUnsignedInteger() ? U64 : S64;
  default:
    return U8;
  }
}

unsigned countMadeTensorMaps(ModuleOp module) {
  auto count = module->getAttrOfType<IntegerAttr>(kTensorMapsAttr);
  return count ? count.getInt() : 0;
}

BitMatrix toMatrix(ArrayRef<int32_t> columns) {
  return BitMatrix(BitList(columns.begin(), columns.end()));
}

DenseI32ArrayAttr toAttribute(MLIRContext *context, ArrayRef<Bits> columns) {
  return DenseI32ArrayAttr::get(context, SmallVector<int32_t>(columns.begin(), columns.end()));
}

BitList getVectorBits(Operation *access) {
  auto bits = access->getAttrOfType<DenseI32ArrayAttr>(kVectorAttr);
  return bits ? BitList(toMatrix(bits).getColumns()) : BitList();
}

} // namespace mlir::triton::gpu
