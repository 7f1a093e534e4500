// The accesses get their own copy of what follows from a division, so that other users stay exact.
//
// Before: %r = arith.remsi %i, %n
//         tt.load(%p + %r); tt.store(%q, %r)
// After:  %r = arith.remsi %i, %n
//         %c = arith.remsi %i, %n {ttg.checked}
//         tt.load(%p + %c); tt.store(%q, %r)

#include "triton/Analysis/AxisInfo.h"
#include "triton/Analysis/Joins.h"
#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_CHECKINDEXDIVISIONPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

using Divisions = llvm::SmallSetVector<Operation *, 4>;
using Uses = SmallVector<OpOperand *>;

bool isDivision(Operation *op) { return isa<arith::DivSIOp, arith::RemSIOp>(op); }

/// Whether each element of the op's one tile follows from one element of each operand.
bool isPlain(Operation *op) {
  return op && op->getNumResults() == 1 && isTile(op->getResult(0).getType()) &&
         (op->hasTrait<OpTrait::Elementwise>() || getSourceMap(op)) && isMemoryEffectFree(op);
}

/// The operands that say which addresses an access touches.
Uses findAddressUses(FuncOp function) {
  Uses uses;
  function.walk([&](Operation *op) {
    std::optional<GlobalAccess> access = GlobalAccess::of(op);
    if (access && isTile(access->pointer.getType()))
      for (OpOperand &use : op->getOpOperands())
        if (use.getOperandNumber() == 0 || use.get() == access->mask)
          uses.push_back(&use);
  });
  return uses;
}

/// The tiles of pointers that enter a loop's or a branch's variable, if a kernel can do nothing
/// with a pointer but access it.
Uses findJoinedPointers(FuncOp function) {
  auto arePointers = [](Value tile) { return isa<PointerType>(getElementTypeOrSelf(tile)); };
  Uses uses;
  WalkResult walk = function.walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      if (!isTile(use.get().getType()) || !arePointers(use.get()))
        continue;
      if (!getJoinedValues(use).empty())
        uses.push_back(&use);
      else if (GlobalAccess::of(op) ? use.getOperandNumber() > 0
                                    : !isPlain(op) || !arePointers(op->getResult(0)))
        return WalkResult::interrupt();
    }
    return WalkResult::advance();
  });
  return walk.wasInterrupted() ? Uses() : uses;
}

llvm::SetVector<Operation *> findPlainSources(const Uses &uses) {
  llvm::SetVector<Operation *> sources;
  auto add = [&](Value tile) {
    if (isPlain(tile.getDefiningOp()))
      sources.insert(tile.getDefiningOp());
  };
  for (OpOperand *use : uses)
    add(use->get());
  for (size_t next = 0; next < sources.size(); ++next)
    llvm::for_each(sources[next]->getOperands(), add);
  return sources;
}

Divisions findDivisions(const Uses &uses) {
  Divisions divisions;
  for (Operation *op : findPlainSources(uses))
    if (isDivision(op))
      divisions.insert(op);
  return divisions;
}

llvm::SetVector<Operation *> findPlainUsers(const Divisions &divisions) {
  llvm::SetVector<Operation *> users(llvm::from_range, divisions);
  for (size_t next = 0; next < users.size(); ++next)
    users.insert_range(llvm::make_filter_range(users[next]->getUsers(), isPlain));
  return users;
}

/// Copies the ops that lead from `divisions` to `uses`, and gives the copies in program order.
/// Those of the divisions get `mark`. The uses that they do not reach are dropped from the list.
SmallVector<Operation *> copyForUses(FuncOp function, const Divisions &divisions, Uses &uses,
                                     StringRef mark) {
  llvm::SetVector<Operation *> users = findPlainUsers(divisions);
  llvm::SetVector<Operation *> sources = findPlainSources(uses);
  SmallVector<Operation *> copies;
  IRMapping mapping;
  function.walk([&](Operation *op) {
    if (!users.contains(op) || !sources.contains(op))
      return;
    copies.push_back(OpBuilder(op).clone(*op, mapping));
    if (divisions.contains(op))
      copies.back()->setAttr(mark, UnitAttr::get(op->getContext()));
  });
  llvm::erase_if(uses, [&](OpOperand *use) { return !mapping.contains(use->get()); });
  for (OpOperand *use : uses)
    use->set(mapping.lookup(use->get()));
  // The pipeliner would count the users that nothing needs.
  for (Operation *copy : llvm::reverse(copies))
    if (Operation *original = copy->getNextNode(); original->use_empty())
      original->erase();
  return copies;
}

