"""Executors by name. Each runs one command to its end, and leaves nothing of it behind."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Protocol, cast

from harness.contract.frozen import frozen
from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError, choice_hint, shorten
from harness.contract.record import BatchJob
from harness.contract.resources import Resources
from harness.executors.sandbox import Sandbox
from harness.system.plugins import PluginTable, import_target
from harness.system.redaction import Secrets

EXECUTORS = {"local": "harness.executors.local", "slurm": "harness.executors.slurm"}
LOCAL = "local"
SLURM = "slurm"
SEALED_LOG = "sealed"  # In a job's folder. What reads a job's log finds none, unless it looks here.


@frozen
class Job:
    argv: Sequence[str]
    cwd: Path
    environment: Mapping[str, str]
    seconds: float
    folder: Path  # For its log and exit status; out of the job's reach.
    sandbox: Sandbox | None
    resources: Resources = field(default_factory=Resources)
    queue_seconds: float = 0
    output_is_data: bool = False  # Its log keeps every byte, and not what a terminal would show.
    output_is_sealed: bool = False  # It is not shown, and its log is in `SEALED_LOG`.


@frozen
class Ending:
    ended_by: EndedBy
    exit_code: int | None = None
    started: float | None = None
    ended: float | None = None
    job: BatchJob | None = None
    full_disk: str | None = None  # What shows that it may have failed for a full disk.

    @property
    def seconds(self) -> float | None:
        if not (self.started and self.ended):
            return None
        return round(max(0, self.ended - self.started), 3)

    @property
    def succeeded(self) -> bool:
        return self.ended_by == EndedBy.EXIT and self.exit_code == 0


@frozen
class Watch:
    """The worker's side of a job that is under way."""

    secrets: Secrets
    should_stop: Callable[[], EndedBy | None]
    show: Callable[[bytes], None] = lambda _: None
    note: Callable[[str], None] = lambda _: None


class Executor(Protocol):
    OUTLIVES_WORKER: bool  # A job goes on when its worker stops, as on a cluster.

    def check(self, resources: Resources, seconds: float) -> None:
        """Raises if such a job could not run. Starts nothing."""

    def run_job(self, job: Job, watch: Watch) -> Ending: ...

    def attach(self, folder: Path, watch: Watch) -> Ending:
        """How a job whose worker died has ended, once it has. Starts nothing."""


_TABLE = PluginTable("executor", EXECUTORS, Executor)


def load_executor(name: str) -> Executor:
    if name in EXECUTORS:
        return cast(Executor, import_target(EXECUTORS[name]))
    if name not in _TABLE:
        message = f'the policy names the executor "{shorten(name)}", which is not on this machine'
        raise HarnessError("unknown-executor", message, choice_hint(name, _TABLE.names()))
    return cast(Executor, _TABLE.load_plugin(name))
