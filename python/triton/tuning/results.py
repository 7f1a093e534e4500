"""The autotuner's timings on disk."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Sequence

from ..cache.managers import get_cache_manager
from ..cache.store import file_stem
from ..devices.context import launch_driver
from ..source.callables import JITCallable
from .config import Config
from .names import Namer, name_of_kernel

#: Tuning takes long, so every later release reads every earlier format.
FORMAT = 1


def _describe(config: Config) -> str:
    return Namer().name(sorted(config.all_kwargs().items()))


class TuningResults:
    """The timings of one kernel's configurations, for one key and one model of GPU."""

    def __init__(self, function: JITCallable, key: tuple[object, ...], configs: Sequence[Config]) -> None:
        self._configs = configs
        self._file_name = f"{file_stem(function.__name__)}.autotune.json"
        namer = Namer()
        subject = name_of_kernel(function), launch_driver().get_device_name(), key, sorted(map(_describe, configs))
        self._manager = get_cache_manager(namer.digest(namer.name(subject)))

    def load(self) -> dict[Config, list[float]] | None:
        """None if the file is missing or damaged."""
        if (path := self._manager.get_file(self._file_name)) is None:
            return None
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["format"] != FORMAT:
                return None
            return {config: list(map(float, stored["milliseconds"][_describe(config)])) for config in self._configs}
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save(self, timings: dict[Config, list[float]]) -> None:
        milliseconds = {_describe(config): timing for config, timing in timings.items()}
        with contextlib.suppress(OSError):  # Storing the kernels has warned of the disk already.
            self._manager.put(json.dumps({"format": FORMAT, "milliseconds": milliseconds}, indent=1), self._file_name)
