"""Assembles PTX into a cubin."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import socket
import subprocess
import sys
from typing import IO, Any, NamedTuple

from ... import knobs
from ...runtime.errors import PTXASError
from . import toolkit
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


def _memory_file(name: str) -> IO[bytes]:
    return open(os.memfd_create(name), "rb")


def _contents(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read()


class Assembler:
    """One run of `ptxas`, which touches no disk.

    `ptxas` spends some ten milliseconds on its own tables before it reads anything, so it is started while the PTX
    is still being made.
    """

    def __init__(self, flags: list[str]) -> None:
        self._command = [toolkit.ptxas(), *flags]

    def __enter__(self) -> Assembler:
        with contextlib.ExitStack() as cleanup:
            self._cubin = cleanup.enter_context(_memory_file("cubin"))
            self._log = cleanup.enter_context(_memory_file("log"))
            # Unlike a pipe, a socket can be ended even though a process forked meanwhile holds it too.
            self._input, their_end = map(cleanup.enter_context, socket.socketpair())
            self._input.settimeout(None)
            their_end.settimeout(None)
            output = self._cubin.fileno()
            try:
                self._process = subprocess.Popen(
                    [*self._command, "-", "--output-file", f"/proc/self/fd/{output}"],
                    stdin=their_end.fileno(),
                    stdout=self._log,
                    stderr=self._log,
                    pass_fds=[output],
                )
            except OSError as error:
                raise PTXASError(f"cannot run {self._command[0]}: {error.strerror}") from error
            their_end.close()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *details: Any) -> None:
        with self._cleanup, self._process:
            self._process.kill()  # Nothing happens if it has ended.

    def assemble(self, ptx: bytes, name: str) -> Assembly:
        with contextlib.suppress(ConnectionError):  # It has refused a flag, and its log says so.
            self._input.sendall(ptx, socket.MSG_NOSIGNAL)
            self._input.shutdown(socket.SHUT_WR)
        status = self._process.wait()
        log, cubin = _contents(self._log).decode(errors="replace"), _contents(self._cubin)
        if knobs.nvidia.dump_ptxas_log:
            print(log, file=sys.stderr)
        registers = re.search(r"Used (\d+) registers", log)
        if status != 0 or registers is None or not cubin:
            path = save_ptx(ptx, name)
            ending = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            raise PTXASError(
                f"ptxas {ending} on the kernel {name}:\n{log.strip()}\n"
                f"The PTX is saved as {path}. To repeat this: {shlex.join([*self._command, path])}"
            )
        frames = re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill stores", log)
        return Assembly(cubin, int(registers[1]), sum(int(frame) for frame, spilled in frames if int(spilled)) // 4)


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
