// A table that several host threads append to, and whose entries never move.

#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <stdexcept>

namespace nereid::sim {

template <typename T>
class Log {
public:
  static constexpr unsigned indexBits = 27;

  /// Never 0. Another thread may use the index once it has got it under a lock.
  uint32_t add(T entry) {
    uint32_t index = next.fetch_add(1, std::memory_order_relaxed);
    if (index >> indexBits)
      throw std::length_error("the launch makes too many accesses for its races to be checked");
    Chunk &chunk = chunks[std::bit_width(index)];
    std::call_once(chunk.made, [&] {
      chunk.entries = std::make_unique_for_overwrite<T[]>(std::bit_floor(index));
    });
    chunk.entries[index - std::bit_floor(index)] = std::move(entry);
    return index;
  }

  /// The index of the next entry.
  uint32_t size() const { return next.load(std::memory_order_relaxed); }

  const T &operator[](uint32_t index) const {
    return chunks[std::bit_width(index)].entries[index - std::bit_floor(index)];
  }

private:
  /// Each is twice as long as the one before.
  struct Chunk {
    std::once_flag made;
    std::unique_ptr<T[]> entries;
  };

  std::atomic<uint32_t> next = 64;
  std::array<Chunk, indexBits + 1> chunks;
};

} // namespace nereid::sim
