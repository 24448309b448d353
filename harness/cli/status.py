from typing import Annotated

import typer

from harness.backlog.status import Backlog
from harness.cli.options import Json, current_project
from harness.cli.terminal import count, say, say_json, table
from harness.contract.ids import task_key
from harness.contract.problems import shorten
from harness.state.remote_state import read_remote_state
from harness.system.escaping import one_line

_SETTLED_SHOWN = 10


def status(
    task_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this task.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Old, settled tasks too.")] = False,
    as_json: Json = False,
) -> None:
    """Show where each task stands, and what to do about it."""
    with current_project() as project:
        remote_state = read_remote_state(project)
        tasks = [
            t
            for t in Backlog(remote_state).tasks
            if not task_id or task_key(t.task_id) == task_key(task_id)
        ]
        if task_id and not tasks:
            raise remote_state.unknown_task(task_id)
        paused = Backlog(remote_state).is_paused
    if as_json:
        listed = [{k: v for k, v in task._asdict().items() if k != "label"} for task in tasks]
        say_json(
            {"base_branch": remote_state.snapshot.base_branch, "paused": paused, "tasks": listed}
        )
        return
    settled = [index for index, task in enumerate(tasks) if task.state.is_settled]
    hidden = set(() if everything else settled[:-_SETTLED_SHOWN])
    shown = [task for index, task in enumerate(tasks) if index not in hidden]
    rows = [
        (task.task_id or "?", task.state, task.label, shorten(task.title, 60)) for task in shown
    ]
    lines = [f"({count(len(hidden), 'older task')} not shown; use --all)"] if hidden else []
    for task, row in zip(shown, table(rows), strict=True):
        lines.append(row)
        if task_id or not task.state.is_settled:
            lines += [
                f"    {one_line(text)}"
                for text in (task.reason, task.hint and f"next: {task.hint}")
                if text
            ]
    if paused:
        lines.append("The project is paused.")
    say(
        "\n".join(lines)
        or 'No task yet. Publish one with `harness publish "OBJECTIVE" --command ...`.'
    )
