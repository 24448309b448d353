"""The project and the terminal that a command was started in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import api
from harness.cli.terminal import keep_out
from harness.state.project import Project


def has_terminal() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def current_project(may_prompt: bool = True) -> Iterator[Project]:
    """With `may_prompt`, git may ask on the terminal for a login."""
    with api.open_project(Path.cwd(), interactive=may_prompt and has_terminal()) as project:
        keep_out(project.secrets)
        yield project
