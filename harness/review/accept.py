"""Accepts evidence: merges it, then commits what the reviewer says that it showed."""

import difflib

from harness.contract.frozen import frozen
from harness.contract.outcome import Outcome
from harness.contract.problems import HarnessError
from harness.contract.text import clean_text
from harness.review.checks import review
from harness.review.findings import Judgement, record_finding
from harness.review.landing import Landing, catch_up_checkout
from harness.review.refresh import merged_with_base, refresh
from harness.review.run_in_review import RunInReview, load_run_in_review
from harness.state.project import Project
from harness.state.proposals import Proposal, commit_on_tip, land
from harness.state.remote_state import RemoteState, read_remote_state
from harness.state.validation import new_errors


@frozen
class Acceptance:
    task_id: str
    diff: str  # Of the state files, in unified form. The run's own files are not in it.
    landing: Landing  # It has no commit after a dry run, or if the run was accepted already.


@frozen
class _StateUpdate:
    parent: str  # The commit that holds the merged evidence.
    files: dict[str, bytes]  # The state files to commit on top of it.
    originals: dict[str, bytes]  # The same files, as the parent has them.


def accept(
    project: Project, task_id: str, judgement: Judgement, *, force: bool, dry_run: bool
) -> Acceptance:
    reviewed = load_run_in_review(task_id, read_remote_state(project))
    _require_not_rejected(reviewed)
    if not force:
        _require_sound(reviewed, judgement)
    forge = project.forge
    pull = forge.find_pull_request(reviewed.branch) if forge else None
    url = pull.url if pull else None

    # Tried in full first, so that a conflict or a mistyped verdict changes nothing.
    trial = _draft_update(reviewed, judgement, url)
    if dry_run:
        nowhere = Landing(reviewed.remote_state.snapshot.base_branch)
        return Acceptance(reviewed.task_id, _diff(trial), nowhere)

    merged_by_forge = False
    if forge and pull and pull.is_open and not reviewed.is_settled:
        forge.merge_pull_request(reviewed.branch, refresh(reviewed))
        merged_by_forge = True

    def propose(remote_state: RemoteState) -> Proposal[_StateUpdate]:
        current = load_run_in_review(task_id, remote_state)
        _require_not_rejected(current)
        if not current.is_settled and (merged_by_forge or current.head != reviewed.head):
            message = f"{reviewed.branch} is not merged as it was reviewed"
            raise HarnessError("moved", message, "review it and accept it again")
        update = _draft_update(current, judgement, url)
        return _proposal(reviewed.task_id, update, remote_state)

    landed = land(project, propose)
    return Acceptance(reviewed.task_id, _diff(landed.payload), catch_up_checkout(landed, project))


def _require_not_rejected(run: RunInReview) -> None:
    if run.remote_state.is_rejected(run.key):
        hint = f"`harness retry {run.task_id}` runs it afresh"
        raise HarnessError("rejected", f"{run.task_id} was rejected", hint)


def _require_sound(run: RunInReview, judgement: Judgement) -> None:
    if not run.is_settled:
        blockers = review(run).blockers
        if blockers:
            message = f"{run.task_id} is not as recorded: {blockers[0]}"
            hint = f"see `harness review {run.task_id}`; add --force if you accept that"
            raise HarnessError("finding", message, hint)
    if judgement.settles_a_hypothesis and run.record.outcome != Outcome.PASS:
        message = f"{run.task_id} is {run.record.label}, which settles no hypothesis"
        raise HarnessError("finding", message, "accept it without that verdict, or add --force")


def _draft_update(run: RunInReview, judgement: Judgement, url: str | None) -> _StateUpdate:
    remote_state = run.remote_state
    parent = remote_state.snapshot.tip
    if not run.is_settled:
        parent = merged_with_base(run, f"harness: merge {run.task_id}")
    tree = remote_state.tree(parent)
    files = record_finding(tree, run.record, judgement, url)
    errors = new_errors(remote_state, parent, files)
    if errors:
        first, *others = errors
        raise HarnessError("invalid", f"the base would be invalid: {first}", first.hint, others)
    originals = {path: tree.read(path) or b"" for path in files}
    return _StateUpdate(parent=parent, files=files, originals=originals)


def _diff(update: _StateUpdate) -> str:
    lines: list[str] = []
    for path, data in update.files.items():
        old = clean_text(update.originals[path], "replace").split("\n")
        new = clean_text(data, "replace").split("\n")
        lines += difflib.unified_diff(old, new, fromfile=path, tofile=path, lineterm="", n=1)
    return "\n".join(lines)


def _proposal(
    task_id: str, update: _StateUpdate, remote_state: RemoteState
) -> Proposal[_StateUpdate]:
    commit = None
    if update.files:
        commit = commit_on_tip(remote_state, f"accept {task_id}", update.files, update.parent)
    elif update.parent != remote_state.snapshot.tip:
        commit = update.parent
    return Proposal(
        commit=commit,
        task_id=task_id,
        title=f"Accept {task_id}",
        body=f"Writes what {task_id} showed into canonical state.",
        payload=update,
    )
