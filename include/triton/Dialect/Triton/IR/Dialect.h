// TTIR: the `tt` dialect with its types and ops.

#pragma once

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "triton/Dialect/Triton/IR/Dialect.h.inc"
#include "triton/Dialect/Triton/IR/Enums.h.inc"

#define GET_TYPEDEF_CLASSES
#include "triton/Dialect/Triton/IR/Types.h.inc"

namespace mlir::triton {

/// The most elements that a tile may have.
constexpr int64_t kMaxTileElements = int64_t{1} << 20;

// Facts that the user states about a value: an integer on a function argument, and one integer for
// each dimension on the op that defines the value.
constexpr llvm::StringLiteral kDivisibilityAttr = "tt.divisibility";
constexpr llvm::StringLiteral kContiguityAttr = "tt.contiguity";
constexpr llvm::StringLiteral kConstancyAttr = "tt.constancy";
constexpr llvm::StringLiteral kHintAttrs[] = {kDivisibilityAttr, kContiguityAttr, kConstancyAttr};

/// On a descriptor parameter: whether it pads with NaN, where that is known.
constexpr llvm::StringLiteral kPaddingNanAttr = "tt.padding_nan";

/// On a parameter: it reaches beyond 2^31 elements, so the kernel's offsets are to have 64 bits.
constexpr llvm::StringLiteral kWideOffsetsAttr = "tt.wide_offsets";
/// On a copy in such a kernel: its operand keeps its 32 bits, as the program has converted it.
constexpr llvm::StringLiteral kWrapsAttr = "tt.wraps";

// Options of a loop.
constexpr llvm::StringLiteral kLoopStagesAttr = "tt.num_stages";
constexpr llvm::StringLiteral kLoopFlattenAttr = "tt.flatten";
constexpr llvm::StringLiteral kLoopRolesAttr = "tt.warp_specialize";
constexpr llvm::StringLiteral kLoopUnrollAttr = "tt.loop_unroll_factor";
constexpr llvm::StringLiteral kLoopDisableLICMAttr = "tt.disable_licm";

/// Marks an atomic whose memory order the user chose.
constexpr llvm::StringLiteral kExplicitSemAttr = "tt.explicit_sem";

// The simulator's checks, which the front end asks for on each access.
/// Assert that no offset has wrapped.
constexpr llvm::StringLiteral kCheckOffsetsAttr = "tt.check_offsets";
/// On a store: show the simulator which instructions write the one tile.
constexpr llvm::StringLiteral kCheckScatterAttr = "tt.check_scatter";

// The options of a compile, as i32 attributes of the module, and the bytes of shared memory that
// the back end reports there.
constexpr llvm::StringLiteral kNumWarpsAttr = "ttg.num-warps";
constexpr llvm::StringLiteral kNumStagesAttr = "ttg.num-stages";
constexpr llvm::StringLiteral kCapabilityAttr = "ttg.capability";
constexpr llvm::StringLiteral kSharedBytesAttr = "ttg.shared";
/// On the module, keeps approximate instructions from flushing subnormal values to zero.
constexpr llvm::StringLiteral kKeepSubnormalsAttr = "ttg.keep-subnormals";

/// Reports, from a pass, a mistake in the kernel. Any other error there counts as a compiler bug.
InFlightDiagnostic emitUserError(Location loc);
bool isUserError(Diagnostic &diagnostic);

struct GlobalMemory : SideEffects::Resource::Base<GlobalMemory> {
  StringRef getName() final { return "<GlobalMemory>"; }
};

bool isTritonInteger(Type type);
bool isTritonFloat(Type type);
/// An integer, a float or a pointer.
bool isTritonScalar(Type type);
/// A tensor of rank 1 or more that is within `kMaxTileElements` once it is padded.
bool isTile(Type type);
/// After `triton-pad-tiles`, every size is a power of two.
inline int64_t padSize(int64_t size) { return int64_t(llvm::PowerOf2Ceil(size)); }
bool needsPadding(Type type);

/// The shape of a tile; empty for a scalar.
ArrayRef<int64_t> getShape(Type type);
/// `element`, in the shape and encoding of `type` if that is a tile.
Type withElementType(Type type, Type element);
Type getI1SameShape(Type type);
/// What a load through a pointer, or a tile of pointers, gives.
Type getPointeeType(Type type);
/// The width of a scalar or of a tile's element. A pointer has 64 bits.
unsigned getElementBitWidth(Type type);
bool equalIgnoringEncoding(Type lhs, Type rhs);

/// Whether the region of `op` runs once for each element, and so may branch differently in each
/// thread: true of `tt.reduce`, `tt.scan` and `tt.map_elementwise`.
bool hasPerElementRegion(Operation *op);

/// Whether the user has stated a fact about the op's result, which a rewrite must not lose.
bool hasHints(Operation *op);
/// Whether `op` is a `tt.bitcast` to its operand's own type, which holds hints for part of a
/// kernel.
bool isCopy(Operation *op);

/// Whether `scope`, or any op inside it, passes `test`.
bool hasOp(Operation *scope, function_ref<bool(Operation *)> test);

} // namespace mlir::triton

#define GET_OP_CLASSES
#include "triton/Dialect/Triton/IR/Ops.h.inc"