/// Sends the elements of an access that follow from a negative dividend to an address that no
/// memory has. It takes no branch, which would keep `ptxas` from starting the loads together.
class Spoiler {
public:
  explicit Spoiler(FuncOp function) : builder(function.getLoc(), function.getContext()) {}

  /// Finds out where `op` follows from a negative dividend. Its operands have been followed.
  void follow(Operation *op) {
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    Value result = op->getResult(0);
    if (getSourceMap(op)) {
      Operation *moved = builder.clone(*op);
      moved->setDiscardableAttrs(builder.getDictionaryAttr({}));
      moved->setOperand(0, overflows.at(op->getOperand(0)));
      moved->getResult(0).setType(getI1SameShape(result.getType()));
      overflows[result] = moved->getResult(0);
    } else {
      bool isChecked = isDivision(op) && op->hasAttr(kCheckedAttr);
      Value inherited = anyOf(op->getOperands());
      overflows[result] = either(inherited, isChecked ? isNegative(op->getOperand(0)) : Value());
    }
  }

  void spoil(OpOperand &use) {
    Operation *op = use.getOwner();
    builder.setLoc(op->getLoc());
    builder.setInsertionPoint(op);
    std::optional<GlobalAccess> access = GlobalAccess::of(op);
    if (!access)
      return use.set(sendAway(use.get(), overflows.at(use.get())));
    if (!spoiled.insert(op).second)
      return;
    op->setOperand(0, sendAway(access->pointer, anyOf(op->getOperands())));
    if (access->mask)
      op->replaceUsesOfWith(access->mask, widen(access->mask, 0));
  }

private:
  Value sendAway(Value pointers, Value where) {
    constexpr int64_t kNowhere = int64_t(1) << 56;
    Type wide = withElementType(pointers.getType(), builder.getI64Type());
    Value far = number(wide, kNowhere);
    auto moved = AddPtrOp::create(builder, pointers,
                                  arith::SelectOp::create(builder, where, far, number(wide, 0)));
    moved->setAttr(kCheckedAttr, builder.getUnitAttr());
    return moved;
  }

  Value number(Type type, int64_t value) {
    Attribute element = builder.getIntegerAttr(getElementTypeOrSelf(type), value);
    return arith::ConstantOp::create(builder,
                                     DenseElementsAttr::get(cast<ShapedType>(type), element));
  }

  Value isNegative(Value dividend) {
    OpBuilder::InsertionGuard restore(builder);
    builder.setInsertionPointAfterValue(dividend);
    Value &test = signs[dividend];
    if (!test)
      test = arith::CmpIOp::create(builder, arith::CmpIPredicate::slt, dividend,
                                   number(dividend.getType(), 0));
    return test;
  }

  Value either(Value one, Value other) {
    if (!one || !other || one == other)
      return one ? one : other;
    return arith::OrIOp::create(builder, one, other);
  }

  Value anyOf(ValueRange tiles) {
    Value any;
    for (Value tile : tiles)
      any = either(any, overflows.lookup(tile));
    return any;
  }

  /// A part of a mask that follows from a negative dividend may be wrong, so it hides nothing.
  Value widen(Value mask, unsigned depth) {
    constexpr unsigned kDeepest = 8;
    auto both = mask.getDefiningOp<arith::AndIOp>();
    if (!both || !overflows.contains(mask) || depth == kDeepest)
      return either(mask, overflows.lookup(mask));
    Value left = widen(both.getLhs(), depth + 1);
    return arith::AndIOp::create(builder, left, widen(both.getRhs(), depth + 1));
  }

  ImplicitLocOpBuilder builder;
  DenseMap<Value, Value> overflows, signs;
  DenseSet<Operation *> spoiled;
};

