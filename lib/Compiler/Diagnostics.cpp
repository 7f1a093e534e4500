#include "triton/Compiler/Diagnostics.h"

#include "triton/Compiler/TextLimits.h"
#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::triton {

static std::string describe(const Diagnostic &diagnostic) {
  std::vector<SourcePosition> chain = getCallChain(diagnostic.getLocation());
  if (chain.empty())
    return diagnostic.str();
  return llvm::formatv("{0}:{1}:{2}: {3}", chain[0].file, chain[0].line, chain[0].column,
                       diagnostic.str());
}

ErrorCollector::ErrorCollector(MLIRContext *context)
    : handler(context, [this](Diagnostic &diagnostic) {
        if (diagnostic.getSeverity() != DiagnosticSeverity::Error || !text.empty())
          return;
        text = describe(diagnostic);
        userAtFault = isUserError(diagnostic);
        callChain = getCallChain(diagnostic.getLocation());
        for (const Diagnostic &note : diagnostic.getNotes())
          text += "\n" + describe(note);
      }) {}

OwningOpRef<ModuleOp> parseModule(StringRef text, StringRef fileName, MLIRContext *context) {
  checkTextLimits(text, fileName);
  ErrorCollector errors(context);
  // The lexer needs a terminating zero.
  OwningOpRef<ModuleOp> module = parseSourceString<ModuleOp>(text.str(), context, fileName);
  if (!module)
    throw errors.asUserError();
  return module;
}

std::string printWithLocations(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().enableDebugInfo().assumeVerified());
  return text;
}

} // namespace mlir::triton
