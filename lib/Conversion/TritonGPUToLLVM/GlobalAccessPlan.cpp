#include "GlobalAccessPlan.h"

#include "SharedMemory.h"
#include "Threads.h"

#include "triton/Analysis/Joins.h"
#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {

GlobalAccessPlan::GlobalAccessPlan(Lowering &lowering, Operation *op)
    : layout(getLayout(op->getOperand(0))), vector(layout.registerPrefix(getVectorBits(op))),
      elementBytes(GlobalAccess::of(op)->elementBytes()), lowering(lowering),
      access(*GlobalAccess::of(op)) {
  constexpr size_t kMostTerms = 16;
  if (!isTile(access.pointer.getType()))
    return;
  Value pointer = access.pointer;
  BitMatrix map = BitMatrix::identity(layout.tileBits());
  for (Operation *source = pointer.getDefiningOp();
       source && isTile(pointer.getType()) && terms.size() < kMostTerms;
       pointer = source->getOperand(0), source = pointer.getDefiningOp()) {
    if (auto add = dyn_cast<AddPtrOp>(source))
      terms.push_back(makeTerm(add.getOffset(), map, elementBytes));
    else if (std::optional<BitMatrix> toSource = getSourceMap(source))
      map = map.then(*toSource);
    else
      break;
  }
  // Pointer arithmetic may be reordered freely. Terms with few distinct values go first, so that
  // their sums are shared, and among equals those from outer loops, so that their sums leave it.
  auto rank = [&](const Term &term) {
    Bits varying = layout.inRegisters() & ~unionOf(vector) & ~term.info.exact;
    return std::pair(std::popcount(varying),
                     getLoopDepth(&Value(term.tile).getParentBlock()->front()));
  };
  SmallVector<Term, 4> sorted;
  for (const Term &term : terms)
    sorted.insert(std::ranges::lower_bound(sorted, rank(term), {}, rank), term);
  terms = std::move(sorted);
  terms.insert(terms.begin(), makeTerm(pointer, map, 1));
}

GlobalAccessPlan::Term GlobalAccessPlan::makeTerm(Value tile, const BitMatrix &map,
                                                  unsigned scale) const {
  return {tile, map, scale, lowering.axes[tile].widened(64, /*isSigned=*/true).rearranged(map)};
}

SmallVector<Bits> GlobalAccessPlan::firstElements(Bits skipped) const {
  return subsetsOf(layout.inRegisters() & ~unionOf(vector) & ~skipped);
}

Address GlobalAccessPlan::address(Bits first) const {
  if (terms.empty())
    return {lowering.get(access.pointer), 0};
  Emitter &emit = lowering.emit;
  Value base;
  uint64_t offset = 0;
  for (const Term &term : terms) {
    Value part = lowering.get(term.tile, term.map(first & ~term.info.exact));
    offset += uint64_t(term.info.offsetOf(first)) * term.scale;
    if (!base)
      base = part;
    else if (std::optional<APInt> constant = Emitter::constantValue(part))
      offset += uint64_t(constant->getSExtValue()) * term.scale;
    else
      base = emit.advance(base, part, term.scale);
  }
  if (llvm::isInt<24>(int64_t(offset)))
    return {base, int64_t(offset)};
  return {emit.advance(base, emit.i64(int64_t(offset)), 1), 0};
}

Value GlobalAccessPlan::mask(Bits first) const {
  return access.mask ? lowering.get(access.mask, first) : lowering.emit.i1(true);
}

Value GlobalAccessPlan::isLeader() const {
  return lowering.isPerElement() ? lowering.emit.i1(true) : gpu::isLeader(lowering.emit, layout);
}

Registers shareWithReplicas(Lowering &lowering, Operation *op, const Registers &values) {
  Emitter &emit = lowering.emit;
  if (lowering.isPerElement())
    return values;
  Layout layout = getLayout(op->getResult(0));
  Registers shared = values;
  if (getScratchBytes(op)) {
    shared = exchangeThroughShared(lowering, getOffset(op), layout, layout, values).front();
  } else if (sharesResultWithReplicas(op)) {
    Value leader =
        emit.bitAnd(emit.threadId(), emit.i32(lowBits(kLaneBits) & ~layout.replicaBits()));
    for (Value &value : shared)
      value = shuffle(emit, NVVM::ShflKind::idx, value, leader);
  }
  if (!isTile(op->getResult(0).getType()))
    shared.front() = emit.markUniform(shared.front());
  return shared;
}

} // namespace mlir::triton::gpu
