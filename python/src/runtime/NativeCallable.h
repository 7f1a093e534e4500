// Python objects that are called through vectorcall. A pybind11 call costs a large share of what a
// whole launch may.

#pragma once

#include <pybind11/pybind11.h>

#include <cstddef>
#include <new>
#include <span>
#include <utility>

namespace nereid::python {

namespace py = pybind11;

using Objects = std::span<PyObject *const>;

/// Takes over the result of a C API call, or throws the error that it set.
inline py::object own(PyObject *result) {
  if (!result) [[unlikely]]
    throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

/// The arguments of a call. `names` is a tuple, or null if there are no keywords.
struct Call {
  Objects positional;
  Objects keywords;
  PyObject *names;
};

/// The Python type whose instances hold a `T`. It needs `pythonName`, `py::object call(Call)`, and
/// `forEachReference(f)`, which shows the garbage collector each Python object that it owns.
template <typename T>
class NativeCallable {
public:
  template <typename... Args>
  static py::object create(Args &&...args) {
    T value(std::forward<Args>(args)...);
    Instance *instance = PyObject_GC_New(Instance, type());
    if (!instance)
      throw py::error_already_set();
    instance->entry = call;
    new (instance->storage) T(std::move(value));
    PyObject_GC_Track(instance);
    return py::reinterpret_steal<py::object>(&instance->header);
  }

  /// `object` must have come from `create`.
  static T &get(py::handle object) {
    return *std::launder(
        reinterpret_cast<T *>(reinterpret_cast<Instance *>(object.ptr())->storage));
  }

  static bool isInstance(py::handle object) { return Py_TYPE(object.ptr()) == type(); }

private:
  struct Instance {
    PyObject header;
    vectorcallfunc entry;
    alignas(T) std::byte storage[sizeof(T)];
  };

  static PyObject *call(PyObject *self, PyObject *const *args, size_t flags, PyObject *names) {
    try {
      size_t count = PyVectorcall_NARGS(flags);
      size_t keywords = names ? PyTuple_GET_SIZE(names) : 0;
      return get(self).call({{args, count}, {args + count, keywords}, names}).release().ptr();
    } catch (py::error_already_set &error) {
      error.restore();
    } catch (...) {
      py::detail::try_translate_exceptions();
    }
    return nullptr;
  }

  // There is no `tp_clear`: every cycle through these objects also passes through a dictionary.
  static int traverse(PyObject *self, visitproc visit, void *argument) {
    int result = 0;
    get(self).forEachReference([&](py::handle object) {
      if (object && result == 0)
        result = visit(object.ptr(), argument);
    });
    return result;
  }

  static void destroy(PyObject *self) {
    PyObject_GC_UnTrack(self);
    get(self).~T();
    PyObject_GC_Del(self);
  }

  static PyTypeObject *type() {
    static PyTypeObject type{};
    if (!type.tp_name) [[unlikely]] {
      Py_SET_REFCNT(&type, 1);
      type.tp_name = T::pythonName;
      type.tp_basicsize = sizeof(Instance);
      type.tp_flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_HAVE_VECTORCALL;
      type.tp_vectorcall_offset = offsetof(Instance, entry);
      type.tp_call = PyVectorcall_Call;
      type.tp_traverse = traverse;
      type.tp_dealloc = destroy;
      if (PyType_Ready(&type) < 0)
        throw py::error_already_set();
    }
    return &type;
  }
};

} // namespace nereid::python
