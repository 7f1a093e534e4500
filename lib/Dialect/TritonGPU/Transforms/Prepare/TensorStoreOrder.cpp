#include "TensorStoreOrder.h"

#include "mlir/IR/Matchers.h"

namespace mlir::triton::gpu {
namespace {

/// An offset as `variable * factor + constant`. The variable may be null.
struct Offset {
  Value variable;
  int64_t factor = 1;
  int64_t constant = 0;
};

std::optional<int32_t> getConstant(Value value) {
  APInt known;
  return matchPattern(value, m_ConstantInt(&known)) ? std::optional(known.getSExtValue())
                                                    : std::nullopt;
}

Offset splitOffset(Value value) {
  if (std::optional<int32_t> constant = getConstant(value))
    return {Value(), 0, *constant};
  Offset offset{value};
  if (auto add = value.getDefiningOp<arith::AddIOp>(); add && getConstant(add.getRhs()))
    offset = {add.getLhs(), 1, *getConstant(add.getRhs())};
  if (auto mul = offset.variable.getDefiningOp<arith::MulIOp>(); mul && getConstant(mul.getRhs()))
    offset = {mul.getLhs(), *getConstant(mul.getRhs()), offset.constant};
  return offset;
}

ValueRange getIndices(Operation *store) { return store->getOperands().drop_front(2); }

ArrayRef<int64_t> getBlockShape(Operation *store) {
  return cast<TensorDescType>(store->getOperand(0).getType()).getBlockType().getShape();
}

/// For two stores through one descriptor, in one trip of the loops around both.
bool areApart(Operation *one, Operation *other) {
  return llvm::any_of(llvm::zip(getIndices(one), getIndices(other), getBlockShape(one)),
                      [](auto axis) {
                        Offset first = splitOffset(std::get<0>(axis));
                        Offset second = splitOffset(std::get<1>(axis));
                        return first.variable == second.variable && first.factor == second.factor &&
                               std::abs(first.constant - second.constant) >= std::get<2>(axis);
                      });
}

/// Whether each trip of `loop` stores a block of its own.
bool movesOn(Operation *store, Operation *loop) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  if (!counted || !counted.isDefinedOutsideOfLoop(store->getOperand(0)))
    return false;
  return llvm::any_of(llvm::zip(getIndices(store), getBlockShape(store)), [&](auto axis) {
    auto [index, extent] = axis;
    if (auto add = index.template getDefiningOp<arith::AddIOp>())
      for (unsigned side : {0, 1})
        if (counted.isDefinedOutsideOfLoop(add->getOperand(side)))
          index = add->getOperand(1 - side);
    Offset offset = splitOffset(index);
    return offset.variable == counted.getInductionVar() &&
           std::abs(offset.factor) * getConstant(counted.getStep()).value_or(1) >= extent;
  });
}

Operation *getLoop(Operation *op) { return op->getParentOfType<LoopLikeOpInterface>(); }

/// Whether `earlier` may run in an earlier trip of a loop and touch the block of `later`.
bool mayMeetAcrossTrips(Operation *earlier, Operation *later) {
  for (Operation *loop = getLoop(later); loop; loop = getLoop(loop))
    if (loop->isAncestor(earlier) && (earlier != later || !movesOn(later, loop)))
      return true;
  return false;
}

} // namespace

DenseSet<Operation *> findWaitingStores(ArrayRef<Operation *> stores, const PointerRoots &roots) {
  // Each store is compared with all that may be under way. A rare needless wait bounds that work.
  constexpr size_t kMostCompared = 256;
  DenseSet<Operation *> waiting;
  // The stores from here on are all that can be under way, while in the same block.
  std::optional<size_t> sinceWait;
  for (auto [position, store] : llvm::enumerate(stores)) {
    if (sinceWait && (stores[*sinceWait]->getBlock() != store->getBlock() ||
                      stores[position - 1]->getBlock() != store->getBlock()))
      sinceWait.reset();
    ArrayRef<Operation *> rivals =
        sinceWait ? stores.slice(*sinceWait, position - *sinceWait) : stores;
    auto conflicts = [&, store = store, position = position](Operation *const &other) {
      if ((isa<DescriptorReduceOp>(other) && isa<DescriptorReduceOp>(store)) ||
          !roots.of(other->getOperand(0)).anyCommon(roots.of(store->getOperand(0))))
        return false;
      bool comesFirst = &other < &stores[position];
      return (!sinceWait && mayMeetAcrossTrips(other, store)) ||
             (comesFirst &&
              (other->getOperand(0) != store->getOperand(0) || !areApart(other, store)));
    };
    if (rivals.size() > kMostCompared || llvm::any_of(rivals, conflicts)) {
      waiting.insert(store);
      sinceWait = position;
    }
  }
  return waiting;
}

} // namespace mlir::triton::gpu
