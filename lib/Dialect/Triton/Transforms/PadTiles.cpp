// Before: tt.load %p : tensor<96x!tt.ptr<f32>>
// After:  tt.load %p, (range(128) < 96) : tensor<128x!tt.ptr<f32>>

#include "GuardRegions.h"
#include "Rearrange.h"

#include "triton/Dialect/Triton/Transforms/Passes.h"
#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include "mlir/IR/Matchers.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONPADTILES
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

using Extents = ArrayRef<int64_t>;

/// An op, with the shapes that its operands and then its results had.
struct Unpadded {
  Operation *op;
  SmallVector<Extents> shapes;
};

/// Whether each element of a padded tile lies within `extents`, along `axis` or else along all.
Value isInside(TileBuilder &builder, Extents extents, std::optional<unsigned> axis = {}) {
  auto type = RankedTensorType::get(llvm::map_to_vector(extents, padSize), builder.getI1Type());
  Value all = builder.integer(type, 1);
  for (auto [dim, size] : llvm::enumerate(extents)) {
    if (size == padSize(size) || dim != axis.value_or(dim))
      continue;
    Value positions = builder.range(padSize(size));
    Value inside = builder.make<arith::CmpIOp>(arith::CmpIPredicate::slt, positions,
                                               builder.integer(positions.getType(), size));
    for (unsigned other : llvm::seq<unsigned>(extents.size()))
      if (other != dim)
        inside = builder.make<ExpandDimsOp>(inside, other);
    all = builder.make<arith::AndIOp>(builder.make<BroadcastOp>(type, inside), all);
  }
  return all;
}

Value zeroBeyond(TileBuilder &builder, Value tile, Extents extents, unsigned axis) {
  Value zero = builder.make<arith::ConstantOp>(builder.getZeroAttr(tile.getType()));
  return matchPattern(tile, m_PosZeroFloat()) || matchPattern(tile, m_Zero())
             ? zero
             : builder.make<arith::SelectOp>(isInside(builder, extents, axis), tile, zero);
}

class Padder {
public:
  explicit Padder(unsigned threads) : threads(threads) {}
  LogicalResult adapt(Operation *op, ArrayRef<Extents> shapes);

private:
  bool loadZeros(Value tile, SmallVector<int64_t> extents, unsigned axis);
  void adaptDot(DotOp dot, Extents a, Extents b);

  unsigned threads;
  /// The loads that leave their padding out.
  DenseMap<Operation *, Extents> loads;
};

/// Makes the padding of `tile` zero along `axis`, if it comes from a load that can do so for free.
bool Padder::loadZeros(Value tile, SmallVector<int64_t> extents, unsigned axis) {
  Operation *op = tile.getDefiningOp();
  if (isa_and_nonnull<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, FpToFpOp, BitcastOp>(op))
    return loadZeros(op->getOperand(0), extents, axis);
  if (auto trans = dyn_cast_if_present<TransOp>(op)) {
    SmallVector<int64_t> before(extents);
    for (auto [from, size] : llvm::zip_equal(trans.getOrder(), extents))
      before[from] = size;
    return loadZeros(trans.getSrc(), before, trans.getOrder()[axis]);
  }
  if (loads.lookup(op) != Extents(extents))
    return false;
  auto load = cast<LoadOp>(op);
  TileBuilder builder(load);
  load.getOtherMutable().assign(
      load.getOther() ? zeroBeyond(builder, load.getOther(), extents, axis)
                      : builder.make<arith::ConstantOp>(builder.getZeroAttr(tile.getType())));
  return true;
}

void Padder::adaptDot(DotOp dot, Extents a, Extents b) {
  TileBuilder builder(dot);
  unsigned rows = a.size() - 2, columns = rows + 1;
  for (auto [use, extents, axis] :
       {std::tuple{&dot.getAMutable(), a, columns}, {&dot.getBMutable(), b, rows}})
    if (extents[axis] != padSize(extents[axis]) &&
        !loadZeros(use->get(), llvm::to_vector(extents), axis))
      use->set(zeroBeyond(builder, use->get(), extents, axis));
  dot->setAttr(kExtentsAttr, builder.getDenseI64ArrayAttr({a[rows], b[columns], b[rows]}));
}

