"""Errors from assembling, loading and tuning kernels. All of them survive pickling."""

from ..errors import TritonError


class _MessageError(TritonError):
    _prefix = ""

    def __init__(self, error_message: str | None = None) -> None:
        super().__init__(error_message)
        self.error_message = error_message

    def __str__(self) -> str:
        return self._prefix + (self.error_message or "")


class InterpreterError(_MessageError):
    """Never raised, as TRITON_INTERPRET runs the compiled kernel in the simulator; programs still catch it."""


class PTXASError(_MessageError):
    """`ptxas` is missing or refused the PTX."""

    _prefix = "PTXAS error: "


class AutotunerError(_MessageError):
    """The autotuner has no configuration to choose."""

    _prefix = "Autotuner error: "


class OutOfResources(TritonError):
    """The kernel needs more of the resource `name` than the device has."""

    def __init__(self, required: int, limit: int, name: str) -> None:
        super().__init__(required, limit, name)
        self.required = required
        self.limit = limit
        self.name = name

    def __str__(self) -> str:
        # Other projects parse the first sentence.
        cure = "fewer warps" if self.name == "threads" else "smaller blocks or a lower `num_stages`"
        return f"out of resource: {self.name}, Required: {self.required}, Hardware limit: {self.limit}. Try {cure}."
