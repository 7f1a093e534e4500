"""Changes to other modules that can be undone, and the question of who sees them."""

from __future__ import annotations

import contextlib
import functools
import importlib.machinery
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

#: They act on tensors as they really are.
_INTERNALS = ("torch.", "functorch.", "triton.")
#: These parts of PyTorch only act for the user, or write code for the GPU.
_BELIEVERS = (
    "torch.amp.",
    "torch.cuda.amp.",
    "torch.nn.attention.",
    "torch._dynamo.variables.torch.",
    "torch._inductor.kernel.flex.",
    "torch._inductor.template_heuristics.",
    "torch._inductor.heuristics.template.",
)
_MISSING = object()
_REFUSAL = "the simulated GPU cannot run"


class NotSimulated(NotImplementedError):
    """The program needs a real GPU."""

    def __init__(self, what: str) -> None:
        super().__init__(what if what.startswith(_REFUSAL) else f"{_REFUSAL} {what}")  # Dynamo passes the text back.


@functools.cache
def believes(module: str) -> bool:
    """Whether the code of this module sees the GPU."""
    return f"{module}.".startswith(_BELIEVERS) or not f"{module}.".startswith(_INTERNALS)


def caller_believes(depth: int = 1) -> bool:
    if torch.compiler.is_dynamo_compiling():
        return True
    frame = sys._getframe(depth + 1)
    while frame.f_code.co_name == "__torch_function__" and frame.f_back:  # Another mode has passed the call on.
        frame = frame.f_back
    return believes(str(frame.f_globals.get("__name__")))


def never_compile(function: Callable[..., object]) -> None:
    """Dynamo may still inline it, but does not take it over when it runs between two graphs."""
    frames = torch._C._dynamo.eval_frame
    skip = frames._FrameExecStrategy(frames._FrameAction.SKIP, frames._FrameAction.SKIP)
    frames.set_code_exec_strategy(function.__code__, skip)


def refusal(what: str) -> Callable[..., Any]:
    def refuse(*args: object, **kwargs: object) -> None:
        raise NotSimulated(what)

    return refuse


class Patches(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self._waiting: dict[str, list[Callable[[ModuleType], object]]] = {}

    def replace(self, owner: object, name: str, value: object) -> None:
        own = vars(owner).get(name, _MISSING)
        setattr(owner, name, value)
        self.callback(lambda: delattr(owner, name) if own is _MISSING else setattr(owner, name, own))

    def wrap(self, owner: object, name: str, wrapper: Callable[..., object]) -> None:
        """Calls go to `wrapper(original, *args)`. Versions of PyTorch that lack the name need no patch."""
        if (original := getattr(owner, name, None)) is None:
            return

        @functools.wraps(original)
        def wrapped(*args: object, **kwargs: object) -> object:
            return wrapper(original, *args, **kwargs)

        never_compile(wrapped)
        self.replace(owner, name, wrapped)

    def for_believers(self, owner: object, name: str, answer: Callable[..., object]) -> None:
        self.wrap(owner, name, lambda real, *args, **kw: (answer if caller_believes(2) else real)(*args, **kw))

    def construct(self, owner: object, name: str, make: Callable[..., object]) -> None:
        """Calls of a native class go to `make(original, *args)`, and all else stays as it is."""
        original = getattr(owner, name)

        class Meta(type(original)):  # type: ignore[misc]
            def __call__(cls, *args: object, **kwargs: object) -> object:
                return make(original, *args, **kwargs) if cls is stand_in else super().__call__(*args, **kwargs)

            def __instancecheck__(cls, value: object) -> bool:
                return isinstance(value, original) if cls is stand_in else super().__instancecheck__(value)

        never_compile(Meta.__call__)
        stand_in = Meta(name, (original,), {"__module__": original.__module__})
        self.replace(owner, name, stand_in)

    def after_import(self, name: str, patch: Callable[[ModuleType], object]) -> None:
        """Patches a module once it is imported. Some take seconds, and most programs never need them."""
        if name in sys.modules:
            patch(sys.modules[name])
            return
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
            self.callback(sys.meta_path.remove, self)
        self._waiting.setdefault(name, []).append(patch)

    def find_spec(self, name: str, path: Any, target: Any = None) -> importlib.machinery.ModuleSpec | None:
        spec = importlib.machinery.PathFinder.find_spec(name, path) if name in self._waiting else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_patch(module: ModuleType) -> None:
                execute(module)
                for patch in self._waiting.pop(name, ()):
                    patch(module)

            spec.loader.exec_module = execute_and_patch  # type: ignore[method-assign]
        return spec
