"""How a reproduction differs from the record: in its files, its gate and its machine."""

import itertools
import math

from harness.contract.problems import shorten
from harness.contract.record import GateRecord, RunRecord
from harness.contract.registries import REGISTRIES
from harness.repository.mirror import Mirror
from harness.run.gate import GateResult
from harness.run.machine import describe_machine
from harness.run.plan import Plan
from harness.run.work import Work

_MAX_COMPARED_BYTES = 1_000_000
_LONG_LISTS = ("variables", "python_packages")  # Only their differing items are shown.


def file_differences(record: RunRecord, work: Work, mirror: Mirror) -> list[str]:
    then = _checksums(record)
    now = _checksums(work)
    differences = []
    for path in sorted(then.keys() | now.keys()):
        if path not in then:
            differences.append(f"{path} was changed this time only")
        elif path not in now:
            differences.append(f"{path} was changed only in the recorded run")
        elif then[path] != now[path] and path not in REGISTRIES:  # Their entries carry a date.
            old_lines = _text_lines(path, record.commits.work, mirror)
            new_lines = _text_lines(path, work.commit, mirror)
            differences.append(_describe_change(path, old_lines, new_lines))
    return differences


def gate_differences(recorded: GateRecord, gate: GateResult, tolerance: float) -> list[str]:
    differences = []
    passes = gate.failure is None
    if recorded.passed and not passes:
        differences.append(f"the gate had passed, and now {gate.failure}")
    elif passes and not recorded.passed:
        differences.append("the gate had failed, and now passes")
    for name in sorted(recorded.metrics.keys() | gate.metrics.keys()):
        then = recorded.metrics.get(name)
        now = gate.metrics.get(name)
        if then is None or now is None or not math.isclose(then, now, rel_tol=tolerance):
            differences.append(f"the metric {name} was {_metric(then)}, and is {_metric(now)}")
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


def _checksums(run: RunRecord | Work) -> dict[str, str | None]:
    checksums = {file.path: file.sha256 for file in run.files}
    for artifact in run.artifacts:
        checksums[artifact.path] = artifact.sha256
    return checksums


def _text_lines(path: str, commit: str | None, mirror: Mirror) -> list[str]:
    """Empty unless the commit holds that file as text."""
    if not commit or not mirror.has(commit):
        return []
    data = mirror.tree(commit).read(path, _MAX_COMPARED_BYTES)
    if not data or b"\0" in data:
        return []
    return data.decode(errors="replace").split("\n")


def _describe_change(path: str, old_lines: list[str], new_lines: list[str]) -> str:
    if old_lines and new_lines:
        pairs = itertools.zip_longest(old_lines, new_lines, fillvalue="")
        for number, (old, new) in enumerate(pairs, 1):
            if old != new:
                change = f'"{shorten(old)}" became "{shorten(new)}"'
                return f"{path} differs, first on line {number}: {change}"
    return f"{path} differs"


def _metric(value: float | None) -> str:
    return "absent" if value is None else str(value)


def _words(value: object) -> list[str]:
    if isinstance(value, list | tuple):
        return [str(item) for item in value]
    return str(value).split()


def _phrase(words: list[str]) -> str:
    return shorten(" ".join(words), 300) or "none"
