from typing import Annotated

import typer

from harness.cli.options import Json
from harness.cli.status_text import show_status


def status(
    task_id: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this task.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Old, settled tasks too.")] = False,
    as_json: Json = False,
) -> None:
    """Show where each task stands, and what to do about it."""
    show_status(task_id, everything, as_json)
