// Before: %y = arith.addf %x, %x : tensor<256xf32>, on 128 threads
// After:  %y0 = llvm.fadd %x0, %x0; %y1 = llvm.fadd %x1, %x1

#include "Lowering.h"

#include "Parameters.h"
#include "SharedMemory.h"
#include "Threads.h"

#include "triton/Conversion/Passes.h"
#include "triton/Dialect/TritonGPU/Transforms/CheckLayouts.h"

using namespace nereid;

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_LOWERTOLLVMPASS
#include "triton/Conversion/Passes.h.inc"

Lowering::Lowering(FuncOp source, Emitter &emit)
    : emit(emit), launch(source), axes(source, {.trustTileHints = false}) {
  for (auto [argument, value] : llvm::zip(source.getArguments(), readParameters(emit, source)))
    scalars[argument] = value;
  emit.ranges.assume(emit.threadId(), {APInt(32, 0), APInt(32, launch.numThreads())});
}

Value Lowering::get(Value value, Bits offset) {
  if (!isa<RankedTensorType>(value.getType()))
    return scalars.at(value);
  Tile &tile = *tiles.at(value);
  Value &element = tile.elements[extractBits(offset, tile.inRegisters)];
  if (!element) {
    if (provisional)
      provisional->push_back(&element);
    Emitter::Outer atDefinition(emit, provisional ? emit.depth() : tile.scopeDepth);
    Location user = emit.getLoc();
    emit.setLoc(value.getLoc());
    element = tile.compute(offset);
    emit.setLoc(user);
  }
  return element;
}

Registers Lowering::getAll(Value value) {
  if (!isa<RankedTensorType>(value.getType()))
    return {get(value)};
  return llvm::map_to_vector(subsetsOf(tiles.at(value)->inRegisters),
                             [&](Bits offset) { return get(value, offset); });
}

Registers Lowering::computeHere(Value tile) {
  provisional.emplace();
  Registers elements = getAll(tile);
  for (Value *element : *provisional)
    *element = {};
  provisional.reset();
  return elements;
}

void Lowering::set(Value value, Registers registers) {
  if (isa<RankedTensorType>(value.getType()))
    tiles[value] = std::make_unique<Tile>(getLayout(value).inRegisters(), std::move(registers));
  else
    scalars[value] = registers.front();
}

void Lowering::defer(Value tile, std::function<Value(Bits)> compute) {
  constexpr unsigned kLongestChain = 100;
  if (!isa<RankedTensorType>(tile.getType())) {
    Value scalar = compute(0);
    scalars[tile] = scalar;
    return;
  }
  unsigned chain = 0;
  for (Value operand : tile.getDefiningOp()->getOperands())
    if (auto found = tiles.find(operand); found != tiles.end())
      chain = std::max(chain, found->second->chain);
  Layout layout = getLayout(tile);
  tiles[tile] = std::make_unique<Tile>(layout.inRegisters(), Registers(layout.numRegisters()),
                                       std::move(compute), emit.depth(), chain + 1);
  if (chain == kLongestChain)
    set(tile, getAll(tile));
}

void Lowering::provide(Value tile, Bits offset, Value element) {
  Tile &known = *tiles.at(tile);
  known.elements[extractBits(offset, known.inRegisters)] = element;
}

Value Lowering::sharedBase() {
  constexpr unsigned kSharedAddressSpace = 3;
  constexpr unsigned kAlignment = 1024;
  constexpr StringLiteral kName = "__nereid_shared";
  if (!shared) {
    OpBuilder builder(emit.kernel);
    auto memory = emit.module().lookupSymbol<LLVM::GlobalOp>(kName);
    if (!memory)
      memory = LLVM::GlobalOp::create(builder, emit.kernel.getLoc(),
                                      LLVM::LLVMArrayType::get(emit.getI8Type(), 0),
                                      /*isConstant=*/false, LLVM::Linkage::External, kName,
                                      Attribute(), kAlignment, kSharedAddressSpace);
    Emitter::Outer outermost(emit, 0);
    shared =
        LLVM::PtrToIntOp::create(emit, emit.getI32Type(), LLVM::AddressOfOp::create(emit, memory));
  }
  return shared;
}

Value Lowering::warpIndex() {
  Emitter::Outer outermost(emit, 0);
  if (!warp)
    warp = shuffle(emit, NVVM::ShflKind::idx, emit.lshr(emit.threadId(), emit.i32(kLaneBits)),
                   emit.i32(0));
  return warp;
}

void Lowering::lowerBlock(Block &block) {
  Location outer = emit.getLoc();
  for (Operation &op : block.without_terminator()) {
    emit.setLoc(op.getLoc());
    if (isa<AsyncWaitOp>(op) || op.getNumRegions() > 0)
      finishDoubtedCopies(*this);
    if (!isa<LoadOp>(op) && op.getNumOperands() > 0 && !getSourceMap(&op) &&
        !isIndexArithmetic(&op))
      finishLoads(*this);
    lower(&op);
  }
  loadGroup = {};
  finishDoubtedCopies(*this);
  emit.setLoc(outer);
}

