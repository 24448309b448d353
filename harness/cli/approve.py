from harness import api
from harness.cli.current import current_project
from harness.cli.options import AsPullRequest, DryRun, Json, TaskId
from harness.cli.publish import report_publication


def approve(
    task_id: TaskId, as_pr: AsPullRequest = False, dry_run: DryRun = False, as_json: Json = False
) -> None:
    """Let a task that is held for human review run."""
    with current_project() as project:
        done = api.approve(project, task_id, dry_run=dry_run, as_pr=as_pr)
    report_publication(done, dry_run=dry_run, as_json=as_json)
