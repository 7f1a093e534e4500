"""Names that programs import from here."""

from ..errors import AutotunerError, OutOfResources, PTXASError
from ..launching.jit import JITFunction
from ..source.kernel_function import KernelInterface
from ..tuning.autotuner import Autotuner, autotune
from ..tuning.config import Config
from ..tuning.derived_arguments import Heuristics, heuristics

__all__ = [
    "Autotuner",
    "AutotunerError",
    "Config",
    "Heuristics",
    "JITFunction",
    "KernelInterface",
    "OutOfResources",
    "PTXASError",
    "autotune",
    "heuristics",
]
