from collections.abc import Sequence
from typing import Annotated

import typer

from harness import api
from harness.cli.current import current_project
from harness.cli.options import Json
from harness.cli.terminal import say, say_json, table
from harness.contract.problems import shorten
from harness.planning.log import ListedRun, RunLog


def log(
    task_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="One run, in full.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many of the newest.")] = None,
    as_json: Json = False,
) -> None:
    """List the runs, or show one run's outbox and log."""
    with current_project() as project:
        if task_id and as_json:
            say_json(api.read_run(project, task_id))
        elif task_id:
            _show_run(api.read_run(project, task_id))
        elif as_json:
            say_json({"runs": api.read_records(project, limit=limit)})
        else:
            _show_list(api.list_runs(project, limit=limit))


def _show_run(run: RunLog) -> None:
    from harness.run.engine_report import RECORDED_MARK

    outbox = run.outbox.replace(f"{RECORDED_MARK}\n\n", "")
    say(outbox or f"{run.task_id} is not delivered yet.\n")
    say(run.log.rstrip())
    if run.workspace:
        say(f"Its workspace is still in {run.workspace}")


def _show_list(runs: Sequence[ListedRun]) -> None:
    rows = []
    for run in runs:
        metrics = ", ".join([f"{name}={value:g}" for name, value in run.metrics.items()])
        title = shorten(run.title, 50)
        rows.append((run.recorded_at, run.task_id, run.label, title, shorten(metrics)))
    say("\n".join(table(rows)) or "No run yet.")
