// TTGIR: the `ttg` dialect with its attributes, types and ops.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"
#include "triton/Layout/SharedLayout.h"
#include "triton/Layout/Swizzles.h"
#include "triton/Target/Info.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include "triton/Dialect/TritonGPU/IR/Dialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "triton/Dialect/TritonGPU/IR/Attributes.h.inc"
#define GET_TYPEDEF_CLASSES
#include "triton/Dialect/TritonGPU/IR/Types.h.inc"

namespace mlir::triton::gpu {

using nereid::BitList;
using nereid::BitMatrix;
using nereid::Bits;
using nereid::Layout;
using BarrierOp = mlir::gpu::BarrierOp;

/// On a global access: the tile bits along which addresses are consecutive and aligned and the mask
/// is constant, nearest first.
constexpr llvm::StringLiteral kVectorAttr = "ttg.vector";
/// On a buffer, or an op that needs scratch space: where that lies in shared memory.
constexpr llvm::StringLiteral kOffsetAttr = "ttg.offset";
/// On a signed division or remainder: any access that it reaches faults if the dividend is
/// negative. Also on the `tt.addptr` that sees to that.
constexpr llvm::StringLiteral kCheckedAttr = "ttg.checked";
/// On a signed division or remainder, and on the accesses that it reaches: their vectors are right
/// only while no dividend is negative, and otherwise they go element by element.
constexpr llvm::StringLiteral kDoubtedAttr = "ttg.doubted";
/// On a product: it is rounded, and never fused into a sum.
constexpr llvm::StringLiteral kRoundedAttr = "ttg.rounded";
/// On a load whose replicas could see different values: one of them loads and tells the others.
constexpr llvm::StringLiteral kLoadOnceAttr = "ttg.load_once";

/// On a dot: a thread holds neighbouring columns of `b`, as `ldmatrix` transposes only pairs of
/// bytes.
constexpr llvm::StringLiteral kPairedColumnsAttr = "ttg.paired_columns";
/// On the module: for each descriptor parameter, its tensor map's type, or unit if it has none.
constexpr llvm::StringLiteral kDescriptorParametersAttr = "ttg.descriptor_parameters";
/// On the module: how many tensor maps each program makes in the kernel's last parameter.
constexpr llvm::StringLiteral kTensorMapsAttr = "ttg.tensor_maps";
constexpr unsigned kTensorMapBytes = 128;
constexpr int kMaxWarps = 32;

struct SharedMemory : SideEffects::Resource::Base<SharedMemory> {
  StringRef getName() final { return "<SharedMemory>"; }
};

/// What the module around an op is compiled for.
struct Launch {
  explicit Launch(Operation *op);

  const nereid::TargetInfo &target;
  unsigned numWarps;
  unsigned numStages;
  unsigned warpBits() const { return nereid::log2Exact(numWarps); }
  unsigned numThreads() const { return numWarps * nereid::kWarpSize; }
  /// The registers that each thread needs for its share of a tile.
  unsigned registersFor(Type tile) const;
  unsigned maxRegisters() const {
    return std::min(255U, nereid::TargetInfo::kRegistersPerSM / numThreads());
  }
};

/// `type`, or for a view the tile that it shows.
Type getTile(Type type);
unsigned getTileBits(Type type);
/// The bytes that one element takes in memory.
unsigned getElementBytes(Type type);
unsigned getTileBytes(Type type);

/// The layout that a tile's encoding stands for, if it has a valid one.
std::optional<Layout> findLayout(RankedTensorType type);
/// The layout of a value after layout assignment. Every thread holds a scalar.
Layout getLayout(Value value);
RankedTensorType withLayout(Type tile, const Layout &layout);

/// For an op that only rearranges or repeats its one operand, the map from the result's tile bits
/// to the operand's.
std::optional<BitMatrix> getSourceMap(Operation *op);
/// Whether element `i` of each result depends on element `i` of the operands alone.
bool isElementwise(Operation *op);
/// Whether `op` is the kind of arithmetic that addresses and masks are made of.
bool isIndexArithmetic(Operation *op);

/// The operands of a load, store, atomic or asynchronous copy.
struct GlobalAccess {
  Value pointer;
  /// Null if there is none.
  Value mask;

  static std::optional<GlobalAccess> of(Operation *op);
  unsigned elementBytes() const { return getElementBytes(getPointeeType(pointer.getType())); }
};

nereid::BoxLayout getBoxLayout(TensorMapType map);
/// The `CUtensorMapDataType` for a block's elements.
unsigned getTensorMapElementType(Type element);
unsigned countMadeTensorMaps(ModuleOp module);

BitMatrix toMatrix(ArrayRef<int32_t> columns);
DenseI32ArrayAttr toAttribute(MLIRContext *context, ArrayRef<Bits> columns);
/// The value of `kVectorAttr`; empty without it.
BitList getVectorBits(Operation *access);

} // namespace mlir::triton::gpu

#define GET_OP_CLASSES
#include "triton/Dialect/TritonGPU/IR/Ops.h.inc"
