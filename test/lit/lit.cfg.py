"""IR tests. Run `lit test/lit`; `--param triton_opt=PATH` tests a built binary instead of the package."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import lit.formats

config = globals()["config"]
params = globals()["lit_config"].params
here = Path(__file__).parent

config.name = "Nereid"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir"]
config.test_source_root = str(here)
config.test_exec_root = str(here.parents[1] / "build" / "lit")

llvm_tools = subprocess.check_output(["llvm-config-22", "--bindir"], text=True).strip()
config.environment["PATH"] = os.pathsep.join([llvm_tools, os.environ["PATH"]])
config.environment["FILECHECK_OPTS"] = "--dump-input-context=3"
if "PYTHONPATH" in os.environ:
    config.environment["PYTHONPATH"] = os.environ["PYTHONPATH"]
triton_opt = params.get("triton_opt", f"{shlex.quote(sys.executable)} -m triton.tools.opt")
config.substitutions.append((r"\btriton-opt\b", triton_opt))
