"""The two compilers, each of which is measured in processes of its own."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from triton.backends.nvidia import toolkit

HERE = Path(__file__).resolve().parent
FIXTURES = HERE.parent / "test" / "python"


@dataclass
class Contender:
    name: str
    python: str = sys.executable
    #: Its PYTHONPATH.
    path: str = ""

    def probe(self, module: str, request: dict[str, Any] | None = None, **variables: str) -> Any:
        """Runs `probes/<module>.py` with an empty kernel cache, and with the `ptxas` that both compilers use."""
        with tempfile.TemporaryDirectory() as cache:
            environment = {name: value for name, value in os.environ.items() if not name.startswith("TRITON_")}
            environment |= {
                "PYTHONPATH": os.pathsep.join(filter(None, [self.path, str(FIXTURES)])),
                "TRITON_CACHE_DIR": cache,
                "TRITON_PTXAS_PATH": toolkit.ptxas(),
            }
            result = subprocess.run(
                [self.python, "-m", f"probes.{module}"],
                input=json.dumps(request or {}),
                cwd=HERE,
                env=environment | variables,
                capture_output=True,
                text=True,
            )
        if result.returncode != 0:
            sys.exit(f"probes/{module}.py failed under {self.name}:\n{result.stderr[-4000:]}")
        return json.loads(result.stdout.splitlines()[-1])

    def version(self) -> str:
        command = [self.python, "-c", "import triton; print(triton.__version__)"]
        return subprocess.check_output(command, env=os.environ | {"PYTHONPATH": self.path}, text=True).strip()
