#include "LaunchContext.h"

#include <unistd.h>

namespace nereid::python {
namespace {

/// Never freed, as the interpreter is gone by the time that destructors of statics run.
std::shared_ptr<const LaunchContext> &latest() {
  static auto *context = new std::shared_ptr<const LaunchContext>;
  return *context;
}

/// Counts the changes of settings, and the contexts made.
uint64_t changes = 0;

char *const *variables() {
  static char *const none = nullptr;
  return environ ? environ : &none;
}

bool isUnchanged(const std::vector<const char *> &environment) {
  char *const *variable = variables();
  for (const char *seen : environment)
    if (seen != *variable++)
      return false;
  return true;
}

} // namespace

std::shared_ptr<const LaunchContext> LaunchContext::current() {
  if (const auto &context = latest();
      context && context->serial == changes && isUnchanged(context->environment)) [[likely]]
    return context;

  auto context = std::make_shared<LaunchContext>();
  context->serial = ++changes;
  char *const *variable = variables();
  do
    context->environment.push_back(*variable);
  while (*variable++);
  context->object = py::module_::import("triton.devices.context").attr("LaunchContext")();
  context->currentDevice = context->object.attr("current_device");
  context->currentStream = context->object.attr("current_stream");
  context->launchWithHooks = context->object.attr("launch_with_hooks");
  latest() = context;
  return context;
}

void LaunchContext::invalidate() { ++changes; }

} // namespace nereid::python
