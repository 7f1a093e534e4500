// Before: scf.for { tt.dot(tt.load %a, tt.load %b) }
// After:  scf.if {ttg.producer} { scf.for { ttg.signal_wait %empty; ttg.tensor_copy ..., %full } }
//         scf.for { ttg.signal_wait %full; ttg.warpgroup_dot; ttg.signal_release %empty }

#include "../Pipelining/Overlap.h"
#include "../Staging.h"
#include "RolePlan.h"
#include "ScalarSlice.h"

#include "triton/Dialect/TritonGPU/Transforms/Passes.h"

namespace mlir::triton::gpu {

#define GEN_PASS_DEF_ASSIGNROLESPASS
#include "triton/Dialect/TritonGPU/Transforms/Passes.h.inc"

namespace {

/// The slots through which one tile of each trip passes. Loops take it over from one another.
struct Ring {
  AllocOp tiles, full, empty;
  DenseMap<Block *, TensorLoadOp> loadOf{0};
};

/// A load, and its place in its ring in the running trip.
struct Stage {
  Ring ring;
  Value slot, phase;
};

/// Adds a result to `branch`, which is replaced.
Value addResult(scf::IfOp branch, std::array<Value, 2> values) {
  OpBuilder builder(branch);
  if (!branch.elseBlock())
    scf::IfOp::ensureTerminator(branch.getElseRegion(), builder, branch.getLoc());
  SmallVector<Type> types(branch.getResultTypes());
  types.push_back(values[0].getType());
  auto longer =
      scf::IfOp::create(builder, branch.getLoc(), types, branch.getCondition(), false, false);
  for (auto [from, to, value] : llvm::zip(branch->getRegions(), longer->getRegions(), values)) {
    to.takeBody(from);
    cast<scf::YieldOp>(to.front().getTerminator()).getResultsMutable().append(value);
  }
  branch->replaceAllUsesWith(longer.getResults().drop_back());
  branch.erase();
  return longer.getResults().back();
}

class RoleWriter {
public:
  RoleWriter(FuncOp function, RolePlan &plan)
      : function(function), plan(plan), builder(function.getLoc(), function.getContext()) {}

  void run();

private:
  Value i32(int64_t value) { return arith::ConstantIntOp::create(builder, value, 32); }
  Value i1(bool value) { return arith::ConstantIntOp::create(builder, value, 1); }
  void hoistMaps();
  void makeRings();
  Value countTurns(Block &block, const Ring &ring, Value turn);
  void writeProducer(Operation *place);
  void copy(TensorLoadOp load, ScalarSlice::Programs programs);
  void writeConsumer(scf::ForOp loop);
  void release(Ring ring, Value slot, Value guard) {
    SignalReleaseOp::create(builder, ViewOp::create(builder, ring.empty, slot), ring.tiles, guard);
  }
  void letStoresLinger();