LogicalResult Padder::adapt(Operation *op, ArrayRef<Extents> shapes) {
  TileBuilder builder(op);
  auto replace = [&](Value value) {
    op->getResult(0).replaceAllUsesWith(value);
    op->erase();
  };
  auto assembly = dyn_cast<ElementwiseInlineAsmOp>(op);
  bool isSeen = assembly ? !assembly.getPure() || assembly.getAsmString().contains('[')
                         : isa<ExternElementwiseOp>(op) && !isMemoryEffectFree(op);
  if (isSeen && assembly && assembly.getPackedElement() > 1)
    return emitUserError(op->getLoc()) << "inline assembly that touches memory or has side effects "
                                          "needs pack=1, unless the tile's sizes are powers of 2";
  if (isSeen || isa<MapElementwiseOp>(op)) {
    guardElementwise(op, isInside(builder, shapes.back()));
    return success();
  }
  TypeSwitch<Operation *>(op)
      .Case([&](arith::ConstantOp constant) {
        constant.setValueAttr(cast<SplatElementsAttr>(constant.getValue())
                                  .resizeSplat(cast<ShapedType>(constant.getType())));
      })
      .Case([&](MakeRangeOp range) {
        replace(builder.with<arith::AddIOp>(builder.range(padSize(shapes[0][0])),
                                            range.getStartAttr().getInt()));
      })
      .Case<LoadOp, StoreOp, AtomicRMWOp, AtomicCASOp, HistogramOp>([&](auto access) {
        Value inside = isInside(builder, shapes[0]), mask = access.getMask();
        access.getMaskMutable().assign(mask ? builder.make<arith::AndIOp>(mask, inside) : inside);
        if (isa<LoadOp>(op))
          loads[op] = shapes[0];
        // Stores that differ in shape keep their order, even if they are padded to one.
        if (isa<StoreOp>(op))
          op->setAttr(kExtentsAttr, builder.getDenseI64ArrayAttr(shapes[0]));
      })
      .Case<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp, arith::CeilDivSIOp,
            arith::CeilDivUIOp, arith::FloorDivSIOp>([&](auto division) {
        Value divisor = division.getRhs();
        if (!matchPattern(divisor, m_Constant()) && !divisor.getDefiningOp<SplatOp>())
          op->setOperand(1, builder.make<arith::SelectOp>(isInside(builder, shapes[0]), divisor,
                                                          builder.integer(divisor.getType(), 1)));
      })
      .Case([&](AssertOp check) {
        Value holds = check.getCondition();
        op->setOperand(0, builder.make<arith::SelectOp>(isInside(builder, shapes[0]), holds,
                                                        builder.integer(holds.getType(), 1)));
      })
      .Case([&](PrintOp) {
        SmallVector<int64_t> all;
        for (Extents extents : shapes)
          llvm::append_range(all, extents);
        op->setAttr(kExtentsAttr, builder.getDenseI64ArrayAttr(all));
      })
      .Case<ReduceOp, ScanOp>([&](auto combining) {
        // Padding comes last along the axis, and so reaches no element of a forward scan.
        auto scan = dyn_cast<ScanOp>(op);
        int64_t size = shapes[0][combining.getAxis()];
        if (!isPure(op))
          guardCombiner(op, isInside(builder, shapes[0]));
        else if (size != padSize(size) && (!scan || scan.getReverse()))
          guardCombiner(op, isInside(builder, shapes[0], combining.getAxis()));
      })
      .Case([&](DotOp dot) { adaptDot(dot, shapes[0], shapes[1]); })
      .Case([&](ReshapeOp reshape) {
        replace(expandReshape(reshape, shapes[0], shapes[1], threads));
      })
      .Case([&](SliceOp slice) { replace(expandSlice(slice, threads)); });
  return success();
}

struct PadTiles : impl::TritonPadTilesBase<PadTiles> {
  void runOnOperation() override {
    SmallVector<Unpadded> ops;
    getOperation().walk([&](Operation *op) {
      if (isa<SliceOp>(op) || llvm::any_of(op->getOperandTypes(), needsPadding) ||
          llvm::any_of(op->getResultTypes(), needsPadding)) {
        ops.push_back({op, llvm::map_to_vector(op->getOperandTypes(), getShape)});
        llvm::append_range(ops.back().shapes, llvm::map_range(op->getResultTypes(), getShape));
      }
    });
    if (ops.empty())
      return markAllAnalysesPreserved();

    auto pad = [](Value value) {
      if (auto tile = dyn_cast<RankedTensorType>(value.getType()))
        value.setType(tile.clone(llvm::map_to_vector(tile.getShape(), padSize)));
    };
    getOperation().walk([&](Block *block) {
      llvm::for_each(block->getArguments(), pad);
      for (Operation &op : *block)
        llvm::for_each(op.getResults(), pad);
    });
    Padder padder(gpu::Launch(getOperation()).numThreads());
    for (auto &[op, shapes] : ops)
      if (failed(padder.adapt(op, shapes)))
        return signalPassFailure();

    OpPassManager cleanUp(ModuleOp::getOperationName());
    buildCleanUp(cleanUp);
    if (failed(runPipeline(cleanUp, getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::triton
