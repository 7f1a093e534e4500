"""A quick, fixed share of each fuzzer."""

import itertools
from collections import Counter
from dataclasses import replace

import pytest

from fuzz import mutation, runner
from fuzz.generator import generate
from fuzz.program import Statement
from fuzz.roles import Roles
from fuzz.sizes import Sizes


@pytest.mark.parametrize("seed", range(120))
def test_random_kernel(seed, all_checks, tmp_path):
    runner.choose_target(seed)
    program, expected = generate(seed)
    outcome = runner.check(program, expected, tmp_path, check_sass=seed % 5 == 0)
    assert not isinstance(outcome, runner.Failure), runner.describe(program, outcome)


@pytest.mark.parametrize("seed", range(60))
def test_kernel_with_tiles_of_any_size(seed, all_checks, tmp_path):
    runner.choose_target(seed)
    program, expected = generate(seed, Sizes)
    outcome = runner.check(program, expected, tmp_path)
    assert not isinstance(outcome, runner.Failure), runner.describe(program, outcome)


@pytest.mark.parametrize("seed", range(30))
def test_kernel_with_warp_roles(seed, all_checks, tmp_path):
    runner.choose_target(seed, "sm_90")
    program, expected = generate(seed, Roles)
    outcome = runner.check(program, expected, tmp_path, check_sass=seed % 5 == 0)
    assert not isinstance(outcome, runner.Failure), runner.describe(program, outcome)


@pytest.mark.parametrize("first_seed", range(0, 800, 100))
def test_what_the_analysis_concludes_is_true(first_seed, all_checks, tmp_path):
    # With an assertion on every value, a long kernel keeps `ptxas` busy for a minute.
    short = (made for made in map(generate, itertools.count(first_seed)) if len(made[0].body) < 1500)
    program, expected = next(short)
    outcome = runner.check(program, expected, tmp_path, check_facts=True)
    assert not isinstance(outcome, runner.Failure), runner.describe(program, outcome)


def test_a_false_conclusion_is_found(simulator, all_checks, tmp_path):
    """A promise about a scalar is believed, and so stands in for a mistake."""
    program, _ = generate(3)
    lie = Statement("tl.store(out_int32 + tl.multiple_of(pid + 1, 4), 0, mask=pid < 0)")
    program = replace(program, statements=(lie,))
    assert "wrong about this value's alignment" in runner.check(program, {}, tmp_path, check_facts=True).message


def test_a_failure_is_found_and_shrunk(all_checks, tmp_path, monkeypatch):
    """The compiler is shown `tl.minimum` where NumPy is shown `tl.maximum`."""
    load_kernel = runner.load_kernel
    monkeypatch.setattr(
        runner, "load_kernel", lambda text, *rest: load_kernel(text.replace("tl.maximum(7", "tl.minimum(7"), *rest)
    )
    program, _ = generate(3)
    planted = Statement("tl.store(out_int32 + pid, tl.maximum(7, pid))")
    program = replace(program, statements=(Statement("if pid < 2:", (planted,)), *program.statements))
    failure = runner.check(program, program.evaluate(), tmp_path)
    assert failure.kind == "wrong result"
    *_, (smallest, _) = runner.shrink(program, failure, tmp_path)
    assert smallest.statements == (planted,)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("language", ["kernel", "ttir"])
def test_mutants_get_a_result_or_a_diagnostic(language, tmp_path):
    outcomes = Counter()
    for seed in range(12):
        for text, attempt in mutation.mutants(seed, language, tmp_path):
            outcome = attempt()
            assert not isinstance(outcome, runner.Failure), f"{text}\n{outcome.message}"
            outcomes[outcome] += 1
    assert outcomes["compiled"] > 10 and outcomes["refused"] > 10