  FuncOp function;
  RolePlan &plan;
  ImplicitLocOpBuilder builder;
  SmallVector<TensorLoadOp> loads;
  SmallVector<Ring> rings;
  DenseMap<Operation *, Stage> stages;
};

/// The maps that the kernel makes are made before the roles part, and the builder follows them.
void RoleWriter::hoistMaps() {
  PointerRoots roots(function);
  ScalarSlice sources(function, roots);
  DenseSet<Operation *> maps;
  for (TensorLoadOp load : loads)
    if (Operation *made = load.getMap().getDefiningOp(); made && maps.insert(made).second)
      sources.add(made->getOperands());
  auto place = function.front().begin();
  for (Operation &op : llvm::make_early_inc_range(function.front()))
    if (sources.contains(&op) || maps.contains(&op)) {
      op.moveBefore(&function.front(), place);
      place = std::next(op.getIterator());
    }
  builder.setInsertionPoint(&function.front(), place);
}

void RoleWriter::makeRings() {
  for (TensorLoadOp load : loads) {
    auto *ring = llvm::find_if(rings, [&](Ring &each) {
      TensorLoadOp other = each.loadOf.begin()->second;
      return other.getMap().getType() == load.getMap().getType() &&
             other.getType() == load.getType() && !each.loadOf.contains(load->getBlock());
    });
    if (ring == rings.end()) {
      ring = &rings.emplace_back(
          Ring{allocateForBlocks(builder, load.getType(), load.getMap().getType(), plan.slots),
               allocateSignals(builder, plan.slots), allocateSignals(builder, plan.slots)});
      for (AllocOp buffer : {ring->tiles, ring->full, ring->empty})
        buffer.setPipelined(true);
    }
    ring->loadOf[load->getBlock()] = load;
  }
  for (Ring &ring : rings) {
    SignalInitOp::create(builder, ring.full, 1);
    SignalInitOp::create(builder, ring.empty, Launch(function).numWarps << plan.isPaired);
  }
  BarrierOp::create(builder);
}

/// Carries the ring's turn, which counts through its slots twice, across `block`.
Value RoleWriter::countTurns(Block &block, const Ring &ring, Value turn) {
  if (TensorLoadOp load = ring.loadOf.lookup(&block)) {
    builder.setInsertionPointToStart(&block);
    Value slots = i32(plan.slots);
    Value isOdd = arith::CmpIOp::create(builder, arith::CmpIPredicate::uge, turn, slots);
    Value slot =
        arith::SelectOp::create(builder, isOdd, arith::SubIOp::create(builder, turn, slots), turn);
    stages[load] = {ring, slot, arith::ExtUIOp::create(builder, turn.getType(), isOdd)};
    Value isLast =
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, turn, i32(2 * plan.slots - 1));
    return arith::SelectOp::create(builder, isLast, i32(0),
                                   arith::AddIOp::create(builder, turn, i32(1)));
  }
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (llvm::none_of(ring.loadOf, [&](auto &entry) { return op.isAncestor(entry.second); }))
      continue;
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      BlockArgument carried = carry(loop, turn);
      setNext(carried, countTurns(*loop.getBody(), ring, carried));
      turn = loop.getTiedLoopResult(carried);
    } else {
      auto branch = cast<scf::IfOp>(op);
      Value taken = countTurns(*branch.thenBlock(), ring, turn);
      turn = addResult(
          branch, {taken, branch.elseBlock() ? countTurns(*branch.elseBlock(), ring, turn) : turn});
    }
  }
  return turn;
}

void RoleWriter::copy(TensorLoadOp load, ScalarSlice::Programs programs) {
  using enum arith::CmpIPredicate;
  Stage stage = stages.at(load);
  auto own = [&](Value value) { return programs[0].lookupOrDefault(value); };
  builder.setLoc(load.getLoc());
  Value slot = own(stage.slot), receivers;
  if (plan.isPaired) {
    // A tile that both programs want is sent by each in turn.
    Value isShared = i1(true);
    for (Value index : load.getIndices())
      isShared = arith::AndIOp::create(
          builder, isShared,
          arith::CmpIOp::create(builder, eq, own(index), programs[1].lookupOrDefault(index)));
    Value sends =
        arith::AddIOp::create(builder, slot, GetProgramIdOp::create(builder, ProgramDim::X));
    sends = arith::MulIOp::create(builder, arith::AndIOp::create(builder, sends, i32(1)), i32(2));
    receivers = arith::SelectOp::create(builder, isShared, sends, i32(1));
  }
  // A fresh mbarrier counts as having completed the phase before its first.
  SignalWaitOp::create(builder, ViewOp::create(builder, stage.ring.empty, slot),
                       arith::XOrIOp::create(builder, own(stage.phase), i32(1)));
  TensorCopyOp::create(builder, load.getMap(), llvm::map_to_vector(load.getIndices(), own),
                       ViewOp::create(builder, stage.ring.tiles, slot),
                       ViewOp::create(builder, stage.ring.full, slot), i1(true), receivers);
}

void RoleWriter::writeProducer(Operation *place) {
  PointerRoots roots(function);
  ScalarSlice slice(function, roots);
  for (auto &[op, stage] : stages) {
    slice.add(cast<TensorLoadOp>(op).getIndices());
    slice.add({stage.slot, stage.phase});
  }
  builder.setInsertionPointAfter(place);
  auto producer = scf::IfOp::create(builder, i1(true));
  producer->setAttr(kProducerAttr, builder.getUnitAttr());
  builder.setInsertionPointToStart(producer.thenBlock());
  SmallVector<IRMapping, 2> programs(plan.isPaired ? 2 : 1);
  slice.clone(builder, function.front(), programs, [&](Operation *op) {
    if (stages.contains(op))
      copy(cast<TensorLoadOp>(op), programs);
  });
}

