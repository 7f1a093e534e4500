"""Launches and the simulator; see `python/src/runtime`."""

from collections.abc import Callable, Sequence
from typing import Any

class DeviceError(RuntimeError): ...

class Function:
    handle: int
    module_handle: int

class Device:
    ordinal: int

    def load(
        self,
        name: str,
        ptx: str,
        cubin: bytes,
        threads: int,
        shared_bytes: int,
        cooperative: bool,
        dependent_launch: bool,
    ) -> Function: ...
    def encode_tensor_map(self, fields: tuple[object, ...]) -> bytes: ...
    def synchronize(self, stream: int) -> None: ...

class CudaLibrary:
    def __init__(self, path: str) -> None: ...
    def device_count(self) -> int: ...
    def current_ordinal(self) -> int: ...
    def device_name(self, ordinal: int) -> str: ...
    def device_attribute(self, ordinal: int, attribute: int) -> int: ...
    def open_device(self, ordinal: int) -> Device: ...

class Card:
    name: str
    multiprocessors: int
    clock_mhz: int
    memory_clock_mhz: int
    memory_bus_bits: int
    memory_gib: int
    l2_mib: int
    capability: int
    #: 0 unless the card's time is modelled.
    dram_bytes_per_second: float

class Rates:
    fp16_on_tensor_cores: int
    fp32: int
    fp16: int

class Gpu:
    ptx_capability: int
    threads: int
    rates: Rates
    card: Card
    has_tma: bool
    has_wgmma: bool
    max_shared_bytes: int

    def resident_programs(self, warps: int, registers: int, shared_bytes: int) -> int: ...

class sim:
    class Kernel:
        name: str
        parameters: list[Any]
        parameter_bytes: int
        launch: Callable[..., Any]

        def __init__(self, ptx: str, entry: str) -> None: ...

    class Launch:
        def __init__(self, *fields: object) -> None: ...

    class Model:
        kernel: sim.Kernel

        def __init__(self, ptx: str, entry: str, cubin: bytes, listing: str) -> None: ...
        def estimate(self, launch: sim.Launch, card: Card) -> dict[str, Any]: ...

    class NotModelled(Exception): ...
    UNWRITTEN_PATTERN: int
    encode_tensor_map: Callable[..., bytes]

current_launch_context: Callable[[], Any]
make_dispatcher: Callable[..., Callable[..., Any]]

def cards() -> list[Card]: ...
def create_memory_file() -> int: ...
def gpu(capability: int) -> Gpu: ...
def invalidate_launch_context() -> None: ...
def make_launcher(
    device: Device,
    function: Function,
    slots: Sequence[tuple[object, ...]],
    make_scratch: Callable[[int, int], object] | None,
    explain_failure: Callable[[str], Exception],
    inferred_maps: Sequence[tuple[object, ...]] = ...,
    cluster_size: int = 1,
    get_plain: Callable[[], object] | None = None,
) -> Callable[..., None]: ...
def simulator_device() -> Device: ...
