"""Builds the two native modules with CMake. Everything else about the package is in pyproject.toml.

CMAKE_ARGS adds to CMake's command line, and CMAKE_BUILD_PARALLEL_LEVEL limits the number of jobs.
"""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

ROOT = Path(__file__).resolve().parent
MODULES = ["libruntime", "libtriton"]


class CMakeBuild(build_ext):
    """CMake puts the modules in the source tree, where an editable install finds them. A wheel gets stripped copies."""

    def run(self) -> None:
        if missing := [tool for tool in ("cmake", "ninja", "strip") if shutil.which(tool) is None]:
            sys.exit(f"Building needs {' and '.join(missing)}; on Debian, `make system-packages` installs everything.")
        folder = ROOT / "build" / sys.implementation.cache_tag
        arguments = [f"-DPython_EXECUTABLE={sys.executable}"]
        # With clang the precompiled header makes the build several times faster.
        if "CXX" not in os.environ and shutil.which("clang++-22") and shutil.which("ld.lld-22"):
            arguments += ["-DCMAKE_C_COMPILER=clang-22", "-DCMAKE_CXX_COMPILER=clang++-22"]
        arguments += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        self._run("cmake", "-S", ROOT, "-B", folder, "-G", "Ninja", *arguments)
        self._run("cmake", "--build", folder, "--target", *MODULES)
        if self.editable_mode or self.inplace:
            return
        for extension in self.extensions:
            destination = Path(self.get_ext_fullpath(extension.name))
            destination.parent.mkdir(parents=True, exist_ok=True)
            self._run("strip", "-o", destination, ROOT / "python" / self.get_ext_filename(extension.name))

    @staticmethod
    def _run(*command: str | Path) -> None:
        if subprocess.run(command).returncode != 0:
            sys.exit(f"Failed: {shlex.join(map(str, command))}")


setup(
    ext_modules=[Extension(f"triton._C.{name}", sources=[]) for name in MODULES],
    cmdclass={"build_ext": CMakeBuild},
    options={"build": {"build_base": "build/setuptools"}},
)
