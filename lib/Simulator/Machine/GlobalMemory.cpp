#include "Machine/GlobalMemory.h"

#include <algorithm>
#include <cstring>
#include <sstream>

namespace nereid::sim {
namespace {

/// Beyond this distance, an address of unknown origin has nothing to do with a buffer.
constexpr uint64_t nearby = 1 << 20;

uint64_t distance(const Buffer &buffer, uint64_t address) {
  return address < buffer.begin ? buffer.begin - address
                                : address - std::min(address, buffer.begin + buffer.size);
}

/// How many bytes from `address` on are elements.
uint64_t lengthInView(const Buffer &buffer, uint64_t address) {
  if (!buffer.view)
    return contains(buffer, address, 1) ? buffer.begin + buffer.size - address : 0;
  uint64_t offset = address - buffer.view->begin;
  for (auto [stride, length] : buffer.view->axes) {
    if (offset / stride >= length)
      return 0;
    offset %= stride;
  }
  return buffer.view->runBytes - std::min(offset, buffer.view->runBytes);
}

/// Sorts, and joins those that overlap.
void coalesce(std::vector<Buffer> &buffers) {
  std::ranges::sort(buffers, {}, &Buffer::begin);
  std::vector<Buffer> joined;
  for (const Buffer &buffer : buffers) {
    if (joined.empty() || buffer.begin >= joined.back().begin + joined.back().size) {
      joined.push_back(buffer);
      continue;
    }
    Buffer &last = joined.back();
    last.size = std::max(last.size, buffer.begin + buffer.size - last.begin);
    last.writable |= buffer.writable;
  }
  buffers = std::move(joined);
}

} // namespace

GlobalMemory::GlobalMemory(const Module &module, const Launch &launch, Host &host)
    : host(host), buffers(launch.buffers.begin(), launch.buffers.end()),
      candidates(module.origins.size()) {
  for (const GlobalVariable &variable : module.globals)
    buffers.push_back({variable.name, variable.address, variable.size, variable.address});

  // One tensor may be passed twice, so buffers are matched with parameters in order.
  std::array<const Buffer *, 64> arguments{};
  for (size_t index = 0; index < std::min(module.parameters.size(), arguments.size()); ++index) {
    const Parameter &parameter = module.parameters[index];
    uint64_t value = 0;
    if (parameter.size != sizeof(value))
      continue;
    std::memcpy(&value, launch.parameters.data() + parameter.offset, sizeof(value));
    for (const Buffer &buffer : buffers)
      if (buffer.pointer == value &&
          (!arguments[index] ||
           std::count(arguments.begin(), arguments.begin() + index, arguments[index])))
        arguments[index] = &buffer;
  }
  for (size_t origin = 0; origin < candidates.size(); ++origin) {
    Candidates &known = candidates[origin];
    for (uint64_t rest = module.origins[origin].parameters; rest; rest &= rest - 1)
      if (const Buffer *buffer = arguments[std::countr_zero(rest)])
        known.arguments.push_back(buffer);
    known.mayBeElsewhere = module.origins[origin].elsewhere || known.arguments.empty();
    known.hasViews = std::ranges::any_of(
        known.arguments, [](const Buffer *buffer) { return buffer->view.has_value(); });
  }
  for (size_t origin = 0; origin < candidates.size(); ++origin)
    if (module.isWritten[origin])
      for (Candidates &other : candidates)
        other.mayBeWritten |= other.overlaps(candidates[origin]);
}

bool GlobalMemory::Candidates::overlaps(const Candidates &other) const {
  for (const Buffer *a : arguments)
    for (const Buffer *b : other.arguments)
      if (a->begin < b->begin + b->size && b->begin < a->begin + a->size)
        return true;
  return mayBeElsewhere || other.mayBeElsewhere;
}

const Buffer *GlobalMemory::find(uint32_t origin, uint64_t address, uint64_t size) {
  for (const Buffer *buffer : candidates[origin].arguments)
    if (contains(*buffer, address, size))
      return buffer;
  if (!candidates[origin].mayBeElsewhere)
    return nullptr;
  for (const Buffer &buffer : buffers)
    if (contains(buffer, address, size))
      return &buffer;

  for (bool thorough : {false, true}) {
    std::vector<Buffer> &known = allocations[thorough].buffers;
    std::call_once(allocations[thorough].asked, [&] {
      known = host.allocations(thorough);
      coalesce(known);
    });
    auto after = std::ranges::upper_bound(known, address, {}, &Buffer::begin);
    if (after != known.begin() && contains(after[-1], address, size))
      return &after[-1];
  }
  return nullptr;
}

std::optional<uint64_t> GlobalMemory::findOutsideViews(uint32_t origin, uint64_t address,
                                                       uint64_t size) const {
  uint64_t inside = 0;
  bool isInStorage = false;
  for (const Buffer *buffer : candidates[origin].arguments) {
    isInStorage |= contains(*buffer, address, size);
    inside = std::max(inside, lengthInView(*buffer, address));
  }
  return isInStorage && inside < size ? std::optional(address + inside) : std::nullopt;
}

std::string GlobalMemory::name(uint32_t origin) const {
  std::string names;
  for (const Buffer *buffer : candidates[origin].arguments)
    names.append(names.empty() ? "`" : " or `").append(buffer->name).append("`");
  return names.empty() ? "a tensor" : names;
}

const Buffer *GlobalMemory::nearest(uint32_t origin, uint64_t address) const {
  const Buffer *best = nullptr;
  auto consider = [&](const Buffer &buffer) {
    if (!best || distance(buffer, address) < distance(*best, address))
      best = &buffer;
  };
  for (const Buffer *buffer : candidates[origin].arguments)
    consider(*buffer);
  if (!best)
    for (const Buffer &buffer : buffers)
      if (distance(buffer, address) < nearby)
        consider(buffer);
  return best;
}

std::string GlobalMemory::describe(uint32_t origin, uint64_t address) const {
  std::ostringstream text;
  const Buffer *buffer = nearest(origin, address);
  if (!buffer) {
    text << "address 0x" << std::hex << address;
    return text.str();
  }
  int64_t unit = std::max(buffer->elementSize, 1U);
  auto offset = static_cast<int64_t>(address - buffer->pointer);
  auto first = static_cast<int64_t>(buffer->begin - buffer->pointer);
  text << "offset " << offset / unit - (offset % unit < 0) << " (byte " << offset << ") of `"
       << buffer->name << "`, ";
  if (buffer->size == 0)
    text << "which is empty";
  else
    text << "whose storage has offsets " << first / unit << " to "
         << (first + static_cast<int64_t>(buffer->size)) / unit - 1;
  return text.str();
}

} // namespace nereid::sim
