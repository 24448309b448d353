from typing import Annotated

import typer

from harness.cli import options
from harness.cli.publish import publish_and_report
from harness.planning.retry import draft_retry
from harness.planning.spec import Draft, amended, make_spec
from harness.state.remote_state import RemoteState


def retry(
    task_id: options.TaskId,
    resume: Annotated[
        bool, typer.Option("--continue", help="Start from its files and checkpoints.")
    ] = False,
    note: Annotated[
        str | None, typer.Option(help="What to do differently; goes in the inbox.")
    ] = None,
    autonomy: options.Autonomy = None,
    wall_seconds: options.WallSeconds = None,
    cost_usd: options.CostUsd = None,
    as_pr: options.AsPullRequest = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
) -> None:
    """Publish a finished task again under a new ID, with an account of how it ended."""
    changes = make_spec(autonomy=autonomy, wall_seconds=wall_seconds, cost_usd=cost_usd)

    def make_draft(remote_state: RemoteState) -> Draft:
        return amended(draft_retry(task_id, remote_state, resume, note), changes)

    publish_and_report(make_draft, as_pr, dry_run, as_json)
