from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness import api
from harness.cli.current import current_project
from harness.cli.options import Json
from harness.cli.terminal import say, say_json
from harness.comparing.data import as_csv, as_json
from harness.comparing.latex import as_latex
from harness.comparing.runs import WhatToCompare
from harness.comparing.text import as_markdown_tables, as_text
from harness.contract.problems import HarnessError

Names = list[str] | None
Text = str | None


class TableFormat(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    LATEX = "latex"


def compare(
    task_ids: Annotated[list[str], typer.Argument(metavar="ID...", help="One run, or several.")],
    metric: Annotated[
        Names, typer.Option(metavar="M", help="Only this metric. Repeatable.")
    ] = None,
    baseline: Annotated[
        Text, typer.Option(metavar="SELECTOR", help="Such as kernel=rbf,c=1. Else the first arm.")
    ] = None,
    where: Annotated[Text, typer.Option(metavar="SELECTOR", help="Only these arms.")] = None,
    maximize: Annotated[Names, typer.Option(metavar="M", help="More of it is better.")] = None,
    minimize: Annotated[Names, typer.Option(metavar="M", help="Less of it is better.")] = None,
    form: Annotated[TableFormat, typer.Option("--format")] = TableFormat.TEXT,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw it, as .svg, .pdf or .png.")
    ] = None,
    curve: Annotated[
        Text, typer.Option(metavar="COLUMN", help="Plot this column of the trials' own logs.")
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Plot curves on a logarithmic axis.")] = False,
    wants_json: Json = False,
) -> None:
    """Compare arms and runs: means, 95% intervals, and differences from a baseline."""
    if curve is not None and plot is None:
        raise HarnessError("usage", "--curve needs a file to draw in", "add --plot curves.svg")
    if log and plot is None:
        raise HarnessError("usage", "--log needs a plot", "add --curve COLUMN --plot curves.svg")
    what = WhatToCompare(
        task_ids=task_ids,
        metrics=metric or (),
        baseline=baseline,
        where=where,
        maximize=maximize or (),
        minimize=minimize or (),
    )
    plot_warnings: tuple[str, ...] = ()
    with current_project() as project:
        if plot:
            plotted = api.plot_comparison(project, what, plot, curve=curve, log=log)
            comparison = plotted.comparison
            plot_warnings = plotted.warnings
        else:
            comparison = api.compare(project, what)
    if wants_json or form == TableFormat.JSON:
        say_json(as_json(comparison))
    elif form == TableFormat.CSV:
        say(as_csv(comparison))
    elif form == TableFormat.MARKDOWN:
        say(as_markdown_tables(comparison))
    elif form == TableFormat.LATEX:
        say(as_latex(comparison))
    else:
        say(as_text(comparison))
    for warning in (*comparison.warnings, *plot_warnings):
        say(f"warning: {warning}", aside=True)
    if plot:
        say(f"Wrote {plot}.", aside=True)
