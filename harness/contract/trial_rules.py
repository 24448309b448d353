"""What a record's trials must agree with: each other, its `gate`, and `trials.csv`."""

import math
from collections.abc import Sequence

from harness.contract import paths
from harness.contract.arms import arms_in
from harness.contract.estimates import mean_of
from harness.contract.outcome import TrialOutcome
from harness.contract.problems import Findings
from harness.contract.record import GateRecord, RunRecord, TrialRecord, tally_of
from harness.contract.text import read_text
from harness.contract.trees import Tree
from harness.contract.trials_table import trials_csv


def contradiction_of_trials(record: RunRecord) -> tuple[str, str] | None:
    """The key that cannot be true, and why."""
    trials = record.trials or ()
    seen = set()
    for number, trial in enumerate(trials, 1):
        identity = (frozenset(trial.parameters.items()), trial.seed)
        if identity in seen:
            return "trials", f"trial {number} has the parameters and the seed of an earlier one"
        seen.add(identity)
        if trial.metrics and trial.outcome != TrialOutcome.PASS:
            return "trials", f"trial {number} is {trial.outcome}, but has metrics"
    arms = arms_in(record)
    if len({arm.seeds for arm in arms}) > 1:
        return "trials", "a trial is missing: the arms do not all have the same seeds"
    gate = record.gate
    if gate is None:
        return None
    if gate.passed != all(trial.outcome == TrialOutcome.PASS for trial in trials):
        verdict = "passed" if gate.passed else "failed"
        return "gate", f"the gate is marked as {verdict}, but {tally_of(trials)}"
    if len(arms) > 1 and gate.metrics:
        return "gate", "the gate has metrics, although they belong to each of several arms"
    if len(arms) == 1 and not _has_means(gate, {n: arms[0].values_of(n) for n in arms[0].values}):
        return "gate", "the gate's metrics are not the means of the trials' metrics"
    return None


def check_trials_table(
    tree: Tree, folder: str, trials: Sequence[TrialRecord], findings: Findings
) -> None:
    path = paths.trials_table_path(folder)
    text = read_text(tree, path, findings)
    if text is None:
        return
    # By lines, since git may have changed their endings.
    found = text.splitlines()
    expected = trials_csv(trials).decode().splitlines()
    if found != expected:
        pairs = enumerate(zip([*found, None], [*expected, None], strict=False), 1)
        line = next(number for number, (ours, theirs) in pairs if ours != theirs)
        hint = "it is written by the dispatcher alone: restore it from git history"
        findings.error("record", path, line, "this differs from the trials in run.json", hint)


def _has_means(gate: GateRecord, values: dict[str, list[float]]) -> bool:
    if gate.metrics.keys() != values.keys():
        return False
    for name, each in values.items():
        rounding = 1e-12 * max(map(abs, each))
        if not math.isclose(gate.metrics[name], mean_of(each).mean or 0, abs_tol=rounding):
            return False
    return True
