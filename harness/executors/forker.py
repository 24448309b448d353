"""Supervisors for one job after another, each forked from one process that has started already.

Starting Python costs more than a small trial and its sandbox together. A forked supervisor is
like any other: it serves one job, holds that job's lock, and ends the job if the worker dies.
"""

import os
import socket
import subprocess
from contextlib import closing
from pathlib import Path
from typing import IO

from harness.executors.local import SUPERVISOR_LOCK, Descriptors, start_python
from harness.system.disk import Lock

_UNKNOWN_EXIT_CODE = -1


class ForkedProcess:
    """It is not the worker's child, so only its lock tells whether it runs."""

    def __init__(self, orders: int, folder: Path) -> None:
        self.stdin: IO[bytes] | None = os.fdopen(orders, "wb", buffering=0)
        self._lock = folder / SUPERVISOR_LOCK

    def poll(self) -> int | None:
        try:
            with closing(Lock(self._lock)) as lock:
                return None if lock.is_held() else _UNKNOWN_EXIT_CODE
        except FileNotFoundError:  # With no sandbox, a job can remove its own folder.
            return _UNKNOWN_EXIT_CODE

    def wait(self) -> int:
        """`attach` waits for the lock, and the forker for the process."""
        return _UNKNOWN_EXIT_CODE


class Forker:
    def __init__(self) -> None:
        self._start()

    def launch(self, folder: Path, given: Descriptors) -> ForkedProcess:
        theirs, ours = os.pipe()
        process = ForkedProcess(ours, folder)
        try:
            self._send([theirs, *given])
        finally:
            os.close(theirs)
        return process

    def close(self) -> None:
        self._socket.close()
        self._process.wait()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = start_python("fork_on_request", theirs.fileno(), subprocess.DEVNULL)

    def _send(self, descriptors: list[int]) -> None:
        if self._process.poll() is not None:  # Something killed it.
            self.close()
            self._start()
        # On their way, the descriptors count as open. So the job's lock is never let go.
        socket.send_fds(self._socket, [b"."], descriptors)
