#include "Dispatcher.h"

#include "Fingerprint.h"
#include "Guard.h"
#include "LaunchContext.h"
#include "Launcher.h"

#include <algorithm>
#include <unordered_map>

namespace nereid::python {
namespace {

/// A program that passes a new object at each launch must not fill the memory.
constexpr size_t maxEntries = 4096;

/// What Python chose for a fingerprint, and for how long that stays right.
struct Entry {
  Fingerprint fingerprint;
  uint64_t contextSerial;
  py::object kernel;
  /// None if there is nothing to launch.
  py::object launcher;
  std::vector<Guard> guards;
};

struct Parameter {
  py::object name;
  /// Null if there is none.
  py::object defaultValue;
  bool isConstexpr;
};

class Dispatcher {
public:
  static constexpr const char *pythonName = "triton._C.libruntime.Dispatcher";

  Dispatcher(py::str name, const py::list &params, const py::tuple &options, py::list preRunHooks,
             py::object resolve)
      : name(std::move(name)), preRunHooks(std::move(preRunHooks)), resolve(std::move(resolve)) {
    for (size_t index = 0; index < options.size(); ++index)
      keywords[options[index]] = -1 - static_cast<int>(index);
    for (py::handle param : params) {
      parameters.push_back({param.attr("name"),
                            param.attr("has_default").cast<bool>()
                                ? py::object(param.attr("default"))
                                : py::object(),
                            param.attr("is_constexpr").cast<bool>()});
      keywords[param.attr("name")] = param.attr("num");
      noArguments[param.attr("name")] = py::none();
    }
  }

  py::object call(const Call &call);
  py::object launch(py::handle grid, bool warmup, const Call &call);

  void forEachReference(auto visit) const {
    visit(preRunHooks);
    visit(resolve);
    for (const Parameter &parameter : parameters)
      visit(parameter.defaultValue);
    for (const auto &[hash, entry] : entries) {
      visit(entry->kernel);
      std::ranges::for_each(entry->fingerprint.references(), visit);
      for (const Guard &guard : entry->guards)
        guard.forEachReference(visit);
    }
  }

  /// The Python object that holds this.
  py::handle self;

private:
  void runHooks(const Call &call) const;
  void bind(const Call &call, std::span<PyObject *> args, Fingerprint &fingerprint) const;
  std::shared_ptr<const Entry> find(const Fingerprint &fingerprint, uint64_t contextSerial) const;
  std::shared_ptr<const Entry> askPython(const Fingerprint &fingerprint, uint64_t contextSerial,
                                         py::handle device, Objects args, const Call &call,
                                         bool warmup);
  runtime::Grid evaluateGrid(py::handle grid, Objects args) const;

  py::str name;
  std::vector<Parameter> parameters;
  /// Maps the name of a parameter to its position, and that of an option to a negative number.
  py::dict keywords;
  /// Has the keys of the dictionary that a grid function takes.
  py::dict noArguments;
  py::list preRunHooks;
  py::object resolve;
  /// By the hash of their fingerprints. A launch shares its entry, as other threads may drop it.
  std::unordered_map<uint64_t, std::shared_ptr<const Entry>> entries;
};

/// The value of `kernel[grid]`.
struct BoundLaunch {
  static constexpr const char *pythonName = "triton._C.libruntime.BoundLaunch";

  BoundLaunch(py::handle dispatcher, py::handle grid, bool warmup)
      : dispatcher(py::reinterpret_borrow<py::object>(dispatcher)),
        grid(py::reinterpret_borrow<py::object>(grid)), warmup(warmup) {}

  py::object call(const Call &call) const {
    return NativeCallable<Dispatcher>::get(dispatcher).launch(grid, warmup, call);
  }

  void forEachReference(auto visit) const {
    visit(dispatcher);
    visit(grid);
  }

