#include "Decode/Assembly.h"

#include <algorithm>

namespace nereid::sim {

constexpr size_t maxConstantBytes = 256 << 20;
constexpr size_t maxRegisters = 1 << 24;

Assembly::Assembly(Module &module) : module(module) { literal(allLanes); }

Operand Assembly::newRegister(Type type) {
  if (registers.size() == maxRegisters)
    throw PtxError("the kernel has too many registers");
  registers.push_back({type, false, {}});
  return {static_cast<uint32_t>(registers.size() - 1) * 8 |
          (sizeOf(type) == 8 ? Operand::wideBit : 0)};
}

template <typename T>
Operand Assembly::intern(std::unordered_map<uint64_t, Operand> &known, T value, unsigned copies) {
  auto [entry, isNew] = known.try_emplace(value);
  if (isNew) {
    size_t offset = alignUp(module.constants.bytes().size(), copies == 1 ? 8 : 64);
    if (offset > maxConstantBytes)
      throw PtxError("the kernel has too many constants");
    module.constants.resize(offset + sizeof(T) * copies);
    std::fill_n(reinterpret_cast<T *>(module.constants.data() + offset), copies, value);
    entry->second.bits = offset | Operand::constantBit;
  }
  return entry->second;
}

Operand Assembly::constant(uint64_t value, Type type) {
  if (type == Type::Pred)
    return literal(value ? allLanes : 0);
  if (sizeOf(type) == 8)
    return {intern(wideConstants, value, warpSize).bits | Operand::wideBit};
  return intern(narrowConstants, static_cast<uint32_t>(value), warpSize);
}

Operand Assembly::literal(uint64_t value) { return intern(literals, value, 1); }

} // namespace nereid::sim
