#include "Fingerprint.h"

#include <algorithm>
#include <bit>

namespace nereid::python {
namespace {

/// The low byte of each value's first word.
enum class Tag : uint8_t {
  Boolean,
  Integer,
  Float,
  Tensor,
  Descriptor,
  Tuple,
  ConstantInteger,
  ConstantFloat,
  ConstantSequence,
  Constexpr,
  Object,
};

uint64_t tagged(Tag tag, uint64_t detail = 0) { return detail << 8 | static_cast<uint64_t>(tag); }

bool isDivisible(uint64_t value) { return value % 16 == 0; }

uint64_t integerTraits(Integer integer) {
  auto value = static_cast<int64_t>(integer.bits);
  bool narrow = value == static_cast<int32_t>(value);
  return integer.range << 3 | narrow << 2 | (value == 1) << 1 | isDivisible(integer.bits);
}

/// An array's `==` gives no truth value, and such things have no hash.
bool hasHash(py::handle object) {
  if (PyObject_Hash(object.ptr()) != -1)
    return true;
  PyErr_Clear();
  return false;
}

/// `==` alone would take a record that holds 1 for one that holds 1.0, or NumPy's 0.0 for its -0.0.
bool areEqual(const py::object &left, const py::object &right) {
  if (left.is(right))
    return true;
  return Py_TYPE(left.ptr()) == Py_TYPE(right.ptr()) && hasHash(left) && hasHash(right) &&
         left.equal(right) &&
         (PyUnicode_CheckExact(left.ptr()) || py::repr(left).equal(py::repr(right)));
}

} // namespace

bool StandIns::add(py::handle original, const py::object &standIn) {
  for (const auto &[replaced, earlier] : pairs)
    if (replaced == original.ptr())
      return earlier.is(standIn);
  pairs.emplace_back(original.ptr(), standIn);
  return true;
}

Fingerprint::Fingerprint(std::pmr::memory_resource *memory) : words(memory), objects(memory) {
  words.reserve(96);
  objects.reserve(32);
}

void Fingerprint::addObject(py::object object) {
  Py_hash_t hash = PyObject_Hash(object.ptr());
  if (hash == -1) {
    PyErr_Clear();
    hash = reinterpret_cast<Py_hash_t>(Py_TYPE(object.ptr()));
  }
  mix(hash);
  objects.push_back(std::move(object));
}

/// Keeps a list that holds itself from overflowing the stack.
bool Fingerprint::isTooDeep(int depth) {
  if (depth > 32)
    complete = false;
  return !complete;
}

void Fingerprint::addConstant(py::handle value, int depth) {
  PyObject *object = value.ptr();
  if (PyLong_CheckExact(object)) {
    if (Integer integer = readInteger(value); integer.range == Integer::Signed) {
      addWord(tagged(Tag::ConstantInteger));
      return addWord(integer.bits);
    }
  } else if (PyFloat_CheckExact(object)) { // By its bits, since 0.0 == -0.0 and NaN != NaN.
    addWord(tagged(Tag::ConstantFloat));
    return addWord(std::bit_cast<uint64_t>(PyFloat_AS_DOUBLE(object)));
  } else if (isTooDeep(depth)) {
    return;
  } else if (PyTuple_Check(object) || PyList_Check(object)) {
    py::tuple items = py::reinterpret_borrow<py::object>(value);
    addWord(tagged(Tag::ConstantSequence, items.size()));
    addObject(py::type::of(value));
    for (py::handle item : items)
      addConstant(item, depth + 1);
    return;
  } else if (py::type::handle_of(value).is(Support::get().constexprType)) {
    addWord(tagged(Tag::Constexpr));
    return addConstant(own(PyObject_GetAttr(object, Support::get().valueName.ptr())), depth + 1);
  }
  addWord(tagged(Tag::Object));
  addObject(py::reinterpret_borrow<py::object>(value));
}

void Fingerprint::addArgument(py::handle value, std::pmr::vector<TensorFacts> &tensors, int depth) {
  switch (Kind kind = kindOf(value)) {
  case Kind::Constant:
    return addConstant(value, depth);
  case Kind::Boolean:
    return addWord(tagged(Tag::Boolean));
  case Kind::Integer:
    return addWord(tagged(Tag::Integer, integerTraits(readInteger(value))));
  case Kind::Float:
    return addWord(tagged(Tag::Float));
  case Kind::PlainTensor:
  case Kind::Tensor: {
    const TensorFacts &facts = tensors.emplace_back(readTensor(value, kind));
    addWord(tagged(Tag::Tensor,
                   uint64_t{facts.dtype} << 2 | facts.isWide << 1 | isDivisible(facts.address)));
    if (facts.dtype == 0)
      addObject(dtypeOf(value));
    return;
  }
  case Kind::Descriptor:
    addWord(tagged(Tag::Descriptor));
    return addConstant(Support::get().descriptorKey(value), depth);
  case Kind::Tuple:
    if (isTooDeep(depth))
      return;
    addWord(tagged(Tag::Tuple, PyTuple_GET_SIZE(value.ptr())));
    addObject(py::type::of(value));
    for (py::handle item : py::reinterpret_borrow<py::tuple>(value))
      addArgument(item, tensors, depth + 1);
    return;
  case Kind::Unsupported:
    complete = false;
    return;
  }
}

bool Fingerprint::matches(const Fingerprint &other, StandIns &standIns) const {
  if (!other.complete || words != other.words || objects.size() != other.objects.size())
    return false;
  if (standIns.empty() &&
      std::ranges::equal(objects, other.objects,
                         [](py::handle own, py::handle given) { return own.is(given); })) [[likely]]
    return true;
  return std::ranges::equal(objects, other.objects,
                            [&](const py::object &own, const py::object &given) {
                              return areEqual(own, given) &&
                                     (PyUnicode_CheckExact(own.ptr()) || standIns.add(own, given));
                            });
}

} // namespace nereid::python
