"""Checks for tests of kernels."""

from __future__ import annotations

import functools
import inspect
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any


def _to_numpy(value: Any) -> Any:
    import numpy

    if hasattr(value, "detach"):
        value = value.detach().cpu()
        return (value.double() if value.is_floating_point() else value).numpy()
    return numpy.asarray(value)


def assert_close(x: Any, y: Any, atol: Any = None, rtol: Any = None, err_msg: str = "") -> None:
    """Assert that `|x - y| <= atol + rtol * |y|`, NaN being equal to NaN.

    The tolerances, 0.01 and 0 by default, may be functions of the dtype of `x`.
    """
    import numpy.testing

    def resolve(tolerance: float | Callable[[object], float] | None, default: float) -> float:
        if tolerance is None:
            return default
        return tolerance(getattr(x, "dtype", type(x))) if callable(tolerance) else tolerance

    numpy.testing.assert_allclose(
        _to_numpy(x), _to_numpy(y), atol=resolve(atol, 1e-2), rtol=resolve(rtol, 0), equal_nan=True, err_msg=err_msg
    )


def cuda_memcheck(**target_kwargs: object) -> Callable[[Callable[..., object]], Callable[..., object]]:
    """Run the cases of a pytest test whose parameters include `target_kwargs` under `compute-sanitizer`.

    The simulator checks every access itself, so there the test just runs.
    """

    def decorate(test: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(test)
        def run(*args: object, **kwargs: object) -> object:
            from ..devices.cuda import CudaDriver

            chosen = all(name in kwargs and kwargs[name] == value for name, value in target_kwargs.items())
            if not chosen or not CudaDriver.is_active() or "TRITON_UNDER_MEMCHECK" in os.environ:
                return test(*args, **kwargs)
            name = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0].partition("::")[2]
            pytest = [sys.executable, "-m", "pytest", f"{inspect.getfile(test)}::{name}"]
            # PyTorch's pool of memory would hide where each tensor ends.
            variables = os.environ | {"TRITON_UNDER_MEMCHECK": "1", "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
            result = subprocess.run(
                ["compute-sanitizer", "--error-exitcode=1", *pytest], env=variables, capture_output=True, text=True
            )
            if result.returncode != 0:
                raise AssertionError(result.stdout + result.stderr)
            return None

        return run

    return decorate
