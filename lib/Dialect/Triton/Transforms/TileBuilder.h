// Builds TTIR arithmetic in few words.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"

#include "mlir/IR/ImplicitLocOpBuilder.h"

namespace mlir::triton {

class TileBuilder : public ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, at its location.
  explicit TileBuilder(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}
  TileBuilder(Operation *op, OpBuilder &listening)
      : ImplicitLocOpBuilder(op->getLoc(), op, listening.getListener()) {}

  template <typename Op, typename... Args>
  Value make(Args &&...args) {
    return createOrFold<Op>(std::forward<Args>(args)...);
  }

  template <typename Op>
  Value with(Value left, int64_t right) {
    return make<Op>(left, integer(left.getType(), right));
  }

  /// The `i32` values from zero.
  Value range(int64_t count);
  Value integer(Type type, int64_t value);
  Value real(Type type, double value);
  /// The scalar `value` in the shape of `like`, which may be a scalar type too.
  Value splatLike(Value value, Type like);
};

} // namespace mlir::triton
