from typing import Annotated

import typer

from harness.cli.options import Json, current_project
from harness.cli.terminal import annotate, explain, say, say_json
from harness.review.refresh import CONFLICT, refresh_all
from harness.state.remote_state import read_remote_state
from harness.system.settings import under_actions


def refresh(
    task_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: all in review.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Merge the base into evidence branches that collide with it, so that they can be merged."""
    with current_project() as project:
        results = list(refresh_all(read_remote_state(project), task_id))
    for result in results:
        if result.why:
            explain("warning", result.why.message, result.why)
            if under_actions():
                annotate("warning", result.why.message, aside=True, title=result.state)
    # In a sweep, one branch's conflict is its reviewer's business, and no failure of the sweep.
    failed = any(each.why and (task_id or each.state != CONFLICT) for each in results)
    if as_json:
        say_json({"ok": not failed, "results": results})
    else:
        say(
            "\n".join(f"{each.task_id}: {each.state}" for each in results)
            or "Nothing is in review."
        )
    raise typer.Exit(int(failed))