  py::object dispatcher;
  py::object grid;
  bool warmup;
};

py::tuple toTuple(Objects objects) {
  py::tuple tuple(objects.size());
  for (size_t index = 0; index < objects.size(); ++index)
    tuple[index] = py::handle(objects[index]);
  return tuple;
}

} // namespace

py::object Dispatcher::call(const Call &call) {
  if (call.positional.size() != 2 || call.names)
    throw py::type_error("a dispatcher takes a grid and whether only to compile");
  bool warmup = py::bool_(py::reinterpret_borrow<py::object>(call.positional[1]));
  return NativeCallable<BoundLaunch>::create(self, call.positional[0], warmup);
}

py::object Dispatcher::launch(py::handle grid, bool warmup, const Call &call) {
  if (!preRunHooks.empty())
    runHooks(call);
  std::shared_ptr<const LaunchContext> context = LaunchContext::current();
  py::object device = own(PyObject_CallNoArgs(context->currentDevice.ptr()));

  std::array<std::byte, 3072> stack;
  std::pmr::monotonic_buffer_resource memory(stack.data(), stack.size());
  std::pmr::vector<PyObject *> args(parameters.size(), &memory);
  std::pmr::vector<TensorFacts> tensors(&memory);
  tensors.reserve(parameters.size());
  Fingerprint fingerprint(&memory);
  fingerprint.addWord(readInteger(device).bits << 1 | warmup);
  bind(call, args, fingerprint);
  for (size_t index = 0; index < args.size(); ++index) {
    if (parameters[index].isConstexpr)
      fingerprint.addConstant(args[index]);
    else
      fingerprint.addArgument(args[index], tensors);
  }

  std::shared_ptr<const Entry> entry = find(fingerprint, context->serial);
  if (!entry) [[unlikely]]
    entry = askPython(fingerprint, context->serial, device, args, call, warmup);
  if (entry->launcher.is_none())
    return entry->kernel;

  runtime::Grid sizes = evaluateGrid(grid, args);
  py::object stream = own(PyObject_CallOneArg(context->currentStream.ptr(), device.ptr()));
  if (context->launchWithHooks.is_none())
    NativeCallable<Launcher>::get(entry->launcher)
        .launch(sizes, readInteger(stream).bits, args, tensors);
  else
    context->launchWithHooks(entry->kernel, entry->launcher,
                             py::make_tuple(sizes[0], sizes[1], sizes[2]), stream, toTuple(args));
  return entry->kernel;
}

void Dispatcher::runHooks(const Call &call) const {
  for (py::handle hook : py::tuple(preRunHooks))
    own(PyObject_Vectorcall(hook.ptr(), call.positional.data(), call.positional.size(),
                            call.names));
}

/// Fills `args` as Python would, and adds the options among the keywords to `fingerprint`.
void Dispatcher::bind(const Call &call, std::span<PyObject *> args,
                      Fingerprint &fingerprint) const {
  if (call.positional.size() > args.size())
    throw py::type_error(py::str("{}() takes {} arguments but {} were given")
                             .format(name, args.size(), call.positional.size()));
  std::ranges::copy(call.positional, args.begin());

  for (size_t index = 0; index < call.keywords.size(); ++index) {
    py::handle keyword = PyTuple_GET_ITEM(call.names, index);
    PyObject *meaning = PyDict_GetItem(keywords.ptr(), keyword.ptr());
    if (!meaning)
      throw py::key_error(
          py::str("{}() has no parameter '{}', nor is that a launch option").format(name, keyword));
    long position = PyLong_AsLong(meaning);
    // A parameter that is named like an option sets that option only when it is given by keyword.
    fingerprint.addWord(position);
    if (position < 0)
      fingerprint.addConstant(call.keywords[index]);
    else if (std::exchange(args[position], call.keywords[index]))
      throw py::type_error(
          py::str("{}() got multiple values for argument '{}'").format(name, keyword));
  }
  fingerprint.addWord(args.size()); // No keyword means this, so it ends them.

  for (size_t index = call.positional.size(); index < args.size(); ++index) {
    if (!args[index])
      args[index] = parameters[index].defaultValue.ptr();
    if (!args[index])
      throw py::type_error(
          py::str("{}() is missing the argument '{}'").format(name, parameters[index].name));
  }
}

std::shared_ptr<const Entry> Dispatcher::find(const Fingerprint &fingerprint,
                                              uint64_t contextSerial) const {
  auto found = entries.find(fingerprint.hash());
  if (found == entries.end() || !fingerprint.isComplete())
    return nullptr;
  std::shared_ptr<const Entry> entry = found->second;
  StandIns standIns;
  bool isValid =
      entry->contextSerial == contextSerial && entry->fingerprint.matches(fingerprint, standIns) &&
      std::ranges::all_of(entry->guards, [&](const Guard &guard) { return guard.holds(standIns); });
  return isValid ? entry : nullptr;
}

std::shared_ptr<const Entry> Dispatcher::askPython(const Fingerprint &fingerprint,
                                                   uint64_t contextSerial, py::handle device,
                                                   Objects args, const Call &call, bool warmup) {
  py::dict named;
  for (size_t index = 0; index < call.keywords.size(); ++index)
    named[py::handle(PyTuple_GET_ITEM(call.names, index))] = py::handle(call.keywords[index]);
  py::tuple choice = resolve(device, toTuple(args), named, warmup);
  py::object guards = choice[2];
  // Copying the fingerprint moves it from the stack to the heap.
  auto entry = std::make_shared<Entry>(Entry{fingerprint, contextSerial, choice[0], choice[1], {}});
  if (!entry->launcher.is_none() && !NativeCallable<Launcher>::isInstance(entry->launcher))
    throw py::type_error("a driver's device must load kernels through libruntime");
  if (guards.is_none() || !fingerprint.isComplete())
    return entry;

  for (py::handle guard : guards)
    entry->guards.emplace_back(guard);
  // Freeing an entry can run Python code, so that waits until the table is whole again.
  decltype(entries) dropped;
  if (entries.size() >= maxEntries)
    dropped.swap(entries);
  std::shared_ptr<const Entry> replaced = std::exchange(entries[fingerprint.hash()], entry);
  return entry;
}

runtime::Grid Dispatcher::evaluateGrid(py::handle grid, Objects args) const {
  auto sizes = py::reinterpret_borrow<py::object>(grid);
  if (!PyTuple_Check(grid.ptr()) && PyCallable_Check(grid.ptr())) {
    py::object named = own(PyDict_Copy(noArguments.ptr()));
    for (size_t index = 0; index < args.size(); ++index)
      if (PyDict_SetItem(named.ptr(), parameters[index].name.ptr(), args[index]) < 0)
        throw py::error_already_set();
    sizes = own(PyObject_CallOneArg(grid.ptr(), named.ptr()));
  }
  if (!PySequence_Check(sizes.ptr()))
    throw py::type_error(
        py::str("a grid is a tuple, as in {}[(n,)], or a function that returns one; not {!r}")
            .format(name, sizes));
  py::tuple tuple(std::move(sizes));
  return readGrid({PySequence_Fast_ITEMS(tuple.ptr()), tuple.size()});
}

py::object makeDispatcher(const py::str &name, const py::list &params, const py::tuple &options,
                          const py::list &preRunHooks, const py::object &resolve) {
  py::object object =
      NativeCallable<Dispatcher>::create(name, params, options, preRunHooks, resolve);
  NativeCallable<Dispatcher>::get(object).self = object;
  return object;
}

} // namespace nereid::python
