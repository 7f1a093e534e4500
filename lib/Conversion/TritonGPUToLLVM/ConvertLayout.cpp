#include "ConvertLayout.h"

#include "RegisterGroups.h"
#include "SharedMemory.h"
#include "Threads.h"

#include "triton/Dialect/TritonGPU/Policy/Scratch.h"

using namespace nereid;

namespace mlir::triton::gpu {
namespace {

/// The thread bits whose column differs between two layouts.
BitList changedThreadBits(const Layout &from, const Layout &to) {
  BitList changed;
  for (unsigned bit : llvm::seq(from.threads().size()))
    if (from.threads()[bit] != to.threads()[bit])
      changed.push_back(Bits(1) << bit);
  return changed;
}

Registers select(Emitter &emit, const Layout &start, const Layout &to, const Registers &all) {
  Layout from = start;
  Registers values = all;
  for (Bits threadBit : changedThreadBits(from, to)) {
    Bits tileBit = to.threads()(threadBit);
    Layout next = from.with(log2Exact(threadBit), tileBit);
    Value isLow = threadIdMatches(emit, threadBit);
    values = llvm::map_to_vector(subsetsOf(next.inRegisters()), [&](Bits offset) {
      return emit.select(isLow, values[from.registerOf(offset)],
                         values[from.registerOf(offset | tileBit)]);
    });
    from = next;
  }
  return values;
}

/// A 2x2 transposition between two lanes: each keeps its diagonal element and sends the other.
Registers swap(Emitter &emit, const Layout &from, const Layout &to, const Registers &values) {
  Bits laneBit = changedThreadBits(from, to).front();
  Bits leaves = to.threads()(laneBit);
  Bits arrives = from.threads()(laneBit);
  Value isLow = threadIdMatches(emit, laneBit);
  Registers swapped(values.size());
  for (Bits offset : subsetsOf(from.inRegisters() & ~leaves)) {
    Value low = values[from.registerOf(offset)];
    Value high = values[from.registerOf(offset | leaves)];
    Value received =
        shuffle(emit, NVVM::ShflKind::bfly, emit.select(isLow, high, low), emit.i32(laneBit));
    swapped[to.registerOf(offset)] = emit.select(isLow, low, received);
    swapped[to.registerOf(offset | arrives)] = emit.select(isLow, received, high);
  }
  return swapped;
}

Registers fetch(Emitter &emit, const Layout &from, const Layout &to, const Registers &values) {
  BitMatrix laneOf = BitMatrix(from.lanes()).transposed(from.tileBits());
  Value ownPart = mapThreadId(emit, to.threads().then(laneOf));
  return llvm::map_to_vector(subsetsOf(to.inRegisters()), [&](Bits offset) {
    return shuffle(emit, NVVM::ShflKind::idx, values[from.registerOf(offset)],
                   emit.bitXor(ownPart, emit.i32(laneOf(offset))));
  });
}

Registers transpose(Emitter &emit, const Layout &from, const Layout &to, const Registers &values) {
  Bits leaves = to.lanes()[2], arrives = from.lanes()[2];
  Registers moved(values.size());
  for (Bits offset : subsetsOf(from.inRegisters() & ~leaves)) {
    Registers word = emit.ptx(
        "movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;", emit.getI32Type(),
        emit.toWords({values[from.registerOf(offset)], values[from.registerOf(offset | leaves)]}),
        Emitter::Effects::Some);
    scatter(moved, to, offset, arrives, emit.fromWords(word, values.front().getType(), 2));
  }
  return moved;
}

Registers convertThroughShared(Lowering &lowering, ConvertLayoutOp op) {
  Layout from = getLayout(op.getSrc());
  Layout to = getLayout(op);
  Bits rounds = op.getRounds();
  Registers converted(to.numRegisters());
  for (Bits round : subsetsOf(rounds)) {
    if (round)
      lowering.emit.barrier();
    Registers part = llvm::map_to_vector(subsetsOf(from.inRegisters() & ~rounds), [&](Bits offset) {
      return lowering.get(op.getSrc(), offset | round);
    });
    part = exchangeThroughShared(lowering, getOffset(op), from.without(rounds), to.without(rounds),
                                 part)
               .front();
    for (auto [offset, element] : llvm::zip(subsetsOf(to.inRegisters() & ~rounds), part))
      converted[to.registerOf(offset | round)] = element;
  }
  return converted;
}

} // namespace

Registers convertWithinWarps(Emitter &emit, const WarpConversion &plan, const Layout &from,
                             const Registers &elements) {
  if (plan.steps.empty())
    return elements;
  // Elements that travel together become one word, in a tile that lacks their bits.
  BitList packed = splitBits(plan.packed);
  Registers values = elements;
  if (plan.packed)
    values = llvm::map_to_vector(subsetsOf(from.inRegisters() & ~plan.packed), [&](Bits first) {
      return emit
          .toWords(
              llvm::map_to_vector(spannedOffsets(first, packed),
                                  [&](Bits offset) { return elements[from.registerOf(offset)]; }))
          .front();
    });

  Layout layout = from.without(plan.packed);
  for (const WarpStep &step : plan.steps) {
    Layout next = step.result.without(plan.packed);
    // In the order of the kinds.
    constexpr std::array kSteps{select, swap, fetch, transpose};
    values = kSteps.at(size_t(step.kind))(emit, layout, next, values);
    layout = next;
  }
  if (!plan.packed)
    return values;

  const Layout &to = plan.steps.back().result;
  Registers converted(to.numRegisters());
  for (auto [first, word] : llvm::zip(subsetsOf(to.inRegisters() & ~plan.packed), values))
    scatter(converted, to, first, packed,
            emit.fromWords(word, elements.front().getType(), 1U << packed.size()));
  return converted;
}

void lowerConvertLayout(Lowering &lowering, ConvertLayoutOp op) {
  Layout from = getLayout(op.getSrc());
  std::optional<WarpConversion> plan = planConversion(op);
  lowering.set(op,
               plan ? convertWithinWarps(lowering.emit, *plan, from, lowering.getAll(op.getSrc()))
                    : convertThroughShared(lowering, op));
}

} // namespace mlir::triton::gpu
