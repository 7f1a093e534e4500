"""The fuzzer can fail: each of these bugs, planted in the compiler's output, is caught within a few kernels."""

import re

import pytest

from fuzz import runner
from fuzz.generator import generate
from triton.compiler import ASTSource
from triton.compiling import native

# What the compiler is made to write in place of what, and the sign of it.
BUGS = {
    "a dropped barrier": (r"\bbar\.sync\s+0;", "", "race|uninitialized"),
    "a wrong swizzle": (r"(xor\.b32\s+%r\d+, %r\d+), (?:16|32|64);", r"\1, 0;", "wrong result|race|uninitialized"),
    "a copy that is not awaited": (r"cp\.async\.wait_group\s+\d+;", "", "race|uninitialized"),
    "a wrong lane in a shuffle": (r"(shfl\.sync\.bfly\.b32\s+%r\d+, %r\d+), 2,", r"\1, 3,", "wrong result"),
    "an ignored mask": (r"@%p\d+ (st\.global)", r"\1", "wrong result|race|out-of-bounds"),
    "an unsigned remainder": (r"\brem\.s32", "rem.u32", "wrong result|out-of-bounds"),
}
# To save time, these are tried only on kernels that have the construct at stake.
CONSTRUCTS = {
    "a copy that is not awaited": "for k",
    "a wrong lane in a shuffle": r"tl\.sum\(",
    "an unsigned remainder": r"- \w+\) % n",
}


def first_failure(folder, construct=""):
    for seed in range(0, 400, 2):
        runner.choose_target(seed)
        program, expected = generate(seed)
        outcome = re.search(construct, program.body) and runner.check(program, expected, folder)
        if isinstance(outcome, runner.Failure):
            return outcome.message
    return "nothing was caught"


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_in_the_ptx(bug, simulator, all_checks, fresh_cache, tmp_path, monkeypatch):
    (pattern, replacement, sign), lower = BUGS[bug], native.lower

    def sabotaged(*arguments, **options):
        result = lower(*arguments, **options)
        return result | {"ptx": re.sub(pattern, replacement, result["ptx"])}

    monkeypatch.setattr(native, "lower", sabotaged)
    assert re.search(sign, first_failure(tmp_path, CONSTRUCTS.get(bug, "")))


def test_an_overclaimed_alignment(simulator, all_checks, fresh_cache, tmp_path, monkeypatch):
    make_ir = ASTSource.make_ir

    def overclaiming(source, *arguments):
        source.attrs = {(index,): [["tt.divisibility", 16]] for index in range(len(source.signature))}
        return make_ir(source, *arguments)

    monkeypatch.setattr(ASTSource, "make_ir", overclaiming)
    assert re.search("misaligned|wrong result", first_failure(tmp_path))
