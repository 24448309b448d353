"""Draws arms with their intervals, or curves with their bands, sized for a paper."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatter, MaxNLocator

from harness.comparing.bands import band_of
from harness.comparing.curves import Curve
from harness.comparing.table import brief, shortfalls
from harness.comparing.trial_curves import ArmCurves
from harness.contract.arms import arm_names
from harness.contract.comparison import Comparison, MetricComparison
from harness.contract.problems import HarnessError

MAX_ARMS = 60
MAX_METRICS = 6
MAX_CURVES = 14

_WIDTH = 5.5  # Inches: the text's width at many conferences.
_LARGEST = 1e300  # An axis needs room beyond its values.
_LARGEST_FAILED = 1e200  # A logarithmic axis needs far more.
# Okabe and Ito's colours, which colour-blind readers can tell apart, without their yellow.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")  # So that a grey print can be read too.
_GREY = "#555555"
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "axes.axisbelow": True,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "lines.solid_capstyle": "butt",  # An interval ends where its line does.
    "legend.frameon": False,
    "text.parse_math": False,  # A parameter's value is text, whatever dollars it holds.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.hashsalt": "harness",  # With no date either, the same data give the same file.
}
_NO_DATE: dict[str, dict[str, Any]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw_arms(comparison: Comparison, kind: str) -> bytes:
    """A panel for each metric, and in it a row for each arm."""
    arms = comparison.arms
    metrics = comparison.metrics
    if not metrics:
        raise HarnessError("usage", "there are no metrics to plot", "try --curve COLUMN")
    _require_at_most(len(arms), MAX_ARMS, "arms", "--where")
    _require_at_most(len(metrics), MAX_METRICS, "metrics", "--metric")
    names = _labels(
        comparison, [max(each.means[i].n for each in metrics) for i in range(len(arms))]
    )
    columns = 2 if len(metrics) > 1 and max(map(len, names)) <= 30 else 1
    rows = -(-len(metrics) // columns)
    names = [textwrap.fill(name, 40) for name in names]
    row_height = 0.12 + 0.14 * max(name.count("\n") + 1 for name in names)
    with _styled():
        figure = _figure(height=rows * (0.55 + row_height * len(arms)) + 0.3)
        for index, metric in enumerate(metrics):
            axes = figure.add_subplot(rows, columns, index + 1)
            _draw_metric(axes, comparison, metric)
            axes.set_yticks(range(len(arms)), names if index % columns == 0 else [""] * len(arms))
        keys = {
            "one seed": Line2D([], [], **_seed_style()),
            "mean and 95% interval": Line2D([], [], color=_COLOURS[0], marker="o", markersize=4),
        }
        if any(metric.best is not None for metric in metrics):
            keys["clearly best"] = Line2D([], [], color=_COLOURS[1], marker="D", markersize=4)
        if len(arms) > 1:
            keys["baseline"] = Line2D([], [], **_baseline_style())
        figure.legend(list(keys.values()), list(keys), loc="outside lower center", ncols=len(keys))
        return _saved(figure, kind)


def draw_curves(comparison: Comparison, curves: ArmCurves, kind: str, log: bool = False) -> bytes:
    _require_at_most(len(comparison.arms), MAX_CURVES, "arms' curves", "--where")
    counts = [len(each) for each in curves.by_arm]
    names = _labels(comparison, counts)
    labels = [f"{name}, n = {count}" for name, count in zip(names, counts, strict=True)]
    labels = [textwrap.fill(label, 80) for label in labels]
    columns = max(1, min(3, 80 // (max(map(len, labels)) + 6)))
    with _styled():
        figure = _figure(height=3 + 0.17 * -(-len(labels) // columns))
        axes = figure.add_subplot()
        keys = [_draw_band(axes, each, place) for place, each in enumerate(curves.by_arm)]
        for place, failed in enumerate(curves.failed_by_arm):
            _draw_failed(axes, failed, place)
        if log:
            _require_positive(curves)
            axes.set_yscale("log")
            axes.yaxis.set_major_formatter(LogFormatter())  # The default needs mathematics.
            axes.yaxis.set_minor_formatter(LogFormatter(labelOnlyBase=False))
        axes.set_xlabel(curves.axis)
        axes.set_ylabel(brief(curves.column))
        axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
        axes.margins(x=0.01)
        axes.grid()
        note = "Mean over seeds, with a 95% interval. The trials' own word: no gate checked it."
        if any(len({max(curve.points) for curve in each}) > 1 for each in curves.by_arm):
            note += "\nThin lines are single seeds that went on after another had ended."
        if any(curves.failed_by_arm):
            note += "\nThin lines that end in a cross are failed trials, which are in no mean."
        axes.set_title(note, loc="left", fontsize=7, color=_GREY)
        figure.legend(keys, labels, loc="outside lower center", ncols=columns)
        return _saved(figure, kind)


def _draw_metric(axes: Axes, comparison: Comparison, metric: MetricComparison) -> None:
    for place, (arm, mean) in enumerate(zip(comparison.arms, metric.means, strict=True)):
        values = arm.values_of(metric.name)
        _require_drawable([*values, mean.low or 0, mean.high or 0])
        if mean.mean is None:
            middle = axes.get_yaxis_transform()
            axes.text(0.5, place, "no value", transform=middle, ha="center", va="center", c=_GREY)
            continue
        # Below the mean, and spread a little, so that equal values do not hide each other.
        heights = [place + 0.16 + 0.2 * index / len(values) for index in range(len(values))]
        axes.plot(values, heights, rasterized=len(values) > 500, **_seed_style())
        is_best = place == metric.best
        colour = _COLOURS[1] if is_best else _COLOURS[0]
        if mean.low is not None and mean.high is not None:
            axes.plot([mean.low, mean.high], [place, place], color=colour, linewidth=1.5)
        axes.plot(mean.mean, place, color=colour, marker="D" if is_best else "o", markersize=4)
        if place == comparison.baseline and len(comparison.arms) > 1:
            axes.axvline(mean.mean, zorder=1, **_baseline_style())
    label = brief(metric.name)
    if metric.best is not None:
        label += f" ({metric.direction} is better)"
    axes.set_xlabel(label)
    axes.set_ylim(len(comparison.arms) - 0.4, -0.5)
    axes.locator_params(axis="x", nbins=5, min_n_ticks=3)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def _draw_band(axes: Axes, curves: Sequence[Curve], place: int) -> Line2D:
    colour = _COLOURS[place % len(_COLOURS)]
    style: dict[str, Any] = {"color": colour, "linestyle": _DASHES[place % len(_DASHES)]}
    for curve in curves:
        _require_drawable([*curve.points, *curve.points.values()])
    band = band_of(curves) if curves else {}
    steps = list(band)
    marker = "o" if len(steps) == 1 else ""
    axes.plot(steps, [each.mean or 0 for each in band.values()], marker=marker, lw=1.3, **style)
    if len(curves) > 1:
        lows = [each.low or 0 for each in band.values()]
        highs = [each.high or 0 for each in band.values()]
        axes.fill_between(steps, lows, highs, color=colour, alpha=0.18, linewidth=0)
    for curve in curves:  # Where a seed goes on without the others, it is drawn alone.
        before = [step for step in curve.points if not steps or step <= steps[0]]
        after = [step for step in curve.points if steps and step >= steps[-1]]
        for alone in (before, after):
            if len(alone) > 1:
                values = [curve.points[step] for step in alone]
                axes.plot(alone, values, color=colour, linewidth=0.5, alpha=0.6)
    return Line2D([], [], linewidth=1.3, **style)


def _draw_failed(axes: Axes, curves: Sequence[Curve], place: int) -> None:
    colour = _COLOURS[place % len(_COLOURS)]
    for curve in curves:
        # On its way to infinity, a value may pass what an axis can hold.
        points = {x: y for x, y in curve.points.items() if max(abs(x), abs(y)) <= _LARGEST_FAILED}
        if points:
            values = list(points.values())
            axes.plot(list(points), values, color=colour, lw=0.5, marker="x", markevery=[-1], ms=4)


def _require_positive(curves: ArmCurves) -> None:
    for of_arm in (*curves.by_arm, *curves.failed_by_arm):
        if any(min(curve.points.values()) <= 0 for curve in of_arm):
            message = f"{brief(curves.column)} reaches zero or less, which --log cannot plot"
            raise HarnessError("usage", message, "leave out --log, or that arm with --where")


def _labels(comparison: Comparison, counts: Sequence[int]) -> list[str]:
    labels = []
    for arm, name, n in zip(comparison.arms, arm_names(comparison.arms), counts, strict=True):
        remarks = ", ".join(shortfalls(arm, n))
        label = ", ".join(map(brief, name.split(", ")))
        labels.append(f"{label} ({remarks})" if remarks else label)
    return labels


def _seed_style() -> dict[str, Any]:
    return {"linestyle": "", "marker": "o", "ms": 2.6, "mew": 0, "color": _GREY, "alpha": 0.65}


def _baseline_style() -> dict[str, Any]:
    return {"linestyle": (0, (3, 3)), "linewidth": 0.6, "color": _GREY}


def _require_at_most(count: int, most: int, what: str, flag: str) -> None:
    if count > most:
        message = f"a plot holds at most {most} {what}, and there are {count:,}"
        raise HarnessError("usage", message, f"choose some with {flag}")


def _require_drawable(values: Sequence[float]) -> None:
    if any(abs(value) > _LARGEST for value in values):
        message = f"a value over {_LARGEST:g} cannot be plotted"
        raise HarnessError("usage", message, "leave its arm out with --where")


@contextmanager
def _styled() -> Iterator[None]:
    """Whatever the user's own matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The picture shows that itself.
        yield


def _figure(height: float) -> Figure:
    return Figure(figsize=(_WIDTH, height), layout="constrained")


def _saved(figure: Figure, kind: str) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=300, metadata=_NO_DATE.get(kind))
    return picture.getvalue()
