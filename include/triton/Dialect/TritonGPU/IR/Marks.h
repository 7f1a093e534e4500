// The attributes by which one pass tells a later one what it has found. Each is declared here and
// in `Marks.cpp`, which says what may carry it. The verifier refuses any other `ttg.` attribute,
// and a compile's input may have none of them.

#pragma once

#include "llvm/ADT/StringRef.h"

namespace mlir::triton {

//===-- On the module --===//

/// Spend no shared memory on speed alone, as the kernel would not fit.
constexpr llvm::StringLiteral kSaveSharedAttr = "ttg.save-shared";
/// The estimate of a thread's registers by which shared memory was budgeted.
constexpr llvm::StringLiteral kRegistersAttr = "ttg.registers";
/// For each descriptor parameter, its tensor map's type, or unit if it makes no tensor copies.
constexpr llvm::StringLiteral kDescriptorParametersAttr = "ttg.descriptor_parameters";
/// How many tensor maps each program makes in the kernel's last parameter.
constexpr llvm::StringLiteral kTensorMapsAttr = "ttg.tensor_maps";
/// Give warp roles to the loops that ask for them; and to any that should gain.
constexpr llvm::StringLiteral kScheduleHintsAttr = "ttg.schedule-hints";
constexpr llvm::StringLiteral kAutoScheduleAttr = "ttg.auto-schedule";
/// The compile asks for clusters.
constexpr llvm::StringLiteral kWantsPairsAttr = "ttg.wants-pairs";
/// The launcher cannot encode inferred tensor maps, or launch clusters.
constexpr llvm::StringLiteral kPlainLaunchAttr = "ttg.plain-launch";
/// The compile limits the registers.
constexpr llvm::StringLiteral kLimitsRegistersAttr = "ttg.limits-registers";
/// The kernel has a producer warpgroup, and each thread of the others may use this many registers.
constexpr llvm::StringLiteral kConsumerRegistersAttr = "ttg.consumer_registers";
/// Each two neighbouring programs are a cluster.
constexpr llvm::StringLiteral kPairedAttr = "ttg.paired";
/// For each tensor map that follows the kernel's own parameters: its type, and an array of the
/// bytes between its rows, the argument that is its base, and the arguments that multiply those
/// bytes.
constexpr llvm::StringLiteral kInferredMapsAttr = "ttg.inferred_maps";
/// Why a schedule that was asked for is not used.
constexpr llvm::StringLiteral kRemarksAttr = "ttg.remarks";

/// On an `scf.if`: the producer warpgroup runs its body and nothing after it, while all other warps
/// go on past it.
constexpr llvm::StringLiteral kProducerAttr = "ttg.producer";

//===-- On arithmetic and accesses --===//

/// On a signed division or remainder: any access that it reaches faults if the dividend is
/// negative. Also on the `tt.addptr` that sees to that.
constexpr llvm::StringLiteral kCheckedAttr = "ttg.checked";
/// On a signed division or remainder, and on the accesses that it reaches: their vectors are right
/// only while no dividend is negative, and otherwise they go element by element.
constexpr llvm::StringLiteral kDoubtedAttr = "ttg.doubted";
/// On a product: it is rounded, and never fused into a sum.
constexpr llvm::StringLiteral kRoundedAttr = "ttg.rounded";
/// On a global access, or a buffer that copies fill: the tile bits along which addresses are
/// consecutive and aligned and the mask is constant, nearest first.
constexpr llvm::StringLiteral kVectorAttr = "ttg.vector";
/// On a load whose replicas could see different values: one of them loads and tells the others.
constexpr llvm::StringLiteral kLoadOnceAttr = "ttg.load_once";
/// On a buffer, or an op that needs scratch space: where that lies in shared memory.
constexpr llvm::StringLiteral kOffsetAttr = "ttg.offset";

//===-- On dots --===//

/// A `DotUnit`: the instructions that carry it out.
constexpr llvm::StringLiteral kUnitAttr = "ttg.unit";
/// What is no padding: `m`, `n` and `k` of a dot, or the sizes of a store or of a print's operands.
constexpr llvm::StringLiteral kExtentsAttr = "ttg.extents";
/// On a tf32 dot whose `a` comes from another dot: see `MmaFragments::Form::Chained`.
constexpr llvm::StringLiteral kChainedAttr = "ttg.chained";
/// A thread holds neighbouring columns of `b`, as `ldmatrix` transposes only pairs of bytes.
constexpr llvm::StringLiteral kPairedColumnsAttr = "ttg.paired_columns";
/// The first and the last of the warpgroup dots that two consumers start in turns.
constexpr llvm::StringLiteral kTakesTurnAttr = "ttg.takes_turn";
constexpr llvm::StringLiteral kPassesTurnAttr = "ttg.passes_turn";

//===-- In one thread's program --===//

/// The op's results are the same in every thread, although its operands do not show it.
constexpr llvm::StringLiteral kUniformAttr = "ttg.uniform";
/// The op's result tells the warp roles apart, and is the same within each.
constexpr llvm::StringLiteral kRoleAttr = "ttg.role";
/// On a call of an external function whose result depends on its arguments alone.
constexpr llvm::StringLiteral kPureCallAttr = "ttg.pure";
/// On the user's own assembly or impure call. If that makes threads part ways, the mistake is the
/// user's.
constexpr llvm::StringLiteral kUserCodeAttr = "ttg.user_code";

} // namespace mlir::triton
