"""A comparison for programs and spreadsheets, with every digit."""

import csv
import io

from harness.contract.comparison import Comparison, MetricComparison
from harness.contract.estimates import CONFIDENCE, Gap
from harness.contract.spreadsheet import for_spreadsheet
from harness.system.escaping import plain

_COLUMNS = (
    "metric",
    "n",
    "mean",
    "sd",
    "low",
    "high",
    "baseline",
    "difference",
    "difference_low",
    "difference_high",
    "pairs",
    "clear",
    "best",
    "failed",
    "not_run",
    "verified",
    "rejected",
)


def as_json(comparison: Comparison) -> dict[str, object]:
    arms = [
        {
            "task_id": arm.task_id,
            "parameters": arm.parameters,
            "failed": arm.failed,
            "not_run": arm.not_run,
            "verified": arm.verified,
            "rejected": arm.rejected,
            "metrics": {metric.name: vars(metric.means[place]) for metric in comparison.metrics},
        }
        for place, arm in enumerate(comparison.arms)
    ]
    differences = [
        {
            "metric": metric.name,
            "arm": place,
            "baseline": comparison.baseline,
            "estimate": difference.gap.estimate,
            "low": difference.gap.low,
            "high": difference.gap.high,
            "paired": difference.gap.pairs > 0,
            "pairs": difference.gap.pairs,
            "p": difference.gap.p,
            "clear": difference.clear,
        }
        for metric in comparison.metrics
        for place, difference in metric.differences.items()
    ]
    return {
        "arms": arms,
        "differences": differences,
        "confidence": CONFIDENCE,
        "better": {metric.name: metric.direction for metric in comparison.metrics},
        "best": {metric.name: metric.best for metric in comparison.metrics},
        "warnings": list(comparison.warnings),
    }


def as_csv(comparison: Comparison) -> str:
    """A row for each metric and arm."""
    names = list(dict.fromkeys(name for arm in comparison.arms for name in arm.parameters))
    taken = {"task_id", *_COLUMNS}
    headings = [f"parameter.{name}" if name in taken else name for name in names]
    rows = [["task_id", *headings, *_COLUMNS]]
    # With no metric, the arms still get their rows, which count their failures.
    for metric in comparison.metrics or (None,):
        for place, arm in enumerate(comparison.arms):
            facts = _measured(comparison, metric, place) if metric else {}
            facts |= {"failed": arm.failed, "not_run": arm.not_run}
            facts |= {"verified": arm.verified, "rejected": arm.rejected}
            settings = [arm.parameters.get(name, "") for name in names]
            rows.append([arm.task_id, *settings, *(_cell(facts.get(key)) for key in _COLUMNS)])
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([for_spreadsheet(plain(cell)) for cell in row] for row in rows)
    return text.getvalue().removesuffix("\n")


def _measured(comparison: Comparison, metric: MetricComparison, place: int) -> dict[str, object]:
    difference = metric.differences.get(place)
    gap = difference.gap if difference else Gap(None)
    return vars(metric.means[place]) | {
        "metric": metric.name,
        "baseline": place == comparison.baseline,
        "difference": gap.estimate,
        "difference_low": gap.low,
        "difference_high": gap.high,
        "pairs": gap.pairs or None,
        "clear": difference.clear if difference else None,
        "best": place == metric.best,
    }


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value)
