"""Assembles PTX into a cubin."""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import shlex
import signal
import subprocess
import sys
import warnings
from typing import IO, NamedTuple

from .. import knobs
from ..errors import PTXASError
from . import toolkit
from .memory_files import memory_file, path_of
from .options import CUDAOptions


class Assembly(NamedTuple):
    cubin: bytes
    registers: int
    #: The 32-bit words of local memory that each thread has, if any register was spilled to it.
    spills: int


def command_flags(architecture: str, options: CUDAOptions) -> list[str]:
    flags = [f"--gpu-name={architecture}", "--verbose"]
    if not knobs.compilation.disable_line_info:
        flags.append("--generate-line-info")
    if not options.enable_fp_fusion:
        flags.append("--fmad=false")
    if knobs.nvidia.disable_ptxas_opt:
        flags.append("--opt-level=0")
    return flags + shlex.split(options.ptx_options or "")


def _take_lease(file: IO[bytes]) -> bool:
    """Makes other processes wait when they open `file`, if the system allows it."""
    try:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # We are told of each, by a signal that is ignored.
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError:
        return False
    return True


class Assembler:
    """One run of `ptxas`, which touches no disk.

    `ptxas` spends some ten milliseconds on its own tables before it opens its input. So it is started at once, and
    a lease on the input holds it back until the PTX is there.
    """

    def __init__(self, flags: list[str]) -> None:
        self._command = [toolkit.ptxas(), *flags]
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Assembler:
        with contextlib.ExitStack() as cleanup:
            self._input, self._cubin, self._log = (cleanup.enter_context(memory_file()) for _ in range(3))
            if _take_lease(self._input):
                self._process = self._start()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *details: object) -> None:
        with self._cleanup:
            if self._process is not None and self._process.returncode is None:
                self._process.kill()
                self._process.wait()

    def _start(self) -> subprocess.Popen[bytes]:
        self._log.seek(0)
        self._log.truncate()
        try:
            return subprocess.Popen(
                [*self._command, path_of(self._input), "--output-file", path_of(self._cubin)],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=[self._input.fileno(), self._cubin.fileno()],
            )
        except OSError as error:
            raise PTXASError(f"cannot run {self._command[0]}: {error.strerror}") from error

    def _finish(self) -> int:
        if self._process is not None:
            with contextlib.suppress(BlockingIOError):
                fcntl.fcntl(self._input, fcntl.F_SETLEASE, fcntl.F_UNLCK)
            if self._process.wait() == 0 and os.fstat(self._cubin.fileno()).st_size:
                return 0
            # A lease runs out, after 45 seconds as a rule, so this one may have found its input empty.
        return self._start_and_wait()

    def _start_and_wait(self) -> int:
        self._process = self._start()
        return self._process.wait()

    def assemble(self, ptx: bytes, name: str) -> Assembly:
        self._input.write(ptx)
        assembly = self._collect(self._finish(), ptx, name)
        # `ptxas` spills to keep programs resident, and under high pressure falls back to 32 registers.
        if assembly.spills and assembly.registers < _most_registers(ptx):
            self._command.append("--minnctapersm=1")
            assembly = self._collect(self._start_and_wait(), ptx, name)
        return assembly

    def _collect(self, status: int, ptx: bytes, name: str) -> Assembly:
        if status == -signal.SIGSEGV:
            self._command.append("--opt-level=0")
            if (status := self._start_and_wait()) == 0:
                warnings.warn(f"ptxas crashed while optimising {name}, which is now unoptimised and slow", stacklevel=1)
        self._log.seek(0)
        self._cubin.seek(0)
        log, cubin = self._log.read().decode(errors="replace").replace(path_of(self._input), name), self._cubin.read()
        if knobs.nvidia.dump_ptxas_log:
            print(log, file=sys.stderr)
        registers = re.search(r"Used (\d+) registers", log)
        if status != 0 or registers is None or not cubin:
            path = save_ptx(ptx, name)
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise PTXASError(
                f"ptxas {ending} on the kernel {name}:\n{_with_source_lines(log.strip(), ptx)}\n"
                f"The PTX is saved as {path}. To repeat this: {shlex.join([*self._command, path])}"
            )
        frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", log)
        return Assembly(cubin, int(registers[1]), sum(int(frame) for frame, spilled in frames if int(spilled)) // 4)


def _most_registers(ptx: bytes) -> int:
    limits = [int(cap) for cap in re.findall(rb"\.maxnreg (\d+)", ptx)]
    return min([255, *limits, *(65536 // int(threads) for threads in re.findall(rb"\.reqntid (\d+)", ptx))])


def _with_source_lines(log: str, ptx: bytes) -> str:
    """Follows each error with the Python line that its PTX came from, which for inline assembly is the user's."""
    import linecache

    lines = ptx.split(b"\n")
    files = dict(re.findall(rb'^\s*\.file\s+(\d+)\s+"(.*?)(?<!\\)"', ptx, re.MULTILINE))

    def annotate(error: re.Match[str]) -> str:
        places = (re.match(rb"\s*\.loc\s+(\d+)\s+([1-9]\d*)", line) for line in reversed(lines[: int(error[1])]))
        if (place := next(filter(None, places), None)) is None or place[1] not in files:
            return error[0]
        # A path's bytes beyond ASCII are escaped as in C.
        path, number = os.fsdecode(files[place[1]].decode("unicode_escape").encode("latin-1")), int(place[2])
        return f"{error[0]}\n  at {path}:{number}\n    {linecache.getline(path, number).strip()}".rstrip()

    return re.sub(r", line (\d+); (?:error|fatal).*", annotate, log)


def save_ptx(ptx: bytes, name: str) -> str:
    """Keeps the PTX of a failure for the user to look at."""
    import tempfile

    prefix = re.sub(r"\W", "_", name, flags=re.ASCII)[:100] + "-"
    try:
        with tempfile.NamedTemporaryFile(prefix=prefix, suffix=".ptx", delete=False) as file:
            file.write(ptx)
    except OSError as error:
        return f"<not saved: {error.strerror}>"
    return file.name
