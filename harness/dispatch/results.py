"""What a worker reports about each task, and the exit code that follows."""

from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.contract.record import Outcome, RunRecord
from harness.system.errors import as_error

DELIVERED, UNDELIVERED, OUTRACED, DEFERRED = "delivered", "undelivered", "outraced", "deferred"
UNFINISHED, DETACHED = "unfinished", "detached"


class ExitCode(IntEnum):
    OK = 0
    NOT_PASS = 1
    REFUSED = 2
    UNDELIVERED = 3


@dataclass(frozen=True)
class Result:
    task_id: str
    state: str  # One of those above, or the task's standing in the queue.
    exit_code: ExitCode = ExitCode.OK
    why: HarnessError | None = None
    record: RunRecord | None = None
    url: str | None = None
    summary: str | None = None  # The pull request's body.
    workspace: Path | None = None  # Where withheld or undelivered files are.
    runs_on: tuple[str, ...] = ()  # The labels that its worker needs.


def exit_code_of(record: RunRecord) -> ExitCode:
    return ExitCode.OK if record["outcome"] == Outcome.PASS else ExitCode.NOT_PASS


def undelivered(task_id: str, error: Exception, clone: Path | None = None) -> Result:
    if isinstance(error, HarnessError) and error.code == DETACHED:
        return Result(task_id, DETACHED, ExitCode.UNDELIVERED, error)
    workspace = clone if clone and clone.exists() else None
    return Result(task_id, UNDELIVERED, ExitCode.UNDELIVERED, as_error(error), workspace=workspace)


def next_step(record: RunRecord, offer_retry: bool = True) -> str:
    task_id = record["task_id"]
    if record["outcome"] == Outcome.PASS or not offer_retry:
        return f"`harness review {task_id}`, then accept or reject it"
    return (
        f"read `harness log {task_id}`; `harness retry {task_id}` starts afresh, "
        f"and `harness retry {task_id} --continue` resumes from its files"
    )
