// `ir.Builder`: how the front end makes TTIR. It knows no operation by heart. Python names each one
// and spells types and attributes as MLIR text, and refers to everything by an integer handle,
// which costs far less than a wrapper object.

#include "Bindings.h"

#include "triton/Compiler/Diagnostics.h"
#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace nereid::python {

using namespace mlir;

namespace {

using Handle = size_t;
using Handles = std::vector<Handle>;

/// A function whose body is being traced. Its syntax tree counts from its own `def`.
struct Scope {
  StringAttr file;
  StringAttr function;
  unsigned firstLine;
  unsigned indent;
  std::optional<Location> caller;

  Location at(unsigned line, unsigned column) const {
    Location here = NameLoc::get(
        function, FileLineColLoc::get(file, firstLine + line - 1, indent + column + 1));
    return caller ? CallSiteLoc::get(here, *caller) : here;
  }
};

class KernelBuilder {
public:
  KernelBuilder(Context context, std::string name, const std::string &file, unsigned firstLine,
                unsigned indent)
      : context(std::move(context)), attributeBuilder(this->context.mlir.get()),
        name(std::move(name)), definition(FileLineColLoc::get(attributeBuilder.getStringAttr(file),
                                                              firstLine, indent + 1)),
        location(definition) {
    newBlock();
  }

  KernelBuilder(const KernelBuilder &) = delete;
  KernelBuilder &operator=(const KernelBuilder &) = delete;
  ~KernelBuilder() { discardLooseBlocks(); }

  Handle parseType(const std::string &text) {
    triton::ErrorCollector errors(getContext());
    Type type = mlir::parseType(text, getContext());
    if (!type)
      throw py::value_error(errors.getText());
    return append(types, type);
  }

  Handle parseAttributes(const std::string &text) {
    triton::ErrorCollector errors(getContext());
    auto dictionary = dyn_cast_or_null<DictionaryAttr>(parseAttribute(text, getContext()));
    if (!dictionary)
      throw py::value_error(errors.getText());
    return append(dictionaries, dictionary);
  }

  Handle intConstant(Handle type, uint64_t bits) {
    Type element = getElementTypeOrSelf(types.at(type));
    APInt value = APInt(64, bits).trunc(element.getIntOrFloatBitWidth());
    return constant(types.at(type), IntegerAttr::get(element, value));
  }

  Handle floatConstant(Handle type, double value) {
    return constant(types.at(type), FloatAttr::get(getElementTypeOrSelf(types.at(type)), value));
  }

  /// A block that belongs to no operation yet, so that it can be traced before its results are
  /// known.
  Handle newBlock() { return append(blocks, std::make_unique<Block>()); }

  /// Makes `block` the one that receives operations, and returns the one that did.
  Handle switchTo(Handle block) { return std::exchange(currentBlock, block); }

  Handle addArgument(Handle block, Handle type) {
    return append(values, Value(getBlock(block).addArgument(types.at(type), location)));
  }

  Handle addParameter(const std::string &parameter, Handle type, Handle attributes) {
    parameterAttributes.push_back(dictionaries.at(attributes));
    Location named = NameLoc::get(attributeBuilder.getStringAttr(parameter), definition);
    return append(values, Value(getBlock(kEntry).addArgument(types.at(type), named)));
  }

  /// Starts an inlined call, made at `line` and `column` of the present function if there is one.
  void enter(const std::string &file, const std::string &function, unsigned firstLine,
             unsigned indent, unsigned line, unsigned column) {
    std::optional<Location> caller;
    if (!scopes.empty())
      caller = scopes.back().at(line, column);
    scopes.push_back({attributeBuilder.getStringAttr(file),
                      attributeBuilder.getStringAttr(function), firstLine, indent, caller});
  }

  void leave() {
    getScope();
    scopes.pop_back();
  }

  /// Appends an operation, which takes over one block for each region. Returns its first result.
  Handle create(std::string_view operation, const Handles &operands, const Handles &resultTypes,
                Handle attributes, const Handles &regions, unsigned line, unsigned column) {
    auto registered = RegisteredOperationName::lookup(operation, getContext());
    if (!registered)
      throw py::value_error("there is no operation " + std::string(operation));
    location = getScope().at(line, column);
    OperationState state(location, *registered);
    for (Handle operand : operands)
      state.operands.push_back(values.at(operand));
    for (Handle type : resultTypes)
      state.types.push_back(types.at(type));
    state.addAttributes(dictionaries.at(attributes).getValue());
    Block &destination = getBlock(currentBlock);
    for (Handle region : regions)
      state.addRegion()->push_back(takeBlock(region));

    Operation *op = Operation::create(state);
    destination.push_back(op);
    Handle first = values.size();
    llvm::append_range(values, op->getResults());
    return first;
  }

