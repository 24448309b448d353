"""What a sweep has used of its limits, and how far it is.

It is one small file under a lock, so threads and a cluster's nodes share it, and the limits hold
on a cluster while no worker is alive. The record is made from each trial's own result instead.
"""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from harness.contract.frozen import frozen
from harness.contract.outcome import EndedBy
from harness.contract.plain_data import revive, to_json
from harness.system.disk import locked, write_atomically


@frozen
class Allowance:
    """What the engine left of the task's limits."""

    all_trials_seconds: float
    all_gates_seconds: float
    usd: float
    gpu_seconds: float | None = None
    queue_seconds: float | None = None  # Only on a cluster.


@dataclass
class Clock:
    """Runs while any job of its kind does, so jobs that overlap count once."""

    seconds: float = 0
    counted_until: float = 0
    # Until when each job is taken to be running. So one that died stops counting by itself.
    leases: dict[str, float] = field(default_factory=dict)

    def advance(self, now: float) -> None:
        busy_until = min(now, max(self.leases.values(), default=0))
        self.seconds += max(0, busy_until - self.counted_until)
        self.counted_until = max(now, self.counted_until)
        self.leases = {job: until for job, until in self.leases.items() if until > now}


@dataclass
class Totals:
    began: float = field(default_factory=time.time)
    to_run: int = 0
    kept: int = 0  # Passed in the run that this one continues.
    passed: int = 0
    failed: int = 0
    last_done: float = 0  # When a trial last passed or failed.
    first_failure: int | None = None  # That trial's number.
    trials: Clock = field(default_factory=Clock)
    gates: Clock = field(default_factory=Clock)
    gpu_seconds: float = 0
    usd: float = 0
    stop: EndedBy | None = None  # Once it is set, no trial starts.
    trouble: str | None = None  # Why the cluster, and not the task, stopped it.

    def halt(self, reason: EndedBy, trouble: str | None = None) -> None:
        """The first reason stands."""
        if self.stop is None:
            self.stop = reason
            self.trouble = trouble

    def hold_to(self, allowance: Allowance) -> None:
        if self.trials.seconds >= allowance.all_trials_seconds:
            self.halt(EndedBy.TIMEOUT)
        if self.gates.seconds >= allowance.all_gates_seconds:
            self.halt(EndedBy.TIMEOUT)
        if self.usd > allowance.usd:
            self.halt(EndedBy.BUDGET)
        if allowance.gpu_seconds is not None and self.gpu_seconds >= allowance.gpu_seconds:
            self.halt(EndedBy.BUDGET)

    def hold_to_queue_limit(self, allowance: Allowance) -> None:
        """Call it only while trials wait, since all idle time is taken for waiting."""
        busy_seconds = self.trials.seconds + self.gates.seconds  # At most, since they may overlap.
        waited = time.time() - self.began - busy_seconds
        if allowance.queue_seconds is not None and waited > allowance.queue_seconds:
            self.halt(EndedBy.CRASH, "the trials waited in Slurm's queue over twice queue_seconds")


class Tally:
    def __init__(self, folder: Path) -> None:
        self._file = folder / "tally.json"
        self._lock = folder / "tally.flock"

    def read(self) -> Totals:
        try:
            return revive(json.loads(self._file.read_bytes()), Totals)
        except (FileNotFoundError, ValueError):  # It is not synced, so a power cut may empty it.
            return Totals()

    def forget_running_jobs(self) -> None:
        """Once none is alive. Or those that died would be charged until their leases end."""
        with locked(self._lock):
            totals = self.read()
            totals.trials.leases.clear()
            totals.gates.leases.clear()
            write_atomically(self._file, to_json(totals), durable=False)

    @contextmanager
    def changing(self) -> Iterator[Totals]:
        with locked(self._lock):
            totals = self.read()
            now = time.time()
            totals.trials.advance(now)
            totals.gates.advance(now)
            yield totals
            write_atomically(self._file, to_json(totals), durable=False)
