// Loops and conditionals become blocks whose arguments are the threads' values.

#include "RegisterGroups.h"

namespace mlir::triton::gpu {
namespace {

unsigned countElements(Value value) {
  return isTile(value.getType()) ? getLayout(value).numRegisters() : 1;
}

bool isCarriedPacked(Value value) {
  unsigned width = getElementBitWidth(value.getType());
  return width > 1 && width < 32 && countElements(value) * width >= 32;
}

/// Passes values from block to block. Narrow elements travel in words, grouped as they were in the
/// first values that were passed.
class Carrier {
public:
  Carrier(Lowering &lowering, ValueRange variables)
      : lowering(lowering), variables(variables), orders(variables.size()) {}

  SmallVector<Type> getTypes() const;
  Registers flatten(ValueRange values);
  /// Lowers `body`, and gives what its terminator passes on.
  Registers lowerToYield(Block &body);
  /// Binds `values` to the last arguments of `block`, and goes on there.
  void enter(Block *block, ValueRange values);

private:
  SmallVector<Type> getTypes(Value value) const;

  Lowering &lowering;
  ValueRange variables;
  /// For each packed variable, its registers in the order that they are packed in.
  SmallVector<SmallVector<Bits, 0>> orders;
};

SmallVector<Type> Carrier::getTypes(Value value) const {
  unsigned count = countElements(value);
  if (isCarriedPacked(value))
    return SmallVector<Type>(count * getElementBytes(value.getType()) / 4,
                             lowering.emit.getI32Type());
  return SmallVector<Type>(count, convertElementType(value.getType()));
}

SmallVector<Type> Carrier::getTypes() const {
  SmallVector<Type> types;
  for (Value variable : variables)
    llvm::append_range(types, getTypes(variable));
  return types;
}

Registers Carrier::flatten(ValueRange values) {
  Registers carried;
  for (auto [value, order] : llvm::zip(values, orders)) {
    Registers elements = lowering.getAll(value);
    if (isCarriedPacked(value)) {
      if (order.empty())
        order = spannedOffsets(0, findPackingOrder(elements));
      elements = lowering.emit.toWords(
          llvm::map_to_vector(order, [&](Bits reg) { return elements[reg]; }));
    }
    llvm::append_range(carried, elements);
  }
  return carried;
}

Registers Carrier::lowerToYield(Block &body) {
  lowering.lowerBlock(body);
  return flatten(body.getTerminator()->getOperands());
}

void Carrier::enter(Block *block, ValueRange values) {
  Emitter &emit = lowering.emit;
  emit.continueIn(block);
  ValueRange rest = block->getArguments().take_back(getTypes().size());
  for (auto [value, order] : llvm::zip(values, orders)) {
    Registers elements(rest.take_front(getTypes(value).size()));
    rest = rest.drop_front(elements.size());
    if (!order.empty()) {
      Registers packed =
          emit.fromWords(elements, convertElementType(value.getType()), order.size());
      elements.resize(order.size());
      for (auto [reg, element] : llvm::zip(order, packed))
        elements[reg] = element;
    }
    lowering.set(value, std::move(elements));
  }
}

Registers withCounter(Value counter, Registers carried) {
  carried.insert(carried.begin(), counter);
  return carried;
}

} // namespace

void lowerFor(Lowering &lowering, scf::ForOp op) {
  using enum LLVM::ICmpPredicate;
  Emitter &emit = lowering.emit;
  Value lower = lowering.get(op.getLowerBound());
  Value upper = lowering.get(op.getUpperBound());
  Value step = lowering.get(op.getStep());
  LLVM::ICmpPredicate less = op.getUnsignedCmp() ? ult : slt;

  // The test is at the end of a trip and before the increment, which could wrap: against the upper
  // bound less one step, saturating.
  unsigned width = step.getType().getIntOrFloatBitWidth();
  Value floor =
      emit.add(step, emit.integer(step.getType(), less == slt ? llvm::minIntN(width) : 0));
  Value last = emit.sub(emit.select(emit.icmp(less, upper, floor), floor, upper), step);

  Carrier carrier(lowering, op.getResults());
  Registers initial = carrier.flatten(op.getInitArgs());
  Block *body = emit.newBlock(ValueRange(withCounter(lower, initial)).getTypes(), 1);
  Block *exit = emit.newBlock(carrier.getTypes());
  auto entry = LLVM::CondBrOp::create(emit, emit.icmp(less, lower, upper), body,
                                      withCounter(lower, initial), exit, initial);
  {
    Emitter::Nested nested(emit, entry, /*isLoop=*/true);
    Value counter = body->getArgument(0);
    lowering.set(op.getInductionVar(), {counter});
    if (std::optional<APInt> trips = op.getStaticTripCount(), first = Emitter::constantValue(lower),
        stride = Emitter::constantValue(step);
        trips && first && stride)
      emit.ranges.assume(counter,
                         llvm::ConstantRange::getNonEmpty(
                             *first, *first + (trips->zextOrTrunc(width) - 1) * *stride + 1));
    carrier.enter(body, op.getRegionIterArgs());
    Registers next = carrier.lowerToYield(*op.getBody());
    Value again = emit.icmp(less, counter, last);
    LLVM::CondBrOp::create(emit, again, body, withCounter(emit.add(counter, step), next), exit,
                           next);
  }
  carrier.enter(exit, op.getResults());
}

void lowerWhile(Lowering &lowering, scf::WhileOp op) {
  Emitter &emit = lowering.emit;
  Carrier toTest(lowering, op.getBeforeArguments());
  Carrier fromTest(lowering, op.getResults());
  Registers initial = toTest.flatten(op.getInits());
  Block *test = emit.newBlock(toTest.getTypes(), 1);
  Block *body = emit.newBlock(fromTest.getTypes(), 2);
  Block *exit = emit.newBlock(fromTest.getTypes());
  {
    Emitter::Nested loop(emit, LLVM::BrOp::create(emit, initial, test), /*isLoop=*/true);
    toTest.enter(test, op.getBeforeArguments());
    lowering.lowerBlock(*op.getBeforeBody());
    Registers passed = fromTest.flatten(op.getConditionOp().getArgs());
    Value holds = lowering.get(op.getConditionOp().getCondition());
    Emitter::Nested trip(emit, LLVM::CondBrOp::create(emit, holds, body, passed, exit, passed),
                         /*isLoop=*/false);
    fromTest.enter(body, op.getAfterArguments());
    LLVM::BrOp::create(emit, toTest.lowerToYield(*op.getAfterBody()), test);
  }
  fromTest.enter(exit, op.getResults());
}

void lowerIf(Lowering &lowering, scf::IfOp op) {
  if (op->hasAttr(kProducerAttr))
    return lowerProducer(lowering, op);
  Emitter &emit = lowering.emit;
  Carrier carrier(lowering, op.getResults());
  Block *exit = emit.newBlock(carrier.getTypes());
  Block *thenBlock = emit.newBlock({}, 1);
  Block *elseBlock = op.elseBlock() ? emit.newBlock({}, 1) : exit;
  auto entry = LLVM::CondBrOp::create(emit, lowering.get(op.getCondition()), thenBlock, elseBlock);
  for (auto [source, block] : {std::pair(op.thenBlock(), thenBlock), {op.elseBlock(), elseBlock}}) {
    if (!source)
      continue;
    Emitter::Nested nested(emit, entry, /*isLoop=*/false);
    emit.continueIn(block);
    LLVM::BrOp::create(emit, carrier.lowerToYield(*source), exit);
  }
  carrier.enter(exit, op.getResults());
}

} // namespace mlir::triton::gpu
