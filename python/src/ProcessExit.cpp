// Lets a process exit while a daemon thread is inside this module. The linker's `--wrap` sends the
// module's own calls of two runtime functions here, and nobody else's.

#include <unistd.h>
#include <unwind.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming,
// misc-use-internal-linkage)
extern "C" {

_Unwind_Reason_Code __real___gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                                _Unwind_Exception *, _Unwind_Context *);

/// Before 3.14, Python ends a daemon thread that asks for the GIL by unwinding its stack. That
/// aborts in a destructor, and elsewhere frees Python objects without the GIL. So the thread stops
/// at the first frame of ours, as it does in later versions.
_Unwind_Reason_Code __wrap___gxx_personality_v0(int version, _Unwind_Action actions,
                                                _Unwind_Exception_Class kind,
                                                _Unwind_Exception *exception,
                                                _Unwind_Context *frame) {
  if (actions & _UA_FORCE_UNWIND)
    while (true)
      pause();
  return __real___gxx_personality_v0(version, actions, kind, exception, frame);
}

/// Statics, LLVM's among them, are never destroyed: the thread may still be compiling or
/// simulating.
int __wrap___cxa_atexit(void (*)(void *), void *, void *) { return 0; }
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, misc-use-internal-linkage)
