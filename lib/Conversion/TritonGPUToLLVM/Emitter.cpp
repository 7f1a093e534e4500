#include "Emitter.h"

#include "triton/Dialect/TritonGPU/IR/Dialect.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::triton {
namespace {

constexpr unsigned kGlobalAddressSpace = 1;

unsigned storageBits(Type type) {
  if (isa<LLVM::LLVMPointerType>(type))
    return 64;
  if (auto vector = dyn_cast<VectorType>(type))
    return vector.getNumElements() * vector.getElementTypeBitWidth();
  return type.getIntOrFloatBitWidth();
}

char registerClass(Type type) {
  if (type.isF32())
    return 'f';
  if (type.isF64())
    return 'd';
  switch (storageBits(type)) {
  case 1:
    return 'b';
  case 16:
    return 'h';
  case 32:
    return 'r';
  default:
    return 'l';
  }
}

bool isConstantLike(Value value) {
  return isa_and_nonnull<LLVM::ConstantOp, LLVM::PoisonOp, LLVM::ZeroOp>(value.getDefiningOp());
}

/// Commutative ops keep a constant on the right.
std::optional<APInt> constantToRight(Value &lhs, Value &rhs) {
  if (Emitter::constantValue(lhs))
    std::swap(lhs, rhs);
  return Emitter::constantValue(rhs);
}

/// The hardware shifts by any amount, but LLVM makes poison of a constant one that is too large.
bool shiftsAllOut(Value amount) {
  std::optional<APInt> known = Emitter::constantValue(amount);
  return known && known->uge(known->getBitWidth());
}

/// The vector that `elements` were unpacked from, if they are all of it, in order.
Value unpackedFrom(ValueRange elements) {
  Value source;
  for (auto [index, element] : llvm::enumerate(elements)) {
    auto extract = element.getDefiningOp<LLVM::ExtractElementOp>();
    if (!extract || (source && extract.getVector() != source))
      return {};
    std::optional<APInt> position = Emitter::constantValue(extract.getPosition());
    if (!position || *position != index)
      return {};
    source = extract.getVector();
  }
  bool isWhole = cast<VectorType>(source.getType()).getNumElements() == int64_t(elements.size());
  return isWhole ? source : Value();
}

} // namespace

void refuse(Operation *op, StringRef reason) {
  op->emitOpError(reason);
  throw LoweringFailed();
}

Type convertElementType(Type type) {
  type = getElementTypeOrSelf(type);
  if (isa<gpu::TensorMapType>(type))
    return LLVM::LLVMPointerType::get(type.getContext());
  if (isa<PointerType>(type))
    return LLVM::LLVMPointerType::get(type.getContext(), kGlobalAddressSpace);
  if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() == 8)
    return IntegerType::get(type.getContext(), 8);
  return type;
}

Emitter::Emitter(LLVM::LLVMFuncOp kernel, const nereid::TargetInfo &target)
    : ImplicitLocOpBuilder(kernel.getLoc(), kernel.getContext()), target(target), kernel(kernel) {
  scopes.push_back({nullptr, false, {}});
  setInsertionPointToEnd(&kernel.getBody().front());
}

//===-- Scopes and value numbering --===//

Emitter::Nested::Nested(Emitter &emitter, Operation *entry, bool isLoop) : emitter(emitter) {
  emitter.scopes.push_back({entry, isLoop, {}});
  ++emitter.currentDepth;
}

Emitter::Nested::~Nested() {
  for (const Key &key : emitter.scopes.back().numbered)
    emitter.values.erase(key);
  emitter.scopes.pop_back();
  --emitter.currentDepth;
}

Emitter::Outer::Outer(Emitter &emitter, unsigned depth)
    : emitter(emitter), restore(emitter), savedDepth(emitter.currentDepth) {
  if (depth >= savedDepth)
    return;
  emitter.setInsertionPoint(emitter.scopes[depth + 1].entry);
  emitter.currentDepth = depth;
}

Emitter::Outer::~Outer() { emitter.currentDepth = savedDepth; }

Block *Emitter::newBlock(TypeRange arguments, unsigned levelsDown) {
  Block *block = &kernel.getBody().emplaceBlock();
  for (Type type : arguments)
    block->addArgument(type, getLoc());
  blockDepth[block] = currentDepth + levelsDown;
  return block;
}

void Emitter::continueIn(Block *block) {
  block->moveBefore(&kernel.getBody(), kernel.getBody().end());
  setInsertionPointToEnd(block);
}

