"""What the verbs share."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen; change nothing.")]
AsPullRequest = Annotated[bool, typer.Option("--pr", help="Publish through a pull request.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="The task's ID.")]
