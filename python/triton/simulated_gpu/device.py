"""What `torch.cuda`, `torch.accelerator`, NVML and this package's driver say of the simulated GPU."""

from __future__ import annotations

import collections
import contextlib
import ctypes
import gc
import uuid
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import torch

from .. import backends
from ..devices.simulator import SimulatorDriver
from ..targets.architectures import gpu, simulated_capability
from .patches import Patches, caller_believes
from .places import GPU, is_on_gpu, names_gpu

_UUID = uuid.uuid5(uuid.NAMESPACE_OID, "simulated GPU")


def _choose(device: object = None) -> None:
    if device is not None and device != -1 and not names_gpu(getattr(device, "idx", device)):
        raise ValueError(f"Expected a cuda device, but got: {device}")


def properties(device: object = None) -> SimpleNamespace:
    _choose(device)
    simulated = gpu(capability := simulated_capability())
    card = simulated.card
    return SimpleNamespace(
        name=f"NVIDIA {card.name} (simulated)",
        gcnArchName="",
        major=capability // 10,
        minor=capability % 10,
        multi_processor_count=card.multiprocessors,
        total_memory=card.memory_gib << 30,
        L2_cache_size=card.l2_mib << 20,
        clock_rate=1000 * card.clock_mhz,
        memory_clock_rate=1000 * card.memory_clock_mhz,
        memory_bus_width=card.memory_bus_bits,
        regs_per_multiprocessor=65536,
        max_threads_per_multi_processor=simulated.threads,
        max_threads_per_block=1024,
        warp_size=32,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=simulated.max_shared_bytes,
        shared_memory_per_multiprocessor=simulated.max_shared_bytes + 1024,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid=_UUID,
    )


def _capability(device: object = None) -> tuple[int, int]:
    _choose(device)
    return divmod(simulated_capability(), 10)


class _Memory:
    """Counts the live tensors when it is asked, so its peak is the most that it has seen."""

    peak = 0

    def allocated(self, device: object = None) -> int:
        tensors = (value for value in gc.get_objects() if type(value) in (torch.Tensor, torch.nn.Parameter))
        storages = (x.untyped_storage() for x in tensors if torch._C._has_storage(x) and is_on_gpu(x))
        total = sum({storage._cdata: storage.nbytes() for storage in storages}.values())
        self.peak = max(self.peak, total)
        return total

    def greatest(self, device: object = None) -> int:
        return max(self.allocated(), self.peak)

    def reset(self, device: object = None) -> None:
        self.peak = 0

    def free_and_total(self, device: object = None) -> tuple[int, int]:
        return properties().total_memory - self.allocated(), properties().total_memory

    def statistics(self, device: object = None) -> dict[str, int]:
        counts = {"current": self.allocated(), "peak": self.peak}
        named = {f"{kind}_bytes.all.{when}": counts[when] for kind in ("allocated", "reserved") for when in counts}
        return collections.defaultdict(int, named)


class _OnDevice(contextlib.AbstractContextManager):
    def __init__(self, device: object) -> None:
        _choose(None if isinstance(device, torch.Tensor) else device)

    def __exit__(self, *exception: object) -> None:
        pass


def _always(answer: object) -> Callable[..., object]:
    return lambda *args, **kwargs: answer


def _answers() -> dict[str, Callable[..., object]]:
    """By the names that `torch.cuda` or `torch.accelerator` has for them."""
    memory = _Memory()
    table: dict[str, Callable[..., object]] = {
        "is_available is_initialized is_bf16_supported is_tf32_supported _is_compiled": _always(True),
        "is_current_stream_capturing": _always(False),
        "device_count": _always(1),
        "current_device current_device_index current_device_idx get_sync_debug_mode": _always(0),
        "init empty_cache ipc_collect _sleep set_sync_debug_mode set_per_process_memory_fraction": _always(None),
        "set_device set_device_index set_device_idx synchronize": _choose,
        "current_accelerator": _always(torch.device("cuda")),
        "get_arch_list": lambda: [f"sm_{simulated_capability()}"],
        "manual_seed manual_seed_all": lambda seed: torch.default_generator.manual_seed(int(seed)) and None,
        "initial_seed": torch.initial_seed,
        "get_rng_state": lambda device=None: torch.get_rng_state(),
        "set_rng_state": lambda new_state, device=None: torch.set_rng_state(new_state),
        "get_rng_state_all": lambda: [torch.get_rng_state()],
        "set_rng_state_all": lambda new_states: torch.set_rng_state(new_states[0]),
        "memory_allocated memory_reserved": memory.allocated,
        "max_memory_allocated max_memory_reserved": memory.greatest,
        "reset_peak_memory_stats reset_max_memory_allocated": memory.reset,
        "mem_get_info get_memory_info": memory.free_and_total,
        "memory_stats": memory.statistics,
    }
    return {name: answer for names, answer in table.items() for name in names.split()}


class _Nvml:
    """Stands for `libnvidia-ml.so.1`, through which vLLM and others look for a GPU."""

    NOT_SUPPORTED = 3

    def __getattr__(self, name: str) -> Callable[..., int]:
        def call(*args: Any) -> int:
            *_, last = results = [getattr(arg, "_obj", arg) for arg in args] or [None]
            described = properties()
            match name.removeprefix("nvml").partition("_v")[0]:
                case "Init" | "InitWithFlags" | "Shutdown":
                    pass
                case "DeviceGetCount":
                    last.value = 1
                case "DeviceGetHandleByIndex" if results[0].value == 0:
                    pass
                case "DeviceGetCudaComputeCapability":
                    results[1].value, last.value = described.major, described.minor
                case "DeviceGetName":
                    results[1].value = described.name.encode()
                case "DeviceGetUUID":
                    results[1].value = f"GPU-{_UUID}".encode()
                case "DeviceGetMemoryInfo":
                    last.total = last.free = described.total_memory
                case _:
                    return self.NOT_SUPPORTED
            return 0

        return call


def _open_library(original: type, name: object = None, *args: object, **kwargs: object) -> object:
    is_nvml = name == "libnvidia-ml.so.1" and caller_believes(2)
    return _Nvml() if is_nvml else original(name, *args, **kwargs)


def install(patches: Patches) -> None:
    for name, answer in _answers().items():
        for home in (torch.cuda, torch.cuda.memory, torch.accelerator):
            patches.for_believers(home, name, answer)
    # Only code that has already found a GPU asks these.
    patches.wrap(torch.cuda, "get_device_properties", lambda real, device=None: properties(device))
    patches.replace(torch.cuda, "get_device_capability", _capability)
    patches.replace(torch.cuda, "get_device_name", lambda device=None: properties(device).name)
    patches.replace(torch.cuda, "default_generators", (torch.default_generator,))
    for home, name in [(torch.cuda, "device"), (torch.cuda, "device_of"), (torch.accelerator, "device_index")]:
        patches.replace(home, name, type(name, (_OnDevice,), {}))
    for name in ("range_push", "range_pop", "mark"):
        patches.replace(torch.cuda.nvtx, name, _always(0))
    patches.for_believers(torch.backends.cuda, "is_built", _always(True))
    patches.replace(torch.version, "cuda", torch.version.cuda or "12.8")
    patches.construct(ctypes, "CDLL", _open_library)

    patches.replace(SimulatorDriver, "get_active_torch_device", lambda self: GPU)
    patches.replace(SimulatorDriver, "get_device_interface", lambda self: torch.cuda)
    nvidia = backends.backends["nvidia"]
    backends.backends["nvidia"] = nvidia._replace(driver=SimulatorDriver)
    patches.callback(backends.backends.update, nvidia=nvidia)
