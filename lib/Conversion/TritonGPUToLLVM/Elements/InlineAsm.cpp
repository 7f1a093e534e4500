// `tt.elementwise_inline_asm`. LLVM trusts its constraints, so they are checked here.

#include "ElementOps.h"

#include "triton/Analysis/Uniformity.h"

namespace mlir::triton {
namespace {

/// The elements of one operand or result that share a register.
struct Slot {
  Type element;
  unsigned count;
  /// An integer as wide as the register that the constraint names.
  Type registerType = {};

  unsigned getBits() const {
    return isa<LLVM::LLVMPointerType>(element) ? 64 : count * element.getIntOrFloatBitWidth();
  }
};

void appendSlots(Type type, unsigned pack, SmallVector<Slot> &slots) {
  unsigned bits = getElementBitWidth(type);
  unsigned perRegister = bits == 1 ? 1 : std::clamp(32 / bits, 1U, pack);
  slots.append(pack / perRegister, Slot{convertElementType(type), perRegister});
}

unsigned getRegisterBits(StringRef constraint) {
  return StringSwitch<unsigned>(constraint)
      .Case("b", 1)
      .Cases({"c", "h"}, 16)
      .Cases({"r", "f"}, 32)
      .Cases({"l", "d", "N"}, 64)
      .Default(0);
}

/// Gives each slot its register, and returns the constraints as LLVM wants them.
FailureOr<std::string> assignRegisters(ElementwiseInlineAsmOp op, MutableArrayRef<Slot> slots,
                                       size_t numResults) {
  SmallVector<StringRef> all;
  op.getConstraints().split(all, ',', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  for (StringRef &constraint : all)
    constraint = constraint.trim();
  ArrayRef<StringRef> constraints = all;
  while (!constraints.empty() && constraints.back() == "~{memory}")
    constraints = constraints.drop_back();
  if (constraints.size() != slots.size())
    return emitUserError(op.getLoc())
           << "this inline assembly needs " << numResults << " output and "
           << slots.size() - numResults << " input constraints, but has \"" << op.getConstraints()
           << "\"";

  SmallVector<bool> isTied(numResults);
  for (auto [index, slot] : llvm::enumerate(slots)) {
    StringRef letter = constraints[index];
    bool isOutput = letter.consume_front("=&") || letter.consume_front("=");
    unsigned bits = getRegisterBits(letter);
    if (size_t tied = 0; !isOutput && index >= numResults && !letter.getAsInteger(10, tied) &&
                         tied < numResults && !std::exchange(isTied[tied], true))
      bits = slots[tied].registerType.getIntOrFloatBitWidth();
    else if (!isOutput && (letter == "n" || letter == "i"))
      bits = slot.getBits();
    if (isOutput != (index < numResults) || bits < slot.getBits())
      return emitUserError(op.getLoc())
             << "the constraint \"" << constraints[index] << "\" does not suit $" << index
             << ", an " << (index < numResults ? "output" : "input") << " of " << slot.getBits()
             << " bits";
    slot.registerType = IntegerType::get(op.getContext(), bits);
  }
  return llvm::join(all, ",");
}

/// Checks that every `$` is doubled, names an operand, or is one of LLVM's `${:...}` specials.
LogicalResult checkText(ElementwiseInlineAsmOp op, size_t numSlots) {
  StringRef rest = op.getAsmString();
  while ((rest = rest.drop_until([](char c) { return c == '$'; })).consume_front("$")) {
    if (rest.consume_front("$") || rest.starts_with("{:uid}") || rest.starts_with("{:private}"))
      continue;
    bool braced = rest.consume_front("{");
    size_t index = 0;
    if (rest.consumeInteger(10, index) || index >= numSlots || (braced && !rest.starts_with("}")))
      return emitUserError(op.getLoc()) << "this inline assembly has the operands $0 to $"
                                        << numSlots - 1 << "; write any other $ as $$";
  }
  return success();
}

Value toRegister(Emitter &e, ValueRange elements, const Slot &slot) {
  Value value = slot.count == 1 ? elements.front() : e.pack(elements);
  return e.resize(e.bitcast(value, e.getIntegerType(slot.getBits())), slot.registerType,
                  /*isSigned=*/false);
}

Registers fromRegister(Emitter &e, Value value, const Slot &slot) {
  Value bits = e.resize(value, e.getIntegerType(slot.getBits()), /*isSigned=*/false);
  if (slot.count == 1)
    return {e.bitcast(bits, slot.element)};
  return e.unpack(e.bitcast(bits, VectorType::get(slot.count, slot.element)));
}

} // namespace

FailureOr<SmallVector<Registers>> lowerInlineAsm(Emitter &e, ElementwiseInlineAsmOp op,
                                                 ArrayRef<Registers> operands) {
  constexpr unsigned kMaxPack = 256;
  unsigned pack = op.getPackedElement();
  if (!llvm::isPowerOf2_32(pack) || pack > kMaxPack)
    return emitUserError(op.getLoc()) << "pack must be a power of two up to " << kMaxPack;
  SmallVector<Slot> slots;
  for (Type type : op.getResultTypes())
    appendSlots(type, pack, slots);
  size_t numResults = slots.size();
  for (Type type : op.getOperandTypes())
    appendSlots(type, pack, slots);
  FailureOr<std::string> constraints = assignRegisters(op, slots, numResults);
  if (failed(constraints) || failed(checkText(op, slots.size())))
    return failure();

  ArrayRef<Slot> outputs = ArrayRef(slots).take_front(numResults);
  Type type = outputs.front().registerType;
  if (numResults > 1)
    type = LLVM::LLVMStructType::getLiteral(
        e.getContext(), llvm::map_to_vector(outputs, std::mem_fn(&Slot::registerType)));

  size_t count = operands.empty() ? 1 : operands.front().size();
  SmallVector<Registers> results(op.getNumResults());
  for (size_t first = 0; first < count; first += pack) {
    // A thread with fewer elements than `pack` repeats its last.
    Registers elements, inputs;
    for (const Registers &operand : operands)
      for (size_t index : llvm::seq(first, first + pack))
        elements.push_back(operand[std::min(index, count - 1)]);
    ArrayRef<Value> rest = elements;
    for (const Slot &slot : llvm::drop_begin(slots, numResults)) {
      inputs.push_back(toRegister(e, rest.take_front(slot.count), slot));
      rest = rest.drop_front(slot.count);
    }

    auto call =
        LLVM::InlineAsmOp::create(e, type, inputs, op.getAsmString(), *constraints,
                                  /*has_side_effects=*/!op.getPure(),
                                  /*is_align_stack=*/false, LLVM::TailCallKind::None, {}, {});
    call->setAttr(kUserCodeAttr, e.getUnitAttr());
    elements.clear();
    for (auto [index, slot] : llvm::enumerate(outputs)) {
      Value output = call.getRes();
      if (numResults > 1)
        output = LLVM::ExtractValueOp::create(e, output, static_cast<int64_t>(index));
      elements.append(fromRegister(e, output, slot));
    }
    for (auto [index, result] : llvm::enumerate(results))
      llvm::append_range(
          result, ArrayRef(elements).slice(index * pack, std::min<size_t>(pack, count - first)));
  }
  return results;
}

} // namespace mlir::triton