Value Emitter::numbered(const Key &key, function_ref<Value()> build) {
  if (Value known = values.lookup(key); known && depthOf(known) <= currentDepth)
    return known;
  unsigned needed = 0;
  for (Value operand : {std::get<1>(key), std::get<2>(key), std::get<3>(key)})
    if (operand)
      needed = std::max(needed, depthOf(operand));
  // Leave every loop that the operands allow, but no conditional that is not inside one.
  unsigned depth = currentDepth;
  for (unsigned inner = currentDepth; inner > needed; --inner)
    if (scopes[inner].isLoop)
      depth = inner - 1;
  Outer outer(*this, depth);
  Value built = build();
  scopes[depth].numbered.push_back(key);
  return values[key] = built;
}

Registers Emitter::when(Value condition, function_ref<Registers()> body, ValueRange otherwise) {
  std::optional<APInt> known = constantValue(condition);
  if (known)
    return known->isZero() ? Registers(otherwise) : body();
  Block *taken = newBlock({}, 1);
  Block *after = newBlock(otherwise.getTypes());
  auto entry = LLVM::CondBrOp::create(*this, condition, taken, ValueRange(), after, otherwise);
  {
    Nested nested(*this, entry, /*isLoop=*/false);
    setInsertionPointToEnd(taken);
    Registers results = body();
    if (!getBlock()->mightHaveTerminator())
      LLVM::BrOp::create(*this, results, after);
  }
  continueIn(after);
  return Registers(after->getArguments());
}

Registers Emitter::repeat(unsigned trips, ValueRange initial,
                          function_ref<Registers(Value, ValueRange)> body) {
  Registers carried(initial);
  carried.push_back(i32(0));
  Block *loop = newBlock(ValueRange(carried).getTypes(), 1);
  Block *after = newBlock(initial.getTypes());
  {
    Nested nested(*this, LLVM::BrOp::create(*this, carried, loop), /*isLoop=*/true);
    continueIn(loop);
    Value trip = loop->getArguments().back();
    Registers results = body(trip, loop->getArguments().drop_back());
    carried = results;
    carried.push_back(add(trip, i32(1)));
    Value again = icmp(LLVM::ICmpPredicate::ult, carried.back(), i32(trips));
    auto never =
        LLVM::LoopUnrollAttr::get(context, /*disable=*/getBoolAttr(true), {}, {}, {}, {}, {}, {});
    LLVM::CondBrOp::create(*this, again, loop, carried, after, results)
        .setLoopAnnotationAttr(LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, never, {}, {}, {},
                                                             {}, {}, {}, {}, {}, {}, {}, {}));
  }
  continueIn(after);
  return Registers(after->getArguments());
}

template <typename Op>
Value Emitter::binary(Value lhs, Value rhs) {
  return numbered({TypeID::get<Op>(), lhs, rhs, {}, {}, 0},
                  [&]() -> Value { return Op::create(*this, lhs.getType(), lhs, rhs); });
}

template <typename Op>
Value Emitter::unary(Value value, Type type) {
  return numbered({TypeID::get<Op>(), value, {}, {}, type, 0},
                  [&]() -> Value { return Op::create(*this, type, value); });
}

//===-- Constants --===//

Value Emitter::constant(TypedAttr value) {
  Value &known = constants[value];
  if (!known) {
    InsertionGuard restore(*this);
    setInsertionPointToStart(&kernel.getBody().front());
    known = LLVM::ConstantOp::create(*this, value.getType(), value);
  }
  return known;
}

Value Emitter::integer(Type type, int64_t value) {
  APInt bits = APInt(64, value, /*isSigned=*/true).sextOrTrunc(type.getIntOrFloatBitWidth());
  return constant(getIntegerAttr(type, bits));
}

Value Emitter::zero(Type type) {
  if (isa<LLVM::LLVMPointerType>(type))
    return bitcast(i64(0), type);
  return constant(getZeroAttr(type));
}

Value Emitter::poison(Type type) {
  return numbered({TypeID::get<LLVM::PoisonOp>(), {}, {}, {}, type, 0},
                  [&]() -> Value { return LLVM::PoisonOp::create(*this, type); });
}

std::optional<APInt> Emitter::constantValue(Value value) {
  if (auto constant = value.getDefiningOp<LLVM::ConstantOp>())
    if (auto number = dyn_cast<IntegerAttr>(constant.getValue()))
      return number.getValue();
  return std::nullopt;
}

//===-- Arithmetic --===//

