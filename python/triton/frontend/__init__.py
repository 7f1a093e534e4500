"""From Python to TTIR.

The tracer walks a kernel's syntax tree once. It evaluates what is known at compile time as Python would, inlines calls,
and lets `triton.language` append an operation for each thing that is not.
"""

from . import branches, calls, expressions, loops, statements  # noqa: F401  (they register their syntax)
from .kernel import Arguments, build_module

__all__ = ["Arguments", "build_module"]