  /// Adds attributes to the operation that defines `value`, if that is in the current block and
  /// defines no other.
  bool annotate(Handle value, Handle attributes) {
    Operation *op = values.at(value).getDefiningOp();
    if (!op || op->getNumResults() != 1 || op->getBlock() != &getBlock(currentBlock))
      return false;
    for (NamedAttribute attribute : dictionaries.at(attributes))
      op->setAttr(attribute.getName(), attribute.getValue());
    return true;
  }

  /// Programs state false things of their parameters and counters, as upstream ignores those.
  bool ignoresHints(Handle handle) {
    Value value = values.at(handle);
    if (Operation *op = value.getDefiningOp())
      return op->getNumResults() != 1;
    return value.getParentBlock() == &getBlock(kEntry) ||
           !isa<triton::PointerType>(getElementTypeOrSelf(value));
  }

  size_t getNumValues() const { return values.size(); }

  std::shared_ptr<Module> finish() {
    Block *entry = takeBlock(kEntry);
    OwningOpRef<ModuleOp> module = ModuleOp::create(definition);
    auto builder = OpBuilder::atBlockEnd(module->getBody());
    auto type = builder.getFunctionType(entry->getArgumentTypes(), {});
    auto function = triton::FuncOp::create(builder, definition, name, type);
    function.getBody().push_back(entry);
    function.setAllArgAttrs(parameterAttributes);
    builder.setInsertionPointToEnd(entry);
    triton::ReturnOp::create(builder, location);
    discardLooseBlocks();
    values.clear();
    return std::make_shared<Module>(context, std::move(module));
  }

private:
  static constexpr Handle kEntry = 0;

  template <typename T>
  static Handle append(std::vector<T> &table, T item) {
    table.push_back(std::move(item));
    return table.size() - 1;
  }

  MLIRContext *getContext() const { return context.mlir.get(); }

  Block &getBlock(Handle block) {
    if (!blocks.at(block))
      throw py::value_error("this block already belongs to an operation");
    return *blocks[block];
  }

  Block *takeBlock(Handle block) {
    getBlock(block);
    return blocks[block].release();
  }

  const Scope &getScope() const {
    if (scopes.empty())
      throw py::value_error("no function is being traced");
    return scopes.back();
  }

  /// Constants open the function, where every block can see them.
  Handle constant(Type type, TypedAttr value) {
    if (auto tile = dyn_cast<ShapedType>(type))
      value = DenseElementsAttr::get(tile, value);
    OpBuilder builder(getContext());
    builder.setInsertionPointToStart(&getBlock(kEntry));
    return append(values, Value(arith::ConstantOp::create(builder, definition, value)));
  }

  /// An error or a second tracing of a loop leaves blocks behind, which may use each other's
  /// values.
  void discardLooseBlocks() {
    llvm::erase(blocks, nullptr);
    for (auto &block : blocks)
      block->dropAllReferences();
    blocks.clear();
  }

  Context context;
  mlir::Builder attributeBuilder;
  std::string name;
  Location definition;
  Location location;
  std::vector<Scope> scopes;
  std::vector<Type> types;
  std::vector<DictionaryAttr> dictionaries;
  std::vector<DictionaryAttr> parameterAttributes;
  std::vector<Value> values;
  std::vector<std::unique_ptr<Block>> blocks;
  Handle currentBlock = kEntry;
};

} // namespace

void bindBuilder(py::module_ &ir) {
  py::class_<KernelBuilder>(ir, "Builder")
      .def(py::init<Context, std::string, const std::string &, unsigned, unsigned>())
      .def("type", &KernelBuilder::parseType)
      .def("attributes", &KernelBuilder::parseAttributes)
      .def("int_constant", &KernelBuilder::intConstant)
      .def("float_constant", &KernelBuilder::floatConstant)
      .def("new_block", &KernelBuilder::newBlock)
      .def("switch_to", &KernelBuilder::switchTo)
      .def("add_argument", &KernelBuilder::addArgument)
      .def("add_parameter", &KernelBuilder::addParameter)
      .def("enter", &KernelBuilder::enter)
      .def("leave", &KernelBuilder::leave)
      .def("create", &KernelBuilder::create)
      .def("annotate", &KernelBuilder::annotate)
      .def("ignores_hints", &KernelBuilder::ignoresHints)
      .def("num_values", &KernelBuilder::getNumValues)
      .def("finish", &KernelBuilder::finish);
}

} // namespace nereid::python
