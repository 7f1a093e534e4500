// Chooses the one lowering of each elementwise op, and holds those of integers and casts.

#include "ElementOps.h"

#include "triton/Analysis/Uniformity.h"

namespace mlir::triton {
namespace {

using Operands = ArrayRef<Value>;
using Predicate = LLVM::ICmpPredicate;

template <typename T>
T orThrow(FailureOr<T> result) {
  if (failed(result))
    throw LoweringFailed();
  return std::move(*result);
}

/// The quotient, rounded up or down where the truncated one is not exact.
Value divideRounding(Emitter &e, Value lhs, Value rhs, bool isSigned, bool up) {
  Type type = lhs.getType();
  Value quotient = isSigned ? Value(LLVM::SDivOp::create(e, lhs, rhs))
                            : Value(LLVM::UDivOp::create(e, lhs, rhs));
  Value adjust = e.icmp(Predicate::ne, e.mul(quotient, rhs), lhs);
  if (isSigned)
    adjust = e.bitAnd(
        adjust, e.icmp(up ? Predicate::sge : Predicate::slt, e.bitXor(lhs, rhs), e.zero(type)));
  return e.select(adjust, e.add(quotient, e.integer(type, up ? 1 : -1)), quotient);
}

Value multiplyHigh(Emitter &e, Value lhs, Value rhs) {
  Type type = lhs.getType();
  unsigned bits = type.getIntOrFloatBitWidth();
  if (bits >= 32)
    return callIntrinsic(e, bits == 32 ? "llvm.nvvm.mulhi.ui" : "llvm.nvvm.mulhi.ull", type,
                         {lhs, rhs});
  auto widen = [&](Value value) { return e.resize(value, e.getI32Type(), /*isSigned=*/false); };
  return e.resize(e.lshr(e.mul(widen(lhs), widen(rhs)), e.i32(bits)), type, /*isSigned=*/false);
}

std::optional<Registers> lowerIntegerArithmetic(Emitter &e, Operation *op,
                                                ArrayRef<Registers> operands) {
  Type type = convertElementType(op->getResult(0).getType());
  auto each = [&](ElementFn build) { return mapElements(operands, build); };
  auto folding = [&](Value (Emitter::*method)(Value, Value)) {
    return [&, method](Operation *) {
      return each([&](Operands x) { return (e.*method)(x[0], x[1]); });
    };
  };
  auto plain = [&]<typename Op>(std::type_identity<Op>) {
    return [&](Operation *) {
      return each([&](Operands x) -> Value { return Op::create(e, type, x[0], x[1]); });
    };
  };
  auto rounding = [&](bool isSigned, bool up) {
    return [&, isSigned, up](Operation *) {
      return each([&](Operands x) { return divideRounding(e, x[0], x[1], isSigned, up); });
    };
  };
  auto intrinsic = [&](StringRef name, bool takesPoisonFlag) {
    return [&, name, takesPoisonFlag](Operation *) {
      return each([&](Operands x) {
        return takesPoisonFlag ? callIntrinsic(e, name, type, {x[0], e.i1(false)})
                               : callIntrinsic(e, name, type, x[0]);
      });
    };
  };
  using std::type_identity;
  return TypeSwitch<Operation *, std::optional<Registers>>(op)
      .Case<arith::AddIOp>(folding(&Emitter::add))
      .Case<arith::SubIOp>(folding(&Emitter::sub))
      .Case<arith::MulIOp>(folding(&Emitter::mul))
      .Case<arith::AndIOp>(folding(&Emitter::bitAnd))
      .Case<arith::OrIOp>(folding(&Emitter::bitOr))
      .Case<arith::XOrIOp>(folding(&Emitter::bitXor))
      .Case<arith::ShLIOp>(folding(&Emitter::shl))
      .Case<arith::ShRUIOp>(folding(&Emitter::lshr))
      .Case<arith::ShRSIOp>(folding(&Emitter::ashr))
      .Case<arith::DivSIOp>(plain(type_identity<LLVM::SDivOp>()))
      .Case<arith::DivUIOp>(plain(type_identity<LLVM::UDivOp>()))
      .Case<arith::RemSIOp>(plain(type_identity<LLVM::SRemOp>()))
      .Case<arith::RemUIOp>(plain(type_identity<LLVM::URemOp>()))
      .Case<arith::MinSIOp>(plain(type_identity<LLVM::SMinOp>()))
      .Case<arith::MinUIOp>(plain(type_identity<LLVM::UMinOp>()))
      .Case<arith::MaxSIOp>(plain(type_identity<LLVM::SMaxOp>()))
      .Case<arith::MaxUIOp>(plain(type_identity<LLVM::UMaxOp>()))
      .Case<arith::CeilDivSIOp>(rounding(/*isSigned=*/true, /*up=*/true))
      .Case<arith::CeilDivUIOp>(rounding(/*isSigned=*/false, /*up=*/true))
      .Case<arith::FloorDivSIOp>(rounding(/*isSigned=*/true, /*up=*/false))
      .Case<math::AbsIOp>(intrinsic("llvm.abs", true))
      .Case<math::CountLeadingZerosOp>(intrinsic("llvm.ctlz", true))
      .Case<math::CountTrailingZerosOp>(intrinsic("llvm.cttz", true))
      .Case<math::CtPopOp>(intrinsic("llvm.ctpop", false))
      .Case(
          [&](MulhiUIOp) { return each([&](Operands x) { return multiplyHigh(e, x[0], x[1]); }); })
      .Case([&](arith::CmpIOp compare) {
        Predicate predicate =
            *LLVM::symbolizeICmpPredicate(arith::stringifyCmpIPredicate(compare.getPredicate()));
        return each([&](Operands x) { return e.icmp(predicate, x[0], x[1]); });
      })
      .Default(std::nullopt);
}

/// The type that stands in for the float `type` in conversions and comparisons: there is no
/// instruction on 8-bit floats.
Type getComputeType(Type type) {
  return type.isFloat(8) ? Float32Type::get(type.getContext()) : type;
}

std::optional<Registers> lowerCast(Emitter &e, Operation *op, const Registers &values) {
  Type from = getElementTypeOrSelf(op->getOperand(0)), to = getElementTypeOrSelf(op->getResult(0));
  auto each = [](const Registers &sources, function_ref<Value(Value)> build) {
    return Registers(llvm::map_range(sources, build));
  };

  return TypeSwitch<Operation *, std::optional<Registers>>(op)
      .Case<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>([&](auto) {
        return each(values, [&](Value x) { return e.resize(x, to, isa<arith::ExtSIOp>(op)); });
      })
      .Case<arith::BitcastOp, BitcastOp, IntToPtrOp, PtrToIntOp>([&](auto) {
        return each(values, [&](Value x) { return e.bitcast(x, convertElementType(to)); });
      })
      .Case<arith::SIToFPOp, arith::UIToFPOp>([&](auto) {
        Type wide = getComputeType(to);
        return convertFloats(e, convertFromIntegers(e, values, wide, isa<arith::SIToFPOp>(op)),
                             wide, to);
      })
      .Case<arith::FPToSIOp, arith::FPToUIOp>(
          [&](auto) { return convertToIntegers(e, values, from, to, isa<arith::FPToSIOp>(op)); })
      .Case([&](arith::ExtFOp) { return convertFloats(e, values, from, to); })
      .Case([&](arith::TruncFOp cast) {
        bool towardZero = cast.getRoundingmode() == arith::RoundingMode::toward_zero;
        return convertFloats(e, values, from, to,
                             towardZero ? RoundingMode::RTZ : RoundingMode::RTNE);
      })
      .Case([&](FpToFpOp cast) {
        return convertFloats(e, values, from, to, cast.getRounding().value_or(RoundingMode::RTNE));
      })
      .Default(std::nullopt);
}

std::optional<Registers> lowerFloatTest(Emitter &e, Operation *op, ArrayRef<Registers> operands) {
  if (!isa<arith::CmpFOp, math::IsNaNOp, math::IsInfOp, math::IsFiniteOp>(op))
    return std::nullopt;
  Type type = getElementTypeOrSelf(op->getOperand(0)), wide = getComputeType(type);
  auto widened = llvm::map_to_vector(
      operands, [&](const Registers &values) { return convertFloats(e, values, type, wide); });
  using enum LLVM::FCmpPredicate;
  if (auto compare = dyn_cast<arith::CmpFOp>(op)) {
    LLVM::FCmpPredicate predicate = _false;
    if (compare.getPredicate() == arith::CmpFPredicate::AlwaysTrue)
      predicate = _true;
    else if (compare.getPredicate() != arith::CmpFPredicate::AlwaysFalse)
      predicate =
          *LLVM::symbolizeFCmpPredicate(arith::stringifyCmpFPredicate(compare.getPredicate()));
    return mapElements(widened, [&](Operands x) -> Value {
      return LLVM::FCmpOp::create(e, predicate, x[0], x[1]);
    });
  }
  LLVM::FCmpPredicate predicate = isa<math::IsNaNOp>(op) ? uno : isa<math::IsInfOp>(op) ? oeq : olt;
  return mapElements(widened, [&](Operands x) -> Value {
    return LLVM::FCmpOp::create(e, predicate, LLVM::FAbsOp::create(e, x[0]),
                                e.constant(e.getFloatAttr(wide, INFINITY)));
  });
}

/// Whether two neighbours cost nothing to pack.
bool arePacked(Value low, Value high) {
  auto first = low.getDefiningOp<LLVM::ExtractElementOp>();
  auto second = high.getDefiningOp<LLVM::ExtractElementOp>();
  if (first && second)
    return first.getVector() == second.getVector();
  return low.getDefiningOp<LLVM::ConstantOp>() && high.getDefiningOp<LLVM::ConstantOp>();
}

Registers lowerSelect(Emitter &e, ArrayRef<Value> conditions, ArrayRef<Value> onTrue,
                      ArrayRef<Value> onFalse) {
  Type type = onTrue.front().getType();
  bool isHalf = type.isIntOrFloat() && type.getIntOrFloatBitWidth() == 16;
  Registers results;
  while (results.size() < conditions.size()) {
    size_t i = results.size();
    if (isHalf && i % 2 == 0 && i + 1 < conditions.size() && conditions[i] == conditions[i + 1] &&
        arePacked(onTrue[i], onTrue[i + 1]) && arePacked(onFalse[i], onFalse[i + 1]))
      results.append(e.unpack(
          e.select(conditions[i], e.pack(onTrue.slice(i, 2)), e.pack(onFalse.slice(i, 2)))));
    else
      results.push_back(e.select(conditions[i], onTrue[i], onFalse[i]));
  }
  return results;
}

FailureOr<Registers> lowerExternCall(Emitter &e, ExternElementwiseOp op,
                                     ArrayRef<Registers> operands) {
  StringRef symbol = op.getSymbol();
  Type result = convertElementType(op.getType());
  auto declared = e.module().lookupSymbol<LLVM::LLVMFuncOp>(symbol);
  auto type = LLVM::LLVMFunctionType::get(
      result, llvm::map_to_vector(op.getOperandTypes(), convertElementType));
  if (symbol.empty() || symbol.starts_with("llvm.") || symbol == e.kernel.getName())
    return emitUserError(op.getLoc()) << "'" << symbol << "' cannot name a library function";
  if (declared && declared.getFunctionType() != type)
    return emitUserError(op.getLoc()) << "'" << symbol << "' is called with two signatures";
  auto call = [&](Operands arguments) -> Value {
    if (op.getPure())
      return callPure(e, symbol, result, arguments);
    LLVM::CallOp impure = e.callExternal(symbol, result, arguments);
    impure->setAttr(kUserCodeAttr, e.getUnitAttr());
    return impure.getResult();
  };
  return operands.empty() ? Registers{call({})} : mapElements(operands, call);
}

} // namespace

Registers mapElements(ArrayRef<Registers> operands, ElementFn build) {
  Registers results;
  results.reserve(operands.front().size());
  SmallVector<Value, 4> elements(operands.size());
  for (size_t index : llvm::seq(operands.front().size())) {
    for (auto [element, registers] : llvm::zip(elements, operands))
      element = registers[index];
    results.push_back(build(elements));
  }
  return results;
}

Value callIntrinsic(Emitter &e, StringRef name, Type result, ValueRange arguments) {
  return LLVM::CallIntrinsicOp::create(e, result, e.getStringAttr(name), arguments).getResult(0);
}

Value callPure(Emitter &e, StringRef name, Type result, ValueRange arguments) {
  LLVM::CallOp call = e.callExternal(name, result, arguments);
  call->setAttr(kPureCallAttr, e.getUnitAttr());
  return call.getResult();
}

SmallVector<Registers> lowerElementwise(Emitter &e, Operation *op, ArrayRef<Registers> operands) {
  if (auto assembly = dyn_cast<ElementwiseInlineAsmOp>(op))
    return orThrow(lowerInlineAsm(e, assembly, operands));
  std::optional<Registers> result;
  if (auto call = dyn_cast<ExternElementwiseOp>(op)) {
    result = orThrow(lowerExternCall(e, call, operands));
  } else if (isa<arith::SelectOp>(op)) {
    result = lowerSelect(e, operands[0], operands[1], operands[2]);
  } else if (!operands.empty() && op->getNumResults() == 1) {
    result = lowerIntegerArithmetic(e, op, operands);
    if (!result)
      result = lowerCast(e, op, operands.front());
    if (!result)
      result = lowerFloatTest(e, op, operands);
    if (!result)
      result = lowerFloatArithmetic(e, op, operands);
  }
  if (!result)
    refuse(op, "has no lowering");
  return {std::move(*result)};
}

} // namespace mlir::triton
