#include "Packer.h"

#include "Simulator.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace nereid::python {
namespace {

/// In the order of `Slot::Type`.
constexpr std::array<std::string_view, 16> typeNames{
    "constexpr", "u1",  "i8",   "i16",  "i32",  "i64",  "u8", "u16",
    "u32",       "u64", "fp16", "bf16", "fp32", "fp64", "*",  "tensormap"};

[[noreturn]] void refuseType(const Slot &slot, py::handle value, const char *expected) {
  throw py::type_error(py::str("argument '{}' must be {}, not a {}")
                           .format(slot.name, expected, py::type::of(value).attr("__name__")));
}

template <typename T>
T readInRange(const Slot &slot, py::handle value) {
  if (!PyLong_Check(value.ptr()) && !PyIndex_Check(value.ptr()))
    refuseType(slot, value, "an integer");
  Integer integer = readInteger(value);
  bool fits = integer.range == Integer::Signed
                  ? std::in_range<T>(static_cast<int64_t>(integer.bits))
                  : integer.range == Integer::Unsigned && std::in_range<T>(integer.bits);
  if (!fits)
    throw std::overflow_error(
        py::str("argument '{}' is {}, which does not fit in its type, {}")
            .format(slot.name, value,
                    slot.type == Slot::Pointer ? "a pointer" : typeNames[slot.type]));
  return static_cast<T>(integer.bits);
}

double readFloat(const Slot &slot, py::handle value) {
  double number = PyFloat_AsDouble(value.ptr());
  if (number == -1 && PyErr_Occurred()) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError))
      throw py::error_already_set();
    PyErr_Clear();
    refuseType(slot, value, "a number");
  }
  return number;
}

bool readTruth(py::handle value) {
  int truth = PyObject_IsTrue(value.ptr());
  if (truth < 0)
    throw py::error_already_set();
  return truth;
}

template <typename T, size_t Size>
size_t readSizes(py::handle values, std::array<T, Size> &sizes) {
  size_t count = 0;
  for (py::handle value : values)
    sizes.at(count++) = value.cast<T>();
  return count;
}

} // namespace

Slot Slot::fromPython(py::handle description) {
  auto fields = description.cast<py::tuple>();
  Slot slot{.name = fields[0].cast<std::string>(), .type = Tuple, .parts = {}, .expand = {}};
  if (py::isinstance<py::str>(fields[1])) {
    auto name = fields[1].cast<std::string>();
    const auto *found = std::ranges::find(typeNames, name);
    if (found == typeNames.end())
      throw py::type_error("argument '" + slot.name + "': a launch cannot pass the type " + name);
    slot.type = static_cast<Type>(found - typeNames.begin());
    return slot;
  }
  for (py::handle part : fields[1])
    slot.parts.push_back(fromPython(part));
  if (!fields[2].is_none())
    slot.expand = fields[2];
  return slot;
}

void Packer::pack(const Slot &slot, py::handle value) {
  switch (slot.type) {
  case Slot::Constant:
    return;
  case Slot::I1:
    return parameters.append(static_cast<uint8_t>(readTruth(value)));
  case Slot::I8:
    return parameters.append(readInRange<int8_t>(slot, value));
  case Slot::I16:
    return parameters.append(readInRange<int16_t>(slot, value));
  case Slot::I32:
    return parameters.append(readInRange<int32_t>(slot, value));
  case Slot::I64:
    return parameters.append(readInRange<int64_t>(slot, value));
  case Slot::U8:
    return parameters.append(readInRange<uint8_t>(slot, value));
  case Slot::U16:
    return parameters.append(readInRange<uint16_t>(slot, value));
  case Slot::U32:
    return parameters.append(readInRange<uint32_t>(slot, value));
  case Slot::U64:
    return parameters.append(readInRange<uint64_t>(slot, value));
  case Slot::F16:
    return parameters.append(runtime::toHalfBits(readFloat(slot, value)));
  case Slot::BF16:
    return parameters.append(runtime::toBFloat16Bits(readFloat(slot, value)));
  case Slot::F32:
    return parameters.append(static_cast<float>(readFloat(slot, value)));
  case Slot::F64:
    return parameters.append(readFloat(slot, value));
  case Slot::Pointer:
    return parameters.append(pointerTo(slot, value));
  case Slot::TensorMap:
    return packTensorMap(slot, value);
  case Slot::Tuple:
    return slot.expand ? packTuple(slot, slot.expand(value)) : packTuple(slot, value);
  }
}

void Packer::packTuple(const Slot &slot, py::handle value) {
  if (!PyTuple_Check(value.ptr()))
    refuseType(slot, value, "a tuple");
  auto items = py::reinterpret_borrow<py::tuple>(value);
  if (items.size() != slot.parts.size())
    throw py::type_error(py::str("argument '{}' must have {} items, not {}")
                             .format(slot.name, slot.parts.size(), items.size()));
  for (size_t index = 0; index < slot.parts.size(); ++index)
    pack(slot.parts[index], PyTuple_GET_ITEM(value.ptr(), index));
}

void Packer::packTensorMap(const Slot &slot, py::handle value) {
  auto fields = value.cast<py::tuple>();
  runtime::TiledTensor tensor;
  tensor.address = pointerTo(slot, fields[0]);
  tensor.dataType = fields[1].cast<uint32_t>();
  tensor.rank = readSizes(fields[2], tensor.shape);
  readSizes(fields[3], tensor.strides);
  readSizes(fields[4], tensor.box);
  tensor.swizzle = fields[5].cast<uint32_t>();
  tensor.outOfBoundsFill = fields[6].cast<uint32_t>();
  parameters.append(device.encodeTensorMap(tensor));
}

uint64_t Packer::pointerTo(const Slot &slot, py::handle value) {
  if (value.is_none())
    return 0;
  Kind kind = kindOf(value);
  if (kind != Kind::PlainTensor && kind != Kind::Tensor && kind != Kind::Integer)
    refuseType(slot, value, "a tensor");

  TensorFacts facts{};
  if (kind == Kind::Integer) { // An address, which the program vouches for.
    facts = {value.ptr(), readInRange<uint64_t>(slot, value), ordinal, 0};
  } else if (!known.empty() && known.front().tensor == value.ptr()) {
    facts = known.front();
    known = known.subspan(1);
  } else {
    facts = readTensor(value, kind);
  }
  uint64_t address = facts.address;
  if (!checksAccesses) // An empty tensor has no memory, wherever it is.
    return address == 0 || facts.device == ordinal ? address : reachFromGpu(slot, facts);

  if (py::object storage = Support::get().storageOf(slot.name, value); !storage.is_none())
    buffers.push_back(toBuffer(slot.name, address, storage));
  return address;
}

uint64_t Packer::reachFromGpu(const Slot &slot, const TensorFacts &facts) {
  py::handle tensor = facts.tensor;
  // Pinned host memory and a peer GPU's memory may be reachable; the driver knows.
  uint64_t translated = device.translate(facts.address);
  if (translated == 0)
    Support::get().refuseUnreachable(slot.name, tensor, ordinal);
  if (facts.device == TensorFacts::unknownDevice) {
    py::object producer = Support::get().producerStream(tensor);
    // The array interface calls the default stream 1.
    if (!producer.is_none() && producer.cast<runtime::Stream>() != std::max<uintptr_t>(stream, 1)) {
      auto other = producer.cast<runtime::Stream>();
      py::gil_scoped_release unlocked;
      device.synchronize(other);
    }
  }
  return translated;
}

} // namespace nereid::python
