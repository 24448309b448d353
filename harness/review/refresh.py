"""Merges the base into open evidence branches, so that each can still be merged with one click."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.backlog.states import TaskState
from harness.backlog.status import Backlog
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.delivery.announce import post_verdict
from harness.repository.remote import HEADS, Answer, Update
from harness.review.run_in_review import RunInReview, load_run_in_review
from harness.state.merge import merge
from harness.state.remote_state import RemoteState
from harness.state.validation import branch_errors

CONFLICT = "conflict"


@dataclass(frozen=True)
class Refreshed:
    task_id: str
    state: str  # refreshed, current, conflict or failed
    why: HarnessError | None = None


def refresh_all(remote_state: RemoteState, task_id: str | None) -> Iterator[Refreshed]:
    forge = remote_state.project.forge
    if task_id:
        runs = [load_run_in_review(task_id, remote_state)]
        if runs[0].is_settled or not runs[0].has_branch:
            raise HarnessError("not-open", f"{task_id} is not in review", "see `harness status`")
    else:
        waiting = (
            each.task_id
            for each in Backlog(remote_state).tasks
            if each.state == TaskState.IN_REVIEW
        )
        runs = [load_run_in_review(task_key(name), remote_state) for name in waiting]
    for run in runs:
        try:
            pull = forge.find_pull_request(run.branch) if forge and not task_id else None
            if pull is None or pull.is_open:
                state = "current" if refresh(run) == run.head else "refreshed"
                yield Refreshed(run.task_id, state)
        except HarnessError as error:
            yield Refreshed(run.task_id, CONFLICT if error.code == CONFLICT else "failed", error)


def merged_with_base(run: RunInReview, message: str) -> str:
    """The base is the first parent, so the queue's history stays on its own line."""
    remote_state = run.remote_state
    merged = merge(remote_state.project.mirror, remote_state.snapshot.tip, run.head, message)
    if merged.commit is None:
        changed = ", ".join(merged.conflicts[:5])
        hint = f"nothing was changed; merge the base into {run.branch} by hand, or retry the task"
        raise HarnessError(CONFLICT, f"{run.task_id} and the base both changed {changed}", hint)
    return merged.commit


def refresh(run: RunInReview) -> str:
    """Returns the branch's head. A branch that git could merge as it is stays untouched."""
    remote_state, project = run.remote_state, run.remote_state.project
    ours = set(run.after.changed_since(run.before))
    if ours.isdisjoint(remote_state.tip.changed_since(run.before)):
        return run.head
    commit = merged_with_base(run, f"harness: refresh {run.task_id}")
    push = project.remote.push_until_known(Update(HEADS + run.branch, commit, run.head))
    if push.answer != Answer.ACCEPTED:
        raise HarnessError("push", f"cannot push {run.branch}: {push.detail}", "try again")
    if project.forge:
        errors = branch_errors(
            remote_state.tip, remote_state.tree(commit), run.branch, project.index
        )
        post_verdict(commit, errors, project.forge, project)
    return commit
