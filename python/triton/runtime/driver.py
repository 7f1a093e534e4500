"""Names that programs import from here."""

from ..devices.active import DriverConfig, driver

__all__ = ["DriverConfig", "driver"]
