import typer

from harness.cli.terminal import say
from harness.engines import import_engine


def engine(name: str) -> None:
    """Run an engine that is written in Python. The worker calls this, inside the sandbox."""
    from harness.engines.assignment import read_assignment
    from harness.models.interrupts import run_interruptibly

    assignment = read_assignment()
    exit_code = run_interruptibly(import_engine(name).run(assignment, say))
    raise typer.Exit(exit_code)
