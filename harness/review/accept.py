"""Accepts evidence: merges it, then commits the reviewer's compression of it."""

from dataclasses import dataclass

from harness.contract.problems import HarnessError
from harness.review.checks import review
from harness.review.findings import Judgement, record_finding
from harness.review.refresh import merged_with_base, refresh
from harness.review.run_in_review import RunInReview, load_run_in_review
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
    run = load_run_in_review(task_id, read_remote_state(project))
    _check_acceptable(run, judgement, force)
    pull = project.forge.find_pull_request(run.branch) if project.forge else None
    url = pull.url if pull else None
    # Tried in full first, so that a conflict or a mistyped verdict changes nothing.
    _, drafted = _draft(run, judgement, url)
    if dry_run:
        return Landed(drafted, run.remote_state.snapshot.base_branch, None)
    by_forge = bool(pull and pull.is_open and not run.is_settled)
    if project.forge and by_forge:
        project.forge.merge_pull_request(run.branch, refresh(run))

    def propose(remote_state: RemoteState) -> Proposal[Drafted]:
        current = load_run_in_review(task_id, remote_state)
        _require_not_rejected(current)
        if not current.is_settled and (by_forge or current.head != run.head):
            message = f"{run.branch} is not merged as it was reviewed"
            raise HarnessError("moved", message, "review it and accept it again")
        parent, now = _draft(current, judgement, url)
        commit = (
            commit_on_tip(remote_state, f"accept {run.task_id}", now.after, parent)
            if now.after
            else parent
        )
        body = f"Writes what {run.task_id} showed into canonical state."
        is_news = commit != remote_state.snapshot.tip
        return Proposal(
            commit if is_news else None, run.task_id, f"Accept {run.task_id}", body, now
        )

    return land(project, propose)


def _require_not_rejected(run: RunInReview) -> None:
    if run.remote_state.is_rejected(run.key):
        hint = f"`harness retry {run.task_id}` runs it afresh"
        raise HarnessError("rejected", f"{run.task_id} was rejected", hint)


def _check_acceptable(run: RunInReview, judgement: Judgement, force: bool) -> None:
    _require_not_rejected(run)
    if force:
        return
    if not run.is_settled and (blockers := review(run).blockers):
        hint = f"see `harness review {run.task_id}`; add --force if you accept that"
        raise HarnessError("finding", f"{run.task_id} is not as recorded: {blockers[0]}", hint)
    if run.record.outcome != "PASS" and {"SUPPORTED", "REJECTED"} & {*judgement.verdicts.values()}:
        message = f"{run.task_id} is {run.record.label}, which settles no hypothesis"
        raise HarnessError("finding", message, "accept it without that verdict, or add --force")


def _draft(run: RunInReview, judgement: Judgement, url: str | None) -> tuple[str, Drafted]:
    """The commit that holds the merged evidence, and the compression to put on top of it."""
    remote_state = run.remote_state
    parent = remote_state.snapshot.tip
    if not run.is_settled:
        parent = merged_with_base(run, f"harness: merge {run.task_id}")
    tree = remote_state.tree(parent)
    after = record_finding(tree, run.record, judgement, url)
    if errors := new_errors(remote_state, parent, after):
        first, *others = errors
        raise HarnessError("invalid", f"the base would be invalid: {first}", first.hint, others)
    before = {path: tree.read(path) or b"" for path in after}
    return parent, Drafted(run.task_id, before, after)
