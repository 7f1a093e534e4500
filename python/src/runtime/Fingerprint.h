// Tells launches apart quickly.

#pragma once

#include "Arguments.h"

#include <memory_resource>
#include <vector>

namespace nereid::python {

/// Everything about a launch's arguments that could choose another kernel. Python decides which
/// kernel that is; two fingerprints may lead to the same one, as when a parameter is not
/// specialised.
class Fingerprint {
public:
  explicit Fingerprint(std::pmr::memory_resource *memory);

  void addWord(uint64_t word) {
    words.push_back(word);
    mix(word);
  }
  /// Adds a value that the kernel is compiled for.
  void addConstant(py::handle value, int depth = 0);
  /// Adds a run-time argument, and appends what it has read of tensors to `tensors`.
  void addArgument(py::handle value, std::pmr::vector<TensorFacts> &tensors, int depth = 0);

  /// False if something could not be hashed or understood; Python must then look at every launch.
  bool isComplete() const { return complete; }
  uint64_t hash() const { return digest; }
  bool matches(const Fingerprint &other) const;

  std::span<const py::object> references() const { return objects; }

private:
  void mix(uint64_t word) { digest = (digest ^ digest >> 29 ^ word) * 0x9e3779b97f4a7c15; }
  void addObject(py::object object);
  bool isTooDeep(int depth);

  std::pmr::vector<uint64_t> words;
  /// Compared by identity, or else by type, `==` and `repr`.
  std::pmr::vector<py::object> objects;
  uint64_t digest = 0;
  bool complete = true;
};

} // namespace nereid::python
