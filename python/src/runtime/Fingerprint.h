// Tells launches apart quickly.

#pragma once

#include "Arguments.h"

#include <memory_resource>
#include <vector>

namespace nereid::python {

/// The objects of this launch that take the places of those which a kernel was compiled for, as a
/// new `Settings(size=4)` does. Guards then read these.
class StandIns {
public:
  bool empty() const { return pairs.empty(); }
  /// `original` itself, unless it has a stand-in.
  PyObject *of(PyObject *original) const {
    for (const auto &[replaced, standIn] : pairs)
      if (replaced == original)
        return standIn.ptr();
    return original;
  }
  /// False if `original` has another already.
  bool add(py::handle original, const py::object &standIn);

private:
  std::vector<std::pair<PyObject *, py::object>> pairs;
};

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

  /// False if something could not be understood; Python must then look at every launch.
  bool isComplete() const { return complete; }
  uint64_t hash() const { return digest; }
  /// Objects of `other` that are only equal to these become their stand-ins.
  bool matches(const Fingerprint &other, StandIns &standIns) const;

  std::span<const py::object> references() const { return objects; }

private:
  void mix(uint64_t word) { digest = (digest ^ digest >> 29 ^ word) * 0x9e3779b97f4a7c15; }
  void addObject(py::object object);
  bool isTooDeep(int depth);

  std::pmr::vector<uint64_t> words;
  /// Compared by identity, or else, if they have a hash, by type, `==` and `repr`.
  std::pmr::vector<py::object> objects;
  uint64_t digest = 0;
  bool complete = true;
};

} // namespace nereid::python
