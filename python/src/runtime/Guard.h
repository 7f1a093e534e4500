// `triton.source.guards.Guard`: something that a compile has read, and that each launch reads
// again.

#pragma once

#include "Fingerprint.h"

#include <algorithm>
#include <optional>

namespace nereid::python {

class Guard {
public:
  explicit Guard(py::handle description);

  /// Makes the call, on the stand-ins of its operands. Its result may become one more stand-in.
  bool holds(StandIns &standIns) const;

  void forEachReference(auto visit) const {
    visit(function);
    visit(args);
    visit(value);
    if (contents)
      std::ranges::for_each(contents->references(), visit);
  }

private:
  /// `triton.source.guards.Match`.
  enum class Match : uint8_t { Identical, Equal, Alike };

  PyObject *call(const StandIns &standIns) const;
  bool hasSameContents(py::handle result, StandIns &standIns) const;

  py::object function;
  /// Its last items are the values of the keywords.
  py::tuple args;
  py::tuple keywords;
  py::object value;
  Match match;
  std::optional<Fingerprint> contents;
};

} // namespace nereid::python
