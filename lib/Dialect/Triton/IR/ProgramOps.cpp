#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/Interfaces/FunctionImplementation.h"

namespace mlir::triton {

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &result) {
  auto makeType = [](Builder &builder, ArrayRef<Type> arguments, ArrayRef<Type> results,
                     function_interface_impl::VariadicFlag,
                     std::string &) { return builder.getFunctionType(arguments, results); };
  return function_interface_impl::parseFunctionOp(
      parser, result, /*allowVariadic=*/false, getFunctionTypeAttrName(result.name), makeType,
      getArgAttrsAttrName(result.name), getResAttrsAttrName(result.name));
}

void FuncOp::print(OpAsmPrinter &printer) {
  function_interface_impl::printFunctionOp(printer, *this, /*isVariadic=*/false,
                                           getFunctionTypeAttrName(), getArgAttrsAttrName(),
                                           getResAttrsAttrName());
}

LogicalResult ReturnOp::verify() {
  ArrayRef<Type> expected = getParentOp().getResultTypes();
  if (!llvm::equal(getOperandTypes(), expected))
    return emitOpError("should return (") << expected << ")";
  return success();
}

LogicalResult CallOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto callee = symbols.lookupNearestSymbolFrom<FuncOp>(*this, getCalleeAttr());
  if (!callee || callee.isExternal())
    return emitOpError("calls ") << getCalleeAttr() << ", which is not defined";
  if (!llvm::equal(getOperandTypes(), callee.getArgumentTypes()) ||
      !llvm::equal(getResultTypes(), callee.getResultTypes()))
    return emitOpError("does not match its callee's type ") << callee.getFunctionType();
  return success();
}

LogicalResult PrintOp::verify() {
  if (getIsSigned().size() != getArgs().size())
    return emitOpError("needs one entry of isSigned for each operand");
  return success();
}

} // namespace mlir::triton
