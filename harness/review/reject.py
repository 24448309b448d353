"""Rejects evidence: its record and the reason reach the base branch, and its work does not."""

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError
from harness.repository.mirror import Edit
from harness.review.failures import Objection, record_rejection
from harness.review.landing import Landing, catch_up_checkout
from harness.review.run_in_review import RunInReview, load_run_in_review
from harness.state.project import Project
from harness.state.proposals import Proposal, commit_on_tip, land
from harness.state.remote_state import RemoteState
from harness.state.validation import new_errors
from harness.system.escaping import for_forge, quoted


@frozen
class Rejection:
    task_id: str
    landing: Landing  # It has no commit if the run was rejected already.


def reject(project: Project, task_id: str, reason: str, *, ruled_out: bool) -> Rejection:
    if not reason.strip() or project.secrets.found_in(reason.encode(errors="replace")):
        message = "a rejection needs a reason, with no secret in it"
        raise HarnessError("usage", message, "give --reason")
    reason_for_forge = for_forge(quoted(reason))

    def propose(remote_state: RemoteState) -> Proposal[RunInReview]:
        run = load_run_in_review(task_id, remote_state)
        commit = None
        if not run.is_settled:
            commit = _commit_rejection(run, reason, ruled_out)
        elif not remote_state.is_rejected(run.key):
            hint = f"revert its files by hand, and say why in {paths.FAILURES}"
            raise HarnessError("merged", f"{run.task_id} is already merged", hint)
        return Proposal(
            commit=commit,
            task_id=run.task_id,
            title=f"Reject {run.task_id}",
            body=reason_for_forge,
            payload=run,
        )

    landed = land(project, propose)
    rejected = landed.payload
    if project.forge:
        project.forge.close_pull_request(rejected.branch, f"Rejected.\n\n{reason_for_forge}")
    return Rejection(rejected.task_id, catch_up_checkout(landed, project))


def _commit_rejection(run: RunInReview, reason: str, ruled_out: bool) -> str:
    commit = commit_on_tip(
        run.remote_state, f"reject {run.task_id}", _edits(run, reason, ruled_out)
    )
    errors = new_errors(run.remote_state, commit)
    if errors:
        raise HarnessError("invalid", f"the base would be invalid: {errors[0]}", errors[0].hint)
    return commit


def _edits(run: RunInReview, reason: str, ruled_out: bool) -> dict[str, Edit]:
    edits = _records_to_keep(run)
    folders = {paths.record_folder(path) for path in edits}
    task_ids = sorted(folder for folder in folders if folder)

    objection = Objection(reason, ruled_out)
    draft = record_rejection(run.remote_state.tip, run.record, objection, task_ids)
    edits.update(draft.files)

    note = f"# Rejected\n\nSee {draft.failure_id} in {paths.FAILURES}.\n\n{objection.quotation}\n"
    for task_id in task_ids:
        edits[paths.rejection_path(task_id)] = note.encode(errors="replace")
    return edits


def _records_to_keep(run: RunInReview) -> dict[str, Edit]:
    """The branch also holds the records of the runs that it continues, whose work falls with it."""
    tip = run.remote_state.tip
    delivered = run.remote_state.tree(run.run_commit or run.head)
    edits: dict[str, Edit] = {}
    for path in delivered.changed_since(tip, paths.RUNS):
        entry = delivered.entry(path)
        is_on_base = tip.entry(f"{paths.RUNS}/{paths.record_folder(path)}") is not None
        if entry and not is_on_base:
            edits[path] = entry
    return edits
