// Before: scf.for %i { body(%i) } {tt.loop_unroll_factor = 2}
// After:  scf.for %k { body(2 * %k); body(2 * %k + 1) }
//         scf.for { body of the trip that is left }

#include "TileBuilder.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONUNROLLLOOPS
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

int64_t countOps(Operation *root) {
  int64_t count = 0;
  root->walk([&](Operation *) { ++count; });
  return count;
}

/// The number of trips, as an unsigned value of the bounds' type, which it always fits.
Value getTripCount(TileBuilder &builder, scf::ForOp loop) {
  Value lower = loop.getLowerBound(), upper = loop.getUpperBound();
  Value one = builder.integer(lower.getType(), 1);
  Value last = builder.make<arith::SubIOp>(builder.make<arith::SubIOp>(upper, lower), one);
  Value trips =
      builder.make<arith::AddIOp>(builder.make<arith::DivUIOp>(last, loop.getStep()), one);
  Value runs = builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt, lower, upper);
  return builder.make<arith::SelectOp>(runs, trips, builder.integer(lower.getType(), 0));
}

/// A loop of `count` trips that each run `copies` trips of `loop`, starting at its trip `first`.
scf::ForOp buildGroups(TileBuilder &builder, scf::ForOp loop, Value first, Value count,
                       int64_t copies, ValueRange initial) {
  Type type = first.getType();
  Value start = builder.make<arith::AddIOp>(loop.getLowerBound(),
                                            builder.make<arith::MulIOp>(first, loop.getStep()));
  Value stride = builder.make<arith::MulIOp>(loop.getStep(), builder.integer(type, copies));
  auto buildBody = [&](OpBuilder &inside, Location loc, Value group, ValueRange arguments) {
    Value index = arith::MulIOp::create(inside, loc, group, stride);
    index = arith::AddIOp::create(inside, loc, start, index);
    SmallVector<Value> carried(arguments);
    for (int64_t copy = 0; copy < copies; ++copy) {
      IRMapping mapping;
      mapping.map(loop.getInductionVar(), index);
      mapping.map(loop.getRegionIterArgs(), carried);
      for (Operation &op : loop.getBody()->without_terminator())
        inside.clone(op, mapping);
      carried = llvm::map_to_vector(loop.getYieldedValues(),
                                    [&](Value value) { return mapping.lookupOrDefault(value); });
      index = arith::AddIOp::create(inside, loc, index, loop.getStep());
    }
    scf::YieldOp::create(inside, loc, carried);
  };
  auto groups = scf::ForOp::create(builder, builder.integer(type, 0), count,
                                   builder.integer(type, 1), initial, buildBody);
  groups->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  return groups;
}

void unroll(scf::ForOp loop, int64_t factor) {
  TileBuilder builder(loop);
  Value trips = getTripCount(builder, loop);
  Value size = builder.integer(trips.getType(), factor);
  Value count = builder.make<arith::DivUIOp>(trips, size);
  scf::ForOp groups = buildGroups(builder, loop, builder.integer(trips.getType(), 0), count, factor,
                                  loop.getInitArgs());
  scf::ForOp rest = buildGroups(builder, loop, builder.make<arith::MulIOp>(count, size),
                                builder.make<arith::RemUIOp>(trips, size), 1, groups.getResults());
  rest->setAttr(kLoopStagesAttr, builder.getI32IntegerAttr(1));
  loop->replaceAllUsesWith(rest);
  loop.erase();
}

struct UnrollLoopsPass : impl::TritonUnrollLoopsBase<UnrollLoopsPass> {
  void runOnOperation() override {
    int64_t total = countOps(getOperation());
    WalkResult result = getOperation().walk([&](scf::ForOp loop) {
      auto attr = dyn_cast_if_present<IntegerAttr>(loop->removeAttr(kLoopUnrollAttr));
      int64_t factor = attr ? attr.getValue().getSExtValue() : 1;
      if (std::optional<APInt> trips = loop.getStaticTripCount(); trips && factor > 1)
        factor = static_cast<int64_t>(trips->getLimitedValue(factor));
      if (factor <= 1)
        return WalkResult::advance();
      total += std::min(factor, kMaxKernelOps) * countOps(loop);
      if (total > kMaxKernelOps) {
        emitUserError(loop.getLoc())
            << "unrolling this loop " << factor << " times would give the kernel more than "
            << kMaxKernelOps << " operations; use a smaller loop_unroll_factor";
        return WalkResult::interrupt();
      }
      unroll(loop, factor);
      return WalkResult::advance();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::triton
