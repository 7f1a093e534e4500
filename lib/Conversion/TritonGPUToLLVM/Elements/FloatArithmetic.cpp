// Arithmetic and functions on floats. Each op is an instruction that NVPTX has, or a call of
// libdevice: never one of LLVM's intrinsics for the host's math library.

#include "ElementOps.h"

#include "triton/Dialect/TritonGPU/IR/Marks.h"

#include <numbers>

namespace mlir::triton {
namespace {

using Operands = ArrayRef<Value>;

/// The function of libdevice for `op`, without the `f` that ends the name of its f32 form.
StringRef getLibraryName(Operation *op) {
  if (isa<math::AcosOp, math::AcoshOp, math::AsinOp, math::AsinhOp, math::AtanOp, math::Atan2Op,
          math::AtanhOp, math::CbrtOp, math::CosOp, math::CoshOp, math::ErfOp, math::ErfcOp,
          math::ExpOp, math::Exp2Op, math::ExpM1Op, math::LogOp, math::Log10Op, math::Log1pOp,
          math::Log2Op, math::RoundOp, math::RsqrtOp, math::SinOp, math::SinhOp, math::TanOp,
          math::TanhOp>(op))
    return op->getName().stripDialect();
  if (isa<math::PowFOp>(op))
    return "pow";
  // LLVM's `frem` subtracts a rounded quotient, which is far off when the quotient is large.
  return isa<arith::RemFOp>(op) ? "fmod" : "";
}

class FloatLowering {
public:
  FloatLowering(Emitter &emitter, Operation *op, ArrayRef<Registers> operands)
      : e(emitter), op(op), operands(operands), type(getElementTypeOrSelf(op->getResult(0))) {}

  std::optional<Registers> lower() {
    return TypeSwitch<Operation *, std::optional<Registers>>(op)
        .Case([&](arith::AddFOp) { return native<LLVM::FAddOp>(); })
        .Case([&](arith::SubFOp) { return native<LLVM::FSubOp>(); })
        .Case([&](arith::MulFOp) {
          return op->hasAttr(kRoundedAttr)
                     ? inOwnType([&](Operands x) { return multiplyAndRound(x); })
                     : native<LLVM::FMulOp>();
        })
        .Case([&](math::FmaOp) { return native<LLVM::FMAOp>(); })
        .Case([&](arith::MaxNumFOp) { return native<LLVM::MaxNumOp>(); })
        .Case([&](arith::MinNumFOp) { return native<LLVM::MinNumOp>(); })
        .Case([&](arith::MaximumFOp) { return native<LLVM::MaximumOp>(); })
        .Case([&](arith::MinimumFOp) { return native<LLVM::MinimumOp>(); })
        .Case([&](arith::NegFOp) { return changeSign<LLVM::FNegOp>(&Emitter::bitXor, 0x80); })
        .Case([&](math::AbsFOp) { return changeSign<LLVM::FAbsOp>(&Emitter::bitAnd, 0x7f); })
        .Case([&](ClampFOp clamp) {
          return clamp.getPropagateNan() == PropagateNan::All
                     ? clampWith<LLVM::MaximumOp, LLVM::MinimumOp>()
                     : clampWith<LLVM::MaxNumOp, LLVM::MinNumOp>();
        })
        .Case([&](math::CopySignOp) { return wide<LLVM::CopySignOp>(); })
        .Case([&](math::FloorOp) { return wide<LLVM::FFloorOp>(); })
        .Case([&](math::CeilOp) { return wide<LLVM::FCeilOp>(); })
        .Case([&](math::TruncOp) { return wide<LLVM::FTruncOp>(); })
        .Case([&](math::RoundEvenOp) { return wide<LLVM::RoundEvenOp>(); })
        .Case([&](PreciseDivFOp) { return precise<LLVM::FDivOp>("llvm.nvvm.div.rn.f"); })
        .Case([&](PreciseSqrtOp) { return precise<LLVM::SqrtOp>("llvm.nvvm.sqrt.rn.f"); })
        .Default([&](Operation *) { return type.isF64() ? lowerF64() : lowerApproximation(); });
  }

private:
  std::optional<Registers> lowerF64() {
    if (isa<arith::DivFOp>(op))
      return wide<LLVM::FDivOp>();
    return isa<math::SqrtOp>(op) ? wide<LLVM::SqrtOp>() : callLibrary();
  }

  /// The ops that the hardware approximates on f32.
  std::optional<Registers> lowerApproximation() {
    std::string flush = e.module()->hasAttr(kKeepSubnormalsAttr) ? "" : ".ftz";
    return TypeSwitch<Operation *, std::optional<Registers>>(op)
        .Case([&](arith::DivFOp) { return inF32([&](Operands x) { return divide(x[0], x[1]); }); })
        .Case([&](math::SqrtOp) { return intrinsic("llvm.nvvm.sqrt.approx" + flush + ".f"); })
        .Case([&](math::RsqrtOp) { return intrinsic("llvm.nvvm.rsqrt.approx" + flush + ".f"); })
        .Case([&](math::Exp2Op) { return intrinsic("llvm.nvvm.ex2.approx" + flush); })
        .Case([&](math::ExpOp) {
          Value log2e = e.constant(e.getF32FloatAttr(std::numbers::log2e_v<float>));
          return inF32([&](Operands x) {
            return callIntrinsic(e, "llvm.nvvm.ex2.approx", e.getF32Type(),
                                 LLVM::FMulOp::create(e, x[0], log2e).getResult());
          });
        })
        .Default([&](Operation *) { return callLibrary(); });
  }

