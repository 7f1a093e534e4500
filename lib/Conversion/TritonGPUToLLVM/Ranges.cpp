#include "Ranges.h"

#include "Emitter.h"

#include "llvm/ADT/TypeSwitch.h"

using llvm::ConstantRange;

namespace mlir::triton {

ConstantRange Ranges::of(Value value, unsigned depth) {
  constexpr unsigned kDeepest = 24;
  if (std::optional<APInt> constant = Emitter::constantValue(value))
    return *constant;
  if (auto found = known.find(value); found != known.end())
    return found->second;
  unsigned width = value.getType().getIntOrFloatBitWidth();
  Operation *op = value.getDefiningOp();
  if (!op || depth == kDeepest)
    return ConstantRange::getFull(width);

  auto in = [&](unsigned index) { return of(op->getOperand(index), depth + 1); };
  auto by = [&](ConstantRange (ConstantRange::*method)(const ConstantRange &) const) {
    return [&, method](Operation *) { return (in(0).*method)(in(1)); };
  };
  // LLVM leaves out the results of a shift by too much or a division by zero, which a GPU has.
  auto byConstant = [&](auto method) {
    return [&, method](Operation *) {
      return Emitter::constantValue(op->getOperand(1)).value_or(APInt()).isZero()
                 ? ConstantRange::getFull(width)
                 : by(method)(op);
    };
  };
  ConstantRange range = TypeSwitch<Operation *, ConstantRange>(op)
                            .Case<LLVM::AddOp>(by(&ConstantRange::add))
                            .Case<LLVM::SubOp>(by(&ConstantRange::sub))
                            .Case<LLVM::MulOp>(by(&ConstantRange::multiply))
                            .Case<LLVM::AndOp>(by(&ConstantRange::binaryAnd))
                            .Case<LLVM::OrOp>(by(&ConstantRange::binaryOr))
                            .Case<LLVM::XOrOp>(by(&ConstantRange::binaryXor))
                            .Case<LLVM::ShlOp>(byConstant(&ConstantRange::shl))
                            .Case<LLVM::LShrOp>(byConstant(&ConstantRange::lshr))
                            .Case<LLVM::UDivOp>(byConstant(&ConstantRange::udiv))
                            .Case<LLVM::URemOp>(byConstant(&ConstantRange::urem))
                            .Case([&](LLVM::SExtOp) { return in(0).signExtend(width); })
                            .Case([&](LLVM::ZExtOp) { return in(0).zeroExtend(width); })
                            .Case([&](LLVM::TruncOp) { return in(0).truncate(width); })
                            .Case([&](LLVM::SelectOp) { return in(1).unionWith(in(2)); })
                            .Default(ConstantRange::getFull(width));
  assume(value, range);
  return range;
}

} // namespace mlir::triton