Value Emitter::add(Value lhs, Value rhs) {
  if (std::optional<APInt> right = constantToRight(lhs, rhs)) {
    if (std::optional<APInt> left = constantValue(lhs))
      return constant(getIntegerAttr(lhs.getType(), *left + *right));
    if (right->isZero())
      return lhs;
    if (auto inner = lhs.getDefiningOp<LLVM::AddOp>(); inner && constantValue(inner.getRhs()))
      return add(inner.getLhs(), add(inner.getRhs(), rhs));
  }
  return binary<LLVM::AddOp>(lhs, rhs);
}

Value Emitter::sub(Value lhs, Value rhs) {
  if (std::optional<APInt> right = constantValue(rhs))
    return add(lhs, constant(getIntegerAttr(lhs.getType(), -*right)));
  return binary<LLVM::SubOp>(lhs, rhs);
}

Value Emitter::mul(Value lhs, Value rhs) {
  if (std::optional<APInt> right = constantToRight(lhs, rhs)) {
    if (std::optional<APInt> left = constantValue(lhs))
      return constant(getIntegerAttr(lhs.getType(), *left * *right));
    if (right->isZero() || right->isOne())
      return right->isZero() ? rhs : lhs;
  }
  return binary<LLVM::MulOp>(lhs, rhs);
}

Value Emitter::bitAnd(Value lhs, Value rhs) {
  if (std::optional<APInt> right = constantToRight(lhs, rhs)) {
    if (std::optional<APInt> left = constantValue(lhs))
      return constant(getIntegerAttr(lhs.getType(), *left & *right));
    if (right->isZero() || right->isAllOnes())
      return right->isZero() ? rhs : lhs;
  }
  return lhs == rhs ? lhs : binary<LLVM::AndOp>(lhs, rhs);
}

Value Emitter::bitOr(Value lhs, Value rhs) {
  if (std::optional<APInt> right = constantToRight(lhs, rhs)) {
    if (std::optional<APInt> left = constantValue(lhs))
      return constant(getIntegerAttr(lhs.getType(), *left | *right));
    if (right->isZero() || right->isAllOnes())
      return right->isZero() ? lhs : rhs;
  }
  return lhs == rhs ? lhs : binary<LLVM::OrOp>(lhs, rhs);
}

Value Emitter::bitXor(Value lhs, Value rhs) {
  if (std::optional<APInt> right = constantToRight(lhs, rhs)) {
    if (std::optional<APInt> left = constantValue(lhs))
      return constant(getIntegerAttr(lhs.getType(), *left ^ *right));
    if (right->isZero())
      return lhs;
  }
  return binary<LLVM::XOrOp>(lhs, rhs);
}

Value Emitter::shl(Value lhs, Value rhs) {
  if (shiftsAllOut(rhs))
    return zero(lhs.getType());
  return constantValue(rhs) == 0 ? lhs : binary<LLVM::ShlOp>(lhs, rhs);
}

Value Emitter::lshr(Value lhs, Value rhs) {
  if (shiftsAllOut(rhs))
    return zero(lhs.getType());
  return constantValue(rhs) == 0 ? lhs : binary<LLVM::LShrOp>(lhs, rhs);
}

Value Emitter::ashr(Value lhs, Value rhs) {
  if (shiftsAllOut(rhs))
    rhs = integer(rhs.getType(), storageBits(rhs.getType()) - 1);
  return constantValue(rhs) == 0 ? lhs : binary<LLVM::AShrOp>(lhs, rhs);
}

Value Emitter::icmp(LLVM::ICmpPredicate predicate, Value lhs, Value rhs) {
  if (isa<IntegerType>(lhs.getType())) {
    // The dialect lists the signed tests first.
    using enum llvm::CmpInst::Predicate;
    constexpr std::array kTests{ICMP_EQ,  ICMP_NE,  ICMP_SLT, ICMP_SLE, ICMP_SGT,
                                ICMP_SGE, ICMP_ULT, ICMP_ULE, ICMP_UGT, ICMP_UGE};
    llvm::CmpInst::Predicate test = kTests.at(size_t(predicate));
    llvm::ConstantRange left = ranges.of(lhs), right = ranges.of(rhs);
    if (bool holds = left.icmp(test, right);
        holds || left.icmp(llvm::CmpInst::getInversePredicate(test), right))
      return i1(holds);
  }
  return numbered({TypeID::get<LLVM::ICmpOp>(), lhs, rhs, {}, {}, uintptr_t(predicate)},
                  [&]() -> Value { return LLVM::ICmpOp::create(*this, predicate, lhs, rhs); });
}

