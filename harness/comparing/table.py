"""A comparison as rows of text. Each format sets these same rows in its own way."""

from harness.contract.arms import Arm, telling_parameters
from harness.contract.comparison import Comparison, MetricComparison
from harness.contract.digits import decimals_for, evened, written
from harness.contract.frozen import frozen
from harness.contract.problems import shorten
from harness.system.escaping import one_line

_NAME_CHARACTERS = 60

Bounds = tuple[str, str] | None


@frozen
class ArmRow:
    place: int  # Of its arm, in the comparison.
    names: tuple[str, ...]
    n: int
    mean: str
    sd: str
    interval: Bounds
    difference: str
    difference_interval: Bounds
    is_baseline: bool
    is_clear: bool
    is_best: bool
    remarks: tuple[str, ...]


@frozen
class MetricTable:
    metric: str
    name_columns: tuple[str, ...]
    rows: tuple[ArmRow, ...]
    arms_left_out: int


def metric_tables(
    comparison: Comparison, most_metrics: int | None = None, most_arms: int | None = None
) -> list[MetricTable]:
    return [_table(comparison, metric, most_arms) for metric in comparison.metrics[:most_metrics]]


def as_cells(table: MetricTable) -> list[list[str]]:
    """The headings, then each row. A column with nothing in it is left out."""
    lines = [[*table.name_columns, "n", table.metric, "sd", "95% interval"]]
    lines[0] += ["difference", "95% interval", ""]
    for row in table.rows:
        marks = {"clear": row.is_clear, "best": row.is_best}
        remarks = [*(word for word, applies in marks.items() if applies), *row.remarks]
        line = [*row.names, str(row.n), row.mean, row.sd, _bracketed(row.interval)]
        line.append("baseline" if row.is_baseline else row.difference)
        line += [_bracketed(row.difference_interval), ", ".join(remarks)]
        lines.append(line)
    columns = [column for column in zip(*lines, strict=True) if any(column[1:])]
    return [list(line) for line in zip(*columns, strict=True)]


def aligned(cells: list[list[str]], least_width: int = 0) -> list[list[str]]:
    widths = [max(least_width, *map(len, column)) for column in zip(*cells, strict=True)]
    return [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]


def brief(name: str) -> str:
    """Cut in the middle, since long values such as paths tend to differ at one end."""
    name = one_line(name)
    if len(name) <= _NAME_CHARACTERS:
        return name
    half = _NAME_CHARACTERS // 2
    return shorten(name, half) + name[-half:]


def _bracketed(bounds: Bounds) -> str:
    return f"[{', '.join(bounds)}]" if bounds else ""


def _table(comparison: Comparison, metric: MetricComparison, most_arms: int | None) -> MetricTable:
    arms = comparison.arms
    places = _places_shown(comparison, metric, most_arms)
    parameters = telling_parameters(arms)
    shows_tasks = not parameters or len({arm.task_id for arm in arms}) > 1
    means = [metric.means[place] for place in places]
    differences = [metric.differences.get(place) for place in places]
    gaps = [each.gap if each else None for each in differences]
    of_means = evened([decimals_for(each.low, each.high) for each in means])
    of_gaps = evened([decimals_for(each.low, each.high) if each else None for each in gaps])
    rows = []
    for index, place in enumerate(places):
        arm = arms[place]
        mean = means[index]
        gap = gaps[index]
        own_decimals = of_means[index]
        gap_decimals = of_gaps[index]
        names = [brief(arm.parameters.get(name, "")) for name in parameters]
        if shows_tasks:
            names.insert(0, arm.task_id)
        row = ArmRow(
            place=place,
            names=tuple(names),
            n=mean.n,
            mean=written(mean.mean, own_decimals),
            sd=written(mean.sd, own_decimals),
            interval=_bounds(mean.low, mean.high, own_decimals),
            difference=written(gap.estimate, gap_decimals, signed=True) if gap else "",
            difference_interval=_bounds(gap.low, gap.high, gap_decimals) if gap else None,
            is_baseline=place == comparison.baseline and bool(metric.differences),
            is_clear=gap is not None and metric.differences[place].clear,
            is_best=place == metric.best,
            remarks=tuple(_remarks(comparison, metric, place)),
        )
        rows.append(row)
    columns = ["task", *parameters] if shows_tasks else parameters
    return MetricTable(
        metric=brief(metric.name),
        name_columns=tuple(map(brief, columns)),
        rows=tuple(rows),
        arms_left_out=len(arms) - len(rows),
    )


def _places_shown(comparison: Comparison, metric: MetricComparison, most: int | None) -> list[int]:
    """If not all fit: the baseline, the highest and the lowest, and then the first."""
    places = list(range(len(comparison.arms)))
    if most is None or len(places) <= most:
        return places
    known = {place: each.mean for place, each in enumerate(metric.means) if each.mean is not None}
    ranked = sorted(known, key=known.__getitem__)
    wanted = dict.fromkeys([comparison.baseline, *ranked[:1], *ranked[-1:], *places])
    return sorted(list(wanted)[:most])


def _bounds(low: float | None, high: float | None, decimals: int | None) -> Bounds:
    if low is None:
        return None
    return written(low, decimals), written(high, decimals)


def _remarks(comparison: Comparison, metric: MetricComparison, place: int) -> list[str]:
    arm = comparison.arms[place]
    n = metric.means[place].n
    remarks = shortfalls(arm, n)
    difference = metric.differences.get(place)
    pairs = difference.gap.pairs if difference else 0
    if pairs and pairs < max(n, metric.means[comparison.baseline].n):
        remarks.append(f"{pairs:,} pairs")
    return remarks


def shortfalls(arm: Arm, n: int) -> list[str]:
    """What a reader must know of an arm that has `n` values of some metric."""
    remarks = []
    if arm.failed:
        remarks.append(f"{arm.failed:,} failed" if arm.trials else "failed")
    if arm.not_run:
        remarks.append(f"{arm.not_run:,} not run")
    lacking = len(arm.trials) - arm.failed - arm.not_run - n
    if lacking > 0:
        remarks.append(f"{lacking:,} without this metric")
    if arm.rejected:
        remarks.append("rejected")
    if n and not arm.verified:
        remarks.append("unverified")
    return remarks
