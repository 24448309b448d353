import re
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.options import Json
from harness.cli.research import Corpus, MaxCost, Model, load_env_file, note, require_budget_for
from harness.contract.problems import HarnessError
from harness.models import OPENAI_DEFAULT, check_model, choose_model, is_paid
from harness.models.meter import Meter
from harness.research import analyst
from harness.research.choices import Choices, choose_toolkit
from harness.toolkits import LOCAL, TOOLKITS, Setup, load_tools

Names = list[str] | None


def analyze(
    question: Annotated[str | None, typer.Argument(help="Or name one with --query.")] = None,
    query: Annotated[
        Names, typer.Option(metavar="ID", help="From the queries file, or all.")
    ] = None,
    toolkit: Annotated[
        Names, typer.Option(metavar="NAME", help=f"{', '.join(TOOLKITS)}, or all.")
    ] = None,
    repeats: Annotated[
        int | None,
        typer.Option(
            "--n", min=1, max=100, help="Complete runs to have of each. Those that exist count."
        ),
    ] = None,
    corpus: Corpus = None,
    model: Model = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: queries.yaml.")
    ] = None,
    runs: Annotated[Path, typer.Option(metavar="DIR", help="Where runs are kept.")] = Path("runs"),
    jobs: Annotated[int, typer.Option(min=1, max=64, help="Runs at once.")] = 4,
    max_cost: MaxCost = 2,
    max_requests: Annotated[int, typer.Option(min=1, help="To the model, in one run.")] = 50,
    python_seconds: Annotated[int, typer.Option(min=1, help="For one script.")] = 120,
    python_memory: Annotated[
        int, typer.Option(min=256, metavar="MB", help="For one script.")
    ] = 4096,
    replay: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="Only run a run's scripts again, and compare."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Answer data questions by computation, and trace each number. Exits 1 if a run fails."""
    analyst.check_machine()
    # Here, or every other verb would wait for these imports.
    from harness.cli import analysis_progress
    from harness.research.analyst import grid, python, record
    from harness.research.analyst.comparison import write_comparison
    from harness.research.analyst.queries import choose_queries

    if replay:
        raise typer.Exit(analysis_progress.show_replay(replay, as_json))
    load_env_file()
    asked, model = (
        choose_queries(question, _names(query), queries),
        choose_model(model, OPENAI_DEFAULT),
    )
    names = _toolkits(_names(toolkit), corpus, model)
    check_model(model)
    if is_paid(model) or names != [LOCAL]:
        require_budget_for("this run", max_cost)
    if LOCAL in names:
        load_tools(LOCAL, Setup(Meter(0), corpus))  # An unreadable corpus must make no run.
    if python.isolation() == python.SOCKET_GUARD:
        note("warning: without bubblewrap, only a socket guard holds back the model's code")
    options = record.Options(
        max_cost, max_requests, analyst.ScriptLimits(python_seconds, python_memory)
    )
    cells = [
        grid.Cell(q.id, Choices(q.question, model, name, corpus)) for q in asked for name in names
    ]
    with grid.planned(runs, cells, repeats or (1 if cells[1:] else None)) as plan:
        analysis_progress.follow(plan, options, jobs)
    raise typer.Exit(analysis_progress.show_results(plan, write_comparison(runs), as_json))


def _names(given: Names) -> list[str]:
    return [name for each in given or () for name in re.findall(r"[^\s,]+", each.lower())]


def _toolkits(names: list[str], corpus: Path | None, model: str) -> list[str]:
    chosen = []
    for name in sorted(TOOLKITS) if "all" in names else names or [""]:
        try:
            analyst.check_toolkit(
                name := choose_toolkit(name, corpus, analyst.DEFAULT_TOOLKIT), model
            )
            chosen.append(name)
        except HarnessError as error:
            if "all" not in names:
                raise
            note(f"skipping {name}: {error.message}")
    if not chosen:
        raise HarnessError(
            "no-key", "no toolkit can run", "set a key from .env.example, or give --corpus"
        )
    return list(dict.fromkeys(chosen))