/// The stored values that follow from `divisions`, if they can share the copy: nothing else needs
/// the exact results, and each dividend overflows as a whole, so that the stores keep their
/// vectors.
Uses findStoredValues(const Divisions &divisions, const Uses &addresses, const AxisAnalysis &axes) {
  for (Operation *division : divisions)
    if (const AxisInfo &dividend = axes[division->getOperand(0)];
        (dividend.findRun(64).bits | dividend.constantBits()) !=
        nereid::lowBits(dividend.strides.size()))
      return {};
  DenseSet<OpOperand *> isAddress(llvm::from_range, addresses);
  Uses values;
  for (Operation *op : findPlainUsers(divisions))
    for (OpOperand &use : op->getUses()) {
      if (isPlain(use.getOwner()) || isAddress.contains(&use))
        continue;
      if (!isa<StoreOp>(use.getOwner()))
        return {};
      values.push_back(&use);
    }
  return values;
}

/// For the dividends that only an overflow can make negative.
void checkIndices(FuncOp function) {
  Uses uses = findAddressUses(function);
  uses.append(findJoinedPointers(function));
  Divisions divisions = findDivisions(uses);
  if (divisions.empty())
    return;
  AxisAnalysis axes(function, {.presumeIndices = true});
  divisions.remove_if([&](Operation *division) { return !axes.isPresumed(division); });
  uses.append(findStoredValues(divisions, uses, axes));

  Spoiler spoiler(function);
  for (Operation *copy : copyForUses(function, divisions, uses, kCheckedAttr))
    spoiler.follow(copy);
  for (OpOperand *use : uses)
    spoiler.spoil(*use);
}

/// Whether every thread can compute any element of `tile`, in at most `steps` steps.
bool isComputable(Value tile, int &steps) {
  Operation *op = tile.getDefiningOp();
  if (!isTile(tile.getType()))
    return true;
  if (!op || --steps < 0)
    return false;
  if (SplatElementsAttr splat; isa<MakeRangeOp>(op) || matchPattern(op, m_Constant(&splat)))
    return true;
  return isPlain(op) && (getSourceMap(op) || isIndexArithmetic(op)) &&
         llvm::all_of(op->getOperands(),
                      [&](Value operand) { return isComputable(operand, steps); });
}

/// Whether vectors could rest on the dividend's sign, and its first and last elements tell that.
bool canDoubt(Operation *division, const AxisAnalysis &axes) {
  constexpr int64_t kLongestStride = int64_t(1) << 26;
  int steps = 64;
  const AxisInfo &x = axes[division->getOperand(0)];
  return !division->hasAttr(kCheckedAttr) && !x.isNonNegative() && x.width >= 32 &&
         x.findRun(axes[division->getOperand(1)].trailingZeros()).bits &&
         x.exact == nereid::lowBits(x.strides.size()) &&
         llvm::all_of(x.strides,
                      [](int64_t step) { return step >= 0 && step <= kLongestStride; }) &&
         isComputable(division->getOperand(0), steps);
}

/// For the dividends that a valid program may make negative.
void doubtDividends(FuncOp function) {
  Uses uses = findAddressUses(function);
  llvm::erase_if(uses, [](OpOperand *use) { return !isa<LoadOp, StoreOp>(use->getOwner()); });
  Divisions divisions = findDivisions(uses);
  if (llvm::all_of(divisions, [](Operation *op) { return op->hasAttr(kCheckedAttr); }))
    return;
  AxisAnalysis certain(function, {});
  divisions.remove_if([&](Operation *division) { return !canDoubt(division, certain); });
  if (divisions.empty())
    return;

  UnitAttr unit = UnitAttr::get(function.getContext());
  for (Operation *division : divisions)
    division->setAttr(kDoubtedAttr, unit);
  AxisAnalysis hoped(function, {});
  for (Operation *division : divisions)
    division->removeAttr(kDoubtedAttr);
  // Stores through one tile of pointers are ordered, so they all get the copy or none does.
  DenseSet<Value> widened;
  for (OpOperand *use : uses)
    if (GlobalAccess access = *GlobalAccess::of(use->getOwner());
        hoped.getVectorBits(access).size() > certain.getVectorBits(access).size())
      widened.insert(access.pointer);
  llvm::erase_if(uses,
                 [&](OpOperand *use) { return !widened.contains(use->getOwner()->getOperand(0)); });

  copyForUses(function, divisions, uses, kDoubtedAttr);
  for (OpOperand *use : uses)
    use->getOwner()->setAttr(kDoubtedAttr, unit);
}

struct CheckIndexDivision : impl::CheckIndexDivisionPassBase<CheckIndexDivision> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>()) {
      checkIndices(function);
      doubtDividends(function);
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
