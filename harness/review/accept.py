"""Accepts evidence: merges it, then commits the reviewer's compression of it."""

from dataclasses import dataclass

from harness.contract.problems import HarnessError
from harness.review.checks import review
from harness.review.findings import Judgement, record_finding
from harness.review.refresh import merged_with_base, refresh
from harness.review.subject import RunInReview, load_subject
from harness.state.project import Project
from harness.state.proposals import Landed, Proposal, commit_on_tip, land
from harness.state.remote_state import RemoteState, read_remote_state
from harness.state.validation import new_errors


@dataclass(frozen=True)
class Drafted:
    task_id: str
    before: dict[str, bytes]
    after: dict[str, bytes]


def accept(
    task_id: str, project: Project, judgement: Judgement, force: bool, dry_run: bool
) -> Landed[Drafted]:
    subject = load_subject(task_id, read_remote_state(project))
    _check_acceptable(subject, judgement, force)
    pull = project.forge.find_pull_request(subject.branch) if project.forge else None
    url = pull.url if pull else None
    # Tried in full first, so that a conflict or a mistyped verdict changes nothing.
    _, drafted = _draft(subject, judgement, url)
    if dry_run:
        return Landed(drafted, subject.remote_state.snapshot.base_branch, None)
    by_forge = bool(pull and pull.is_open and not subject.is_settled)
    if project.forge and by_forge:
        project.forge.merge_pull_request(subject.branch, refresh(subject))

    def propose(remote_state: RemoteState) -> Proposal[Drafted]:
        current = load_subject(task_id, remote_state)
        _require_not_rejected(current)
        if not current.is_settled and (by_forge or current.head != subject.head):
            message = f"{subject.branch} is not merged as it was reviewed"
            raise HarnessError("moved", message, "review it and accept it again")
        parent, now = _draft(current, judgement, url)
        commit = (
            commit_on_tip(remote_state, f"accept {subject.task_id}", now.after, parent)
            if now.after
            else parent
        )
        body = f"Writes what {subject.task_id} showed into canonical state."
        is_news = commit != remote_state.snapshot.tip
        return Proposal(
            commit if is_news else None, subject.task_id, f"Accept {subject.task_id}", body, now
        )

    return land(project, propose)


def _require_not_rejected(subject: RunInReview) -> None:
    if subject.remote_state.is_rejected(subject.key):
        hint = f"`harness retry {subject.task_id}` runs it afresh"
        raise HarnessError("rejected", f"{subject.task_id} was rejected", hint)


def _check_acceptable(subject: RunInReview, judgement: Judgement, force: bool) -> None:
    _require_not_rejected(subject)
    if force:
        return
    if not subject.is_settled and (blockers := review(subject).blockers):
        hint = f"see `harness review {subject.task_id}`; add --force if you accept that"
        raise HarnessError("finding", f"{subject.task_id} is not as recorded: {blockers[0]}", hint)
    if subject.record.outcome != "PASS" and {"SUPPORTED", "REJECTED"} & {
        *judgement.verdicts.values()
    }:
        message = f"{subject.task_id} is {subject.record.label}, which settles no hypothesis"
        raise HarnessError("finding", message, "accept it without that verdict, or add --force")


def _draft(subject: RunInReview, judgement: Judgement, url: str | None) -> tuple[str, Drafted]:
    """The commit that holds the merged evidence, and the compression to put on top of it."""
    remote_state = subject.remote_state
    parent = remote_state.snapshot.tip
    if not subject.is_settled:
        parent = merged_with_base(subject, f"harness: merge {subject.task_id}")
    tree = remote_state.tree(parent)
    after = record_finding(tree, subject.record, judgement, url)
    if errors := new_errors(remote_state, parent, after):
        first, *others = errors
        raise HarnessError("invalid", f"the base would be invalid: {first}", first.hint, others)
    before = {path: tree.read(path) or b"" for path in after}
    return parent, Drafted(subject.task_id, before, after)
