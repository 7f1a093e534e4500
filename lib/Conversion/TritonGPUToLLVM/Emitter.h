#pragma once

#include "Ranges.h"

#include "triton/Analysis/Uniformity.h"
#include "triton/Target/Info.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"

#include <optional>
#include <tuple>

namespace mlir::triton {

/// Thrown once a diagnostic has been reported.
struct LoweringFailed : std::exception {};

/// Reports an op that the earlier passes should not have left as it is.
[[noreturn]] void refuse(Operation *op, StringRef reason);

/// One thread's values of a tile, one scalar for each register of its layout.
using Registers = SmallVector<Value>;

/// The LLVM-dialect type of one element: 8-bit floats are `i8`, and pointers are global.
Type convertElementType(Type type);

/// Builds one thread's program in the LLVM dialect.
///
/// The named methods fold constants, reuse an equal value that is in scope and place a new one
/// outside the loops that it does not depend on, so that LLVM is left little to clean up. Any other
/// op is created in the usual way, at the insertion point.
class Emitter : public ImplicitLocOpBuilder {
public:
  Emitter(LLVM::LLVMFuncOp kernel, const nereid::TargetInfo &target);

  const nereid::TargetInfo &target;
  LLVM::LLVMFuncOp kernel;
  /// Comparisons that these decide are folded.
  Ranges ranges;
  ModuleOp module() { return kernel->getParentOfType<ModuleOp>(); }

  //===-- Constants --===//

  /// `value` has an LLVM-dialect type.
  Value constant(TypedAttr value);
  Value integer(Type type, int64_t value);
  Value i1(bool value) { return integer(getI1Type(), value); }
  Value i32(int64_t value) { return integer(getI32Type(), value); }
  Value i64(int64_t value) { return integer(getI64Type(), value); }
  Value zero(Type type);
  Value poison(Type type);
  static std::optional<APInt> constantValue(Value value);

  //===-- Wrapping arithmetic on scalar integers --===//

  Value add(Value lhs, Value rhs);
  Value sub(Value lhs, Value rhs);
  Value mul(Value lhs, Value rhs);
  Value bitAnd(Value lhs, Value rhs);
  Value bitOr(Value lhs, Value rhs);
  Value bitXor(Value lhs, Value rhs);
  Value shl(Value lhs, Value rhs);
  Value lshr(Value lhs, Value rhs);
  Value ashr(Value lhs, Value rhs);
  Value icmp(LLVM::ICmpPredicate predicate, Value lhs, Value rhs);
  /// Extends or truncates to `type`.
  Value resize(Value value, Type type, bool isSigned);

  //===-- Any type --===//

  Value select(Value condition, Value onTrue, Value onFalse);
  /// The same bits as another type of equal size; pointers count as 64-bit integers.
  Value bitcast(Value value, Type type);
  /// `pointer` plus `index` elements of `stride` bytes. The index is signed.
  Value advance(Value pointer, Value index, unsigned stride);

  /// A vector of `elements`. Packing what was just unpacked gives the original vector back, which
  /// is how narrow values stay packed from a load through arithmetic to a store.
  Value pack(ValueRange elements);
  Registers unpack(Value vector);
  /// The bits of `elements` as `i32`s, `i64`s for 64-bit elements, or one `i16` if they are
  /// fewer than 32. An `i1` takes a byte.
  Registers toWords(ValueRange elements);
  /// The `count` elements of `type` that `toWords` made `words` from.
  Registers fromWords(ValueRange words, Type type, unsigned count);

  //===-- PTX --===//

  enum class Effects : bool { None, Some };

  /// Inline PTX. `$0`... name the results and then the operands, each in the register class of its
  /// type; 8-bit values have none. `initial`, if given, is what the results hold beforehand.
  Registers ptx(StringRef text, TypeRange results, ValueRange operands, Effects effects,
                ValueRange initial = {});
  /// Inline PTX that has no operands and always gives the same value, and so runs once.
  Value invariantPtx(StringRef text, Type result);
  /// Calls the external function `name`, declaring it first. A null `result` means `void`.
  LLVM::CallOp callExternal(StringRef name, Type result, ValueRange arguments);

  Value threadId();
  Value programId(unsigned axis);
  Value numPrograms(unsigned axis);
  /// Of all threads, or once the warp roles have parted, of the consumers.
  void barrier();
  unsigned consumerThreads = 0;
  /// Vouches that `value` is the same in all threads.
  Value markUniform(Value value);

  //===-- Control flow --===//

  /// Runs `body` where `condition` holds and gives its values there, and `otherwise` elsewhere.
  Registers when(Value condition, function_ref<Registers()> body, ValueRange otherwise = {});

  /// A loop that is never unrolled. `body` takes the trip's number and the values so far.
  Registers repeat(unsigned trips, ValueRange initial,
                   function_ref<Registers(Value, ValueRange)> body);

  /// A new block, at the end of the kernel, that will be `levelsDown` scopes inside this one.
  Block *newBlock(TypeRange arguments = {}, unsigned levelsDown = 0);

  /// Goes on at the end of `block`, and moves it behind all the code so far.
  void continueIn(Block *block);

  /// Marks the code behind the branch `entry` as conditional or as a loop while it is emitted.
  class Nested {
  public:
    Nested(Emitter &emitter, Operation *entry, bool isLoop);
    Nested(const Nested &) = delete;
    ~Nested();

  private:
    Emitter &emitter;
  };

  /// Emits into the enclosing scope at `depth` for a while, just ahead of the open inner one.
  class Outer {
  public:
    Outer(Emitter &emitter, unsigned depth);
    Outer(const Outer &) = delete;
    ~Outer();

  private:
    Emitter &emitter;
    InsertionGuard restore;
    unsigned savedDepth;
  };

  unsigned depth() const { return currentDepth; }
  unsigned depthOf(Value value) const { return blockDepth.lookup(value.getParentBlock()); }

private:
  /// What identifies a pure op: its kind, up to three operands, its type and one detail.
  using Key = std::tuple<TypeID, Value, Value, Value, Type, uintptr_t>;

  struct Scope {
    Operation *entry;
    bool isLoop;
    SmallVector<Key> numbered;
  };

  Value numbered(const Key &key, function_ref<Value()> build);
  template <typename Op>
  Value binary(Value lhs, Value rhs);
  template <typename Op>
  Value unary(Value value, Type type);
  template <typename Op>
  Value specialRegister();

  SmallVector<Scope> scopes;
  unsigned currentDepth = 0;
  DenseMap<Block *, unsigned> blockDepth;
  DenseMap<Key, Value> values;
  DenseMap<Attribute, Value> constants;
};

} // namespace mlir::triton
