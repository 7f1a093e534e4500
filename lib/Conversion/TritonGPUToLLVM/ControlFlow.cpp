// Loops and conditionals become blocks whose arguments are the threads' values.

#include "Threads.h"

namespace mlir::triton::gpu {
namespace {

unsigned countElements(Value value) {
  return isTile(value.getType()) ? getLayout(value).numRegisters() : 1;
}

/// Narrow elements cross from block to block in words.
bool isCarriedPacked(Value value) {
  unsigned width = getElementBitWidth(value.getType());
  return width > 1 && width < 32 && countElements(value) * width >= 32;
}

SmallVector<Type> getCarriedTypes(Emitter &emit, ValueRange values) {
  SmallVector<Type> types;
  for (Value value : values) {
    if (isCarriedPacked(value))
      types.append(countElements(value) * getElementBytes(value.getType()) / 4, emit.getI32Type());
    else
      types.append(countElements(value), convertElementType(value.getType()));
  }
  return types;
}

Registers flatten(Lowering &lowering, ValueRange values) {
  Registers carried;
  for (Value value : values) {
    Registers elements = lowering.getAll(value);
    llvm::append_range(carried, isCarriedPacked(value) ? lowering.emit.toWords(elements) : elements);
  }
  return carried;
}

/// Goes on in `block`, whose arguments are `values`.
void enter(Lowering &lowering, Block *block, ValueRange values) {
  Emitter &emit = lowering.emit;
  emit.continueIn(block);
  ValueRange rest = block->getArguments();
  for (Value value : values) {
    size_t count = getCarriedTypes(emit, value).size();
    ValueRange carried = rest.take_front(count);
    rest = rest.drop_front(count);
    lowering.set(value, isCarriedPacked(value)
                            ? emit.fromWords(carried, convertElementType(value.getType()),
                                             countElements(value))
                            : Registers(carried));
  }
}

Registers lowerToYield(Lowering &lowering, Block &body) {
  lowering.lowerBlock(body);
  return flatten(lowering, body.getTerminator()->getOperands());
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
  Value floor = emit.add(step, emit.integer(step.getType(), less == slt ? llvm::minIntN(width) : 0));
  Value last = emit.sub(emit.select(emit.icmp(less, upper, floor), floor, upper), step);

  Registers initial = flatten(lowering, op.getInitArgs());
  Block *body = emit.newBlock(getCarriedTypes(emit, op.getBody()->getArguments()), 1);
  Block *exit = emit.newBlock(getCarriedTypes(emit, op.getResults()));
  auto entry = LLVM::CondBrOp::create(emit, emit.icmp(less, lower, upper), body,
                                      withCounter(lower, initial), exit, initial);
  {
    Emitter::Nested nested(emit, entry, /*isLoop=*/true);
    enter(lowering, body, op.getBody()->getArguments());
    Registers next = lowerToYield(lowering, *op.getBody());
    Value counter = body->getArgument(0);
    Value again = emit.icmp(less, counter, last);
    LLVM::CondBrOp::create(emit, again, body, withCounter(emit.add(counter, step), next), exit, next);
  }
  enter(lowering, exit, op.getResults());
}

void lowerWhile(Lowering &lowering, scf::WhileOp op) {
  Emitter &emit = lowering.emit;
  Registers initial = flatten(lowering, op.getInits());
  Block *test = emit.newBlock(getCarriedTypes(emit, op.getBeforeArguments()), 1);
  Block *body = emit.newBlock(getCarriedTypes(emit, op.getAfterArguments()), 2);
  Block *exit = emit.newBlock(getCarriedTypes(emit, op.getResults()));
  {
    Emitter::Nested loop(emit, LLVM::BrOp::create(emit, initial, test), /*isLoop=*/true);
    enter(lowering, test, op.getBeforeArguments());
    lowering.lowerBlock(*op.getBeforeBody());
    Registers passed = flatten(lowering, op.getConditionOp().getArgs());
    Value holds = lowering.get(op.getConditionOp().getCondition());
    Emitter::Nested trip(emit, LLVM::CondBrOp::create(emit, holds, body, passed, exit, passed),
                         /*isLoop=*/false);
    enter(lowering, body, op.getAfterArguments());
    LLVM::BrOp::create(emit, lowerToYield(lowering, *op.getAfterBody()), test);
  }
  enter(lowering, exit, op.getResults());
}

void lowerIf(Lowering &lowering, scf::IfOp op) {
  Emitter &emit = lowering.emit;
  Block *exit = emit.newBlock(getCarriedTypes(emit, op.getResults()));
  Block *thenBlock = emit.newBlock({}, 1);
  Block *elseBlock = op.elseBlock() ? emit.newBlock({}, 1) : exit;
  auto entry = LLVM::CondBrOp::create(emit, lowering.get(op.getCondition()), thenBlock, elseBlock);
  for (auto [source, block] : {std::pair(op.thenBlock(), thenBlock), {op.elseBlock(), elseBlock}}) {
    if (!source)
      continue;
    Emitter::Nested nested(emit, entry, /*isLoop=*/false);
    emit.continueIn(block);
    LLVM::BrOp::create(emit, lowerToYield(lowering, *source), exit);
  }
  enter(lowering, exit, op.getResults());
}

} // namespace mlir::triton::gpu
