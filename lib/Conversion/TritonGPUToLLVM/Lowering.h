// The state of one kernel's lowering, and the entry point of each op family.

#pragma once

#include "Emitter.h"

#include "triton/Analysis/AxisInfo.h"
#include "triton/Layout/Fragments.h"

namespace mlir::triton::gpu {

/// Walks a kernel in program order and knows what each of its values has become.
///
/// A thread's elements of a tile are named by their tile offset, which has register bits only.
class Lowering {
public:
  Lowering(FuncOp source, Emitter &emit);

  Emitter &emit;
  const Launch launch;
  /// Without the hints on tiles: these facts decide values.
  const AxisAnalysis axes;

  Value get(Value value, Bits offset = 0);
  /// In register order.
  Registers getAll(Value value);
  /// The same, but what is still deferred is computed at this place, and then forgotten again.
  Registers computeHere(Value tile);
  void set(Value value, Registers registers);
  /// Leaves each element of `tile` to be computed when it is first asked for, at the place of its
  /// op. Addresses and masks are thereby computed once for each vector.
  void defer(Value tile, std::function<Value(Bits)> compute);
  /// Supplies an element of a deferred tile that came with another.
  void provide(Value tile, Bits offset, Value element);

  /// Lowers the ops of `block` but for its terminator.
  void lowerBlock(Block &block);
  /// Runs the region of a reduce, scan or map on one set of scalars.
  Registers runPerElement(Region &region, ValueRange arguments);
  /// Whether scalars may differ between threads here.
  bool isPerElement() const { return perElementDepth > 0; }

  /// The address of the start of shared memory.
  Value sharedBase();
  /// The index of this thread's warp, in a form that `ptxas` knows to be the same in all its lanes.
  Value warpIndex();

  /// For each warpgroup dot that has not been waited for, the registers that it reads a factor
  /// from.
  SmallVector<Registers, 0> runningFactors;
  /// The copies whose slow paths are still to come. Those follow as late as they can, behind one
  /// branch, so as not to cut a trip's products in two.
  SmallVector<AsyncCopyOp> doubtedCopies;
  /// Whether the code is that of the producer, which has one warp.
  bool isProducing = false;
  /// What has been loaded from global memory since any other work was done.
  struct {
    unsigned instructions = 0, words = 0;
  } loadGroup;

private:
  struct Tile {
    Bits inRegisters;
    Registers elements;
    std::function<Value(Bits)> compute = {};
    unsigned scopeDepth = 0;
    /// How many deferred ops deep `compute` may recurse.
    unsigned chain = 0;
  };

  void lower(Operation *op);

  DenseMap<Value, Value> scalars;
  DenseMap<Value, std::unique_ptr<Tile>> tiles;
  /// The elements that `computeHere` has to forget, while it runs.
  std::optional<SmallVector<Value *>> provisional;
  unsigned perElementDepth = 0;
  Value shared, warp;
};

// Elementwise.cpp
void lowerConstant(Lowering &lowering, Operation *op);
void lowerMakeRange(Lowering &lowering, MakeRangeOp op);
void lowerRearrangement(Lowering &lowering, Operation *op);
void lowerElementwiseOp(Lowering &lowering, Operation *op);
void lowerMapElementwise(Lowering &lowering, MapElementwiseOp op);

// IndexArithmetic.cpp
void lowerIndexArithmetic(Lowering &lowering, Operation *op);

// IdleMasks.cpp
/// Lowers `op` only if it pays to branch around it.
bool lowerIdleMask(Lowering &lowering, arith::SelectOp op);

// ControlFlow.cpp
void lowerFor(Lowering &lowering, scf::ForOp op);
void lowerWhile(Lowering &lowering, scf::WhileOp op);
void lowerIf(Lowering &lowering, scf::IfOp op);

// GlobalMemory.cpp and Atomics.cpp
void lowerLoad(Lowering &lowering, LoadOp op);
void lowerStore(Lowering &lowering, StoreOp op);
void lowerAsyncCopy(Lowering &lowering, AsyncCopyOp op);
void finishDoubtedCopies(Lowering &lowering);
void finishLoads(Lowering &lowering);
void lowerAtomic(Lowering &lowering, Operation *op);

// SharedMemory.cpp and Lookups.cpp
void lowerLocalLoad(Lowering &lowering, LocalLoadOp op);
void lowerLocalStore(Lowering &lowering, LocalStoreOp op);
void lowerGather(Lowering &lowering, GatherOp op);
void lowerHistogram(Lowering &lowering, HistogramOp op);

// One file each.
void lowerConvertLayout(Lowering &lowering, ConvertLayoutOp op);
void lowerReduce(Lowering &lowering, ReduceOp op);
void lowerScan(Lowering &lowering, ScanOp op);

// Dot.cpp
/// The factor that `op` reads from shared memory, or computes from what is read, if that can wait
/// until the dot asks for each fragment.
OpOperand *findWaitingFactor(Operation *op);
/// The part of a dot that is no padding.
struct DotExtents {
  explicit DotExtents(Operation *dot);
  /// How many columns are left from this offset into the result; none in a row of padding.
  int64_t columnsFrom(nereid::Bits offset) const;

  nereid::DotBits bits;
  int64_t m, n, k;
};

void lowerDot(Lowering &lowering, DotOp op);

// WarpgroupDot.cpp
void lowerWarpgroupDot(Lowering &lowering, WarpgroupDotOp op);
void lowerWarpgroupWait(Lowering &lowering, WarpgroupWaitOp op);

// TensorCopies.cpp
/// Lets `wgmma` and tensor copies see what this thread has written to shared memory.
void fenceAsyncProxy(Emitter &emit);
void lowerMakeTensorMap(Lowering &lowering, MakeTensorMapOp op);
void lowerTensorCopy(Lowering &lowering, TensorCopyOp op);
void lowerTensorStore(Lowering &lowering, TensorStoreOp op);
void lowerTensorStoreWait(Lowering &lowering, TensorStoreWaitOp op);
void lowerSignalInit(Lowering &lowering, SignalInitOp op);
void lowerSignalWait(Lowering &lowering, SignalWaitOp op);
void lowerSignalDrop(Lowering &lowering, SignalDropOp op);

// Roles.cpp
/// The registers of each thread at the launch, which the roles then share out.
unsigned getStartingRegisters(const Launch &launch);
void lowerProducer(Lowering &lowering, scf::IfOp op);
void lowerSignalRelease(Lowering &lowering, SignalReleaseOp op);
void takeTurn(Lowering &lowering);
void passTurn(Lowering &lowering);
void finishRoles(Lowering &lowering);

// PrintAndAssert.cpp
void lowerAssert(Lowering &lowering, AssertOp op);
void lowerPrint(Lowering &lowering, PrintOp op);

} // namespace mlir::triton::gpu
