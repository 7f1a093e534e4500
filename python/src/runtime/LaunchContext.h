// What launches need to know of the settings and the active driver.

#pragma once

#include "NativeCallable.h"

#include <memory>
#include <vector>

namespace nereid::python {

/// A `triton.devices.context.LaunchContext`, made again after any setting or environment variable
/// has changed.
struct LaunchContext {
  static std::shared_ptr<const LaunchContext> current();
  static void invalidate();

  py::object object;
  py::object currentDevice;
  py::object currentStream;
  /// None, or what launches in our place while there are launch hooks.
  py::object launchWithHooks;
  /// Differs between any two contexts.
  uint64_t serial;
  /// The strings of `environ`, null included. `setenv` never rewrites one, so comparing their
  /// addresses finds any change in less time than one `getenv`.
  std::vector<const char *> environment;
};

} // namespace nereid::python
