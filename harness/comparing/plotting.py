"""Compares runs, and plots their arms or their curves. Matplotlib is loaded only to draw."""

from dataclasses import replace
from pathlib import Path

from harness.comparing.runs import WhatToCompare, compare_runs, load_runs
from harness.comparing.trial_curves import NO_CURVE, find_curves
from harness.contract.arms import arms_in, metrics_in
from harness.contract.comparison import Comparison
from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError, nearest
from harness.state.remote_state import RemoteState
from harness.system.errors import require_extra

_KINDS = ("svg", "pdf", "png")


@frozen
class Plotted:
    comparison: Comparison
    warnings: tuple[str, ...] = ()  # About the plot alone.


def plot_runs(
    what: WhatToCompare, file: Path, column: str | None, remote_state: RemoteState, log: bool
) -> Plotted:
    """`column` is a curve's. So is a lone metric that no gate measured."""
    kind = file.suffix.lower().removeprefix(".")
    if kind not in _KINDS:
        message = f"cannot tell the kind of plot from the name {file}"
        raise HarnessError("usage", message, "end it in .svg, .pdf or .png")
    require_extra("plot")
    from harness.comparing.plots import draw_arms, draw_curves

    runs = load_runs(what.task_ids, remote_state)
    measured = metrics_in(arm for run in runs for arm in arms_in(run.record))
    guess = None
    if column is None and len(what.metrics) == 1 and what.metrics[0] not in measured:
        column = what.metrics[0]
        guess = nearest(column, measured)
        what = replace(what, metrics=())
    comparison = compare_runs(runs, what)
    if column is None and log:
        raise HarnessError("usage", "--log is for a plot of curves", "add --curve COLUMN")
    if column is None:
        _write(file, draw_arms(comparison, kind))
        return Plotted(comparison)
    try:
        curves = find_curves(column, comparison.arms, runs, remote_state)
    except HarnessError as error:
        if guess and error.code == NO_CURVE:
            error.hint = f"did you mean the metric {guess}? For a curve: {error.hint}"
        raise
    _write(file, draw_curves(comparison, curves, kind, log))
    return Plotted(comparison, curves.warnings)


def _write(file: Path, picture: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(picture)
