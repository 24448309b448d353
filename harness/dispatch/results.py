"""What a worker reports about each task, and the exit code that follows."""

from __future__ import annotations

from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING

from harness.backlog.states import TaskState
from harness.contract.frozen import frozen
from harness.contract.outcome import Outcome
from harness.contract.problems import HarnessError
from harness.run.worker import DETACHED
from harness.system.errors import as_error

if TYPE_CHECKING:
    from harness.contract.record import RunRecord

CLAIM_UNKNOWN = "claim-unknown"  # An error's code: the remote did not say if a claim landed.


class ExitCode(IntEnum):
    OK = 0
    NOT_PASS = 1
    REFUSED = 2
    UNDELIVERED = 3


@frozen
class Result:
    task_id: str
    state: TaskState
    exit_code: ExitCode = ExitCode.OK
    why: HarnessError | None = None
    record: RunRecord | None = None
    url: str | None = None
    summary: str | None = None  # The pull request's body.
    workspace: Path | None = None  # Where withheld or undelivered files are.
    runs_on: tuple[str, ...] = ()  # The labels that its worker needs.


def exit_code_of(record: RunRecord) -> ExitCode:
    return ExitCode.OK if record.outcome == Outcome.PASS else ExitCode.NOT_PASS


def undelivered(task_id: str, error: Exception, clone: Path | None = None) -> Result:
    if isinstance(error, HarnessError) and error.code == DETACHED:
        return Result(task_id, TaskState.DETACHED, ExitCode.UNDELIVERED, why=error)
    workspace = None
    if clone and clone.exists():
        workspace = clone
    why = as_error(error)
    return Result(task_id, TaskState.UNDELIVERED, ExitCode.UNDELIVERED, why, workspace=workspace)
