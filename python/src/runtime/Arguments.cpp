#include "Arguments.h"

#include <array>

namespace nereid::python {

const Support &Support::get() {
  // Never freed, as the interpreter is gone by the time that destructors of statics run.
  static const Support *support = nullptr;
  if (!support) [[unlikely]] {
    py::module_ module = py::module_::import("triton.runtime.launch_support");
    auto name = [](const char *text) { return own(PyUnicode_InternFromString(text)); };
    support = new Support{.constexprType = module.attr("constexpr"),
                          .kindOf = module.attr("kind_of"),
                          .addressOf = module.attr("address_of"),
                          .dtypeOf = module.attr("dtype_of"),
                          .descriptorKey = module.attr("descriptor_key"),
                          .producerStream = module.attr("producer_stream"),
                          .storageOf = module.attr("storage_of"),
                          .refuseUnreachable = module.attr("refuse_unreachable"),
                          .dataPtrName = name("data_ptr"),
                          .dtypeName = name("dtype"),
                          .getDeviceName = name("get_device"),
                          .valueName = name("value")};
  }
  return *support;
}

Kind kindOf(py::handle value) {
  PyObject *object = value.ptr();
  if (PyLong_Check(object))
    return PyBool_Check(object) ? Kind::Boolean : Kind::Integer;
  if (PyFloat_CheckExact(object))
    return Kind::Float;
  if (PyTuple_Check(object))
    return Kind::Tuple;

  // Python decides, once for each type. The GIL guards the table, which owns its types.
  struct Decided {
    PyTypeObject *type;
    Kind kind;
  };
  static std::array<Decided, 64> table{};
  PyTypeObject *type = Py_TYPE(object);
  Decided &slot = table[reinterpret_cast<uintptr_t>(type) * 0x9e3779b97f4a7c15 >> 58];
  if (slot.type == type)
    return slot.kind;
  auto kind = static_cast<Kind>(Support::get().kindOf(value).cast<int>());
  if (kind != Kind::Unsupported) {
    Py_INCREF(type);
    Py_XDECREF(std::exchange(slot, {type, kind}).type);
  }
  return kind;
}

Integer readInteger(py::handle value) {
  int overflow = 0;
  long long number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (number == -1 && PyErr_Occurred())
    throw py::error_already_set();
  if (overflow == 0)
    return {static_cast<uint64_t>(number), Integer::Signed};
  uint64_t large = PyLong_AsUnsignedLongLong(own(PyNumber_Index(value.ptr())).ptr());
  if (!PyErr_Occurred())
    return {large, Integer::Unsigned};
  PyErr_Clear();
  return {0, Integer::TooLarge};
}

uint64_t addressOf(py::handle tensor, Kind kind) {
  const Support &support = Support::get();
  return readInteger(own(kind == Kind::TorchTensor
                             ? PyObject_CallMethodNoArgs(tensor.ptr(), support.dataPtrName.ptr())
                             : PyObject_CallOneArg(support.addressOf.ptr(), tensor.ptr())))
      .bits;
}

py::object dtypeOf(py::handle tensor, Kind kind) {
  const Support &support = Support::get();
  return own(kind == Kind::TorchTensor ? PyObject_GetAttr(tensor.ptr(), support.dtypeName.ptr())
                                       : PyObject_CallOneArg(support.dtypeOf.ptr(), tensor.ptr()));
}

int deviceOf(py::handle torchTensor) {
  PyObject *name = Support::get().getDeviceName.ptr();
  return static_cast<int>(
      readInteger(own(PyObject_CallMethodNoArgs(torchTensor.ptr(), name))).bits);
}

} // namespace nereid::python
