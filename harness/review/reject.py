"""Rejects evidence: its record and the reason reach the base branch, and its work does not."""

from harness.contract import paths
from harness.contract.problems import HarnessError
from harness.repository.mirror import Edit
from harness.review.editing import StateFile, as_quoted_value, entry_text
from harness.review.run_in_review import RunInReview, load_run_in_review
from harness.state.project import Project
from harness.state.proposals import Landed, Proposal, commit_on_tip, land
from harness.state.remote_state import RemoteState
from harness.state.validation import new_errors
from harness.system.escaping import for_forge, quoted


def reject(task_id: str, reason: str, ruled_out: bool, project: Project) -> Landed[str]:
    """The payload is the task's ID, as it is spelt."""
    if not reason.strip() or project.secrets.found_in(reason.encode(errors="replace")):
        raise HarnessError(
            "usage", "a rejection needs a reason, with no secret in it", "give --reason"
        )

    def propose(remote_state: RemoteState) -> Proposal[str]:
        run = load_run_in_review(task_id, remote_state)
        name, commit = run.task_id, None
        if run.is_settled and not remote_state.is_rejected(run.key):
            hint = f"revert its files by hand, and say why in {paths.FAILURES}"
            raise HarnessError("merged", f"{name} is already merged", hint)
        if not run.is_settled:
            commit = commit_on_tip(remote_state, f"reject {name}", _edits(run, reason, ruled_out))
            for problem in new_errors(remote_state, commit):
                raise HarnessError("invalid", f"the base would be invalid: {problem}", problem.hint)
        return Proposal(commit, name, f"Reject {name}", for_forge(quoted(reason)), name)

    landed = land(project, propose)
    if project.forge:
        comment = f"Rejected.\n\n{for_forge(quoted(reason))}"
        project.forge.close_pull_request(paths.work_branch(landed.payload), comment)
    return landed


def _edits(run: RunInReview, reason: str, ruled_out: bool) -> dict[str, Edit]:
    remote_state, record = run.remote_state, run.record
    delivered = remote_state.tree(run.run_commit or run.head)
    # The branch also holds the records of the runs that it continues, whose work falls with it.
    edits: dict[str, Edit] = {
        path: delivered.entry(path)
        for path in delivered.changed_since(remote_state.tip, paths.RUNS)
        if delivered.entry(path)
        and not remote_state.tip.entry(f"{paths.RUNS}/{paths.record_folder(path)}")
    }
    tasks = sorted(set(filter(None, map(paths.record_folder, edits))))
    failures = StateFile(remote_state.tip, paths.FAILURES)
    name = failures.next_id("F")
    labels = {
        "Status": "RULED_OUT" if ruled_out else "FAILED",
        "Tasks": ", ".join(tasks),
        "Review": f"rejected; the run itself was {record.label}",
    }
    heading = f"## {name} — Rejected: {as_quoted_value(record.title or run.task_id)}"
    failures.append_to((), entry_text(heading, labels, quoted(reason).replace("<!--", "<! --")))
    note = f"# Rejected\n\nSee {name} in {paths.FAILURES}.\n\n{quoted(reason)}\n".encode(
        errors="replace"
    )
    return edits | {paths.FAILURES: failures.data} | {paths.rejection_path(t): note for t in tasks}
