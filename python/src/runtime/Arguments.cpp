#include "Arguments.h"

#include <array>

namespace nereid::python {
namespace {

// From version 1 of `dlpack.h`, through which PyTorch describes a tensor in one C call.

struct DLTensor {
  static constexpr int32_t cuda = 2;

  uint64_t data;
  int32_t deviceType, device, rank;
  uint32_t dtype;
  const int64_t *shape, *strides;
  uint64_t byteOffset;
};

/// As `triton.arguments.memory.is_wide`.
bool isWide(const DLTensor &view) {
  uint64_t reach = 0;
  for (int32_t axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] == 0)
      return false;
    reach += (view.shape[axis] - 1) * (view.strides ? std::abs(view.strides[axis]) : reach + 1);
  }
  return reach >> 31;
}

using Describe = int (*)(void *object, DLTensor *view);

struct DLPackExchangeApi {
  uint32_t major, minor;
  void *previous, *allocate, *toManaged, *fromManaged;
  Describe describe;
};

/// Set when the first plain tensor is seen.
Describe describePlainTensor = nullptr;

bool findExchangeApi(py::handle type) {
  py::object capsule = py::getattr(type, "__dlpack_c_exchange_api__", py::none());
  if (!PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api"))
    return false;
  const auto *api =
      static_cast<DLPackExchangeApi *>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (api->major == 1)
    describePlainTensor = api->describe;
  return describePlainTensor != nullptr;
}

} // namespace

const Support &Support::get() {
  // Never freed, as the interpreter is gone by the time that destructors of statics run.
  static const Support *support = nullptr;
  if (!support) [[unlikely]] {
    py::module_ module = py::module_::import("triton.launching.support");
    support = new Support{.constexprType = module.attr("constexpr"),
                          .kindOf = module.attr("kind_of"),
                          .locate = module.attr("locate"),
                          .dtypeOf = module.attr("dtype_of"),
                          .descriptorKey = module.attr("descriptor_key"),
                          .producerStream = module.attr("producer_stream"),
                          .storageOf = module.attr("storage_of"),
                          .copyToHost = module.attr("copy_to_host"),
                          .refuseUnreachable = module.attr("refuse_unreachable"),
                          .valueName = own(PyUnicode_InternFromString("value"))};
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
  if (kind == Kind::PlainTensor && !findExchangeApi(py::type::handle_of(value)))
    kind = Kind::Tensor;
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

TensorFacts readTensor(py::handle tensor, Kind kind) {
  if (kind == Kind::PlainTensor) {
    DLTensor view{};
    if (describePlainTensor(tensor.ptr(), &view) == 0) [[likely]]
      return {tensor.ptr(), view.data + view.byteOffset,
              view.deviceType == DLTensor::cuda ? view.device : -1, view.dtype, isWide(view)};
    PyErr_Clear(); // DLPack has no form for it, or it has no data; Python will say which.
  }
  auto [address, device, wide] =
      Support::get().locate(tensor).cast<std::tuple<uint64_t, int, bool>>();
  return {tensor.ptr(), address, device, 0, wide};
}

py::object dtypeOf(py::handle tensor) {
  return own(PyObject_CallOneArg(Support::get().dtypeOf.ptr(), tensor.ptr()));
}

} // namespace nereid::python
