"""Runs a fuzzer for a while, and prints the first failure of each kind."""

import argparse
import faulthandler
import itertools
import os
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

from triton.backends.nvidia import ptxas

from . import mutation, runner
from .generator import generate

SECONDS_FOR_ONE_INPUT = 300


def cpu_seconds():
    return sum(os.times()[:4])


def random_kernel(seed, folder, check_facts):
    program, expected = generate(seed)
    yield program.source(), lambda: runner.check(program, expected, folder, check_facts)


def main():
    parser = argparse.ArgumentParser(prog="python -m fuzz", description=__doc__)
    parser.add_argument("fuzzer", choices=["random", "facts", "mutate-kernel", "mutate-ttir"])
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, help="stop after this many seeds")
    parser.add_argument("--seconds", type=float, default=60, help="stop after this much CPU time")
    parser.add_argument("--no-shrink", action="store_true", help="print failing kernels as they were made")
    parser.add_argument("--no-ptxas", action="store_true", help="only simulate the PTX, which takes half the time")
    parser.add_argument("--corpus", type=Path, help="a folder of .ttir files, for mutate-ttir to start from as well")
    arguments = parser.parse_args()
    corpus = sorted(arguments.corpus.glob("**/*.ttir")) if arguments.corpus else []

    # After a crash or a hang the folder remains, with the input at fault in it.
    folder = tempfile.TemporaryDirectory(prefix="nereid-fuzz-")
    os.environ.update(runner.SETTINGS)
    warnings.simplefilter("ignore", SyntaxWarning)
    warnings.filterwarnings("error", "ptxas crashed")
    faulthandler.enable()
    if arguments.no_ptxas:
        ptxas.Assembler.__enter__ = lambda self: self
        ptxas.Assembler.__exit__ = lambda *details: None
        ptxas.Assembler.assemble = lambda *arguments: ptxas.Assembly(b"not assembled", registers=0, spills=0)
    print(f"the current input is in {folder.name}/input", flush=True)

    outcomes, last, deadline = Counter(), None, cpu_seconds() + arguments.seconds
    for seed in itertools.islice(itertools.count(arguments.seed), arguments.count):
        if cpu_seconds() > deadline:
            break
        last = seed
        with tempfile.TemporaryDirectory(dir=folder.name) as scratch:
            os.environ["TRITON_CACHE_DIR"] = scratch
            if arguments.fuzzer in ("random", "facts"):
                runner.choose_target(seed)
                cases = random_kernel(seed, scratch, arguments.fuzzer == "facts")
            else:
                original = corpus[seed // 2 % len(corpus)].read_text() if corpus and seed % 2 else None
                cases = mutation.mutants(seed, arguments.fuzzer.removeprefix("mutate-"), scratch, original=original)
            for text, run in cases:
                Path(folder.name, "input").write_text(
                    f"{'//' if 'ttir' in arguments.fuzzer else '#'} seed {seed}\n{text}"
                )
                faulthandler.dump_traceback_later(SECONDS_FOR_ONE_INPUT, exit=True)
                outcome = run()
                faulthandler.cancel_dump_traceback_later()
                failed = isinstance(outcome, runner.Failure)
                key = f"FAILED {outcome.kind}" if failed else outcome
                outcomes[key] += 1
                if failed and arguments.fuzzer != "random" and outcomes[key] == 1:
                    print(f"==== seed {seed}\n{text}\n{outcome.message}", flush=True)
                elif failed and arguments.fuzzer == "random" and (outcomes[key] == 1 or "wrong" in key):
                    found = generate(seed)[0], outcome
                    found = found if arguments.no_shrink else runner.shrink(*found, scratch)
                    print("====", runner.describe(*found), flush=True)
    print(f"seeds {arguments.seed} to {last}, in {cpu_seconds() / 60:.1f} CPU-minutes")
    for key, count in outcomes.most_common():
        print(f"{count:7} {key}")
    folder.cleanup()
    sys.exit(any(key.startswith("FAILED") for key in outcomes))


main()
