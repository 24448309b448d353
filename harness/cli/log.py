from typing import Annotated

import typer

from harness.cli.options import Json, current_project
from harness.cli.terminal import say, say_json, table
from harness.contract.problems import shorten
from harness.contract.record import RunRecord
from harness.planning.log import RunLog, all_records, read_run
from harness.run.engine_report import RECORDED_MARK
from harness.state.remote_state import read_remote_state


def log(
    task_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="One run, in full.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only this many of the newest.")] = None,
    as_json: Json = False,
) -> None:
    """List the runs, or show one run's outbox and log."""
    with current_project() as project:
        remote_state = read_remote_state(project)
        found = read_run(task_id, remote_state) if task_id else all_records(remote_state)[:limit]
    if as_json:
        say_json(found if isinstance(found, RunLog) else {"runs": found})
    elif isinstance(found, RunLog):
        outbox = (
            found.outbox.replace(f"{RECORDED_MARK}\n\n", "") or f"{task_id} is not delivered yet.\n"
        )
        workspace = f"\nIts workspace is still in {found.workspace}" if found.workspace else ""
        say(f"{outbox}\n{found.log.rstrip()}{workspace}")
    else:
        say("\n".join(table([_row(record) for record in found])) or "No run yet.")


def _row(record: RunRecord) -> tuple[str, ...]:
    metrics = record.gate.metrics if record.gate else {}
    return (
        record.times.recorded,
        record.task_id,
        record.label,
        shorten(record.title, 50),
        shorten(", ".join(f"{name}={value:g}" for name, value in metrics.items())),
    )
