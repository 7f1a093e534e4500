// Calls of the driver's `vprintf` and `__assertfail`.

#include "Elements/ElementOps.h"
#include "Threads.h"

#include "triton/Dialect/Triton/IR/SourcePosition.h"

#include "llvm/Support/xxhash.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// One line of `tt.print` in the running thread.
struct PrintedElement {
  StringRef prefix;
  ArrayRef<int64_t> shape;
  /// The element's position in its tile; empty for a scalar.
  Registers index;
  /// Which of the op's operands this is, if it has several.
  std::optional<unsigned> operand;
  /// Null if only the prefix is printed.
  Value value;
  /// The element's TTIR type.
  Type type;
  bool isSigned;
  bool hex;
};

/// A generic pointer to `text`, which is stored once in the module.
Value getString(Emitter &e, StringRef text) {
  // No kernel's name has a dollar sign.
  std::string name = "$text_" + llvm::utohexstr(llvm::xxh3_64bits(text));
  auto global = e.module().lookupSymbol<LLVM::GlobalOp>(name);
  if (!global) {
    OpBuilder::InsertionGuard restore(e);
    e.setInsertionPoint(e.kernel);
    global = LLVM::GlobalOp::create(
        e, e.getUnknownLoc(), LLVM::LLVMArrayType::get(e.getI8Type(), text.size() + 1),
        /*isConstant=*/true, LLVM::Linkage::Internal, name, e.getStringAttr(text.str() + '\0'),
        /*alignment=*/1, /*addrSpace=*/1);
  }
  return LLVM::AddrSpaceCastOp::create(e, LLVM::LLVMPointerType::get(e.getContext()),
                                       LLVM::AddressOfOp::create(e, global));
}

/// A buffer on the stack, shared by all prints that need one of this size.
Value getArgumentBuffer(Emitter &e, int64_t words) {
  Value size = e.i32(words);
  for (Operation *user : size.getUsers())
    if (auto buffer = dyn_cast<LLVM::AllocaOp>(user))
      return buffer;
  OpBuilder::InsertionGuard restore(e);
  e.setInsertionPointAfterValue(size);
  return LLVM::AllocaOp::create(e, LLVM::LLVMPointerType::get(e.getContext()), e.getI64Type(), size,
                                /*alignment=*/8);
}

/// `arguments` have 32 or 64 bits, and `vprintf` reads each at its natural alignment.
void callPrintf(Emitter &e, StringRef format, ValueRange arguments) {
  Value buffer = getArgumentBuffer(e, static_cast<int64_t>(arguments.size()));
  uint64_t offset = 0;
  for (Value argument : arguments) {
    unsigned bytes = argument.getType().getIntOrFloatBitWidth() / 8;
    offset = llvm::alignTo(offset, bytes);
    LLVM::StoreOp::create(e, argument, e.advance(buffer, e.i32(static_cast<int64_t>(offset)), 1));
    offset += bytes;
  }
  e.callExternal("vprintf", e.getI32Type(), {getString(e, format), buffer});
}

/// The conversion specification for an element, and the argument that goes with it.
std::pair<std::string, Value> formatElement(Emitter &e, const PrintedElement &element) {
  unsigned bits = getElementBitWidth(element.type);
  if (isa<FloatType>(element.type) && !element.hex)
    return {"%f", convertFloats(e, element.value, element.type, e.getF64Type()).front()};
  bool isSigned = element.isSigned && !element.hex && bits > 1;
  Value value = e.resize(e.bitcast(element.value, e.getIntegerType(bits)),
                         e.getIntegerType(std::max(bits, 32U)), isSigned);
  std::string length = bits == 64 ? "ll" : "";
  if (isa<PointerType>(element.type))
    return {"%p", value};
  if (element.hex)
    return {"0x%0" + std::to_string(std::max(bits / 4, 1U)) + length + "x", value};
  return {"%" + length + (isSigned ? "i" : "u"), value};
}

