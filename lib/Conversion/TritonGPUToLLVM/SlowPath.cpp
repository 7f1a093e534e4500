#include "SlowPath.h"

#include "Elements/ElementOps.h"
#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {

SlowPath::SlowPath(Lowering &lowering, Operation *op, const GlobalAccessPlan &plan)
    : lowering(lowering), emit(lowering.emit), operands(*GlobalAccess::of(op)), plan(plan),
      skipped(emit.i1(true)) {
  if (!op->hasAttr(kDoubtedAttr) || plan.vector.empty())
    return;
  llvm::SetVector<Value> tiles;
  tiles.insert_range(ArrayRef{operands.pointer, operands.mask ? operands.mask : operands.pointer});
  for (size_t next = 0; next < tiles.size(); ++next) {
    Operation *source = tiles[next].getDefiningOp();
    if (!source || !isTile(tiles[next].getType()) ||
        !(isElementwise(source) || getSourceMap(source) || isa<ConvertLayoutOp>(source)))
      continue;
    tiles.insert_range(source->getOperands());
    if (!source->hasAttr(kDoubtedAttr))
      continue;
    Value dividend = source->getOperand(0);
    Value first = evaluate(dividend, emit.i32(0));
    Value last = evaluate(dividend, emit.i32(lowBits(getTileBits(dividend.getType()))));
    skipped = emit.bitAnd(skipped, emit.icmp(LLVM::ICmpPredicate::sge, emit.bitOr(first, last),
                                             emit.zero(first.getType())));
  }
}

Value SlowPath::evaluate(Value tile, Value offset, unsigned depth) {
  constexpr unsigned kDeepest = 100;
  if (lowering.axes[tile].constantBits() == lowBits(getTileBits(tile.getType())))
    return lowering.get(tile);
  if (Value known = evaluated.lookup({tile, offset}))
    return known;
  Operation *op = depth < kDeepest ? tile.getDefiningOp() : nullptr;
  Value element;
  if (auto range = dyn_cast_or_null<MakeRangeOp>(op)) {
    element = emit.add(offset, emit.i32(range.getStart()));
  } else if (std::optional<BitMatrix> map = op ? getSourceMap(op) : std::nullopt) {
    element = evaluate(op->getOperand(0), mapBits(emit, offset, *map), depth + 1);
  } else if (isa_and_nonnull<BitcastOp>(op) && isa<PointerType>(getElementTypeOrSelf(tile))) {
    element = evaluate(op->getOperand(0), offset, depth + 1);
  } else if (op && op->getNumOperands() > 0 && isIndexArithmetic(op)) {
    auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
      return Registers{evaluate(operand, offset, depth + 1)};
    });
    element = isa<AddPtrOp>(op) ? emit.advance(inputs[0][0], inputs[1][0],
                                               getElementBytes(getPointeeType(tile.getType())))
                                : lowerElementwise(emit, op, inputs)[0][0];
  } else {
    element = pick(tile, offset);
  }
  return evaluated[{tile, offset}] = element;
}

/// One of the elements that this thread holds in registers.
Value SlowPath::pick(Value tile, Value offset) {
  Bits varying = getLayout(tile).inRegisters() & ~lowering.axes[tile].constantBits();
  Value wanted = emit.bitAnd(offset, emit.i32(varying));
  Value element = lowering.get(tile);
  for (Bits held : subsetsOf(varying))
    element = emit.select(emit.icmp(LLVM::ICmpPredicate::eq, wanted, emit.i32(held)),
                          lowering.get(tile, held), element);
  return element;
}

/// Drops the first element of `words`, and appends `element`.
Registers SlowPath::shiftIn(ValueRange words, Value element) {
  Type type = words.front().getType();
  unsigned bits = 8 * plan.elementBytes;
  unsigned rest = type.getIntOrFloatBitWidth() - bits;
  Registers shifted(words.drop_front());
  shifted.push_back(emit.resize(element, type, /*isSigned=*/false));
  if (rest > 0)
    for (auto [next, word] : llvm::zip(shifted, words))
      next = emit.bitOr(emit.lshr(word, emit.integer(type, bits)),
                        emit.shl(next, emit.integer(type, rest)));
  return shifted;
}

Registers SlowPath::run(Bits repeated, const Registers &words,
                        function_ref<Value(const Element &)> access) {
  BitList order = plan.vector;
  llvm::append_range(order, splitBits(plan.layout.inRegisters() & ~unionOf(order) & ~repeated));
  auto trip = [&](Value count, ValueRange current) {
    Element element{emit.bitXor(mapThreadId(emit, plan.layout.threads()),
                                mapBits(emit, count, BitMatrix(order))),
                    {},
                    {},
                    {}};
    element.address = {evaluate(operands.pointer, element.offset), 0};
    element.mask = operands.mask ? evaluate(operands.mask, element.offset) : emit.i1(true);
    if (!current.empty())
      element.word =
          emit.resize(current.front(), emit.getIntegerType(std::max(16U, 8 * plan.elementBytes)),
                      /*isSigned=*/false);
    Value result = access(element);
    return current.empty() ? Registers() : shiftIn(current, result);
  };
  auto loop = [&] { return emit.repeat(1U << order.size(), words, trip); };
  return emit.when(emit.bitXor(skipped, emit.i1(true)), loop, words);
}

} // namespace mlir::triton::gpu
