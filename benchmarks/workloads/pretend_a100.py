"""Has Inductor generate its code for an A100 on a machine that has none, and runs that code on CPU tensors.

`pretend` patches PyTorch for good, so it belongs in a process of its own.
"""

import ctypes
import re
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from torch._dynamo.device_interface import CudaInterface
from torch._inductor import compile_fx, config
from torch._inductor.codecache import PyCodeCache
from torch._inductor.fx_passes import joint_graph
from torch._inductor.graph import GraphLowering
from torch._inductor.runtime.triton_heuristics import GridExpr
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

TARGET = GPUTarget("cuda", 80, 32)
PROPERTIES = SimpleNamespace(
    name="NVIDIA A100-SXM4-80GB",
    gcnArchName="",
    major=8,
    minor=0,
    multi_processor_count=108,
    total_memory=80 << 30,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    warp_size=32,
    shared_memory_per_block=49152,
    shared_memory_per_block_optin=166912,
    shared_memory_per_multiprocessor=167936,
    L2_cache_size=40 << 20,
)


class _Generated(BaseException):
    """Carries the generated wrapper out of `compile_fx`."""


def _stop_after_codegen(graph: GraphLowering) -> None:
    raise _Generated(graph.codegen()[0].value)


def pretend() -> None:
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "device_count": 1,
        "current_device": 0,
        "get_device_properties": PROPERTIES,
        "get_device_capability": (8, 0),
        "get_device_name": PROPERTIES.name,
        "get_rng_state": torch.zeros(16),
        "set_rng_state": None,
        "_lazy_init": None,
        "_exchange_device": 0,
        "_maybe_exchange_device": 0,
    }
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
        if name in vars(CudaInterface):
            setattr(CudaInterface, name, staticmethod(getattr(torch.cuda, name)))
    # Fake CUDA tensors need a device guard, and that of the meta device does nothing.
    cuda, meta = 1, 14
    guards = (ctypes.c_void_p * 16).in_dll(ctypes.CDLL("libc10.so"), "_ZN3c104impl26device_guard_impl_registryE")
    guards[cuda] = guards[meta]
    # These would put real tensors on the GPU.
    joint_graph.lazy_init = lambda *args, **kwargs: None
    config.shape_padding = config.joint_graph_constant_folding = config.fx_graph_cache = False
    config.compile_threads = 1
    GraphLowering.compile_to_module = _stop_after_codegen
    triton.backends.backends["nvidia"].driver.get_current_target = lambda self: TARGET


def generate(function: Callable[..., Any], inputs: list[torch.Tensor]) -> str:
    """The text of Inductor's wrapper, with its kernels, for CUDA tensors that are shaped like `inputs`."""
    graph = make_fx(function, tracing_mode="fake")(*inputs)
    for module in graph.modules():
        for node in module.graph.nodes:
            if "device" in node.kwargs:
                node.update_kwarg("device", torch.device("cuda", 0))
        module.recompile()
    with FakeTensorMode(shape_env=ShapeEnv()):
        fakes = [torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device="cuda:0") for x in inputs]
    try:
        compile_fx.compile_fx(graph, fakes)
    except _Generated as generated:
        return generated.args[0]
    raise RuntimeError("Inductor generated no code")


@dataclass
class GeneratedKernel:
    """One of a wrapper's kernels. `on_launch(kernel, grid, args)` stands in for Inductor's launcher."""

    name: str
    source: str
    on_launch: Callable[["GeneratedKernel", tuple[int, ...], tuple[Any, ...]], None]

    def __post_init__(self) -> None:
        #: Inductor's own object for the kernel, with every configuration that it would try.
        self.tuner = getattr(PyCodeCache.load(self.source), self.name)
        self.config = self.tuner.configs[0]

    def plain_source(self) -> str:
        """Without Inductor's decorator and its choice of a driver."""
        return re.sub(
            r"(?s)triton_helpers.set_driver_to_gpu\(\)|@triton_heuristics\..*?(?=@triton.jit)", "", self.source
        )

    def specification(self) -> dict[str, Any]:
        meta, names = self.tuner.triton_meta, self.tuner.fn.arg_names
        constants = meta["constants"] | {name: value for name, value in self.config.kwargs.items() if name in names}
        options = {"num_warps": self.config.num_warps, "num_stages": self.config.num_stages}
        return {
            "kernel": self.name,
            "signature": {name: "constexpr" if name in constants else meta["signature"][name] for name in names},
            "constants": constants,
            "divisible": [index for (index,), facts in meta["configs"][0].items() if facts],
            "options": options | {"debug": True, "sanitize_overflow": False},
        }

    def compile(self) -> Any:
        """The first configuration, as Inductor compiles it."""
        meta = self.tuner._create_compile_meta(self.config)
        source = ASTSource(self.tuner.fn, meta["signature"], meta["constants"], meta["configs"][0])
        return triton.compile(source, TARGET, self.tuner._create_compile_options(self.config, meta))

    def run(self, *args: Any, stream: Any) -> None:
        names = [name for name in self.tuner.fn.arg_names if name not in self.config.kwargs]
        named = dict(zip(names + self.tuner.inductor_meta.get("extra_launcher_args", []), args, strict=True))
        grid = GridExpr.from_meta(self.tuner.inductor_meta, self.config).eval_slow(named)
        self.on_launch(self, tuple(grid), args[: len(names)])


def replay(wrapper: str, inputs: list[torch.Tensor], on_launch: Callable[..., None]) -> Any:
    """Runs a wrapper on CPU tensors. Its buffers start with random numbers, so that a missing store shows."""

    def allocate(shape: Any, strides: Any, dtype: torch.dtype) -> torch.Tensor:
        tensor = torch.empty_strided(shape, strides, dtype=dtype)
        whole = torch.empty(0, dtype=dtype).set_(tensor.untyped_storage())
        whole.uniform_(0.5, 1) if dtype.is_floating_point else whole.zero_()
        return tensor

    for pattern, replacement in [
        (r"(?m)^(from torch._C import _cuda_.*|empty_strided_cuda = .*|async_compile = .*)$", ""),
        (r"with torch.cuda._DeviceGuard\(0\):", "if True:"),
        (r"torch.cuda.set_device\(0\)|get_raw_stream\(0\)", "0"),
    ]:
        wrapper = re.sub(pattern, replacement, wrapper)
    compiler = SimpleNamespace(
        triton=lambda name, source, device_str: GeneratedKernel(name, source, on_launch), wait=lambda scope: None
    )
    scope = {"__name__": "wrapper", "empty_strided_cuda": allocate, "async_compile": compiler}
    exec(wrapper, scope)
    return scope["call"](list(inputs))