Value Emitter::resize(Value value, Type type, bool isSigned) {
  unsigned from = storageBits(value.getType());
  unsigned to = storageBits(type);
  if (from == to)
    return value;
  if (std::optional<APInt> known = constantValue(value))
    return constant(
        getIntegerAttr(type, isSigned ? known->sextOrTrunc(to) : known->zextOrTrunc(to)));
  if (to < from)
    return unary<LLVM::TruncOp>(value, type);
  return isSigned ? unary<LLVM::SExtOp>(value, type) : unary<LLVM::ZExtOp>(value, type);
}

Value Emitter::select(Value condition, Value onTrue, Value onFalse) {
  if (onTrue == onFalse)
    return onTrue;
  if (std::optional<APInt> known = constantValue(condition))
    return known->isZero() ? onFalse : onTrue;
  return numbered(
      {TypeID::get<LLVM::SelectOp>(), condition, onTrue, onFalse, {}, 0},
      [&]() -> Value { return LLVM::SelectOp::create(*this, condition, onTrue, onFalse); });
}

Value Emitter::bitcast(Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (auto earlier = value.getDefiningOp<LLVM::BitcastOp>())
    return bitcast(earlier.getArg(), type);
  if (isa<LLVM::LLVMPointerType>(type))
    return unary<LLVM::IntToPtrOp>(bitcast(value, getI64Type()), type);
  if (isa<LLVM::LLVMPointerType>(value.getType()))
    return bitcast(unary<LLVM::PtrToIntOp>(value, getI64Type()), type);
  return unary<LLVM::BitcastOp>(value, type);
}

Value Emitter::advance(Value pointer, Value index, unsigned stride) {
  if (constantValue(index) == 0)
    return pointer;
  return numbered({TypeID::get<LLVM::GEPOp>(), pointer, index, {}, {}, stride}, [&]() -> Value {
    return LLVM::GEPOp::create(*this, pointer.getType(), getIntegerType(stride * 8), pointer,
                               ValueRange(index));
  });
}

//===-- Packing --===//

Value Emitter::pack(ValueRange elements) {
  if (Value whole = unpackedFrom(elements))
    return whole;
  auto type = VectorType::get(int64_t(elements.size()), elements.front().getType());
  // Bytes from two words take one permute.
  llvm::SmallSetVector<Value, 2> words;
  SmallVector<int32_t> places;
  for (Value element : elements)
    if (auto byte = element.getDefiningOp<LLVM::ExtractElementOp>();
        byte && byte.getVector().getType() == type) {
      words.insert(byte.getVector());
      places.push_back(int32_t(constantValue(byte.getPosition())->getSExtValue()) +
                       (byte.getVector() == words[0] ? 0 : 4));
    }
  if (type.getElementType().isInteger(8) && elements.size() == 4 && places.size() == 4 &&
      words.size() <= 2)
    return LLVM::ShuffleVectorOp::create(*this, words.front(), words.back(), places);

  Value vector = poison(type);
  for (auto [index, element] : llvm::enumerate(elements)) {
    Value position = i32(int64_t(index));
    vector = numbered({TypeID::get<LLVM::InsertElementOp>(), vector, element, position, {}, 0},
                      [&, element = element]() -> Value {
                        return LLVM::InsertElementOp::create(*this, vector, element, position);
                      });
  }
  return vector;
}

Registers Emitter::unpack(Value vector) {
  Registers elements;
  for (int64_t index : llvm::seq(cast<VectorType>(vector.getType()).getNumElements())) {
    Value position = i32(index);
    elements.push_back(numbered(
        {TypeID::get<LLVM::ExtractElementOp>(), vector, position, {}, {}, 0},
        [&]() -> Value { return LLVM::ExtractElementOp::create(*this, vector, position); }));
  }
  return elements;
}

Registers Emitter::toWords(ValueRange elements) {
  Registers stored(elements);
  if (stored.front().getType().isInteger(1))
    for (Value &element : stored)
      element = resize(element, getI8Type(), /*isSigned=*/false);
  unsigned bits = storageBits(stored.front().getType());
  unsigned perWord = std::clamp<unsigned>(32 / bits, 1, stored.size());
  Type word = getIntegerType(perWord * bits);
  Registers words;
  for (ArrayRef<Value> rest = stored; !rest.empty(); rest = rest.drop_front(perWord))
    words.push_back(bitcast(perWord == 1 ? rest.front() : pack(rest.take_front(perWord)), word));
  if (word.isInteger(8))
    words.front() = resize(words.front(), getI16Type(), /*isSigned=*/false);
  return words;
}

