"""The ways to publish a task. Where one takes `changes`, their options override the task's own."""

from pathlib import Path

from harness.contract.request import TaskRequest
from harness.planning import drafts
from harness.planning.publication import Publication, publish_draft
from harness.planning.spec import NO_CHANGES, read_spec, with_changes
from harness.state.project import Project
from harness.state.remote_state import RemoteState


def publish(
    project: Project, request: TaskRequest, *, dry_run: bool = False, as_pr: bool = False
) -> Publication:
    """Publishes a new task, under the next free ID unless it has one."""
    draft = drafts.draft_new(request)
    return publish_draft(project, lambda _: draft, dry_run=dry_run, as_pr=as_pr)


def publish_spec(
    project: Project,
    file: Path,
    changes: TaskRequest = NO_CHANGES,
    *,
    dry_run: bool = False,
    as_pr: bool = False,
) -> Publication:
    """Publishes the task in a YAML file."""
    request = with_changes(read_spec(file), changes)
    return publish(project, request, dry_run=dry_run, as_pr=as_pr)


def publish_inbox(
    project: Project,
    file: Path | None = None,
    changes: TaskRequest = NO_CHANGES,
    *,
    dry_run: bool = False,
    as_pr: bool = False,
) -> Publication:
    """Publishes an inbox that was written by hand: by default, the checkout's."""

    def make_draft(remote_state: RemoteState) -> drafts.Draft:
        return drafts.draft_from_inbox(file, remote_state).with_changes(changes)

    return publish_draft(project, make_draft, dry_run=dry_run, as_pr=as_pr)


def publish_again(
    project: Project,
    task_id: str,
    changes: TaskRequest = NO_CHANGES,
    *,
    dry_run: bool = False,
    as_pr: bool = False,
) -> Publication:
    """Publishes an unspent task again."""

    def make_draft(remote_state: RemoteState) -> drafts.Draft:
        return drafts.draft_again(task_id, remote_state).with_changes(changes)

    return publish_draft(project, make_draft, dry_run=dry_run, as_pr=as_pr)


def approve(
    project: Project, task_id: str, *, dry_run: bool = False, as_pr: bool = False
) -> Publication:
    """Publishes a task that is held for human review again, as one that may run."""

    def make_draft(remote_state: RemoteState) -> drafts.Draft:
        return drafts.draft_approval(task_id, remote_state)

    return publish_draft(project, make_draft, dry_run=dry_run, as_pr=as_pr)
