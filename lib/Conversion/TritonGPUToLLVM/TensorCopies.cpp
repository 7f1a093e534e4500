// Tensor maps, the bulk copies that go through them, and the mbarriers that signal their end. The
// program's first thread issues all of these.

#include "InlinePTX.h"
#include "SharedMemory.h"
#include "Threads.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

Value isFirstThread(Emitter &emit) { return threadIdMatches(emit, ~Bits(0)); }

/// The same thread, in the form that tells `ptxas` that only one lane of a warp issues a bulk copy.
Value isElected(Lowering &lowering) {
  Emitter &emit = lowering.emit;
  Value inWarp =
      emit.ptx("elect.sync _|$0, -1;", emit.getI1Type(), {}, Emitter::Effects::Some).front();
  if (lowering.isProducing)
    return inWarp;
  return emit.bitAnd(emit.icmp(LLVM::ICmpPredicate::eq, lowering.warpIndex(), emit.i32(0)), inWarp);
}

Address startOf(Lowering &lowering, Value view) {
  return SharedTile::ofView(lowering, view).address(lowering, BitMatrix(), 0);
}

/// Runs `instruction(shared, tensor)` for each box of a block. `extra` starts the operands.
void copyBoxes(Lowering &lowering, Value runs, TypedValue<TensorMapType> map, ValueRange indices,
               Value view, const Registers &extra,
               function_ref<std::string(StringRef, StringRef)> instruction) {
  Emitter &emit = lowering.emit;
  BoxLayout layout = getBoxLayout(map.getType());
  Shape block = map.getType().getBlock().getShape();
  Address start = startOf(lowering, view);
  for (Bits box : subsetsOf(layout.boxes)) {
    Registers operands = extra;
    operands.append({start.base, lowering.get(map)});
    for (unsigned axis : llvm::reverse(llvm::seq<unsigned>(block.size())))
      operands.push_back(
          emit.add(lowering.get(indices[axis]), emit.i32(extractBits(box, axisBits(block, axis)))));
    Address shared{start.base, start.offset + layout.unswizzled(box) * layout.elementBytes};
    std::string tensor = llvm::formatv("[${0}, {1}]", extra.size() + 1,
                                       operandList(extra.size() + 2, block.size(), true));
    ptxIf(emit, runs, instruction(shared.text(extra.size()), tensor), {}, operands);
  }
}

void forEachSignal(Lowering &lowering, Value buffer, const Twine &opcode, const Twine &end) {
  auto signals = buffer.getDefiningOp<AllocOp>();
  for (int64_t slot : llvm::seq(signals.getType().getSlots())) {
    Address signal{lowering.sharedBase(), getOffset(signals) + slot * 8};
    ptxIf(lowering.emit, isFirstThread(lowering.emit),
          opcode + ".shared::cta.b64 " + signal.text(0) + end, {}, {signal.base});
  }
}

/// The place of this program's map number `index` in global memory.
Value getMapAddress(Lowering &lowering, MakeTensorMapOp op) {
  Emitter &emit = lowering.emit;
  auto wide = [&](Value value) {
    return emit.resize(value, emit.getI64Type(), /*isSigned=*/false);
  };
  Value program = emit.i64(0);
  for (unsigned axis : {2, 1, 0})
    program = emit.add(emit.mul(program, wide(emit.numPrograms(axis))), wide(emit.programId(axis)));
  Value index = emit.add(emit.mul(program, emit.i64(countMadeTensorMaps(emit.module()))),
                         emit.i64(op.getIndex()));
  return emit.advance(lowering.get(op.getScratch()), emit.mul(index, emit.i64(kTensorMapBytes)), 1);
}

/// `tensormap.replace` numbers two of the driver's element types differently.
unsigned getDeviceElementType(Type element) {
  return element.isF64() ? 9 : element.isBF16() ? 10 : getTensorMapElementType(element);
}

} // namespace

void fenceAsyncProxy(Emitter &emit) {
  emit.ptx("fence.proxy.async.shared::cta;", {}, {}, Emitter::Effects::Some);
}

void lowerMakeTensorMap(Lowering &lowering, MakeTensorMapOp op) {
  // The first warp builds the map in shared memory, and then publishes it.
  Emitter &emit = lowering.emit;
  Value inFirstWarp = emit.icmp(LLVM::ICmpPredicate::ult, emit.threadId(), emit.i32(kWarpSize));
  Value draft = emit.add(lowering.sharedBase(), emit.i32(getOffset(op)));
  ptxIf(emit, inFirstWarp, "st.shared.b32 [$0], 0;", {},
        {emit.add(draft, emit.shl(emit.threadId(), emit.i32(2)))});
  emit.ptx("bar.warp.sync -1;", {}, {}, Emitter::Effects::Some);

  auto replace = [&](StringRef field, const Twine &arguments, Value value = {}) {
    bool isWide = value && !value.getType().isInteger(32);
    ptxIf(emit, isFirstThread(emit),
          "tensormap.replace.tile." + field + ".shared::cta.b1024.b" + (isWide ? "64" : "32") +
              " [$0], " + arguments + ";",
          {}, value ? Registers{draft, value} : Registers{draft});
  };
  BoxLayout layout = getBoxLayout(op.getType());
  size_t rank = layout.box.size();
  replace("global_address", "$1", lowering.get(op.getBase()));
  replace("rank", Twine(rank - 1));
  for (size_t inner : llvm::seq(rank)) {
    size_t axis = rank - 1 - inner;
    replace("box_dim", Twine(inner) + ", $1", emit.i32(layout.box[axis]));
    replace("global_dim", Twine(inner) + ", $1", lowering.get(op.getShape()[axis]));
    replace("element_stride", Twine(inner) + ", $1", emit.i32(1));
    if (inner > 0)
      replace("global_stride", Twine(inner - 1) + ", $1",
              emit.mul(lowering.get(op.getStrides()[axis]), emit.i64(layout.elementBytes)));
  }
  replace("elemtype", Twine(getDeviceElementType(op.getType().getBlock().getElementType())));
  replace("interleave_layout", "0");
  replace("swizzle_mode", Twine(layout.swizzleMode()));
  replace("fill_mode", op.getPadsWithNan() ? "1" : "0");
  emit.ptx("bar.warp.sync -1;", {}, {}, Emitter::Effects::Some);

  Value map = getMapAddress(lowering, op);
  ptxIf(emit, inFirstWarp,
        "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned "
        "[$0], [$1], 128;",
        {}, {map, draft});
  // Without the empty group, a copy can start before the fence has taken effect.
  for (StringRef instruction : {"fence.proxy.tensormap::generic.acquire.gpu [$0], 128;",
                                "cp.async.bulk.commit_group;", "cp.async.bulk.wait_group.read 0;"})
    ptxIf(emit, inFirstWarp, instruction, {}, {map});
  emit.barrier();
  lowering.set(op, {LLVM::AddrSpaceCastOp::create(emit, convertElementType(op.getType()), map)});
}