Registers Lowering::runPerElement(Region &region, ValueRange arguments) {
  for (auto [parameter, argument] : llvm::zip(region.getArguments(), arguments))
    scalars[parameter] = argument;
  ++perElementDepth;
  lowerBlock(region.front());
  --perElementDepth;
  return llvm::map_to_vector(region.front().getTerminator()->getOperands(),
                             [&](Value result) { return get(result); });
}

void Lowering::lower(Operation *op) {
  if (isElementwise(op))
    return lowerElementwiseOp(*this, op);
  auto by = [this]<typename Op>(void (*lowering)(Lowering &, Op)) {
    return [this, lowering](Op typed) { lowering(*this, typed); };
  };
  auto run = [&](StringRef instruction) { emit.ptx(instruction, {}, {}, Emitter::Effects::Some); };
  llvm::TypeSwitch<Operation *>(op)
      .Case<arith::ConstantOp, ub::PoisonOp>(by(lowerConstant))
      .Case<SplatOp, UnsplatOp, BroadcastOp, ExpandDimsOp, ReshapeOp, TransOp, BitcastOp, JoinOp,
            SplitOp>(by(lowerRearrangement))
      .Case<AtomicRMWOp, AtomicCASOp>(by(lowerAtomic))
      .Case(by(lowerMakeRange))
      .Case(by(lowerMapElementwise))
      .Case(by(lowerFor))
      .Case(by(lowerWhile))
      .Case(by(lowerIf))
      .Case(by(lowerLoad))
      .Case(by(lowerStore))
      .Case(by(lowerAsyncCopy))
      .Case(by(lowerLocalLoad))
      .Case(by(lowerLocalStore))
      .Case(by(lowerGather))
      .Case(by(lowerHistogram))
      .Case(by(lowerConvertLayout))
      .Case(by(lowerReduce))
      .Case(by(lowerScan))
      .Case(by(lowerDot))
      .Case(by(lowerWarpgroupDot))
      .Case(by(lowerWarpgroupWait))
      .Case(by(lowerMakeTensorMap))
      .Case(by(lowerTensorCopy))
      .Case(by(lowerTensorStore))
      .Case(by(lowerSignalInit))
      .Case(by(lowerSignalWait))
      .Case(by(lowerSignalRelease))
      .Case(by(lowerSignalDrop))
      .Case(by(lowerTensorStoreWait))
      .Case(by(lowerAssert))
      .Case(by(lowerPrint))
      .Case([&](GetProgramIdOp id) { set(id, {emit.programId(unsigned(id.getAxis()))}); })
      .Case([&](GetNumProgramsOp count) {
        set(count, {emit.numPrograms(unsigned(count.getAxis()))});
      })
      .Case([&](BarrierOp) { emit.barrier(); })
      .Case([&](AsyncCommitOp) { run("cp.async.commit_group;"); })
      .Case([&](AsyncWaitOp wait) {
        run(llvm::formatv("cp.async.wait_group {0};", wait.getPending()).str());
        if (llvm::any_of(wait.getBuffers(), [](Value buffer) {
              return hasUser(buffer.getDefiningOp<AllocOp>(), llvm::IsaPred<WarpgroupDotOp>);
            }))
          fenceAsyncProxy(emit);
      })
      // These matter only to analyses, or to the ops that use them.
      .Case<LLVM::AssumeOp, AllocOp, ViewOp>([](Operation *) {})
      .Default([](Operation *unknown) {
        emitUserError(unknown->getLoc()) << unknown->getName() << " is not supported on GPUs";
        throw LoweringFailed();
      });
}

namespace {

struct LowerToLLVM : impl::LowerToLLVMPassBase<LowerToLLVM> {
  void runOnOperation() override {
    if (failed(checkLayouts(getOperation())))
      return signalPassFailure();
    for (FuncOp function : llvm::make_early_inc_range(getOperation().getOps<FuncOp>())) {
      if (failed(checkParameters(function)))
        return signalPassFailure();
      Emitter emit(declareKernel(function), Launch(function).target);
      try {
        Lowering lowering(function, emit);
        lowering.lowerBlock(function.getBody().front());
        finishRoles(lowering);
      } catch (const LoweringFailed &) {
        return signalPassFailure();
      }
      LLVM::ReturnOp::create(emit, ValueRange());
      function.erase();
      IRRewriter rewriter(&getContext());
      (void)runRegionDCE(rewriter, emit.kernel.getBody());
    }
  }
};

} // namespace
} // namespace mlir::triton::gpu