  /// Neither LLVM nor `ptxas` fuses an instruction that names its rounding.
  Value multiplyAndRound(Operands x) {
    Type own = x[0].getType();
    if (own.isF32() || own.isF64())
      return callIntrinsic(e, own.isF32() ? "llvm.nvvm.mul.rn.f" : "llvm.nvvm.mul.rn.d", own, x);
    bool isPair = isa<VectorType>(own);
    Type word = e.getIntegerType(isPair ? 32 : 16);
    Registers operands{e.bitcast(x[0], word), e.bitcast(x[1], word)};
    std::string suffix = std::string(type.isF16() ? ".rn.f16" : ".rn.bf16") + (isPair ? "x2" : "");
    std::string text = "mul" + suffix + " $0, $1, $2;";
    if (type.isBF16() && !e.target.hasBf16Arithmetic) {
      text = "{ .reg .b" + std::to_string(word.getIntOrFloatBitWidth()) + " zero; mov.b" +
             (isPair ? "32 zero, 0x80008000; fma" : "16 zero, 0x8000; fma") + suffix +
             " $0, $1, $2, zero; }";
    }
    return e.bitcast(e.ptx(text, word, operands, Emitter::Effects::None).front(), own);
  }

  Value divide(Value dividend, Value divisor) {
    APFloat known(0.0F), inverse(0.0F);
    if (matchPattern(divisor, m_ConstantFloat(&known)) && known.getExactInverse(&inverse))
      return LLVM::FMulOp::create(e, dividend, e.constant(e.getFloatAttr(e.getF32Type(), inverse)));
    return callIntrinsic(e, "llvm.nvvm.div.full", e.getF32Type(), {dividend, divisor});
  }

  std::optional<Registers> callLibrary() {
    StringRef name = getLibraryName(op);
    if (name.empty())
      return std::nullopt;
    std::string symbol = ("__nv_" + name + (type.isF64() ? "" : "f")).str();
    return inF32([&](Operands x) { return callPure(e, symbol, x[0].getType(), x); });
  }

  /// Applies `build` in f32, or in f64 if that is the type.
  Registers inF32(ElementFn build) {
    Type compute = type.isF64() ? type : e.getF32Type();
    auto widened = llvm::map_to_vector(
        operands, [&](const Registers &values) { return convertFloats(e, values, type, compute); });
    return convertFloats(e, mapElements(widened, build), compute, type);
  }

  /// Applies `build` in the type itself, to two 16-bit floats at a time.
  Registers inOwnType(ElementFn build) {
    if (type.isFloat(8))
      return inF32(build);
    size_t count = operands.front().size();
    if (!type.isFloat(16) || count % 2 != 0)
      return mapElements(operands, build);
    Registers results;
    for (size_t index = 0; index < count; index += 2) {
      auto pairs = llvm::map_to_vector(
          operands, [&](ArrayRef<Value> values) { return e.pack(values.slice(index, 2)); });
      results.append(e.unpack(build(pairs)));
    }
    return results;
  }

  template <typename Op>
  Value create(Operands x) {
    return Op::create(e, TypeRange(x[0].getType()), x);
  }

  template <typename Op>
  Registers native() {
    return inOwnType([&](Operands x) { return create<Op>(x); });
  }

  template <typename Op>
  Registers wide() {
    return inF32([&](Operands x) { return create<Op>(x); });
  }

  Registers intrinsic(const std::string &name) {
    return inF32([&](Operands x) { return callIntrinsic(e, name, e.getF32Type(), x); });
  }

  template <typename F64Op>
  Registers precise(const std::string &f32Intrinsic) {
    return type.isF64() ? wide<F64Op>() : intrinsic(f32Intrinsic);
  }

  template <typename Op>
  Registers changeSign(Value (Emitter::*onBits)(Value, Value), int64_t mask) {
    if (!type.isFloat(8))
      return native<Op>();
    return mapElements(
        operands, [&](Operands x) { return (e.*onBits)(x[0], e.integer(e.getI8Type(), mask)); });
  }

  template <typename Max, typename Min>
  Registers clampWith() {
    return inOwnType([&](Operands x) { return create<Min>({create<Max>({x[0], x[1]}), x[2]}); });
  }

  Emitter &e;
  Operation *op;
  ArrayRef<Registers> operands;
  Type type;
};

} // namespace

std::optional<Registers> lowerFloatArithmetic(Emitter &emitter, Operation *op,
                                              ArrayRef<Registers> operands) {
  return FloatLowering(emitter, op, operands).lower();
}

} // namespace mlir::triton
