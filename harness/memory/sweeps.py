"""The report's sweeps: each one's tables, with its intervals drawn on a common scale."""

from harness.comparing.notes import failures, notes
from harness.comparing.table import MetricTable, as_cells, metric_tables
from harness.comparing.text import EXCERPT
from harness.contract.comparison import MetricComparison, compare_run
from harness.contract.frozen import frozen
from harness.contract.record import RunRecord
from harness.memory.charts import share_of

BAR_WIDTH = 200

_MARGIN = 6


@frozen
class IntervalBar:
    low: float
    mean: float
    high: float
    is_best: bool


@frozen
class DrawnTable:
    headings: list[str]
    rows: list[tuple[list[str], IntervalBar | None]]


@frozen
class DrawnSweep:
    tables: list[DrawnTable]
    notes: list[str]


def draw_sweep(record: RunRecord) -> DrawnSweep:
    comparison = compare_run(record)
    tables = metric_tables(comparison, EXCERPT.metrics, EXCERPT.arms)
    drawn = []
    for table, metric in zip(tables, comparison.metrics, strict=False):
        headings, *cells = as_cells(table)
        drawn.append(DrawnTable(headings, list(zip(cells, _bars(table, metric), strict=True))))
    return DrawnSweep(drawn, notes(comparison, tables) + failures(comparison, EXCERPT.failures))


def _bars(table: MetricTable, metric: MetricComparison) -> list[IntervalBar | None]:
    means = [metric.means[row.place] for row in table.rows]
    ends = [end for each in means for end in (each.low, each.mean, each.high) if end is not None]

    def x(value: float) -> float:
        share = share_of(value, min(ends), max(ends))
        return round(_MARGIN + share * (BAR_WIDTH - 2 * _MARGIN), 1)

    bars: list[IntervalBar | None] = []
    for row, each in zip(table.rows, means, strict=True):
        if each.mean is None:
            bars.append(None)
        elif each.low is None or each.high is None:
            bars.append(IntervalBar(x(each.mean), x(each.mean), x(each.mean), row.is_best))
        else:
            bars.append(IntervalBar(x(each.low), x(each.mean), x(each.high), row.is_best))
    return bars
