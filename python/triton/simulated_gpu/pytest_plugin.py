"""`pytest --simulate-gpu`. pytest loads this on every run, so it imports nothing more until the flag is given."""

from __future__ import annotations

import argparse
import contextlib
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from .summary import Summary

_TARGETS = (80, 86, 87, 89, 90, 100, 103, 110, 120, 121)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("triton", "Triton's simulated GPU")
    explanation = "run code written for 'cuda' in the PTX simulator; --simulate-gpu=sm_90 chooses the GPU"
    group.addoption("--simulate-gpu", action="store_const", const="", help=explanation)
    # An option with an optional value would take the path that follows it.
    for target in (f"sm{joint}{number}" for number in _TARGETS for joint in ("_", "")):
        flag = f"--simulate-gpu={target}"
        group.addoption(flag, dest="simulate_gpu", action="store_const", const=target, help=argparse.SUPPRESS)
    group.addoption("--check-configs", action="store_true", help="compare each tuned configuration with the first")


class _Reporter:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if (output := getattr(session.config, "workeroutput", None)) is not None:
            output["simulated_gpu"] = dict(self._summary.launches), dict(self._summary.findings)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        launches, findings = getattr(node, "workeroutput", {}).get("simulated_gpu", ({}, {}))
        self._summary.launches.update(launches)
        self._summary.findings.update(findings)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        terminalreporter.section("simulated GPU")
        terminalreporter.write_line(str(self._summary))


def _start(config: pytest.Config, options: argparse.Namespace) -> None:
    if options.simulate_gpu is None or config.pluginmanager.has_plugin("simulated-gpu"):
        return
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    try:
        from .session import simulate

        summary = stack.enter_context(simulate(options.simulate_gpu, ptxas=None, check_configs=options.check_configs))
    except (ValueError, ImportError) as error:
        raise pytest.UsageError(f"--simulate-gpu: {error}") from None
    config.pluginmanager.register(_Reporter(summary), "simulated-gpu")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A `conftest.py` may already ask for the GPU."""
    _start(early_config, early_config.known_args_namespace)


def pytest_configure(config: pytest.Config) -> None:
    _start(config, config.option)
    if config.option.check_configs and config.option.simulate_gpu is None:
        raise pytest.UsageError("--check-configs needs --simulate-gpu")
