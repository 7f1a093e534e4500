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
FORMAT = 2


class TuningResults:
    """The timings of one kernel's configurations, for one key and one model of GPU."""

    def __init__(
        self, function: JITCallable, key: tuple[object, ...], configs: Sequence[Config], format: int = FORMAT
    ) -> None:
        self._subject, self._configs, self._format = (function, key), configs, format
        self._file_name = f"{file_stem(function.__name__)}.autotune.json"
        namer, names = Namer(format), sorted(map(self._describe, configs))
        subject = name_of_kernel(function, format), launch_driver().get_device_name(), key, names
        self._manager = get_cache_manager(namer.digest(namer.name(subject)))

    def _describe(self, config: Config) -> str:
        return Namer(self._format).name(sorted(config.all_kwargs().items()))

    def load(self) -> dict[Config, list[float]] | None:
        """None if the file is missing or damaged. One of an earlier format is stored again in this one."""
        timings = self._read()
        if timings is None and self._format > 1:
            if timings := TuningResults(*self._subject, self._configs, self._format - 1).load():
                self.save(timings)
        return timings

    def _read(self) -> dict[Config, list[float]] | None:
        if (path := self._manager.get_file(self._file_name)) is None:
            return None
        try:
            with open(path, "rb") as file:
                stored = json.load(file)
            if stored["format"] != self._format:
                return None
            return {each: list(map(float, stored["milliseconds"][self._describe(each)])) for each in self._configs}
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def save(self, timings: dict[Config, list[float]]) -> None:
        stored = {"format": self._format, "milliseconds": {self._describe(each): x for each, x in timings.items()}}
        with contextlib.suppress(OSError):  # Storing the kernels has warned of the disk already.
            self._manager.put(json.dumps(stored, indent=1), self._file_name)