void RoleWriter::writeConsumer(scf::ForOp loop) {
  Block *body = loop.getBody();
  SmallVector<Stage> own;
  for (TensorLoadOp load : llvm::make_early_inc_range(loop.getOps<TensorLoadOp>()))
    if (auto found = stages.find(load); found != stages.end()) {
      Stage &stage = own.emplace_back(found->second);
      ImplicitLocOpBuilder before(load.getLoc(), load);
      SignalWaitOp::create(before, ViewOp::create(before, stage.ring.full, stage.slot),
                           stage.phase);
      readFromBuffer(load, stage.ring.tiles, stage.slot);
      stages.erase(found);
      load.erase();
    }
  loop.walk([](DotOp dot) { convertToWarpgroupDot(dot); });

  auto shows = [](Value value, const Stage &stage) {
    auto view = value.getDefiningOp<ViewOp>();
    return view && view.getAlloc() == stage.ring.tiles;
  };
  auto isInRing = [&](Value value) {
    return llvm::any_of(own, [&](const Stage &stage) { return shows(value, stage); });
  };
  WarpgroupDotOp deferred = findDeferrableDot(loop, isInRing);
  SmallVector<WarpgroupDotOp> lagging =
      deferred ? SmallVector{deferred} : findLastingDots(loop, isInRing);
  WarpgroupDotOp first = *loop.getOps<WarpgroupDotOp>().begin();
  Operation *behindLoop = loop->getNextNode();
  builder.setLoc(loop.getLoc());
  BlockArgument deferredSlot;
  for (const Stage &stage : own) {
    auto reads = [&](Operation *op) {
      return llvm::any_of(op->getOperands(), [&](Value value) { return shows(value, stage); });
    };
    if (llvm::none_of(lagging, reads)) {
      builder.setInsertionPointAfter(
          &*llvm::find_if(llvm::reverse(*body), [&](Operation &op) { return hasOp(&op, reads); }));
      release(stage.ring, stage.slot, i1(true));
      continue;
    }
    // Its dot is over only in the next trip.
    builder.setInsertionPoint(loop);
    Value no = i1(false), yes = i1(true);
    BlockArgument held = carry(loop, i32(0)), isHeld = carry(loop, no);
    setNext(deferredSlot = held, stage.slot);
    setNext(isHeld, yes);
    builder.setInsertionPoint(body->getTerminator());
    release(stage.ring, held, isHeld);
    builder.setInsertionPoint(behindLoop);
    release(stage.ring, loop.getTiedLoopResult(held), loop.getTiedLoopResult(isHeld));
  }
  if (!deferred) {
    for (WarpgroupDotOp dot : lagging)
      dot.setOverlapsTrips(true);
    return;
  }
  builder.setInsertionPointAfter(first);
  WarpgroupDotOp late = deferDot(builder, loop, deferred, deferredSlot)[0];
  if (Launch(function).numWarps == 8) {
    first->setAttr(kTakesTurnAttr, builder.getUnitAttr());
    late->setAttr(kPassesTurnAttr, builder.getUnitAttr());
  }
}

/// A tile's store goes on under the next tile's products, until its buffer is needed again.
void RoleWriter::letStoresLinger() {
  function.walk([&](TensorStoreOp store) {
    auto loop = dyn_cast<scf::ForOp>(store->getParentOp());
    AllocOp buffer = store.getView().getDefiningOp<ViewOp>().getAlloc();
    if (!loop || !hasInnerLoop(loop))
      return;
    store.setLingers(true);
    builder.setInsertionPoint(buffer);
    TensorStoreWaitOp::create(builder, buffer);
    buffer->moveBefore(loop);
    builder.setInsertionPointAfter(loop);
    TensorStoreWaitOp::create(builder, buffer);
  });
}

void RoleWriter::run() {
  Operation *module = function->getParentOp();
  module->setAttr(kConsumerRegistersAttr,
                  builder.getI32IntegerAttr(int32_t(plan.consumerRegisters)));
  module->setAttr(kNumWarpsAttr, builder.getI32IntegerAttr(int32_t(plan.consumerWarps)));
  if (plan.isPaired)
    module->setAttr(kPairedAttr, builder.getUnitAttr());
  for (auto &[op, box] : plan.loads)
    loads.push_back(box ? loadAsTensor(cast<LoadOp>(op), *box) : cast<TensorLoadOp>(op));
  hoistMaps();
  makeRings();
  Value zero = i32(0);
  for (const Ring &ring : rings)
    countTurns(function.front(), ring, zero);
  writeProducer(zero.getDefiningOp());
  for (Block *body : plan.loops)
    writeConsumer(cast<scf::ForOp>(body->getParentOp()));
  letStoresLinger();
}

struct AssignRoles : impl::AssignRolesPassBase<AssignRoles> {
  void runOnOperation() override {
    for (FuncOp function : getOperation().getOps<FuncOp>())
      if (RolePlan plan = planRoles(function); !plan.loops.empty())
        RoleWriter(function, plan).run();
  }
};

} // namespace
} // namespace mlir::triton::gpu