void emitPrint(Emitter &e, const PrintedElement &element) {
  std::string format = "pid (%u, %u, %u) ";
  Registers arguments = {e.programId(0), e.programId(1), e.programId(2)};
  if (element.value) {
    auto widths = llvm::map_range(element.shape, [](int64_t size) {
      return "%" + std::to_string(std::to_string(size - 1).size()) + "u";
    });
    format += "idx (" + llvm::join(widths, ", ") + ")";
    arguments.append(element.index);
  }
  for (char c : element.prefix)
    format.append(c == '%' ? 2 : 1, c);
  if (element.operand)
    format += "(operand " + std::to_string(*element.operand) + ") ";
  if (element.value) {
    auto [specification, argument] = formatElement(e, element);
    format += specification;
    arguments.push_back(argument);
  }
  callPrintf(e, format + "\n", arguments);
}

/// Reports a failed assertion at the emitter's location where `failed` holds, and ends the launch.
void emitAssertFailure(Emitter &e, Value failed, StringRef message) {
  std::vector<SourcePosition> chain = getCallChain(e.getLoc());
  SourcePosition position = chain.empty() ? SourcePosition{"unknown", 0, 0, {}} : chain.front();
  if (position.function.empty())
    position.function = e.kernel.getName();
  // Behind a constant condition there would be no block of its own to end.
  bool isConditional = !Emitter::constantValue(failed);
  e.when(failed, [&]() -> Registers {
    e.callExternal("__assertfail", Type(),
                   {getString(e, message), getString(e, position.file), e.i32(position.line),
                    getString(e, position.function), /*bytes in a character*/ e.i64(1)});
    if (isConditional)
      LLVM::UnreachableOp::create(e);
    return {};
  });
}

} // namespace

void lowerAssert(Lowering &lowering, AssertOp op) {
  Emitter &emit = lowering.emit;
  Registers conditions = lowering.getAll(op.getCondition());
  Value holds = emit.i1(true);
  for (Value condition : llvm::SetVector<Value>(llvm::from_range, conditions))
    holds = emit.bitAnd(holds, condition);
  emitAssertFailure(emit, emit.bitXor(holds, emit.i1(true)), op.getMessage());
}

void lowerPrint(Lowering &lowering, PrintOp op) {
  Emitter &emit = lowering.emit;
  PrintedElement line{};
  line.prefix = op.getPrefix();
  line.hex = op.getHex();
  // Replicas would repeat their leader's lines.
  auto printIf = [&](Value condition, function_ref<void()> body) {
    emit.when(condition, [&] { return body(), Registers(); });
  };
  if (op.getArgs().empty())
    return printIf(lowering.isPerElement()
                       ? emit.i1(true)
                       : emit.icmp(LLVM::ICmpPredicate::eq, emit.threadId(), emit.i32(0)),
                   [&] { emitPrint(emit, line); });

  auto given = op->getAttrOfType<DenseI64ArrayAttr>(kExtentsAttr);
  ArrayRef<int64_t> extents = given ? given : ArrayRef<int64_t>();
  for (auto [position, argument] : llvm::enumerate(op.getArgs())) {
    Layout layout = getLayout(argument);
    Shape padded = getShape(argument.getType());
    line.shape = extents.size() < padded.size() ? padded : extents.take_front(padded.size());
    extents = extents.drop_front(std::min(extents.size(), padded.size()));
    line.type = getElementTypeOrSelf(argument);
    line.isSigned = op.getIsSigned()[position] != 0;
    if (op.getArgs().size() > 1)
      line.operand = position;
    Registers values = lowering.getAll(argument);
    printIf(lowering.isPerElement() ? emit.i1(true) : isLeader(emit, layout), [&] {
      for (auto [offset, value] : llvm::zip_equal(subsetsOf(layout.inRegisters()), values)) {
        line.index.clear();
        Value isInside = emit.i1(true);
        for (unsigned axis : llvm::seq<unsigned>(line.shape.size())) {
          BitMatrix coordinate = BitMatrix::dropping(layout.tileBits(), ~axisBits(padded, axis));
          line.index.push_back(emit.bitXor(mapThreadId(emit, layout.threads().then(coordinate)),
                                           emit.i32(coordinate(offset))));
          if (line.shape[axis] < padded[axis])
            isInside = emit.bitAnd(isInside, emit.icmp(LLVM::ICmpPredicate::ult, line.index.back(),
                                                       emit.i32(line.shape[axis])));
        }
        line.value = value;
        printIf(isInside, [&] { emitPrint(emit, line); });
      }
    });
  }
}

} // namespace mlir::triton::gpu
