"""A comparison for a terminal, and as Markdown."""

from collections.abc import Callable
from typing import NamedTuple

from harness.comparing.notes import failures, notes
from harness.comparing.table import aligned, as_cells, metric_tables
from harness.contract.comparison import Comparison
from harness.system.escaping import as_markdown


class Extent(NamedTuple):
    """The most to show. The notes say what was left out."""

    metrics: int | None
    arms: int | None
    failures: int


WHOLE = Extent(metrics=None, arms=None, failures=20)
EXCERPT = Extent(metrics=4, arms=20, failures=5)  # Where the table is one part of a page.

_EXCERPT_BYTES = 10_000


def as_text(comparison: Comparison, extent: Extent = WHOLE) -> str:
    tables = metric_tables(comparison, extent.metrics, extent.arms)
    blocks = [["  ".join(row).rstrip() for row in aligned(as_cells(table))] for table in tables]
    blocks.append(notes(comparison, tables) + failures(comparison, extent.failures))
    return "\n\n".join("\n".join(lines) for lines in blocks)


def as_markdown_tables(
    comparison: Comparison, extent: Extent = WHOLE, tidy: Callable[[str], str] = str
) -> str:
    """`tidy` is applied to each text before it is escaped."""

    def escaped(text: str) -> str:
        return as_markdown(tidy(text)).replace("$", r"\$")  # Two of those enclose mathematics.

    tables = metric_tables(comparison, extent.metrics, extent.arms)
    blocks = []
    for table in tables:
        # An interval's brackets are plain text to Markdown, and read better without backslashes.
        bounds = {each for row in table.rows for each in (row.interval, row.difference_interval)}
        intervals = {f"[{', '.join(each)}]" for each in bounds if each}
        cells = [
            [cell if cell in intervals else escaped(cell) for cell in row]
            for row in as_cells(table)
        ]
        headings, *rows = aligned(cells, least_width=3)
        rule = ["-" * len(heading) for heading in headings]
        blocks.append([f"| {' | '.join(row)} |" for row in (headings, rule, *rows)])
    lines = [f"Warning: {warning}." for warning in comparison.warnings]
    lines += notes(comparison, tables) + failures(comparison, extent.failures)
    blocks.append([f"- {escaped(line)}" for line in lines])
    return "\n\n".join("\n".join(lines) for lines in blocks)


def markdown_excerpt(comparison: Comparison, tidy: Callable[[str], str] = str) -> str:
    """Small enough to lead a pull request, or an entry of the ledger."""
    for extent in (EXCERPT, Extent(2, 20, 5), Extent(1, 20, 5), Extent(1, 8, 3), Extent(1, 3, 1)):
        text = as_markdown_tables(comparison, extent, tidy)
        if len(text.encode()) <= _EXCERPT_BYTES:
            return text
    return as_markdown_tables(comparison, Extent(0, 0, 1), tidy)
