"""Builds the native modules with CMake. Everything else about the package is in pyproject.toml.

NEREID_LANGUAGE_LEVEL, as 3.9 or 3.7.0, is the version of the wheel and its default level.
CMAKE_ARGS adds to CMake's command line, and CMAKE_BUILD_PARALLEL_LEVEL limits the number of jobs.
"""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.command.build_py import build_py

ROOT = Path(__file__).resolve().parent
MODULES = ["libabsentdriver", "libruntime", "libtriton"]
PACKAGE = runpy.run_path(str(ROOT / "python/triton/_package.py"))
try:
    BUILT_AS = PACKAGE["version_at"](os.environ.get("NEREID_LANGUAGE_LEVEL") or PACKAGE["BUILT_AS"])
except ValueError as error:
    sys.exit(f"NEREID_LANGUAGE_LEVEL: {error}")


class LevelledBuild(build_py):
    """Writes the level into the wheel's copy of the package."""

    def run(self) -> None:
        if self.editable_mode:
            if BUILT_AS != PACKAGE["BUILT_AS"]:
                sys.exit("An editable install takes its level from TRITON_LANGUAGE_LEVEL, when it runs.")
            return
        shutil.rmtree(self.build_lib, ignore_errors=True)  # An earlier build's files would go into the wheel.
        super().run()
        copy = Path(self.build_lib, "triton/_package.py")
        copy.write_text(copy.read_text().replace(f'BUILT_AS = "{PACKAGE["BUILT_AS"]}"', f'BUILT_AS = "{BUILT_AS}"'))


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
    version=f"{BUILT_AS}+{PACKAGE['RELEASE']}",
    ext_modules=[Extension(f"triton._C.{name}", sources=[]) for name in MODULES],
    cmdclass={"build_ext": CMakeBuild, "build_py": LevelledBuild},
    options={"build": {"build_base": "build/setuptools"}},
)
