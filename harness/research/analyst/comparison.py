"""Each query's findings side by side, across toolkits and repeats."""

import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.contract.markdown import fold_name
from harness.contract.problems import HarnessError, shorten
from harness.research.analyst import COMPLETE, FINDINGS
from harness.research.analyst.grid import run_folders
from harness.research.analyst.numbers import quantity
from harness.research.analyst.reporting import markdown_table, shown_value, tally
from harness.research.analyst.tracing import Finding
from harness.system.disk import write_atomically
from harness.system.escaping import as_markdown
from harness.toolkits.local.tables import write_csv

COMPARISON = "comparison.md"

_RUN_COLUMNS = ("query", "toolkit", "run", "model", "cost_usd", "wall_seconds")
_FINDING_COLUMNS = ("name", "value", "unit", "status", "where", "source_url", "source_retrieved")


@dataclass(frozen=True)
class _Run:
    meta: dict[str, Any]
    findings: list[Finding]

    @property
    def column(self) -> str:
        return f"{self.meta['toolkit']}, {self.meta['model']}"


def write_comparison(root: Path) -> Path:
    """Of all the runs under `root`. Runs of a query whose wording changed are kept apart."""
    questions: dict[tuple[str, str], list[_Run]] = {}
    for run in _read_runs(root):
        questions.setdefault((run.meta["query"], run.meta["question"]), []).append(run)
    parts = ["# Comparison", "Agreement does not make an answer right, and one run shows little."]
    rows: list[Sequence[object]] = [(*_RUN_COLUMNS, *_FINDING_COLUMNS)]
    for (query, question), runs in questions.items():
        parts += [
            f"## {as_markdown(query)}",
            as_markdown(shorten(question, 500)),
            _effort(runs),
            _findings(runs),
        ]
        for run in runs:
            shown = (each | {"value": shown_value(each)} for each in run.findings)
            rows += [
                [*map(run.meta.get, _RUN_COLUMNS), *map(each.get, _FINDING_COLUMNS)]
                for each in shown
            ]
    write_atomically(root / "comparison.csv", write_csv(rows).encode(errors="replace"))
    write_atomically(root / COMPARISON, ("\n\n".join(parts) + "\n").encode(errors="replace"))
    return root / COMPARISON


def _read_runs(root: Path) -> Iterator[_Run]:
    for folder in (each for parent in sorted(root.glob("*/*/")) for each in run_folders(parent)):
        if (meta := folder.meta()).keys() >= {
            "query",
            "question",
            "toolkit",
            "model",
            "wall_seconds",
        }:
            findings = []
            with suppress(HarnessError, TypeError, KeyError):
                findings = [
                    {key: each[key] for key in _FINDING_COLUMNS} for each in folder.read(FINDINGS)
                ]
            yield _Run(meta | {"run": folder.path.name}, findings)


def _effort(runs: Sequence[_Run]) -> str:
    rows = []
    for column in dict.fromkeys(run.column for run in runs):
        own = [run for run in runs if run.column == column]
        whole = [run.meta for run in own if run.meta["status"] == COMPLETE]
        costs = [meta["cost_usd"] for meta in whole if meta["cost_usd"] is not None]
        unpriced = sorted({name for meta in whole for name in meta["unpriced"]})
        cost = _range(costs, ".4f") + (
            f", without {', '.join(unpriced)}" if costs and unpriced else ""
        )
        seconds = _range([meta["wall_seconds"] for meta in whole], ".1f")
        marks = tally([finding for run in own for finding in run.findings])
        rows.append((column, f"{len(whole)} of {len(own)}", cost, seconds, marks))
    return markdown_table(
        ("Toolkit and model", "Complete", "USD a run", "Seconds", "Findings"), rows
    )


def _range(values: Sequence[float], form: str) -> str:
    if not values:
        return "unknown"
    low, middle, high = (
        format(each, form) for each in (min(values), statistics.median(values), max(values))
    )
    return middle if low == high else f"{middle} ({low} to {high})"


def _findings(runs: Sequence[_Run]) -> str:
    columns = list(dict.fromkeys(run.column for run in runs))
    named: dict[str, list[tuple[str, Finding]]] = {}
    for run in runs:
        for finding in run.findings:
            named.setdefault(fold_name(finding["name"]), []).append((run.column, finding))
    rows = [
        (
            found[0][1]["name"],
            *(
                "; ".join(_cell(each) for owner, each in found if owner == column)
                for column in columns
            ),
            _spread([each for _, each in found]),
        )
        for found in named.values()
    ]
    return markdown_table(("Finding", *columns, "Spread"), rows)


def _cell(finding: Finding) -> str:
    return f"{shown_value(finding)} {finding['unit']} ({finding['status']})"


def _spread(findings: Sequence[Finding]) -> str:
    if len(findings) == 1:
        return "one value"
    amounts = [found for each in findings if (found := quantity(shown_value(each), each["unit"]))]
    if len(amounts) < len(findings):
        answers = {fold_name(shown_value(each)) for each in findings}
        return "none" if len(answers) == 1 else f"{len(answers)} different answers"
    values, units = [each.value for each in amounts], {each.unit for each in amounts}
    if min(values) == max(values):
        return "none" if len(units) == 1 else "none, but the units differ"
    return (
        f"{min(values):.6g} to {max(values):.6g}{'' if len(units) == 1 else ', in different units'}"
    )
