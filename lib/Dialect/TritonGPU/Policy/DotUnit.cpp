#include "triton/Dialect/TritonGPU/Policy/DotUnit.h"

#include "triton/Analysis/Joins.h"

using namespace nereid;

namespace mlir::triton::gpu {

DotBits getDotBits(Operation *dot) {
  return {getShape(getTile(dot->getOperand(0).getType())),
          getShape(getTile(dot->getOperand(1).getType()))};
}

static bool suitsWarpgroups(DotOp dot) {
  Launch launch(dot);
  Type operand = getElementTypeOrSelf(dot.getA());
  DotBits bits = getDotBits(dot);
  bool hasInstruction = operand.isF32() ? dot.getInputPrecision() == InputPrecision::TF32
                                        : getElementBytes(operand) == 1 || operand.isFloat(16);
  // `wgmma` sums 8-bit floats at less than full precision, which the program may have limited.
  if (operand.isFloat(8) && dot.getMaxNumImpreciseAcc() <= 1U << bits.k)
    hasInstruction = false;
  return launch.target.hasWgmma && hasInstruction && launch.numWarps >= 4 &&
         getShape(dot.getType()).size() == 2 && bits.m >= 6 && bits.n >= 3 &&
         bits.k >= MmaFragments::depthBits(getElementBytes(operand)) &&
         launch.registersFor(dot.getType()) <= 2 * launch.maxRegisters() &&
         launch.maxRegisters() >= 128;
}

static bool suitsMma(DotOp dot) {
  Type operand = getElementTypeOrSelf(dot.getA());
  bool hasInstruction = operand.isF32() ? dot.getInputPrecision() == InputPrecision::TF32
                                        : operand.isInteger(8) || isa<FloatType>(operand);
  if (operand.isFloat(8))
    hasInstruction = Launch(dot).target.hasFp8 && getElementTypeOrSelf(dot.getType()).isF32();
  return hasInstruction && getDotBits(dot).k >= MmaFragments::depthBits(getElementBytes(operand));
}

DotUnit chooseUnit(DotOp dot) {
  return suitsWarpgroups(dot) ? DotUnit::Wgmma : suitsMma(dot) ? DotUnit::Mma : DotUnit::Fma;
}

DotUnit getUnit(DotOp dot) {
  if (auto chosen = dot->getAttrOfType<DotUnitAttr>(kUnitAttr))
    return chosen.getValue();
  return chooseUnit(dot);
}

SmallVector<FactorLayout, 2> getFactorLayouts(Type view, unsigned operand) {
  Type tile = getTile(view);
  return nereid::getFactorLayouts(getTileBits(tile), axisBits(getShape(tile), 1 - operand),
                                  getElementBytes(tile));
}

std::optional<MmaFragments> getMmaFragments(Operation *op) {
  using Form = MmaFragments::Form;
  if (auto group = dyn_cast_or_null<WarpgroupDotOp>(op))
    return MmaFragments(getDotBits(op), getElementBytes(getTile(group.getB().getType())),
                        Form::Warpgroup);
  auto dot = dyn_cast_or_null<DotOp>(op);
  // A dot for `wgmma` that has not become one can still run on `mma.sync`.
  if (!dot || getUnit(dot) == DotUnit::Fma || (getUnit(dot) == DotUnit::Wgmma && !suitsMma(dot)))
    return std::nullopt;
  unsigned bytes = getElementBytes(dot.getA().getType());
  DotBits bits = getDotBits(dot);
  if (getElementTypeOrSelf(dot.getA()).isF32() && op->hasAttr(kChainedAttr))
    return MmaFragments(bits, bytes, Form::Chained);
  return MmaFragments(bits, bytes,
                      op->hasAttr(kPairedColumnsAttr) ? Form::PairedColumns : Form::Plain);
}

std::array<Layout, 2> getOperandLayouts(Operation *dot, const Layout &accumulator) {
  if (std::optional<MmaFragments> mma = getMmaFragments(dot))
    return {mma->operandA(accumulator), mma->operandB(accumulator)};
  DotBits bits = getDotBits(dot);
  return {accumulator.mapped(bits.rowInA(), getTileBits(dot->getOperand(0).getType())),
          accumulator.mapped(bits.columnInB(), getTileBits(dot->getOperand(1).getType()))};
}

StringRef getFactorTypeName(Type tile) {
  return llvm::TypeSwitch<Type, StringRef>(getElementTypeOrSelf(tile))
      .Case([](Float8E4M3FNType) { return "e4m3"; })
      .Case([](Float8E5M2Type) { return "e5m2"; })
      .Case([](Float16Type) { return "f16"; })
      .Case([](BFloat16Type) { return "bf16"; })
      .Case([](Float32Type) { return "tf32"; })
      .Case([](Float64Type) { return "f64"; })
      .Default(StringRef("s8"));
}

StringRef getSumTypeName(Type tile) {
  Type type = getElementTypeOrSelf(tile);
  return type.isF32() ? "f32" : type.isInteger() ? "s32" : getFactorTypeName(type);
}

SharedUser getSharedUser(Operation *op) {
  if (auto copy = dyn_cast<AsyncCopyOp>(op)) {
    Layout layout = getLayout(copy.getPtr());
    return {layout, false, {}, BitList(layout.registerPrefix(getVectorBits(op)))};
  }
  if (auto store = dyn_cast<LocalStoreOp>(op))
    return {getLayout(store.getSrc()), Launch(op).target.hasStmatrix};

  // Fragments that are loaded in the order of an instruction's operands need no moves.
  SharedUser user{getLayout(op->getResult(0)), true};
  for (OpOperand &use : op->getUses()) {
    SmallVector<Value, 2> carried = getJoinedValues(use);
    OpOperand *last = carried.empty() || carried[0].use_empty() ? &use : &*carried[0].use_begin();
    std::optional<MmaFragments> mma = getMmaFragments(last->getOwner());
    if (mma && last->getOperandNumber() < 2)
      user.preferred = last->getOperandNumber() == 0 ? mma->valuesOfA() : mma->valuesOfB();
  }
  return user;
}

} // namespace mlir::triton::gpu