void lowerTensorCopy(Lowering &lowering, TensorCopyOp op) {
  Emitter &emit = lowering.emit;
  // The copy must also come after what threads have read from this slot.
  if (hasUser(op.getView().getDefiningOp<ViewOp>().getAlloc(), llvm::IsaPred<LocalLoadOp>))
    fenceAsyncProxy(emit);
  Value elected = isElected(lowering), guard = lowering.get(op.getGuard());
  Value runs = emit.bitAnd(elected, guard);
  Address signal = startOf(lowering, op.getSignal());
  unsigned bytes = getTileBytes(op.getView().getType().getTile());
  std::string expect = "mbarrier.arrive.expect_tx.shared::cta.b64 _, " + signal.text(0) + ", ";
  if (op.getAlwaysArrives())
    ptxIf(emit, elected, expect + "$1;", {},
          {signal.base, emit.select(guard, emit.i32(bytes), emit.i32(0))});
  else
    ptxIf(emit, runs, expect + Twine(bytes) + ";", {}, {signal.base});
  // `cta` needs a later PTX than Hopper gets, and `cluster` is a slow call on sm_120.
  StringRef space = emit.target.hasWgmma ? "cluster" : "cta";
  Value receivers = op.getReceivers() ? lowering.get(op.getReceivers()) : emit.i32(1);
  for (int count : {1, 2})
    copyBoxes(
        lowering, emit.bitAnd(runs, emit.icmp(LLVM::ICmpPredicate::eq, receivers, emit.i32(count))),
        op.getMap(), op.getIndices(), op.getView(), {signal.base},
        [&](StringRef shared, StringRef tensor) {
          return llvm::formatv("cp.async.bulk.tensor.{0}d.shared::{4}.global.mbarrier::"
                               "complete_tx::bytes{5} {1}, {2}, {3}{6};",
                               op.getIndices().size(), shared, tensor, signal.text(0), space,
                               count == 2 ? ".multicast::cluster" : "", count == 2 ? ", 3" : "")
              .str();
        });
}

void lowerTensorStore(Lowering &lowering, TensorStoreOp op) {
  Emitter &emit = lowering.emit;
  std::string opcode =
      llvm::formatv("cp{0}.async.bulk.tensor.{1}d.global.shared::cta{2}.bulk_group ",
                    op.getKind() ? ".reduce" : "", op.getIndices().size(),
                    op.getKind() ? "." + stringifyEnum(*op.getKind()).str() : "");
  Value runs = isElected(lowering);
  if (op.getWaits())
    ptxIf(emit, runs, "cp.async.bulk.wait_group 0;", {}, {});
  copyBoxes(lowering, runs, op.getMap(), op.getIndices(), op.getView(), {},
            [&](StringRef shared, StringRef tensor) {
              return (opcode + tensor + ", " + shared + ";").str();
            });
  ptxIf(emit, runs, "cp.async.bulk.commit_group;", {}, {});
  if (!op.getLingers())
    ptxIf(emit, runs, "cp.async.bulk.wait_group.read 0;", {}, {});
}

void lowerTensorStoreWait(Lowering &lowering, TensorStoreWaitOp) {
  ptxIf(lowering.emit, isElected(lowering), "cp.async.bulk.wait_group.read 0;", {}, {});
}

void lowerSignalInit(Lowering &lowering, SignalInitOp op) {
  forEachSignal(lowering, op.getBuffer(), "mbarrier.init", ", " + Twine(op.getArrivals()) + ";");
  // This also orders the copies after whatever used their buffers' space before.
  fenceAsyncProxy(lowering.emit);
}

void lowerSignalWait(Lowering &lowering, SignalWaitOp op) {
  Address signal = startOf(lowering, op.getSignal());
  lowering.emit.ptx("{ .reg .pred done;\nWAIT: mbarrier.try_wait.parity.shared::cta.b64 done, " +
                        signal.text(0) + ", $1;\n@!done bra.uni WAIT; }",
                    {}, {signal.base, lowering.get(op.getPhase())}, Emitter::Effects::Some);
}

void lowerSignalDrop(Lowering &lowering, SignalDropOp op) {
  forEachSignal(lowering, op.getBuffer(), "mbarrier.inval", ";");
}

} // namespace mlir::triton::gpu
