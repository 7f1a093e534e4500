"""A compiled kernel: its code, its metadata, and its launchers."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from .. import knobs
from .._C import libruntime
from ..cache import store
from ..devices.allocation import allocate_scratch
from ..devices.context import LaunchContext, current_context
from ..devices.simulator import TorchCpuDriver
from ..errors import OutOfResources
from ..targets.architectures import gpu
from ..targets.backend import GPUTarget
from ..targets.ptxas import Assembler, save_ptx
from ..targets.toolkit import advice_on_ptxas
from . import native
from .code import AsmDict
from .manifest import launch_metadata, scratch_of
from .slots import describe_inferred_maps, describe_slots

if TYPE_CHECKING:
    from .sources import ASTSource, IRSource


class KernelMetadata(SimpleNamespace):
    """The options of the compile, and `name`, `shared`, `parameters`, `hash` and `target`."""

    def _asdict(self) -> dict[str, Any]:
        return dict(vars(self))


def _frozen(value: object) -> Any:
    """JSON has turned the tuples into lists."""
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


class LazyDict:
    """What a launch hook is told about a launch, worked out only if the hook calls `get`."""

    def __init__(self, data: dict[str, object]) -> None:
        self.data = data
        self.extras: list[tuple[Callable[..., dict[str, Any]], Sequence[Any]]] = []

    def add(self, func: Callable[..., dict[str, object]], args: Sequence[object]) -> None:
        self.extras.append((func, args))

    def get(self) -> dict[str, Any]:
        while self.extras:
            func, args = self.extras.pop(0)
            self.data = self.data | func(*args)
        return self.data


class CompiledKernel:
    """The result of `triton.compile` or of a launch. It is loaded onto a device when it is first run there.

    PyTorch pickles its `__dict__` with `module`, `function` and `run` set to None, so every handle is under those.
    """

    def __init__(
        self, src: ASTSource | IRSource, metadata_group: dict[str, str], hash: str, *, entry: store.Entry | None = None
    ) -> None:
        """Reads the files of `metadata_group`, unless `entry` has their contents."""
        if (entry := entry or store.load(hash, metadata_group)) is None:
            raise ValueError(f"the cached files of the kernel {src.name} are missing or damaged")
        fields = {name: _frozen(value) for name, value in entry.metadata.items()}
        self._settings = settings = fields.pop("compiler_settings")
        self.src = src
        self.metadata = metadata = KernelMetadata(**fields | {"hash": hash, "target": GPUTarget(**fields["target"])})
        self.packed_metadata = metadata.num_warps, metadata.num_ctas, metadata.shared
        code: dict[str, Any] = {
            stage: data if stage == "cubin" else data.decode() for stage, data in entry.files.items()
        }
        self.asm = AsmDict(code, settings, functools.partial(_assemble, code["ptx"], metadata))
        #: The paths of its files in the cache, by their names.
        self.metadata_group = metadata_group
        self.name: str = metadata.name
        self.hash = hash
        if code["cubin"]:
            self.kernel, self.n_regs, self.n_spills = code["cubin"], metadata.n_regs, metadata.n_spills
        #: The function and its launcher on each device.
        self.module: dict[libruntime.Device, tuple[libruntime.Function, Callable[..., None]]] | None = None
        #: The `CUfunction` on the device where it was last loaded.
        self.function: int | None = None

    # A kernel for the simulator may have been compiled without `ptxas`, which runs when one of these is read.

    @functools.cached_property
    def kernel(self) -> bytes:
        return self.asm["cubin"]

    @functools.cached_property
    def n_regs(self) -> int:
        return self.kernel and self.metadata.n_regs  # type: ignore[return-value]

    @functools.cached_property
    def n_spills(self) -> int:
        return self.kernel and self.metadata.n_spills  # type: ignore[return-value]

    def _context(self) -> LaunchContext:
        return LaunchContext(TorchCpuDriver.shared()) if self.metadata.target.backend == "cpu" else current_context()

    def _init_handles(self) -> None:
        """Load the kernel onto the current device, and make `function` and `run` refer to it there."""
        context = self._context()
        self.run = self.launcher(context, context.current_device())

    @functools.cached_property
    def run(self) -> Callable[..., None]:
        """`run(x, y, z, stream, function, packed_metadata, launch_metadata, enter_hook, exit_hook, *args)`."""
        self._init_handles()
        return self.run

    def launcher(self, context: LaunchContext, ordinal: int) -> Callable[..., None]:
        device = context.open_device(ordinal)
        if self.module is None:
            self.module = {}
        if device not in self.module:
            self._check_fit(context.driver.get_device_properties(ordinal))
            self._notify(knobs.runtime.kernel_load_start_hook, None)
            function, launcher = self._load(device, context.simulated)
            self.module.setdefault(device, (function, launcher))
            self._notify(knobs.runtime.kernel_load_end_hook, function)
        function, launcher = self.module[device]
        self.function = function.handle
        return launcher

    def __del__(self) -> None:
        loaded, self.module = getattr(self, "module", None), None
        for function, _ in loaded.values() if isinstance(loaded, dict) and knobs else ():
            self._notify(knobs.runtime.kernel_unload_hook, function)

    def _notify(self, hook: Callable[..., object] | None, function: libruntime.Function | None) -> None:
        if hook:
            handles = (None, None) if function is None else (function.module_handle, function.handle)
            hook(*handles, self.name, self.metadata_group, self.hash)

    def _check_fit(self, limits: dict[str, int]) -> None:
        if self.metadata.shared > limits["max_shared_mem"]:
            raise OutOfResources(self.metadata.shared, limits["max_shared_mem"], "shared memory")
        # A warp's registers are allocated in units of 256.
        registers_per_warp = -(-getattr(self.metadata, "n_regs", 1) * 32 // 256) * 256
        if self.metadata.num_warps * registers_per_warp > limits["max_num_regs"]:
            most_threads = limits["max_num_regs"] // registers_per_warp * 32
            raise OutOfResources(self.metadata.num_warps * 32, most_threads, "threads")

    def refuse_breakpoints(self) -> None:
        """Raises unless the kernel can run on a GPU."""
        if "brkpt" in self.asm["ptx"] and (stop := re.search(r'"\\01stop (\w+)"', self.asm["ttir"])):
            file, line, *_ = json.loads(bytes.fromhex(stop[1]))
            raise RuntimeError(
                f"{file}:{line}: breakpoint() cannot stop a kernel on a GPU; "
                "remove it, or set TRITON_SIMULATE=sm_80 to run the kernel in the simulator"
            )

    def _load(self, device: libruntime.Device, simulated: bool) -> tuple[libruntime.Function, Callable[..., None]]:
        metadata, ptx = self.metadata, self.asm["ptx"]
        if not simulated:
            self.refuse_breakpoints()
        try:
            function = device.load(
                self.name,
                ptx if simulated else "",
                vars(self).get("kernel", b"") if simulated else self.kernel,
                threads=metadata.num_warps * 32,
                shared_bytes=metadata.shared,
                cooperative=metadata.launch_cooperative_grid,
                # Earlier GPUs run kernels in turn, which is also right.
                dependent_launch=metadata.launch_pdl and gpu(int(metadata.arch.removeprefix("sm"))).has_tma,
            )
        except libruntime.DeviceError as error:
            raise _driver_failure(self.name, ptx, f"{error}{advice_on_ptxas()}") from None
        slots = describe_slots(self.src.signature, self.src.constants, metadata.parameters)
        scratch = None
        if wanted := scratch_of(metadata.parameters):
            scratch = functools.partial(allocate_scratch, wanted["bytes"], wanted["alignment"], simulated)
        failure = functools.partial(_driver_failure, self.name, ptx)
        maps, plain = describe_inferred_maps(metadata.parameters), None
        if maps or metadata.cluster_size > 1:
            variant = functools.partial(_plain_variant, self.src, self.asm["ttir"], metadata, self._settings)
            plain = functools.cache(lambda: variant()._load(device, simulated)[1])
        launcher = libruntime.make_launcher(
            device, function, slots, scratch, failure, maps, metadata.cluster_size, plain
        )
        return function, launcher

    def launch_metadata(self, grid: Sequence[int], stream: int, *args: object) -> LazyDict | None:
        """What the launch hooks receive; None while there are none."""
        if not (knobs.runtime.launch_enter_hook or knobs.runtime.launch_exit_hook):
            return None
        metadata = LazyDict({"name": self.name, "function": self.function, "stream": stream})
        fn = getattr(self.src, "fn", None)
        if fn is not None and fn.launch_metadata is not None:
            metadata.add(fn.launch_metadata, (grid, self.metadata, dict(zip(fn.arg_names, args, strict=True))))
        return metadata

    def __getitem__(self, grid: Sequence[int]) -> Callable[..., None]:
        """Launch without specialising: the arguments must have the types and the alignment that were compiled for."""
        if not 1 <= len(grid) <= 3:
            raise ValueError(f"a grid has one to three sizes, not {len(grid)}")
        sizes = (*grid, 1, 1)[:3]

        def launch(*args: object, stream: int | None = None) -> None:
            context = self._context()
            device = context.current_device()
            run = self.launcher(context, device)
            if stream is None:
                stream = context.current_stream(device)
            if len(args) != len(self.src.signature):
                args = self._with_constants(args)
            if context.launch_with_hooks is None:
                run(*sizes, stream, None, None, None, None, None, *args)
            else:
                context.launch_with_hooks(self, run, sizes, stream, args)

        return launch

    def _with_constants(self, args: tuple[object, ...]) -> tuple[object, ...]:
        """Callers may leave out all of the `tl.constexpr` arguments."""
        kinds = self.src.signature.values()
        if len(args) != sum(kind != "constexpr" for kind in kinds):
            return args
        given = iter(args)
        return tuple(None if kind == "constexpr" else next(given) for kind in kinds)

    def __getstate__(self) -> dict[str, object]:
        state = self.__dict__ | {"module": None, "function": None}
        state.pop("run", None)
        return state


def _plain_variant(
    src: ASTSource | IRSource, ttir: str, of: KernelMetadata, settings: dict[str, Any]
) -> CompiledKernel:
    """For the launches whose strides fit no tensor map, or whose grid has no whole clusters."""
    settings = settings | {"plain_launch": True}
    result = native.lower(native.parse_ttir(ttir, of.name), settings)
    fields = vars(of) | launch_metadata(result, of.min_shared_mem)
    fields |= {"target": vars(of.target), "compiler_settings": settings}
    files = {"ttir": ttir.encode(), "ptx": result["ptx"].encode(), "cubin": b""}
    return CompiledKernel(src, {}, of.hash, entry=store.Entry(fields, files))


def _assemble(ptx: str, metadata: KernelMetadata) -> bytes:
    with Assembler(list(metadata.ptxas_flags)) as assembler:
        cubin, metadata.n_regs, metadata.n_spills = assembler.assemble(ptx.encode(), metadata.name)
    return cubin


def _driver_failure(name: str, ptx: str, words: str) -> Exception:
    return libruntime.DeviceError(f"{words}\nThe PTX of the kernel {name} is saved as {save_ptx(ptx.encode(), name)}")
