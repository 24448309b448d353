"""How a reproduction differs from the record: in its gate and its machine."""

import math
from typing import NamedTuple

from harness.contract.problems import shorten
from harness.contract.record import GateRecord, RunRecord
from harness.run.gate import GateResult
from harness.run.machine import describe_machine
from harness.run.plan import Plan

_LONG_LISTS = ("variables", "python_packages")  # Only their differing items are shown.


class Difference(NamedTuple):
    subject: str | None  # A path or a metric's name. None for what cannot be ignored.
    text: str
    is_only_timestamps: bool = False


def gate_differences(recorded: GateRecord, gate: GateResult, tolerance: float) -> list[Difference]:
    differences = []
    passes = gate.failure is None
    if recorded.passed and not passes:
        differences.append(Difference(None, f"the gate had passed, and now {gate.failure}"))
    elif passes and not recorded.passed:
        differences.append(Difference(None, "the gate had failed, and now passes"))
    return differences + metric_differences(recorded.metrics, gate.metrics, tolerance)


def metric_differences(
    recorded: dict[str, float], measured: dict[str, float], tolerance: float
) -> list[Difference]:
    differences = []
    for name in sorted(recorded.keys() | measured.keys()):
        then = recorded.get(name)
        now = measured.get(name)
        if then is None or now is None or not math.isclose(then, now, rel_tol=tolerance):
            text = f"the metric {name} was {_metric(then)}, and is {_metric(now)}"
            differences.append(Difference(name, text))
    return differences


def environment_differences(record: RunRecord, plan: Plan) -> list[str]:
    then = record.environment | {"isolation": record.isolation.kind}
    now = describe_machine(plan) | {"isolation": plan.isolation}
    differences = []
    for name in now:
        if name not in then:
            continue
        old = _words(then[name])
        new = _words(now[name])
        if name in _LONG_LISTS:
            unchanged = set(old) & set(new)
            old = [word for word in old if word not in unchanged]
            new = [word for word in new if word not in unchanged]
        if old != new:
            differences.append(f"{name}: {_phrase(old)} -> {_phrase(new)}")
    return differences


def _metric(value: float | None) -> str:
    return "absent" if value is None else str(value)


def _words(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return str(value).split()


def _phrase(words: list[str]) -> str:
    return shorten(" ".join(words), 300) or "none"
