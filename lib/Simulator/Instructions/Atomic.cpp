// Atomics and fences.

#include "Instructions/Atomic.h"

#include "Instructions/Opcodes.h"
#include "Machine/Access.h"

#include <atomic>

namespace nereid::sim {
namespace {

using Operation = AtomicUpdate::Operation;

template <typename T>
uint64_t applyAs(const AtomicUpdate &update, std::byte *memory, uint64_t operand, uint64_t swapped,
                 bool &changed) {
  std::atomic_ref<T> cell(*reinterpret_cast<T *>(memory));
  T old = cell.load();
  T updated;
  do
    updated = static_cast<T>(update.combine(old, operand, swapped));
  while (updated != old && !cell.compare_exchange_weak(old, updated));
  changed |= updated != old;
  return old;
}

void runAtomic(Warp &warp, const Instruction &instruction) {
  std::span<const Operand> sources = instruction.sources();
  size_t size = sizeOf(instruction.type);
  Access access(warp, sources.data(), instruction.space, size * instruction.count, Intent::Write,
                warp.active);
  access.countTraffic(Intent::Write);
  if (warp.undefined && static_cast<Operation>(instruction.mode) != Operation::Exchange)
    warp.undefined->checkUpdate(access);
  Actor actor = warp.actor(Queue::Threads);
  AtomicUpdate update{static_cast<Operation>(instruction.mode), instruction.type};
  bool changed = false;
  for (unsigned lane : SetBits{access.lanes}) {
    access.beginUpdate(actor, lane);
    bool hasLaneChanged = false;
    update.flushesSubnormals = instruction.type == Type::F32 && access.global >> lane & 1;
    std::array<uint64_t, 8> old{};
    for (unsigned index = 0; index < instruction.count; ++index)
      old[index] =
          update.apply(access.host[lane] + index * size, warp.get(sources[2 + index], lane),
                       warp.get(sources.back(), lane), hasLaneChanged);
    access.endUpdate(lane, hasLaneChanged);
    changed |= hasLaneChanged;
    for (unsigned index = 0; Operand destination : instruction.destinations())
      warp.set(destination, lane, old[index++]);
  }
  access.acquireShared();
  access.releaseShared();

  warp.program.activity.progressed |= changed && access.global;
  if (!changed && instruction.destinationCount)
    access.notePoll();
}

void decodeAtomic(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeOrdering();
  decoder.takeCacheHints();
  decoder.take("noftz");
  instruction.isStrong = true;
  instruction.space = decoder.takeSpace();
  Operation operation = AtomicUpdate::take(decoder);
  instruction.mode = static_cast<uint16_t>(operation);
  unsigned count = instruction.count = decoder.takeVectorLength();
  Type type = instruction.type = decoder.takeType();
  decoder.require(instruction.space <= Space::Shared && sizeOf(elementOf(type)) >= 2 &&
                  count * sizeOf(type) <= 16);
  if (decoder.opcode() == "atom") {
    decoder.destinations(count, type);
    decoder.destinationsComeFrom({0, true});
  }
  decoder.address(instruction.space);
  decoder.sources(count, type);
  if (operation == Operation::CompareAndSwap)
    decoder.source(type);
  decoder.writesMemory(instruction.space, count * sizeOf(type));
  instruction.run = runAtomic;
}

void runFence(Warp &warp, const Instruction &) {
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (warp.observed)
    warp.timeline.acquire(*warp.observed);
  warp.timeline.release(warp.fenced ? *warp.fenced : warp.fenced.emplace());
  if (warp.program.races)
    warp.program.races->knowledgeOf(warp).fence();
}

void decodeFence(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  instruction.run = runFence;
  decoder.takeOrdering();
  if (!decoder.take("proxy")) {
    decoder.takeAny({"sc", "gl", "mbarrier_init"});
  } else if (decoder.take("async")) {
    if (decoder.takeSpace() != Space::Global)
      instruction.run = [](Warp &warp, const Instruction &) { warp.timeline.fenceProxy(); };
  } else if (decoder.takeOneOf({"alias", "tensormap::generic"}) && instruction.acquires) {
    decoder.address(Space::Generic);
    decoder.immediate(128);
  }
}

} // namespace

Operation AtomicUpdate::take(Decoder &decoder) {
  return static_cast<Operation>(
      decoder.takeOneOf({"add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"}));
}

uint64_t AtomicUpdate::combine(uint64_t old, uint64_t operand, uint64_t swapped) const {
  if (isPacked(type)) {
    AtomicUpdate half{operation, elementOf(type)};
    return (half.combine(old, operand, 0) & 0xffff) | half.combine(old >> 16, operand >> 16, 0)
                                                          << 16;
  }
  if (isFloat(type) && operation <= Operation::Max) {
    auto flush = [&](uint64_t bits) {
      return flushesSubnormals ? flushSubnormal(bits, type) : bits;
    };
    double a = decodeFloat(flush(old), type);
    double b = decodeFloat(flush(operand), type);
    return flush(encodeFloat(operation == Operation::Add   ? a + b
                             : operation == Operation::Min ? std::fmin(a, b)
                                                           : std::fmax(a, b),
                             type));
  }
  uint64_t a = extend(old, type);
  uint64_t b = extend(operand, type);
  bool isLess = isSigned(type) ? static_cast<int64_t>(a) < static_cast<int64_t>(b) : a < b;
  switch (operation) {
  case Operation::Add:
    return a + b;
  case Operation::Min:
    return isLess ? a : b;
  case Operation::Max:
    return isLess ? b : a;
  case Operation::And:
    return a & b;
  case Operation::Or:
    return a | b;
  case Operation::Xor:
    return a ^ b;
  case Operation::Increment:
    return isLess ? a + 1 : 0;
  case Operation::Decrement:
    return a == 0 || a > b ? b : a - 1;
  case Operation::Exchange:
    return b;
  case Operation::CompareAndSwap:
    break;
  }
  return a == b ? swapped : a;
}

uint64_t AtomicUpdate::apply(std::byte *memory, uint64_t operand, uint64_t swapped,
                             bool &changed) const {
  switch (sizeOf(type)) {
  case 1:
    return applyAs<uint8_t>(*this, memory, operand, swapped, changed);
  case 2:
    return applyAs<uint16_t>(*this, memory, operand, swapped, changed);
  case 4:
    return applyAs<uint32_t>(*this, memory, operand, swapped, changed);
  default:
    return applyAs<uint64_t>(*this, memory, operand, swapped, changed);
  }
}

void addAtomicOpcodes(OpcodeTable &table) {
  table.insert({{"atom", decodeAtomic},
                {"red", decodeAtomic},
                {"fence", decodeFence},
                {"membar", decodeFence}});
}

} // namespace nereid::sim
