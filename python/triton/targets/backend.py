"""Targets, and what PyTorch asks of the compiler for one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from ..arguments.memory import address_of


@dataclass(frozen=True)
class GPUTarget:
    """`GPUTarget("cuda", 80, 32)` is an A100. PyTorch's `GPUTarget("cpu", "", 32)` is the simulator."""

    backend: str
    arch: int | str
    warp_size: int


class BaseBackend(ABC):
    """The compiler, set up for one target."""

    def __init__(self, target: GPUTarget) -> None:
        self.target = target

    @staticmethod
    @abstractmethod
    def supports_target(target: GPUTarget) -> bool: ...

    @abstractmethod
    def hash(self) -> str:
        """Changes with the target and with the tools that make code for it."""

    @abstractmethod
    def parse_options(self, options: dict[str, Any]) -> Any:
        """The options of a compile, with their defaults. Keys that are not options are left alone."""

    def load_dialects(self, context: object) -> None:  # noqa: B027
        """A context has every dialect from the start."""

    def get_module_map(self) -> dict[str, ModuleType]:
        """Modules to substitute in kernels: none, as there is one libdevice."""
        return {}

    def get_codegen_implementation(self, options: object) -> dict[str, object]:
        """Callbacks for the front end: none, as it reads the target itself."""
        return {}

    @staticmethod
    def get_int_specialization(arg: int, **kwargs: object) -> str:
        return "D" if kwargs.get("align") and arg % 16 == 0 else ""

    @staticmethod
    def get_tensor_specialization(arg: object, **kwargs: object) -> str:
        return BaseBackend.get_int_specialization(address_of(arg), **kwargs)

    @staticmethod
    def parse_attr(desc: str) -> list[list[object]]:
        """The argument attributes for a specialisation that `native_specialize_impl` gave."""
        return [["tt.divisibility", 16]] if "D" in desc else []
