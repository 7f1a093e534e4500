// The host memory that one launch may touch. All its host threads share this.

#pragma once

#include "Module.h"

#include <mutex>

namespace nereid::sim {

inline bool contains(const Buffer &buffer, uint64_t address, uint64_t size) {
  return size <= buffer.size && address - buffer.begin <= buffer.size - size;
}

class GlobalMemory {
public:
  GlobalMemory(const Module &module, const Launch &launch, Host &host);

  /// The buffer that holds these bytes, if an address of this origin may point into it. An address
  /// computed from one argument is out of bounds even where it lands in another.
  const Buffer *find(uint32_t origin, uint64_t address, uint64_t size);

  /// The buffer that a stray address was most likely meant for, if there is any.
  const Buffer *nearest(uint32_t origin, uint64_t address) const;

  /// False if the kernel only reads where addresses of this origin point, so that none can race.
  bool mayBeWritten(uint32_t origin) const { return candidates[origin].mayBeWritten; }

  bool hasViews(uint32_t origin) const { return candidates[origin].hasViews; }
  /// The first of these bytes that lies in an argument's storage, but in none of its elements.
  std::optional<uint64_t> findOutsideViews(uint32_t origin, uint64_t address, uint64_t size) const;

  /// Such as "`x`".
  std::string name(uint32_t origin) const;
  /// Such as "offset 12 of `x`".
  std::string describe(uint32_t origin, uint64_t address) const;

private:
  struct Candidates {
    std::vector<const Buffer *> arguments;
    bool mayBeElsewhere = false;
    bool mayBeWritten = false;
    bool hasViews = false;

    bool overlaps(const Candidates &other) const;
  };

  /// What the host holds besides the arguments, by address.
  struct Allocations {
    std::vector<Buffer> buffers;
    std::once_flag asked;
  };

  Host &host;
  std::vector<Buffer> buffers;
  /// By origin.
  std::vector<Candidates> candidates;

  /// From a quick and from a thorough search. Only a launch that strays pays for asking.
  std::array<Allocations, 2> allocations;
};

} // namespace nereid::sim
