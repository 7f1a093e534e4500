// TTGIR: the `ttg` dialect with its attributes, types and ops.

#pragma once

#include "triton/Dialect/Triton/IR/Dialect.h"
#include "triton/Dialect/TritonGPU/IR/Marks.h"
#include "triton/Layout/SharedLayout.h"
#include "triton/Layout/Swizzles.h"
#include "triton/Target/Info.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include "triton/Dialect/TritonGPU/IR/Dialect.h.inc"
#include "triton/Dialect/TritonGPU/IR/Enums.h.inc"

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
  /// What warp roles leave each consumer; 0 without them.
  unsigned consumerRegisters;
  unsigned warpBits() const { return nereid::log2Exact(numWarps); }
  unsigned numThreads() const { return numWarps * nereid::kWarpSize; }
  /// With the producer warpgroup, which has no share of any tile.
  unsigned launchedWarps() const { return numWarps + (consumerRegisters ? 4 : 0); }
  /// The registers that each thread needs for its share of a tile.
  unsigned registersFor(Type tile) const;
  unsigned maxRegisters() const {
    if (consumerRegisters)
      return consumerRegisters;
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
/// Whether it also has one result and no effect, and so may run for any elements at any time.
bool isPlainElementwise(Operation *op);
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
