"""Runs one fuzzer over many seeds, and prints what fails."""

import os
import tempfile
from collections import Counter, deque
from typing import NamedTuple

from . import mutation, runner, workers
from .generator import Builder, generate
from .roles import Roles
from .sizes import Sizes

#: So many failures of one kind are printed in full, and shrunk.
EXAMPLES = 3
BUILDERS = {"random": Builder, "facts": Builder, "sizes": Sizes, "roles": Roles}


class Job(NamedTuple):
    seed: int
    #: What to shrink the seed's kernel towards; None for a first run.
    failure: runner.Failure | None = None


class Text(NamedTuple):
    """The input that a job is about to run, or the smallest that fails so far."""

    text: str


class Campaign:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.corpus = sorted(options.corpus.glob("**/*.ttir")) if options.corpus else []
        self.next_seed = options.seed
        self.to_shrink = deque()
        self.outcomes = Counter()
        self.failed_seeds = {}

    def _next_job(self):
        if self.to_shrink:
            return self.to_shrink.popleft()
        if self.next_seed - self.options.seed == self.options.count:
            return None
        self.next_seed += 1
        return Job(self.next_seed - 1)

    def _work(self, job):
        """This alone runs in the workers."""
        with tempfile.TemporaryDirectory(dir=self.folder) as scratch:
            os.environ["TRITON_CACHE_DIR"] = scratch
            if self.options.fuzzer.startswith("mutate-"):
                yield from self._mutants(job.seed, scratch)
                return
            runner.choose_target(job.seed, "sm_90" if self.options.fuzzer == "roles" else None)
            program, expected = generate(job.seed, BUILDERS[self.options.fuzzer])
            yield Text(runner.describe(program))
            checks = {"check_facts": self.options.fuzzer == "facts", "check_sass": self.options.sass}
            if job.failure is None:
                yield runner.check(program, expected, scratch, **checks)
            else:
                for smaller in runner.shrink(program, job.failure, scratch, **checks):
                    yield Text(runner.describe(*smaller))

    def _mutants(self, seed, scratch):
        original = self.corpus[seed // 2 % len(self.corpus)].read_text() if self.corpus and seed % 2 else None
        language = self.options.fuzzer.removeprefix("mutate-")
        for text, attempt in mutation.mutants(seed, language, scratch, original=original):
            yield Text(f"seed {seed}\n{text}")
            yield attempt()

    def _report(self, seed, failure, text, can_shrink):
        seeds = self.failed_seeds.setdefault(failure.kind, [])
        seeds.append(seed)
        print(f"seed {seed} failed: {failure.kind}", flush=True)
        if len(seeds) <= EXAMPLES:
            print(f"==== {text}\n{failure.message}", flush=True)
            if can_shrink and not self.options.fuzzer.startswith("mutate-") and not self.options.no_shrink:
                self.to_shrink.append(Job(seed, failure))

    def run(self):
        """Gives whether nothing failed."""
        options, texts = self.options, {}
        limits = options.processes, options.seconds, options.timeout
        for job, message in workers.run(self._next_job, self._work, runner.device_is_usable, *limits):
            if isinstance(message, Text):
                texts[job] = message.text
            elif isinstance(message, workers.Finished | workers.Lost):
                text = texts.pop(job, f"seed {job.seed}")
                if job.failure:
                    print(f"==== shrunk: {text}", flush=True)
                elif isinstance(message, workers.Lost):
                    self._report(job.seed, runner.Failure(message.reason), text, can_shrink=False)
            elif isinstance(message, runner.Failure):
                self._report(job.seed, message, texts[job], can_shrink=not message.is_sticky)
            else:
                self.outcomes[message] += 1
        for job, text in texts.items():
            if job.failure:
                print(f"==== partly shrunk: {text}")
        unfinished = sorted(job.seed for job in texts if not job.failure)
        print(f"seeds {options.seed} to {self.next_seed - 1}" + f", but for {unfinished}" * bool(unfinished))
        for outcome, count in self.outcomes.most_common():
            print(f"{count:7} {outcome}")
        for kind, seeds in self.failed_seeds.items():
            print(f"{len(seeds):7} FAILED {kind} (seeds {', '.join(map(str, seeds[:20]))})")
        return not self.failed_seeds
