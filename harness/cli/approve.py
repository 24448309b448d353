from harness.cli.options import AsPullRequest, DryRun, Json, TaskId
from harness.cli.publish import publish_and_report
from harness.planning.drafts import draft_approval


def approve(
    task_id: TaskId, as_pr: AsPullRequest = False, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Let a task that is held for human review run."""
    publish_and_report(
        lambda remote_state: draft_approval(task_id, remote_state), as_pr, dry_run, as_json
    )
