"""What stands under a comparison's tables: how to read them, and what they leave out."""

from collections.abc import Sequence

from harness.comparing.table import MetricTable, brief
from harness.contract.arms import telling_parameters
from harness.contract.comparison import Comparison, MetricComparison
from harness.contract.outcome import TrialOutcome
from harness.contract.problems import listed, shorten
from harness.contract.sweep import describe_trial
from harness.system.escaping import one_line

_NAMED = 5


def notes(comparison: Comparison, tables: Sequence[MetricTable]) -> list[str]:
    shown = comparison.metrics[: len(tables)]
    lines = [_cut(comparison, tables), shared_settings(comparison), method(comparison)]
    lines.append(_empty_baseline(comparison, shown))
    lines += [_verdict(metric) for metric in shown if _has_verdict(metric)]
    constant = [brief(metric.name) for metric in shown if _is_constant(metric)]
    if constant:
        lines.append(
            f"No seed changed {listed(constant, _NAMED)}, so the noise is unknown. "
            "Does the trial use its seed?"
        )
    if any(arm.trials and arm.failed and arm.values for arm in comparison.arms):
        lines.append("The means leave out failed trials, which may flatter their arms.")
    if any(arm.values and not arm.verified for arm in comparison.arms):
        lines.append("Unverified metrics are the trial's own word: no gate measured them.")
    if not comparison.metrics:
        lines.append("There are no metrics to compare.")
    return [line for line in lines if line]


def shared_settings(comparison: Comparison) -> str:
    """The parameters that get no column, since they never change."""
    telling = telling_parameters(comparison.arms)
    first = comparison.arms[0].parameters
    shared = [brief(f"{name}={value}") for name, value in first.items() if name not in telling]
    return f"With {listed(shared, most=10)} throughout." if shared else ""


def method(comparison: Comparison) -> str:
    gaps = [each.gap for metric in comparison.metrics for each in metric.differences.values()]
    gaps = [gap for gap in gaps if gap.low is not None]
    if not any(mean.n > 1 for metric in comparison.metrics for mean in metric.means):
        return "One value gives no interval." if comparison.metrics else ""
    text = "Means over seeds, with 95% t intervals."
    paired = sum(gap.pairs > 0 for gap in gaps)
    if gaps and paired == len(gaps):
        text += " Differences are paired by seed."
    elif paired:
        text += " Differences are paired where arms share their seeds, and otherwise Welch's."
    elif gaps:
        text += " Differences are Welch's."
    tests = sum(gap.p is not None for gap in gaps)
    if tests > 1:
        text += f" Clear ones survive Holm's correction for {tests:,} tests."
    return text


def failures(comparison: Comparison, most: int) -> list[str]:
    """Each reason for failing with its trials, and then how many did not run."""
    has_several_tasks = len({arm.task_id for arm in comparison.arms}) > 1
    by_reason: dict[str, list[str]] = {}
    for arm in comparison.arms:
        for trial in arm.trials:
            if trial.outcome != TrialOutcome.FAIL:
                continue
            name = describe_trial({k: brief(v) for k, v in trial.parameters.items()}, trial.seed)
            if has_several_tasks:
                name = f"{arm.task_id}, {name}"
            reason = one_line(trial.reason or "no reason was recorded")
            by_reason.setdefault(reason, []).append(shorten(name, 200))
    groups = list(by_reason.items())
    lines = [_failure(reason, names) for reason, names in groups[:most]]
    others = sum(len(names) for _, names in groups[most:])
    if others:
        lines.append(f"And {others:,} more failed; trials.csv lists every trial.")
    not_run = sum(arm.not_run for arm in comparison.arms)
    if not_run:
        lines.append(f"{not_run:,} {'trial' if not_run == 1 else 'trials'} did not run.")
    return lines


def _failure(reason: str, names: list[str]) -> str:
    places = "; ".join(names[:_NAMED])
    if len(names) > _NAMED:
        places += f"; and {len(names) - _NAMED:,} more"
    opening = "Failed" if len(names) == 1 else f"{len(names):,} failed"
    return f"{opening} at {places}: {shorten(reason, 200)}"


def _cut(comparison: Comparison, tables: Sequence[MetricTable]) -> str:
    parts = []
    if tables and tables[0].arms_left_out:
        arms = f"{len(tables[0].rows)} of {len(comparison.arms):,} arms"
        parts.append(f"{arms} (with the highest and the lowest)")
    if len(tables) < len(comparison.metrics):
        parts.append(f"{len(tables)} of {len(comparison.metrics):,} metrics")
    if not parts:
        return ""
    task_ids = " ".join(dict.fromkeys(arm.task_id for arm in comparison.arms))
    return f"Shortened to {' and '.join(parts)}. To see all: harness compare {task_ids}"


def _empty_baseline(comparison: Comparison, shown: Sequence[MetricComparison]) -> str:
    lacking = []
    for metric in shown:
        measured = [place for place, mean in enumerate(metric.means) if mean.n]
        if len(measured) > 1 and comparison.baseline not in measured:
            lacking.append(brief(metric.name))
    if not lacking:
        return ""
    return (
        f"The baseline has no {listed(lacking, _NAMED)}, so there are no differences. "
        "To choose another, give compare --baseline."
    )


def _verdict(metric: MetricComparison) -> str:
    name = brief(metric.name)
    if metric.direction is None:
        return f"To mark the best {name}, give compare --maximize or --minimize."
    why = "" if metric.direction_is_given else ", going by its name"
    text = f"A {metric.direction} {name} is better{why}."
    if metric.best is None:
        text += " No arm is clearly the best."
    return text


def _has_verdict(metric: MetricComparison) -> bool:
    was_tested = any(each.gap.p is not None for each in metric.differences.values())
    return was_tested or metric.best is not None


def _is_constant(metric: MetricComparison) -> bool:
    spreads = [mean.sd for mean in metric.means if mean.n > 1]
    return bool(spreads) and all(sd == 0 for sd in spreads)
