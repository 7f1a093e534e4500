// Before: tt.load addptr(%x, %row * %stride), %mask {tt.check_offsets}
// After:  tt.assert(!%mask | the address equals that in 64 bits); the load

#include "TileBuilder.h"
#include "WideOffsets.h"

#include "triton/Analysis/Joins.h"
#include "triton/Dialect/Triton/IR/SourcePosition.h"
#include "triton/Dialect/Triton/Transforms/Passes.h"
#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include <set>

namespace mlir::triton {

#define GEN_PASS_DEF_TRITONCHECKOFFSETS
#include "triton/Dialect/Triton/Transforms/Passes.h.inc"

namespace {

constexpr size_t kMaxSearchedValues = 64;

/// Names the lines of the nearest 32-bit products and sums.
std::string describeWrap(Value pointer) {
  std::set<std::pair<std::string, unsigned>> lines;
  llvm::SetVector<Value> reached;
  reached.insert(pointer);
  for (size_t next = 0; next < std::min(reached.size(), kMaxSearchedValues); ++next) {
    Operation *op = reached[next].getDefiningOp();
    for (const Join &join :
         getJoins(op ? op : Value(reached[next]).getParentBlock()->getParentOp()))
      if (llvm::is_contained(join.outputs, reached[next]))
        for (OpOperand *input : join.inputs)
          reached.insert(input->get());
    if (!op)
      continue;
    reached.insert_range(getWidenedOperands(op));
    if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) &&
        getElementBitWidth(reached[next].getType()) == 32)
      if (std::vector<SourcePosition> chain = getCallChain(op->getLoc()); !chain.empty())
        lines.emplace(chain.front().file, chain.front().line);
  }
  std::string text = "overflow: the offset of this access has wrapped in 32 bits; convert its "
                     "terms with .to(tl.int64) before they are multiplied or added";
  for (const auto &[file, line] : lines)
    text += "\n  computed at " + file + ":" + std::to_string(line);
  return text;
}

struct CheckOffsets : impl::TritonCheckOffsetsBase<CheckOffsets> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      SmallVector<OpOperand *> pointers;
      function.walk([&](Operation *op) {
        if (op->removeAttr(kCheckOffsetsAttr) && gpu::GlobalAccess::of(op))
          pointers.push_back(&op->getOpOperand(0));
      });
      if (pointers.empty())
        continue;
      for (auto [pointer, wide] : llvm::zip_equal(pointers, widenOffsets(function, pointers)))
        if (wide)
          assertEqual(pointer->getOwner(), wide);
    }
  }

  static void assertEqual(Operation *op, Value wide) {
    TileBuilder builder(op);
    gpu::GlobalAccess access = *gpu::GlobalAccess::of(op);
    Type addresses = withElementType(wide.getType(), builder.getI64Type());
    Value holds = builder.make<arith::CmpIOp>(arith::CmpIPredicate::eq,
                                              builder.make<PtrToIntOp>(addresses, access.pointer),
                                              builder.make<PtrToIntOp>(addresses, wide));
    if (access.mask)
      holds =
          builder.make<arith::SelectOp>(access.mask, holds, builder.integer(holds.getType(), 1));
    AssertOp::create(builder, holds, describeWrap(access.pointer));
  }
};

} // namespace
} // namespace mlir::triton
