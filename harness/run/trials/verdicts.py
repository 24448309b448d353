"""What the end of a trial, and of its gate, make of the trial."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from harness.contract.outcome import EndedBy, TrialOutcome
from harness.contract.problems import shorten
from harness.contract.sweep import count_arms
from harness.executors import Ending
from harness.executors.log import end_of_log
from harness.executors.slurm_states import Trouble
from harness.run.gate import failure_of_gate, read_gate_metrics
from harness.run.metrics import BadMetrics, read_metrics
from harness.run.spending import Spending
from harness.run.trials.orders import GateRun, TrialOrders, TrialResult
from harness.system.escaping import one_line

# Of all trials together, so that the record stays a file that can be read.
MAX_BYTES_OF_ALL_METRICS = 30_000_000

_BYTES_BESIDE_A_NAME = 40
_CLOCK_SLACK_SECONDS = 0.05
_CUT_OFF = {
    EndedBy.TIMEOUT: "it was cut off at the task's time limit",
    EndedBy.BUDGET: "it was cut off at the task's budget",
    EndedBy.CANCEL: "it was cancelled while it ran",
    EndedBy.CRASH: "it was cut off when its worker stopped",
}


def of_trial(ending: Ending, folder: Path, spending: Spending, orders: TrialOrders) -> TrialResult:
    """Before its gate, and with no metrics yet."""
    ran = TrialResult(
        outcome=TrialOutcome.PASS,
        metrics={},
        seconds=ending.seconds,
        usd=spending.usd,
        unreadable_reports=spending.unreadable_lines,
    )
    if ending.succeeded:
        return ran
    if ending.ended_by == EndedBy.EXIT:
        failure = f"it exited with code {ending.exit_code}"
        return failed(ran, _with_last_words(failure, ending, folder))
    if _reached_its_own_limit(ending, orders):
        return failed(ran, f"it reached its limit of {orders.sweep.trial_seconds:g} s")
    return not_run(ran, _CUT_OFF[ending.ended_by])


def of_trouble(trouble: Trouble, ending: Ending) -> TrialResult:
    """Its job was ended by the cluster. Only a lack of memory is the trial's own doing."""
    outcome = TrialOutcome.FAIL if trouble.ended_by == EndedBy.BUDGET else TrialOutcome.NOT_RUN
    return TrialResult(outcome, {}, f"its Slurm job {trouble.description}", ending.seconds)


def after_gate(
    ran: TrialResult, ending: Ending, folder: Path, metrics: Path, orders: TrialOrders
) -> TrialResult:
    if ending.ended_by == EndedBy.TIMEOUT and not _reached_its_own_limit(ending, orders):
        return not_run(ran, "its gate was cut off at the time limit of all gates together")
    gated = replace(ran, gate=GateRun(ending.exit_code, ending.seconds))
    failure = failure_of_gate(ending)
    if failure:
        return failed(gated, _with_last_words(failure, ending, folder))
    return _with(gated, lambda: read_gate_metrics(metrics, folder, orders.attempt.plan), orders)


def with_metrics(result: TrialResult, file: Path, orders: TrialOrders) -> TrialResult:
    return _with(result, lambda: read_metrics(file), orders)


def _with(
    result: TrialResult, read: Callable[[], dict[str, float]], orders: TrialOrders
) -> TrialResult:
    try:
        metrics = read()
    except BadMetrics as fault:
        return failed(result, f"its metrics {fault}")
    metrics = {_as_valid_text(name): value for name, value in metrics.items()}
    size_bytes = sum(len(name.encode()) + _BYTES_BESIDE_A_NAME for name in metrics)
    count = count_arms(orders.sweep.parameters) * len(orders.seeds)
    if size_bytes * count > MAX_BYTES_OF_ALL_METRICS:
        return failed(result, f"its {len(metrics):,} metrics are too many for {count:,} trials")
    return replace(result, metrics=metrics)


def failed(result: TrialResult, reason: str) -> TrialResult:
    return replace(result, outcome=TrialOutcome.FAIL, reason=_as_valid_text(reason))


def not_run(result: TrialResult, reason: str) -> TrialResult:
    return replace(result, outcome=TrialOutcome.NOT_RUN, reason=reason)


def _as_valid_text(text: str) -> str:
    """JSON can spell half a surrogate pair, which no file can hold."""
    return text.encode(errors="backslashreplace").decode()


def _reached_its_own_limit(ending: Ending, orders: TrialOrders) -> bool:
    limit = orders.sweep.trial_seconds
    if ending.ended_by != EndedBy.TIMEOUT or limit is None or ending.seconds is None:
        return False
    return ending.seconds >= limit - _CLOCK_SLACK_SECONDS


def _with_last_words(failure: str, ending: Ending, folder: Path) -> str:
    if ending.full_disk:
        return f"{failure}; {ending.full_disk}"
    lines = end_of_log(folder)
    return f"{failure}: {shorten(one_line(lines[-1]), 150)}" if lines else failure
