"""The Triton language: what a `@triton.jit` function may use."""

# ruff: noqa: F401, F403
from . import core, standard
from .vocabulary import *
from .vocabulary import __all__ as __all__
