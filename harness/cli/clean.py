from typing import Annotated

import typer

from harness import api
from harness.cli.current import current_project
from harness.cli.options import DryRun, Json
from harness.cli.terminal import count, say, say_json, table


def clean(
    task_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this task's.")] = None,
    dry_run: DryRun = False,
    as_json: Json = False,
) -> None:
    """Delete delivered workspaces with their withheld files, gates' logs, and spare checkouts."""
    with current_project() as project:
        workspaces = api.clean(project, task_id, dry_run=dry_run)
    if as_json:
        say_json({"ok": True, "dry_run": dry_run, "workspaces": workspaces})
        return
    rows = []
    for workspace in workspaces:
        size = f"{workspace.size_bytes / 1e6:,.1f} MB"
        rows.append((workspace.task_id, size, str(workspace.path)))
    for line in table(rows):
        say(line)
    verb = "Would delete" if dry_run else "Deleted"
    logs = sum(each.is_gate_log for each in workspaces)
    what = count(len(workspaces) - logs, "workspace")
    if logs:
        what += f" and {count(logs, 'gate log')}"
    say(f"{verb} {what}.")
