"""Modules that a release had under another path. Programs and pickles still name them by it."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

from ._absent import Absent, feature_of

MOVED = {
    "triton.backends.nvidia.architectures": "triton.targets.architectures",
    "triton.backends.nvidia.memory_files": "triton.targets.memory_files",
    "triton.backends.nvidia.options": "triton.targets.options",
    "triton.backends.nvidia.ptxas": "triton.targets.ptxas",
    "triton.backends.nvidia.toolkit": "triton.targets.toolkit",
    "triton.backends.simulator": "triton.devices.simulator",
    "triton.compiler.code": "triton.compiling.code",
    "triton.compiler.frontend": "triton.frontend",
    "triton.compiler.frontend.attributes": "triton.frontend.attributes",
    "triton.compiler.frontend.blocks": "triton.frontend.blocks",
    "triton.compiler.frontend.branches": "triton.frontend.branches",
    "triton.compiler.frontend.calls": "triton.frontend.calls",
    "triton.compiler.frontend.counters": "triton.frontend.counters",
    "triton.compiler.frontend.dataflow": "triton.frontend.dataflow",
    "triton.compiler.frontend.expressions": "triton.frontend.expressions",
    "triton.compiler.frontend.frame": "triton.frontend.frame",
    "triton.compiler.frontend.kernel": "triton.frontend.kernel",
    "triton.compiler.frontend.loops": "triton.frontend.loops",
    "triton.compiler.frontend.names": "triton.frontend.names",
    "triton.compiler.frontend.operators": "triton.frontend.operators",
    "triton.compiler.frontend.python_builtins": "triton.frontend.python_builtins",
    "triton.compiler.frontend.statements": "triton.frontend.statements",
    "triton.compiler.frontend.structure": "triton.frontend.structure",
    "triton.compiler.kernel": "triton.compiling.kernel",
    "triton.compiler.native": "triton.compiling.native",
    "triton.compiler.slots": "triton.compiling.slots",
    "triton.compiler.sources": "triton.compiling.sources",
    "triton.compiler.store": "triton.cache.store",
    "triton.runtime.allocation": "triton.devices.allocation",
    "triton.runtime.async_compile": "triton.launching.async_compile",
    "triton.runtime.config": "triton.tuning.config",
    "triton.runtime.constexpr_function": "triton.source.constexpr_function",
    "triton.runtime.context": "triton.devices.context",
    "triton.runtime.dependencies": "triton.source.dependencies",
    "triton.runtime.derived_arguments": "triton.tuning.derived_arguments",
    "triton.runtime.fingerprint": "triton.cache.fingerprint",
    "triton.runtime.guards": "triton.source.guards",
    "triton.runtime.jit_hooks": "triton.launching.jit_hooks",
    "triton.runtime.launch": "triton.launching.dispatch",
    "triton.runtime.launch_support": "triton.launching.support",
    "triton.runtime.memory": "triton.arguments.storage",
    "triton.runtime.outer_names": "triton.source.outer_names",
    "triton.runtime.params": "triton.source.params",
    "triton.runtime.paths": "triton.arguments.paths",
    "triton.runtime.progress": "triton.tuning.progress",
    "triton.runtime.sizes": "triton.sizes",
    "triton.runtime.source": "triton.source.callables",
    "triton.runtime.specialization": "triton.launching.specialization",
    "triton.runtime.trial_tensors": "triton.tuning.trial_tensors",
    "triton.runtime.tuning_results": "triton.tuning.results",
    "triton.runtime.type_names": "triton.arguments.type_names",
    "triton.runtime.wrappers": "triton.arguments.wrappers",
}


class _Importer:
    """Gives the module itself for its old path, so that there is one of each class and variable, and a stand-in for
    one that is absent.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in MOVED or (name.startswith("triton.") and feature_of(name)):
            return ModuleSpec(name, self, is_package=name not in MOVED)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return None if spec.name in MOVED else Absent(spec.name)

    def exec_module(self, placeholder: ModuleType) -> None:
        if placeholder.__name__ in MOVED:
            sys.modules[placeholder.__name__] = importlib.import_module(MOVED[placeholder.__name__])


def keep_old_paths() -> None:
    # It comes first, as Python would otherwise load the files of a moved package a second time.
    sys.meta_path.insert(0, _Importer())
