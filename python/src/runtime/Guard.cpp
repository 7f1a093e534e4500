#include "Guard.h"

#include <array>

namespace nereid::python {

Guard::Guard(py::handle description)
    : function(description.attr("function")), args(description.attr("args")),
      keywords(description.attr("keywords")), value(description.attr("value")),
      match(static_cast<Match>(description.attr("match").cast<int>())) {
  if (match == Match::Equal)
    contents.emplace(std::pmr::get_default_resource()).addConstant(value);
}

PyObject *Guard::call(const StandIns &standIns) const {
  Objects operands(PySequence_Fast_ITEMS(args.ptr()), PyTuple_GET_SIZE(args.ptr()));
  size_t named = PyTuple_GET_SIZE(keywords.ptr());
  std::vector<PyObject *> replaced;
  if (!standIns.empty()) {
    replaced.reserve(operands.size());
    for (PyObject *operand : operands)
      replaced.push_back(standIns.of(operand));
    operands = replaced;
  }
  return PyObject_Vectorcall(standIns.of(function.ptr()), operands.data(), operands.size() - named,
                             named ? keywords.ptr() : nullptr);
}

bool Guard::hasSameContents(py::handle result, StandIns &standIns) const {
  std::array<std::byte, 2048> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  Fingerprint fingerprint(&memory);
  fingerprint.addConstant(result);
  return contents && contents->matches(fingerprint, standIns);
}

bool Guard::holds(StandIns &standIns) const {
  auto result = py::reinterpret_steal<py::object>(call(standIns));
  if (!result) [[unlikely]] {
    if (!PyErr_ExceptionMatches(PyExc_Exception))
      throw py::error_already_set();
    PyErr_Clear(); // Tracing meets it again, and knows the user's line.
    return false;
  }
  if (result.ptr() == standIns.of(value.ptr())) [[likely]]
    return true;
  if (match == Match::Alike)
    return Py_TYPE(result.ptr()) == Py_TYPE(value.ptr()) && standIns.add(value, result);
  return match == Match::Equal && hasSameContents(result, standIns);
}

} // namespace nereid::python
