// `libtriton.ir`: contexts, modules, and the read-only view of them that PyTorch walks.

#include "Bindings.h"

#include "triton/Compiler/Context.h"
#include "triton/Compiler/Diagnostics.h"
#include "triton/Compiler/Pipeline.h"
#include "triton/Compiler/TextLimits.h"
#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace nereid::python {
namespace {

constexpr auto kBorrowed = py::return_value_policy::reference;

template <typename T>
using Borrowed = py::class_<T, std::unique_ptr<T, py::nodelete>>;

template <typename T>
std::string toString(T &&printable) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  printable.print(stream);
  return text;
}

uintptr_t toId(const void *pointer) { return reinterpret_cast<uintptr_t>(pointer); }

unsigned checkIndex(unsigned index, unsigned size) {
  if (index >= size)
    throw py::index_error();
  return index;
}

template <typename Attr, typename Result>
std::optional<Result> getAttr(Operation &op, const std::string &name) {
  if (auto attr = op.getAttrOfType<Attr>(name))
    return Result(attr.getValue());
  return std::nullopt;
}

/// PyTorch knows the ops that write through their first operand by name, and takes any other for
/// harmless. Its list lacks `tt.descriptor_reduce` and `tt.descriptor_scatter`.
std::string getNameForPyTorch(Operation &op) {
  if (isa<triton::DescriptorReduceOp>(op))
    return triton::AtomicRMWOp::getOperationName().str();
  if (isa<triton::DescriptorScatterOp>(op))
    return triton::StoreOp::getOperationName().str();
  return op.getName().getStringRef().str();
}

void bindViews(py::module_ &ir) {
  py::class_<Type>(ir, "Type")
      .def(
          "__eq__", [](Type type, Type other) { return type == other; }, py::is_operator())
      .def("__hash__", [](Type type) { return toId(type.getAsOpaquePointer()); })
      .def("__str__", toString<Type &>);

  py::class_<Value>(ir, "Value")
      .def("id", [](Value value) { return toId(value.getAsOpaquePointer()); })
      .def("get_type", &Value::getType);

  Borrowed<Region>(ir, "Region").def("id", [](Region &region) { return toId(&region); });

  Borrowed<Block>(ir, "Block")
      .def("id", [](Block &block) { return toId(&block); })
      .def("get_parent", &Block::getParent, kBorrowed)
      .def("get_num_arguments", &Block::getNumArguments)
      .def("get_argument", [](Block &block, unsigned i) -> Value {
        return block.getArgument(checkIndex(i, block.getNumArguments()));
      });

  Borrowed<Operation>(ir, "Operation")
      .def("get_name", getNameForPyTorch)
      .def("get_block", &Operation::getBlock, kBorrowed)
      .def("get_num_operands", &Operation::getNumOperands)
      .def("get_num_results", &Operation::getNumResults)
      .def("get_num_regions", &Operation::getNumRegions)
      .def("get_operand",
           [](Operation &op, unsigned i) {
             return op.getOperand(checkIndex(i, op.getNumOperands()));
           })
      .def("get_result",
           [](Operation &op, unsigned i) -> Value {
             return op.getResult(checkIndex(i, op.getNumResults()));
           })
      .def(
          "get_region",
          [](Operation &op, unsigned i) {
            return &op.getRegion(checkIndex(i, op.getNumRegions()));
          },
          kBorrowed)
      .def("get_str_attr", getAttr<StringAttr, std::string>)
      .def("get_flat_symbol_ref_attr", getAttr<FlatSymbolRefAttr, std::string>)
      .def("get_bool_attr", getAttr<BoolAttr, bool>);
}

void bindModule(py::module_ &ir) {
  py::class_<Module, std::shared_ptr<Module>>(ir, "Module")
      .def_readonly("context", &Module::context)
      .def("__str__", [](Module &module) { return triton::printWithLocations(*module.op); })
      .def("str_nodebug", [](Module &module) { return toString(*module.op); })
      .def(
          "verify",
          [](Module &module) {
            triton::ErrorCollector errors(module.context.mlir.get());
            if (failed(verify(*module.op)))
              throw errors.asUserError();
            return true;
          },
          "Returns True, or raises UserError.")
      .def(
          "walk",
          [](Module &module, const py::function &visit) {
            SmallVector<Operation *> ops;
            module.op->walk([&](Operation *op) { ops.push_back(op); });
            for (Operation *op : ops)
              visit(py::cast(op, kBorrowed));
          },
          "Calls `visit` on every op, in post-order.")
      .def("get_entry_func_name",
           [](Module &module) { return triton::getKernel(*module.op).getName().str(); })
      .def("get_entry_signature",
           [](Module &module) { return triton::getSignature(triton::getKernel(*module.op)); });
}

} // namespace

void bindIR(py::module_ &ir) {
  py::class_<Context>(ir, "Context").doc() = "Holds modules. For one thread at a time.";
  bindViews(ir);
  bindModule(ir);
  // The names in PyTorch's annotations.
  ir.attr("module") = ir.attr("Module");
  ir.attr("operation") = ir.attr("Operation");

  ir.attr("MOST_TEXT_BYTES") = triton::kMostTextBytes;
  ir.def("context", [] { return Context{triton::acquireContext()}; });
  ir.def("load_dialects", [](Context &) {}, "PyTorch calls this; a context has them already.");
  ir.def(
      "parse_module",
      [](const std::string &text, Context &context, const std::string &fileName) {
        return std::make_shared<Module>(
            Module{context, triton::parseModule(text, fileName, context.mlir.get())});
      },
      py::arg("text"), py::arg("context"), py::arg("file_name") = "<ttir>");
}

} // namespace nereid::python
