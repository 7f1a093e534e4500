"""The two compilers, each of which is measured in processes of its own."""

import json
import os
import select
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from triton.targets import toolkit

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "test" / "python"


class ProbeFailed(Exception):
    pass


class Probe:
    """A process that runs `probes/<module>.py`. It starts at the first request, and again after one that fails."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._command, self._environment = command, environment
        self._process: subprocess.Popen[str] | None = None

    def ask(self, request: dict[str, Any], timeout: float | None = None) -> Any:
        if self._process is None:
            self._log = tempfile.TemporaryFile("w+", errors="replace")
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
            self._process = subprocess.Popen(self._command, cwd=HERE, env=self._environment, text=True, **pipes)
        print(json.dumps(request), file=self._process.stdin, flush=True)
        has_spoken = select.select([self._process.stdout], [], [], timeout)[0]
        if has_spoken and (answer := self._process.stdout.readline()):
            return json.loads(answer)
        self._log.seek(0)
        reason = self._log.read()[-4000:].strip() if has_spoken else f"no answer within {timeout:.0f} s"
        self.close()
        raise ProbeFailed(reason)

    def close(self) -> None:
        if self._process is not None:
            with self._process, self._log:
                self._process.kill()
            self._process = None


@dataclass
class Contender:
    name: str
    python: str = sys.executable
    #: Its PYTHONPATH.
    path: str = ""
    variables: dict[str, str] = field(default_factory=dict)

    def start(self, module: str, cache: Path, **variables: str) -> Probe:
        """A probe with its caches under `cache`, and with the `ptxas` that both compilers use."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TRITON_")}
        environment |= {
            "PYTHONPATH": os.pathsep.join(filter(None, [self.path, str(FIXTURES)])),
            "TRITON_CACHE_DIR": str(cache / self.name / "kernels"),
            "TORCHINDUCTOR_CACHE_DIR": str(cache / self.name / "inductor"),
            "TRITON_PTXAS_PATH": toolkit.ptxas(),
            "TRITON_PTXAS_BLACKWELL_PATH": toolkit.ptxas(),  # Upstream 3.9 takes this one from sm_90 on.
        }
        return Probe([self.python, "-m", f"probes.{module}"], environment | self.variables | variables)

    def probe(self, module: str, request: dict[str, Any] | None = None, **variables: str) -> Any:
        """One answer, from a new process with empty caches."""
        with tempfile.TemporaryDirectory() as cache, closing(self.start(module, Path(cache), **variables)) as probe:
            try:
                return probe.ask(request or {})
            except ProbeFailed as failure:
                sys.exit(f"probes/{module}.py failed under {self.name}:\n{failure}")

    def version(self) -> str:
        command = [self.python, "-c", "import triton; print(triton.__version__)"]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": self.path}, text=True).strip()
