// Loads, stores, and the hints to caches that go with them.

#include "Decode/Decoder.h"
#include "Instructions/Lanewise.h"
#include "Instructions/Opcodes.h"
#include "Machine/Access.h"

#include <atomic>

namespace nereid::sim {
namespace {

template <typename T>
T loadAs(const std::byte *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

template <typename T>
void runLoad(Warp &warp, const Instruction &instruction) {
  Access access(warp, instruction.sources().data(), instruction.space,
                sizeof(T) * instruction.count, Intent::Read, warp.active);
  access.countTraffic(Intent::Read);
  access.trackReads(Queue::Threads);
  for (size_t offset = 0; Operand destination : instruction.destinations()) {
    auto fill = [&](auto *values) {
      for (unsigned lane : SetBits{access.lanes})
        values[lane] = loadAs<T>(access.host[lane] + offset); // NOLINT(bugprone-signed-char-misuse)
    };
    destination.isWide() ? fill(warp.registerAt<uint64_t>(destination))
                         : fill(warp.registerAt<uint32_t>(destination));
    offset += sizeof(T);
  }
  if (instruction.isStrong) {
    std::atomic_thread_fence(std::memory_order_acquire);
    access.acquireShared();
    access.acquireGlobal();
    access.notePoll();
  }
}

/// Every thread starts by reading its parameters, which needs no check at run time.
void runLoadParameter(Warp &warp, const Instruction &instruction) {
  uint64_t bits = 0;
  std::memcpy(&bits, warp.program.launch.parameters.data() + warp.literal(instruction.operands[2]),
              sizeOf(instruction.type));
  auto broadcast = [&](auto value) {
    mapLanes(warp, instruction.operands[0], [value] { return value; });
  };
  bits = extend(bits, instruction.type);
  instruction.operands[0].isWide() ? broadcast(bits) : broadcast(static_cast<uint32_t>(bits));
}

template <typename T>
void runStore(Warp &warp, const Instruction &instruction) {
  Access access(warp, instruction.operands, instruction.space, sizeof(T) * instruction.count,
                Intent::Write, warp.active);
  access.countTraffic(Intent::Write);
  Lanes<std::array<T, Access::maxSize / sizeof(T)>> data;
  for (size_t index = 0; Operand source : instruction.sources().subspan(2)) {
    for (unsigned lane = 0; lane < warpSize; ++lane)
      data[lane][index] = static_cast<T>(warp.get(source, lane));
    ++index;
  }
  if (instruction.isStrong)
    std::atomic_thread_fence(std::memory_order_release);
  Actor actor = warp.actor(Queue::Threads);
  for (unsigned lane : SetBits{access.lanes})
    access.store(actor, lane, reinterpret_cast<const std::byte *>(data[lane].data()));
  if (instruction.isStrong)
    access.releaseShared();
  if (access.global) {
    warp.program.activity.progressed = true;
    warp.lastStore = &instruction;
    warp.lastStoreLanes = access.global;
  }
}

Handler loadHandler(Type type) {
  switch (sizeOf(type)) {
  case 1:
    return isSigned(type) ? runLoad<int8_t> : runLoad<uint8_t>;
  case 2:
    return isSigned(type) ? runLoad<int16_t> : runLoad<uint16_t>;
  case 4:
    return type == Type::S32 ? runLoad<int32_t> : runLoad<uint32_t>;
  default:
    return runLoad<uint64_t>;
  }
}

void takeAccessModifiers(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  decoder.takeOrdering();
  decoder.takeCacheHints();
  while (decoder.takeAny({"weak", "mmio", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"}))
    ;
  instruction.space = decoder.takeSpace();
  instruction.count = decoder.takeVectorLength();
  instruction.type = decoder.takeType();
  decoder.require(instruction.type != Type::Pred &&
                  instruction.count * sizeOf(instruction.type) <= Access::maxSize);
}

void decodeLoad(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  takeAccessModifiers(decoder);
  decoder.destinations(instruction.count, instruction.type, Fit::OrWider);
  instruction.space = decoder.address(instruction.space);
  instruction.run = loadHandler(instruction.type);

  const Module &module = decoder.assembly.module;
  std::span<const Operand> operands = decoder.addedOperands();
  uint64_t size = sizeOf(instruction.type);
  Origin origin{0, size == 8};
  if (instruction.space == Space::Param && instruction.count == 1 && operands[1].isConstant()) {
    auto offset = loadAs<uint64_t>(module.constants.data() + operands[2].offset());
    if (offset < module.parameterBytes && offset + size <= module.parameterBytes &&
        offset % size == 0)
      instruction.run = runLoadParameter;
    auto parameter = std::ranges::find(module.parameters, offset, &Parameter::offset);
    size_t index = parameter - module.parameters.begin();
    if (parameter != module.parameters.end() && index < 64 && size == 8 && parameter->size == 8)
      origin = {1ULL << index, false};
  }
  decoder.destinationsComeFrom(origin);
}

void decodeStore(Decoder &decoder) {
  Instruction &instruction = decoder.instruction;
  takeAccessModifiers(decoder);
  instruction.space = decoder.address(instruction.space);
  decoder.sources(instruction.count, instruction.type, Fit::OrWider);
  unsigned size = sizeOf(instruction.type);
  decoder.writesMemory(instruction.space, size * instruction.count);
  instruction.run = size == 1   ? runStore<uint8_t>
                    : size == 2 ? runStore<uint16_t>
                    : size == 4 ? runStore<uint32_t>
                                : runStore<uint64_t>;
}

/// A policy changes no result, so its register is left as it is.
void decodeCreatePolicy(Decoder &decoder) {
  decoder.takeOneOf({"fractional", "range", "cvt"});
  decoder.takeAny({"global", "L2"});
  decoder.takeCacheHints();
  decoder.destination(decoder.takeType());
  while (decoder.operandsLeft())
    decoder.next();
  decoder.instruction.run = doNothing;
}

/// A prefetch of a bad address is no fault.
void decodePrefetch(Decoder &decoder) {
  decoder.takeAny({"L1", "L2", "tensormap"});
  decoder.takeCacheHints();
  decoder.address(decoder.takeSpace());
  decoder.instruction.run = doNothing;
}

} // namespace

void addLoadStoreOpcodes(OpcodeTable &table) {
  table.insert({{"ld", decodeLoad},
                {"ldu", decodeLoad},
                {"st", decodeStore},
                {"createpolicy", decodeCreatePolicy},
                {"prefetch", decodePrefetch},
                {"prefetchu", decodePrefetch}});
}

} // namespace nereid::sim