Registers Emitter::fromWords(ValueRange words, Type type, unsigned count) {
  Type stored = type.isInteger(1) ? getI8Type() : type;
  unsigned perWord = count / words.size();
  Registers elements;
  for (Value word : words) {
    word = resize(word, getIntegerType(perWord * storageBits(stored)), /*isSigned=*/false);
    if (perWord == 1)
      elements.push_back(bitcast(word, stored));
    else
      llvm::append_range(elements, unpack(bitcast(word, VectorType::get(perWord, stored))));
  }
  if (stored != type)
    for (Value &element : elements)
      element = icmp(LLVM::ICmpPredicate::ne, element, zero(stored));
  return elements;
}

//===-- PTX --===//

Registers Emitter::ptx(StringRef text, TypeRange results, ValueRange operands, Effects effects,
                       ValueRange initial) {
  SmallVector<std::string> constraints;
  for (Type type : results)
    constraints.push_back({'=', registerClass(type)});
  for (Type type : operands.getTypes())
    constraints.push_back({registerClass(type)});
  for (size_t result : llvm::seq(initial.size()))
    constraints.push_back(std::to_string(result));
  Registers inputs(operands);
  llvm::append_range(inputs, initial);

  Type type = results.size() == 1 ? results.front() : Type();
  if (results.size() > 1)
    type = LLVM::LLVMStructType::getLiteral(getContext(), SmallVector<Type>(results));
  auto call = LLVM::InlineAsmOp::create(*this, type ? TypeRange(type) : TypeRange(), inputs, text,
                                        llvm::join(constraints, ","), effects == Effects::Some,
                                        /*is_align_stack=*/false, LLVM::TailCallKind::None, {}, {});
  if (results.size() <= 1)
    return Registers(call->getResults());
  Registers outputs;
  for (int64_t index : llvm::seq(int64_t(results.size())))
    outputs.push_back(LLVM::ExtractValueOp::create(*this, call.getRes(), index));
  return outputs;
}

Value Emitter::invariantPtx(StringRef text, Type result) {
  Outer outermost(*this, 0);
  auto identity = reinterpret_cast<uintptr_t>(getStringAttr(text).getAsOpaquePointer());
  return numbered({TypeID::get<LLVM::InlineAsmOp>(), {}, {}, {}, result, identity},
                  [&] { return ptx(text, result, {}, Effects::None).front(); });
}

LLVM::CallOp Emitter::callExternal(StringRef name, Type result, ValueRange arguments) {
  auto callee = module().lookupSymbol<LLVM::LLVMFuncOp>(name);
  if (!callee) {
    InsertionGuard restore(*this);
    setInsertionPoint(kernel);
    Type returned = result ? result : LLVM::LLVMVoidType::get(getContext());
    auto type = LLVM::LLVMFunctionType::get(returned, SmallVector<Type>(arguments.getTypes()));
    callee = LLVM::LLVMFuncOp::create(*this, getUnknownLoc(), name, type);
  }
  return LLVM::CallOp::create(*this, callee, arguments);
}

template <typename Op>
Value Emitter::specialRegister() {
  Outer outermost(*this, 0);
  return numbered({TypeID::get<Op>(), {}, {}, {}, {}, 0},
                  [&]() -> Value { return Op::create(*this, getI32Type()); });
}

Value Emitter::threadId() { return specialRegister<NVVM::ThreadIdXOp>(); }

Value Emitter::programId(unsigned axis) {
  Value id = axis == 0   ? specialRegister<NVVM::BlockIdXOp>()
             : axis == 1 ? specialRegister<NVVM::BlockIdYOp>()
                         : specialRegister<NVVM::BlockIdZOp>();
  ranges.assume(id, {APInt(32, 0), APInt(32, axis == 0 ? INT32_MAX : UINT16_MAX)});
  return id;
}

Value Emitter::numPrograms(unsigned axis) {
  if (axis == 0)
    return specialRegister<NVVM::GridDimXOp>();
  return axis == 1 ? specialRegister<NVVM::GridDimYOp>() : specialRegister<NVVM::GridDimZOp>();
}

void Emitter::barrier() {
  if (consumerThreads)
    ptx("bar.sync 1, " + std::to_string(consumerThreads) + ";", {}, {}, Effects::Some);
  else
    NVVM::Barrier0Op::create(*this);
}

Value Emitter::markUniform(Value value) {
  if (isConstantLike(value))
    return value;
  auto marked = LLVM::FreezeOp::create(*this, value);
  marked->setAttr(kUniformAttr, getUnitAttr());
  return marked;
}

} // namespace mlir::triton
