"""The adapter for upstream's tests forgives a check of text, and nothing else."""

import sys
from pathlib import Path

import pytest

import triton
from language.harness import blank, kernel_of


def run(statement, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "upstream")
    text_checks = __import__("text_checks")
    monkeypatch.setattr(text_checks, "excused", set())
    scope = {"kernel": kernel_of("Out, n", "tl.store(Out + n, 1)"), "out": blank((4,)).cpu()}
    exec(text_checks.soften(f"def test():\n    {statement}\ntest()"), scope)
    return sys.modules["text_checks"].excused


def test_a_difference_in_the_text_is_forgiven(simulator, monkeypatch):
    assert run("assert 'no such op' in kernel[(1,)](out, 2).asm['ptx']", monkeypatch) == {"upstream's IR text"}


def test_a_fault_in_the_same_statement_is_not(simulator, monkeypatch):
    with pytest.raises(triton.sim.KernelFault):
        run("ptx = kernel[(1,)](out, 1 << 20).asm['ptx']", monkeypatch)
