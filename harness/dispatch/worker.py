"""What every step shares: the project, someone to tell, and the wish to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Protocol

from harness.contract.problems import HarnessError
from harness.project import Project
from harness.repository.remote import Refs


class Observer(Protocol):
    def note(self, text: str) -> None: ...

    def output(self, data: bytes) -> None:
        """What an engine or a gate printed, already redacted."""


@dataclass
class Worker:
    project: Project
    observer: Observer
    started: float = field(default_factory=time.monotonic)
    obeys_stops: bool = True  # An old cancel is not meant for a reproduction.
    interrupted: bool = False  # Set by a signal handler.

    @contextmanager
    def watching_for_stop(self, task_id: str) -> Iterator[threading.Event]:
        """Polls for `harness cancel` in a thread, since a hung network must not stall the run."""
        stopped, done = threading.Event(), threading.Event()

        def poll() -> None:
            while self.obeys_stops and not done.wait(self.project.settings.poll_seconds):
                with suppress(HarnessError, OSError):
                    if self.project.remote.read_ref(Refs.STOP.of(task_id)):
                        stopped.set()
                        return

        threading.Thread(target=poll, daemon=True).start()
        try:
            yield stopped
        finally:
            done.set()
