"""`@triton.autotune`."""

from __future__ import annotations

import contextlib
import itertools
import math
import os
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from .. import knobs
from .._absent import Absent
from ..arguments.type_names import type_name
from ..errors import AutotunerError, CompileTimeAssertionFailure, OutOfResources, PTXASError
from ..launching import async_compile
from ..launching.jit import run_inner
from ..source.callables import JITCallable
from ..source.kernel_function import Grid, KernelInterface
from .config import Config
from .progress import ProgressBar
from .trial_tensors import copy_of, named_tensors, overwrite

if TYPE_CHECKING:
    from ..devices.context import LaunchContext

_QUANTILES = (0.5, 0.2, 0.8)
_UNFIT = (OutOfResources, PTXASError, CompileTimeAssertionFailure)

#: Timings that overlap disturb each other, so one thread tunes at a time.
_tuning = threading.RLock()
os.register_at_fork(after_in_child=lambda: globals().update(_tuning=threading.RLock()))


def _as_list(timing: float | list[float] | tuple[float, ...]) -> list[float]:
    """A program's own `do_bench` may give one number in place of the quantiles."""
    return list(map(float, timing if isinstance(timing, list | tuple) else [timing]))


class Autotuner(KernelInterface[Any]):
    """A kernel that tries each of its configurations once for each key, and keeps the fastest."""

    def __init__(
        self,
        fn: Any,
        arg_names: Sequence[str],
        configs: Iterable[Config],
        key: Sequence[str],
        reset_to_zero: Iterable[str] | None,
        restore_value: Iterable[str] | None,
        pre_hook: Callable[..., object] | None = None,
        post_hook: Callable[..., object] | None = None,
        prune_configs_by: dict[str, Any] | None = None,
        warmup: float | None = None,
        rep: float | None = None,
        use_cuda_graph: bool = False,
        do_bench: Callable[..., object] | None = None,
        cache_results: bool = False,
    ) -> None:
        self.fn = fn
        self.arg_names = arg_names
        self.configs = list(configs or ()) or [Config({})]
        self.keys = key
        self.reset_to_zero = list(reset_to_zero or ())
        self.restore_value = list(restore_value or ())
        self.user_defined_pre_hook = pre_hook is not None
        self.user_defined_post_hook = post_hook is not None
        self.pre_hook: Callable[..., Any] = pre_hook or self._prepare_tensors
        self.post_hook: Callable[..., Any] = post_hook or self._restore_tensors
        pruning = prune_configs_by or {}
        self.early_config_prune = pruning.get("early_config_prune")
        self.perf_model = pruning.get("perf_model")
        self.configs_top_k = pruning.get("top_k", 1.0)
        self.num_warmups = warmup
        self.num_reps = rep
        self.use_cuda_graph = use_cuda_graph
        self.cache_results = cache_results or knobs.autotuning.cache
        self._do_bench = do_bench

        self._function = fn
        while not isinstance(self._function, JITCallable | Absent):  # A Gluon kernel fails when it is launched.
            if not hasattr(self._function, "fn"):
                raise TypeError("@triton.autotune goes above @triton.jit")
            self._function = self._function.fn
        self.base_fn = getattr(self._function, "fn", None)

        #: The chosen configuration for each key, on the kind of device that launches now go to.
        self.cache: dict[tuple[Any, ...], Config] = {}
        #: While tuning, the positional arguments by name.
        self.nargs: dict[str, Any] = {}
        self.restore_copies: dict[str, Any] = {}
        self._positions = {name: position for position, name in enumerate(arg_names)}
        self._context: Any = None
        self._simulated: int | None = None
        self._judge: Callable[[Callable[[], object]], list[float]]
        self._other_caches: dict[int | None, dict[tuple[Any, ...], Config]] = {}

    def run(self, *args: object, grid: Grid, warmup: bool, **kwargs: object) -> Any:
        config = self.configs[0]
        if len(self.configs) > 1:
            if (context := self._current_context()) is not self._context:
                self._follow_device(context)
            key = self._key(args, kwargs)
            if warmup and key not in self.cache:  # The arguments may have no data to try anything on.
                return self.warmup(*args, grid=grid, **kwargs)[0]
            config = self.cache.get(key) or self._tune(key, args, kwargs | {"grid": grid, "warmup": False})
        self.best_config = config
        chosen = config.all_kwargs()
        if not kwargs.keys().isdisjoint(chosen):
            chosen = self._without_conflicts(config, kwargs)
        if config.pre_hook is not None:
            config.pre_hook(dict(zip(self.arg_names, args, strict=False)) | kwargs | chosen)
        return run_inner(self.fn, grid, warmup)(*args, **kwargs, **chosen)

    def warmup(self, *args: object, grid: Grid, **kwargs: object) -> list[Any]:
        """Compile every configuration that pruning leaves, and launch none."""
        with _tuning:
            self.nargs = dict(zip(self.arg_names, args, strict=False))
            try:
                configs = self.prune_configs(kwargs)
            finally:
                self.nargs = {}
        return [
            self.fn.warmup(*args, grid=grid, **kwargs, **self._without_conflicts(config, kwargs)) for config in configs
        ]

    @cached_property
    def _current_context(self) -> Callable[[], LaunchContext]:
        from ..devices.context import current_context

        return current_context

    def _follow_device(self, context: LaunchContext) -> None:
        """Keeps the choices that were made in the simulator apart from those made on a GPU."""
        simulated = int(context.driver.get_current_target().arch) if context.simulated else None
        if self._context is not None and simulated != self._simulated:
            self._other_caches[self._simulated] = self.cache
            self.cache = self._other_caches.pop(simulated, {})
        self._context, self._simulated = context, simulated

    def _key(self, args: tuple[object, ...], kwargs: dict[str, object]) -> tuple[object, ...]:
        """The values of the key arguments, then the type of every tensor."""
        key = []
        for name in self.keys:
            if name in kwargs:
                key.append(kwargs[name])
            elif (position := self._positions.get(name, len(args))) < len(args):
                key.append(args[position])
        for value in (*args, *kwargs.values()):
            if type(value) is not int and (dtype := getattr(value, "dtype", None)) is not None:
                key.append(type_name(dtype))
        return tuple(key)

    def __getstate__(self) -> dict[str, object]:
        state = self.__dict__ | {"_context": None}
        state.pop("_current_context", None)
        return state

    def _without_conflicts(self, config: Config, kwargs: dict[str, object]) -> dict[str, object]:
        if conflicts := kwargs.keys() & config.all_kwargs().keys():
            raise ValueError(f"the autotuner chooses {', '.join(sorted(conflicts))}, so the launch must not")
        return config.all_kwargs()

    def prune_configs(self, kwargs: dict[str, object]) -> list[Config]:
        """The configurations that are worth trying for `nargs` and `kwargs`."""
        configs = self.configs
        if self.early_config_prune is not None:
            configs = list(self.early_config_prune(configs, self.nargs, **kwargs) or ())
            if not configs:
                raise AutotunerError("`early_config_prune` has left no configuration to try")
        if (model := self.perf_model) is None:
            return configs
        count = self.configs_top_k
        if isinstance(count, float) and count <= 1:
            count = max(int(count * len(self.configs)), 1)
        if not isinstance(count, int) or count < 1:
            raise TypeError(f"top_k is a positive integer or a fraction of at most 1, not {self.configs_top_k!r}")
        if len(configs) <= count:
            return configs
        return sorted(configs, key=lambda config: model(**self.nargs, **kwargs, **config.all_kwargs()))[:count]

    def _tune(self, key: tuple[object, ...], args: tuple[object, ...], kwargs: dict[str, object]) -> Config:
        with _tuning:
            if key not in self.cache:  # Another thread may have been first.
                self.nargs = dict(zip(self.arg_names, args, strict=False))
                try:
                    self._choose(key, self.prune_configs(kwargs), args, kwargs)
                finally:
                    self.nargs = {}
            return self.cache[key]

    def _choose(
        self, key: tuple[object, ...], configs: list[Config], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> None:
        if len(configs) == 1 and knobs.language.level_number >= 38:
            self.cache[key] = configs[0]
            return
        if self._simulated is not None and knobs.simulator.tuning != "rank":
            self._take_first(key, configs, args, kwargs)
            return

        def try_all(configs: list[Config]) -> dict[Config, list[float]]:
            timings = {}
            with ProgressBar(f"Tuning {self._function.__name__}", len(configs)) as progress:
                for config in configs:
                    timings[config] = self._bench(*args, config=config, **kwargs)
                    progress.advance()
            return timings

        def measure() -> None:
            start = time.perf_counter()
            self._compile_all(configs, args, kwargs)
            if self._simulated is None:
                timings = dict.fromkeys(configs, [math.inf] * 3) | try_all(self._most_promising(configs, args, kwargs))
            else:
                timings = self._rank(lambda: try_all(configs))
            self.bench_time = time.perf_counter() - start
            best = self._keep_best(key, timings)
            self.pre_hook(self.nargs | kwargs | best.all_kwargs(), reset_only=True)
            if knobs.autotuning.print:
                print(
                    f"Tuned {self._function.__name__} for {key} in {self.bench_time:.2f} s; the best config is {best}"
                )

        was_stored = False
        if self.cache_results and self._simulated is None:
            was_stored = self.check_disk_cache(key, configs, measure)
        else:
            measure()
        if listener := knobs.autotuning.listener:
            outcome = {"best_config": self.cache[key], "configs_timings": self.configs_timings}
            duration = None if was_stored else self.bench_time
            listener(fn=self._function, key=key, **outcome, duration=duration, cache_hit=was_stored)

    def _rank(self, try_all: Callable[[], dict[Config, list[float]]]) -> dict[Config, list[float]]:
        """By predicted time; or if any configuration is not modelled, all by their counts."""
        from ..sim import NotModelled
        from . import ranking

        try:
            self._judge = ranking.predicted
            return try_all()
        except NotModelled as error:
            if knobs.autotuning.print:
                print(f"Ranking by counts, as {error}")
        self._judge = ranking.counted
        return try_all()

    def _most_promising(
        self, configs: list[Config], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> list[Config]:
        """Those to time on a GPU."""
        if not (setting := str(knobs.autotuning.time_best)).isdecimal():
            raise ValueError(f"TRITON_AUTOTUNE_TIME_BEST must be a whole number, not {setting!r}")
        if not 0 < int(setting) < len(configs):
            return configs
        from ..launching.host_copies import copy_to_host
        from . import ranking

        values = (*args, *kwargs.values())
        values = copies.args if (copies := copy_to_host(values)) else values
        args, kwargs = values[: len(args)], dict(zip(kwargs, values[len(args) :], strict=True))

        def predict(config: Config) -> float:
            warm_up = partial(self._warm_up, config, args, kwargs)
            with contextlib.suppress(*_UNFIT):
                return ranking.predicted(partial(ranking.launch_in_simulator, self._function, warm_up, kwargs["grid"]))[
                    0
                ]
            return math.inf

        originals, self.nargs = self.nargs, dict(zip(self.arg_names, args, strict=False))
        try:
            return sorted(configs, key=predict)[: int(setting)]
        except (ValueError, RuntimeError):  # It is not modelled, or follows a pointer that was not copied.
            return configs
        finally:
            self.nargs = originals

    def _take_first(
        self, key: tuple[object, ...], configs: list[Config], args: tuple[object, ...], kwargs: dict[str, object]
    ) -> None:
        """Chooses the first that fits, after comparing all that do if the settings ask for that."""
        if (policy := knobs.simulator.tuning) not in ("first", "check"):
            raise ValueError(f"TRITON_SIM_TUNING must be 'rank', 'first' or 'check', not {policy!r}")

        def fits(config: Config) -> bool:
            with contextlib.suppress(*_UNFIT):
                if (kernel := self._warm_up(config, args, kwargs)) is not None:  # A hook may decline the compile.
                    kernel._init_handles()
                return True
            return False

        fitting = list(itertools.islice(filter(fits, configs), None if policy == "check" else 1))
        if len(fitting) > 1:
            from .agreement import check_agreement

            check_agreement(
                self._function, fitting, self.nargs | kwargs, lambda config: self._try(config, args, kwargs)
            )
        # If none fits, the launch says why.
        best = self._keep_best(key, {(fitting or configs)[0]: [math.nan] * len(_QUANTILES)})
        self.pre_hook(self.nargs | kwargs | best.all_kwargs(), reset_only=True)

    def _keep_best(self, key: tuple[object, ...], timings: dict[Config, list[float]]) -> Config:
        self.configs_timings = timings
        best = self.cache[key] = min(timings, key=lambda config: _as_list(timings[config]))
        return best

    def check_disk_cache(
        self, tuning_key: tuple[object, ...], configs: list[Config], bench_fn: Callable[[], object]
    ) -> bool:
        """Whether the choice could be made from stored timings. If not, `bench_fn` makes it and they are stored."""
        from .results import TuningResults

        stored = TuningResults(self._function, tuning_key, configs)
        if timings := stored.load():
            self._keep_best(tuning_key, timings)
            return True
        bench_fn()
        timings = {config: _as_list(timing) for config, timing in self.configs_timings.items()}
        if min(timings.values())[0] < math.inf:  # Else the fault may be the machine's, and pass.
            stored.save(timings)
        return False

    def _compile_all(self, configs: list[Config], args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        """Compiles on all processors. A configuration that fails here fails again, to effect, when it is timed."""
        from concurrent.futures import ThreadPoolExecutor

        workers = min(len(configs), len(os.sched_getaffinity(0)), 32)
        if workers == 1:
            return
        with ThreadPoolExecutor(workers) as pool, async_compile.AsyncCompileMode(pool, ignore_errors=True):
            for config in configs:
                with contextlib.suppress(OutOfResources):
                    self._warm_up(config, args, kwargs)

    def _warm_up(self, config: Config, args: tuple[object, ...], kwargs: dict[str, object]) -> Any:
        keywords = kwargs | self._without_conflicts(config, kwargs)
        if config.pre_hook is not None:  # It may set the block shape of a descriptor.
            config.pre_hook(self.nargs | keywords)
        return self.fn.run(*args, **keywords | {"warmup": True})

    def _try(self, config: Config, args: tuple[object, ...], kwargs: dict[str, object]) -> None:
        keywords = kwargs | self._without_conflicts(config, kwargs)
        named = self.nargs | keywords
        if config.pre_hook is not None:
            config.pre_hook(named)
        self.pre_hook(named)
        self.fn.run(*args, **keywords)

    def _bench(self, *args: object, config: Config, **meta: object) -> list[float]:
        """The median and two quantiles of a configuration's cost; infinite if it does not fit the device."""
        keywords = meta | self._without_conflicts(config, meta)
        named = self.nargs | keywords

        def launch() -> None:
            if config.pre_hook is not None:
                config.pre_hook(named)
            self.pre_hook(named)
            try:
                self.fn.run(*args, **keywords)
            except BaseException as error:
                self.post_hook(named, exception=error)
                raise
            self.post_hook(named, exception=None)

        try:
            if self._simulated is None:
                return self.do_bench(launch, quantiles=_QUANTILES)
            return self._judge(launch)
        except _UNFIT as error:
            if knobs.autotuning.print:
                print(f"Leaving out the config {config}: {error}")
            return [math.inf] * len(_QUANTILES)

    @cached_property
    def do_bench(self) -> Callable[..., Any]:
        """`do_bench(launch, quantiles)`, which times a configuration on a GPU."""
        from .. import testing

        if self._do_bench is not None:
            return self._do_bench
        budget = {} if self.num_reps is None else {"rep": self.num_reps}
        if self.use_cuda_graph:
            return partial(testing.do_bench_cudagraph, **budget)  # type: ignore[arg-type]
        if self.num_warmups is not None:
            budget["warmup"] = self.num_warmups
        return partial(testing.do_bench, **budget)  # type: ignore[arg-type]

    def _prepare_tensors(self, args: dict[str, object], reset_only: bool = False) -> None:
        for tensor in named_tensors(args, self.reset_to_zero, self.arg_names).values():
            overwrite(tensor, 0)
        if not reset_only:
            tensors = named_tensors(args, self.restore_value, self.arg_names)
            self.restore_copies = {name: copy_of(tensor) for name, tensor in tensors.items()}

    def _restore_tensors(self, args: dict[str, object], exception: BaseException | None) -> None:
        tensors = named_tensors(args, self.restore_value, self.arg_names)
        for name, contents in self.restore_copies.items():
            overwrite(tensors[name], contents)
        self.restore_copies = {}


def autotune(
    configs: Iterable[Config],
    key: Sequence[str],
    prune_configs_by: dict[str, Any] | None = None,
    reset_to_zero: Iterable[str] | None = None,
    restore_value: Iterable[str] | None = None,
    pre_hook: Callable[..., object] | None = None,
    post_hook: Callable[..., object] | None = None,
    warmup: float | None = None,
    rep: float | None = None,
    use_cuda_graph: bool = False,
    do_bench: Callable[..., object] | None = None,
    cache_results: bool = False,
) -> Callable[[Any], Autotuner]:
    """Launch a kernel in the fastest of `configs`, which are tried whenever an argument named in `key` has a new value.

    Trying runs the kernel many times on a GPU, and in the simulator predicts each configuration's time.

    :param prune_configs_by: `early_config_prune(configs, named_args, **kwargs)` returns the ones to keep;
        `perf_model(**args)` estimates a time, and the best `top_k` (a count or a fraction) are tried.
    :param reset_to_zero: Names of tensors that are zeroed before each trial, and before the launch that follows.
    :param restore_value: Names of tensors that get their contents back after each trial.
    :param pre_hook: `pre_hook(args, reset_only=False)` runs before each trial, in place of those two.
    :param post_hook: `post_hook(args, exception)` runs after each trial, in place of `restore_value`.
    :param warmup: For `triton.testing.do_bench`, as is `rep`; `use_cuda_graph` chooses `do_bench_cudagraph`.
    :param do_bench: `do_bench(launch, quantiles)` times a trial in place of those.
    :param cache_results: Keep a GPU's timings on disk, for later processes.
    """
    return lambda fn: Autotuner(
        fn,
        getattr(fn, "arg_names", ()),
        configs,
        key,
        reset_to_zero,
        restore_value,
        pre_hook=pre_hook,
        post_hook=post_hook,
        prune_configs_by=prune_configs_by,
        warmup=warmup,
        rep=rep,
        use_cuda_graph=use_cuda_graph,
        do_bench=do_bench,
        cache_results=cache_results,
    )
