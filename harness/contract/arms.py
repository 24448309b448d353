"""A run's trials, gathered by arm. A run without trials is one arm, with one value."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from harness.contract.frozen import frozen
from harness.contract.outcome import Outcome, TrialOutcome
from harness.contract.record import RunRecord, TrialRecord

Seed = int | None  # None for a run without trials.


@frozen
class Arm:
    task_id: str
    parameters: dict[str, str]
    trials: tuple[TrialRecord, ...]  # All of them, whatever their outcome.
    values: dict[str, dict[Seed, float]]  # By metric.
    failed: int
    not_run: int
    verified: bool  # A gate measured the values.
    rejected: bool

    @property
    def seeds(self) -> frozenset[int]:
        """Those that it was meant to run on."""
        return frozenset(trial.seed for trial in self.trials)

    def values_of(self, metric: str) -> list[float]:
        return list(self.values.get(metric, {}).values())


def arms_in(record: RunRecord, rejected: bool = False) -> list[Arm]:
    if not record.trials:
        return [_whole_run(record, rejected)]
    groups: dict[frozenset[tuple[str, str]], list[TrialRecord]] = {}
    for trial in record.trials:
        groups.setdefault(frozenset(trial.parameters.items()), []).append(trial)
    return [_arm_of(trials, record, rejected) for trials in groups.values()]


def metrics_in(arms: Iterable[Arm]) -> list[str]:
    """In the order in which the gates wrote them."""
    return list(dict.fromkeys(name for arm in arms for name in arm.values))


def telling_parameters(arms: Sequence[Arm]) -> list[str]:
    """Those that tell the arms apart."""
    names = dict.fromkeys(name for arm in arms for name in arm.parameters)
    return [name for name in names if len({arm.parameters.get(name) for arm in arms}) > 1]


def arm_names(arms: Sequence[Arm]) -> list[str]:
    """Each as short as it can be, and still differ from the others."""
    telling = telling_parameters(arms)
    has_several_tasks = len({arm.task_id for arm in arms}) > 1
    names = []
    for arm in arms:
        parts = _settings(arm.parameters, telling)
        if has_several_tasks or not parts:
            parts.insert(0, arm.task_id)
        names.append(", ".join(parts))
    return names


def _settings(parameters: Mapping[str, str], names: Iterable[str]) -> list[str]:
    return [f"{name}={parameters[name]}" for name in names if name in parameters]


def _arm_of(trials: list[TrialRecord], record: RunRecord, rejected: bool) -> Arm:
    values: dict[str, dict[Seed, float]] = {}
    for trial in trials:
        if trial.outcome == TrialOutcome.PASS:
            for name, value in trial.metrics.items():
                values.setdefault(name, {})[trial.seed] = float(value)
    outcomes = Counter(trial.outcome for trial in trials)
    return Arm(
        task_id=record.task_id,
        parameters=trials[0].parameters,
        trials=tuple(trials),
        values=values,
        failed=outcomes[TrialOutcome.FAIL],
        not_run=outcomes[TrialOutcome.NOT_RUN],
        verified=record.gate is not None,
        rejected=rejected,
    )


def _whole_run(record: RunRecord, rejected: bool) -> Arm:
    return Arm(
        task_id=record.task_id,
        parameters={},
        trials=(),
        values={name: {None: float(value)} for name, value in record.metrics.items()},
        failed=int(record.outcome == Outcome.FAIL),
        not_run=0,
        verified=record.gate is not None,
        rejected=rejected,
    )
