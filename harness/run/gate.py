"""Runs the task's gate on a fresh checkout of exactly what will be delivered."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

from harness.contract.documents import parse_json
from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError, shorten
from harness.contract.text import clean_text
from harness.engines import SHELL
from harness.executors import Ending, Watch, load_executor
from harness.run.journal import Journal
from harness.run.plan import Attempt
from harness.run.work import Work
from harness.run.worker import Worker
from harness.run.workspace import EXCHANGE, check_out_work, make_job
from harness.system.disk import read_regular, remove_tree

MAX_METRICS = 1_000
MAX_METRICS_BYTES = 1_000_000
MAX_METRIC_NAME = 200

_METRICS = f"{EXCHANGE}/metrics.json"
_CUT_OFF = (EndedBy.CANCEL, EndedBy.CRASH)


@dataclass(frozen=True)
class GateResult:
    ending: Ending
    folder: str  # Within the journal; holds the log.
    metrics: dict[str, float] = field(default_factory=dict)
    failure: str | None = None


def run_gate(attempt: Attempt, work: Work, journal: Journal, worker: Worker) -> GateResult:
    with worker.watching(attempt) as (watch, stopped):
        folder, ending = _earlier(attempt, journal, watch, stopped) or _start(
            attempt, work, journal, watch, worker
        )
    was_signalled = worker.interrupted or (ending.ended_by == EndedBy.CANCEL and not ending.job)
    if was_signalled and ending.ended_by in _CUT_OFF and not stopped.is_set():
        # The engine's work is whole, and a gate can be run again.
        raise HarnessError(
            "interrupted", "the worker was stopped during the gate", "nothing is lost"
        )
    metrics, fault = _read_metrics(folder / _METRICS)
    remove_tree(folder / "clone")
    failure = _failure(ending) or (fault and f"the gate's metrics {fault}")
    redact = attempt.secrets.redact_text
    metrics = {redact(name): value for name, value in metrics.items()}
    return GateResult(ending, folder.name, metrics, failure and redact(failure))


def _earlier(
    attempt: Attempt, journal: Journal, watch: Watch, stopped: Event
) -> tuple[Path, Ending] | None:
    """A dead worker's gate must end before another starts. A cluster's may still be of use."""
    for folder in journal.folder.glob("gate-*"):
        ending = load_executor(attempt.plan.policy.executor).attach(folder, watch)
        if ending.job and (ending.ended_by not in _CUT_OFF or stopped.is_set()):
            return folder, ending
        remove_tree(folder)
    return None


def _start(
    attempt: Attempt, work: Work, journal: Journal, watch: Watch, worker: Worker
) -> tuple[Path, Ending]:
    plan, project = attempt.plan, worker.project
    watch.note("running the gate")
    # The engine could not know this name, so it cannot have left metrics there.
    folder = journal.folder / f"gate-{os.urandom(8).hex()}"
    check_out_work(plan, work, clone := folder / "clone", project)
    job = make_job(
        *(plan, [*SHELL, plan.gate or ""], clone, folder, plan.wall_seconds, journal, project),
        access=None,
        HARNESS_METRICS_PATH=str(folder / _METRICS),
    )
    return folder, load_executor(plan.policy.executor).run_job(job, watch)


def _failure(ending: Ending) -> str | None:
    if ending.ended_by == EndedBy.EXIT:
        return f"the gate exited with code {ending.exit_code}" if ending.exit_code else None
    trouble = ending.job.describe_trouble() if ending.job else None
    return f"the gate was ended early ({trouble or ending.ended_by})"


def _read_metrics(path: Path) -> tuple[dict[str, float], str | None]:
    if not os.path.lexists(path):
        return {}, None
    data = read_regular(path, MAX_METRICS_BYTES + 1)
    if data is None or len(data) > MAX_METRICS_BYTES:
        return {}, f"are not a regular file of at most {MAX_METRICS_BYTES:,} bytes"
    try:
        metrics = parse_json(clean_text(data))
    except ValueError as error:
        return (
            {},
            f"are not JSON: {error}" if data.strip() else "file is empty; write {} or no file",
        )
    if not isinstance(metrics, dict) or len(metrics) > MAX_METRICS:
        return {}, f"must be one object, of at most {MAX_METRICS:,} names and numbers"
    for name, value in metrics.items():
        if not 0 < len(name) <= MAX_METRIC_NAME:
            return {}, f"have a name that is empty or over {MAX_METRIC_NAME} characters"
        if type(value) not in (int, float):
            return {}, f'hold "{shorten(name)}", which is not a number'
    return metrics, None
