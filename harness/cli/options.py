"""What the verbs share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from harness import api
from harness.cli.terminal import keep_out
from harness.state.project import Project

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would happen; change nothing.")]
AsPullRequest = Annotated[bool, typer.Option("--pr", help="Publish through a pull request.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="The task's ID.")]


def has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def current_project() -> Iterator[Project]:
    with api.open_project(Path.cwd(), interactive=has_terminal()) as project:
        keep_out(project.secrets)
        yield project
