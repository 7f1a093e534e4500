"""Runs jobs in processes of their own, so that a crash, a hang or a GPU's sticky error costs one job."""

import contextlib
import multiprocessing
import os
import time
from multiprocessing.connection import wait
from typing import NamedTuple


class Lost(NamedTuple):
    """The last message of a job that did not end."""

    reason: str


class Finished(NamedTuple):
    """The last message of any other job."""

    process_is_usable: bool


def _serve(connection, work, is_usable):
    # Workers inherit both ends of their pipes, so none would see the end of its input.
    with contextlib.suppress(KeyboardInterrupt):
        while os.getppid() == multiprocessing.parent_process().pid:
            if connection.poll(1):
                for message in work(connection.recv()):
                    connection.send(message)
                connection.send(Finished(is_usable()))


class _Worker:
    def __init__(self, work, is_usable):
        # A fork spares each new worker the import of PyTorch. This process never starts CUDA.
        context = multiprocessing.get_context("fork")
        self.connection, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs, work, is_usable), daemon=True)
        self.process.start()
        theirs.close()

    def begin(self, job):
        self.job, self.heard = job, time.monotonic()
        self.connection.send(job)

    def receive(self):
        self.heard = time.monotonic()
        try:
            return self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join()
            return Lost(f"the process ended with status {self.process.exitcode}")

    def end(self):
        self.process.kill()
        self.process.join()
        self.connection.close()


def run(next_job, work, is_usable, processes, seconds, patience):
    """Yields each job beside each message that `work(job)` yields, until `next_job()` has none or `seconds` are over.

    A job is lost if it is silent for `patience` seconds. A process is replaced when `is_usable()` is false in it.
    """
    idle, busy, deadline = [], {}, time.monotonic() + seconds
    try:
        while time.monotonic() < deadline:
            while len(busy) < processes and (job := next_job()) is not None:
                worker = idle.pop() if idle else _Worker(work, is_usable)
                busy[worker.connection] = worker
                worker.begin(job)
            if not busy:
                return
            ready = wait(list(busy), timeout=0.5)
            for connection, worker in list(busy.items()):
                if connection in ready:
                    message = worker.receive()
                elif time.monotonic() - worker.heard > patience:
                    message = Lost(f"no answer in {patience:g} seconds")
                else:
                    continue
                if isinstance(message, Finished) and message.process_is_usable:
                    idle.append(busy.pop(connection))
                elif isinstance(message, Finished | Lost):
                    busy.pop(connection).end()
                yield worker.job, message
    finally:
        for worker in [*idle, *busy.values()]:
            worker.end()
