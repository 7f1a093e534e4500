// Before: scf.for %lb to %ub { %x = tt.load %p; ... }
// After:  %x = tt.load %p, %lb < %ub
//         scf.for %lb to %ub { ... }

#include "TileBuilder.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONLICM
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

/// MLIR lets remainders be speculated whatever their divisor.
bool mayTrap(Operation *root) {
  auto isUnsafeRemainder = [](Operation *op) {
    APInt divisor;
    return isa<arith::RemSIOp, arith::RemUIOp>(op) &&
           !(matchPattern(op->getOperand(1), m_ConstantInt(&divisor)) &&
             divisor.isStrictlyPositive());
  };
  return !isSpeculatable(root) || hasOp(root, isUnsafeRemainder);
}

bool onlyReads(Operation *loop) {
  std::optional<SmallVector<MemoryEffects::EffectInstance>> effects = getEffectsRecursively(loop);
  return effects && llvm::all_of(*effects, [](const MemoryEffects::EffectInstance &effect) {
           return isa<MemoryEffects::Read>(effect.getEffect());
         });
}

bool isKnownToRun(scf::ForOp loop) {
  std::optional<APInt> trips = loop.getStaticTripCount();
  return trips && !trips->isZero();
}

/// Masks `load`, which stands before `loop`, so that it reads only if the loop runs.
void maskByEntry(LoadOp load, scf::ForOp loop) {
  TileBuilder builder(load);
  Value runs = builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt, loop.getLowerBound(),
                                           loop.getUpperBound());
  Value mask = builder.splatLike(runs, load.getType());
  if (load.getMask())
    mask = builder.make<arith::AndIOp>(load.getMask(), mask);
  load.getMaskMutable().assign(mask);
}

void hoistInvariants(LoopLikeOpInterface loop) {
  auto counted = dyn_cast<scf::ForOp>(*loop);
  bool runs = counted && isKnownToRun(counted);
  bool readOnly = counted && onlyReads(loop);
  auto canHoist = [&](Operation *op, Region *) {
    if (isa<LoadOp>(op))
      return readOnly;
    // An assert earlier in the body may be what keeps a divisor from being zero.
    return isMemoryEffectFree(op) && (!mayTrap(op) || (runs && readOnly));
  };
  moveLoopInvariantCode(
      loop.getLoopRegions(),
      [&](Value value, Region *) { return loop.isDefinedOutsideOfLoop(value); }, canHoist,
      [&](Operation *op, Region *) {
        loop.moveOutOfLoop(op);
        if (auto load = dyn_cast<LoadOp>(op); load && !runs)
          maskByEntry(load, counted);
      });
}

struct LICMPass : impl::TritonLICMBase<LICMPass> {
  void runOnOperation() override {
    getOperation().walk([](LoopLikeOpInterface loop) {
      if (!loop->hasAttr(kLoopDisableLICMAttr))
        hoistInvariants(loop);
    });
  }
};

} // namespace
} // namespace mlir::triton
