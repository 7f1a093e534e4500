// Where the producer warpgroup parts from the consumers, and how these keep in step.

#include "InlinePTX.h"
#include "SharedMemory.h"
#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

constexpr unsigned kProducerRegisters = 40;
/// Barrier 0 is the whole program's and 1 the consumers'. Each of two consumers has one of its own.
constexpr int kFirstTurnBarrier = 2;

void run(Emitter &emit, const Twine &text, ValueRange operands = {}) {
  emit.ptx(text.str(), {}, operands, Emitter::Effects::Some);
}

void meetOtherProgram(Emitter &emit) {
  if (emit.module()->hasAttr(kPairedAttr))
    run(emit, "barrier.cluster.arrive;\nbarrier.cluster.wait;");
}

Value getConsumerIndex(Lowering &lowering) {
  return lowering.emit.lshr(lowering.warpIndex(), lowering.emit.i32(2));
}

} // namespace

unsigned getStartingRegisters(const Launch &launch) {
  return (launch.consumerRegisters * launch.numWarps + kProducerRegisters * 4) /
         launch.launchedWarps();
}

void lowerProducer(Lowering &lowering, scf::IfOp op) {
  using enum LLVM::ICmpPredicate;
  Emitter &emit = lowering.emit;
  const Launch &launch = lowering.launch;
  if (!launch.consumerRegisters || emit.depth() > 0 || emit.consumerThreads || op.getNumResults())
    refuse(op, "is not the one producer of a kernel with warp roles");
  if (emit.module()->hasAttr(kPairedAttr))
    run(emit, "fence.mbarrier_init.release.cluster;");
  meetOtherProgram(emit);

  Value firstWarp = emit.i32(launch.numWarps);
  auto produces = LLVM::FreezeOp::create(emit, emit.icmp(uge, lowering.warpIndex(), firstWarp));
  produces->setAttr(kRoleAttr, emit.getUnitAttr());
  emit.when(produces, [&] {
    run(emit, "setmaxnreg.dec.sync.aligned.u32 " + Twine(kProducerRegisters) + ";");
    emit.when(emit.icmp(eq, lowering.warpIndex(), firstWarp), [&] {
      for (auto made : op->getBlock()->getOps<MakeTensorMapOp>())
        if (made->isBeforeInBlock(op))
          run(emit, "fence.proxy.tensormap::generic.acquire.gpu [$0], 128;", lowering.get(made));
      lowering.isProducing = true;
      lowering.lowerBlock(*op.thenBlock());
      lowering.isProducing = false;
      return Registers();
    });
    LLVM::ReturnOp::create(emit, ValueRange());
    return Registers();
  });

  run(emit, "setmaxnreg.inc.sync.aligned.u32 " + Twine(launch.consumerRegisters) + ";");
  emit.consumerThreads = launch.numThreads();
  if (hasOp(op->getParentOp(), [](Operation *each) { return each->hasAttr(kTakesTurnAttr); }))
    ptxIf(emit, emit.icmp(ne, getConsumerIndex(lowering), emit.i32(0)),
          "bar.arrive " + Twine(kFirstTurnBarrier) + ", 256;", {}, {});
}

void finishRoles(Lowering &lowering) {
  // The other program may still be releasing slots in this one's memory.
  meetOtherProgram(lowering.emit);
}

void takeTurn(Lowering &lowering) {
  Emitter &emit = lowering.emit;
  run(emit, "bar.sync $0, 256;", emit.add(getConsumerIndex(lowering), emit.i32(kFirstTurnBarrier)));
}

void passTurn(Lowering &lowering) {
  Emitter &emit = lowering.emit;
  run(emit, "bar.arrive $0, 256;",
      emit.sub(emit.i32(kFirstTurnBarrier + 1), getConsumerIndex(lowering)));
}

void lowerSignalRelease(Lowering &lowering, SignalReleaseOp op) {
  Emitter &emit = lowering.emit;
  if (hasUser(op.getRing().getDefiningOp<AllocOp>(), llvm::IsaPred<LocalLoadOp>))
    run(emit, "bar.warp.sync -1;");
  // One lane arrives for each program.
  bool isPaired = emit.module()->hasAttr(kPairedAttr);
  Value lane = emit.bitAnd(emit.threadId(), emit.i32(kWarpSize - 1));
  Value arrives = emit.bitAnd(lowering.get(op.getGuard()),
                              emit.icmp(LLVM::ICmpPredicate::ule, lane, emit.i32(isPaired)));
  Address signal = SharedTile::ofView(lowering, op.getSignal()).address(lowering, BitMatrix(), 0);
  if (isPaired)
    signal.base = emit.ptx("mapa.shared::cluster.u32 $0, $1, $2;", emit.getI32Type(),
                           {signal.base, emit.bitAnd(lane, emit.i32(1))}, Emitter::Effects::None)
                      .front();
  ptxIf(emit, arrives,
        Twine("mbarrier.arrive.shared::") + (isPaired ? "cluster" : "cta") + ".b64 _, " +
            signal.text(0) + ";",
        {}, {signal.base});
}

} // namespace mlir::triton::gpu
