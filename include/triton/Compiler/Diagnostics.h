// How a failure leaves the compiler: as one of two exceptions, never as an abort.

#pragma once

#include "triton/Dialect/Triton/IR/SourcePosition.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/OwningOpRef.h"

#include <stdexcept>
#include <string>
#include <vector>

namespace mlir::triton {

/// A mistake in the kernel or its options.
class UserError : public std::runtime_error {
public:
  explicit UserError(const std::string &message, std::vector<SourcePosition> callChain = {})
      : std::runtime_error(message), callChain(std::move(callChain)) {}

  std::vector<SourcePosition> callChain;
};

/// A bug in the compiler.
class InternalError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// Keeps the errors that are reported on a context while it lives.
class ErrorCollector {
public:
  explicit ErrorCollector(MLIRContext *context);

  /// The first error, with its notes, as `file:line:column: message` lines.
  const std::string &getText() const { return text; }
  /// Whether that error came from `emitUserError`.
  bool blamesUser() const { return userAtFault; }
  UserError asUserError() const { return UserError(text, callChain); }

private:
  ScopedDiagnosticHandler handler;
  std::string text;
  std::vector<SourcePosition> callChain;
  bool userAtFault = false;
};

/// Parses and verifies `text`, or throws a `UserError` that names a line of `fileName`.
OwningOpRef<ModuleOp> parseModule(StringRef text, StringRef fileName, MLIRContext *context);

/// The text form of `op`, with locations.
std::string printWithLocations(Operation *op);

} // namespace mlir::triton
