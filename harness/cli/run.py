import typer

from harness.cli.options import DryRun, Json
from harness.cli.recovery import run_recovery
from harness.cli.worker import run_worker


def run(dry_run: DryRun = False, as_json: Json = False) -> None:
    """Run every queued task once, and deliver its evidence."""
    raise typer.Exit(run_worker(dry_run, as_json))


def recover(as_json: Json = False) -> None:
    """Deliver this machine's interrupted runs. Never starts an engine."""
    raise typer.Exit(run_recovery(as_json))
