"""The same functions as `triton.language.extra.cuda.libdevice`."""

from .cuda.libdevice import __dir__, __getattr__  # noqa: F401
