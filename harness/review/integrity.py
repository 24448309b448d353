"""Is this what the dispatcher ran and recorded? Everything is read from git; nothing is run."""

from collections.abc import Iterator
from hashlib import sha256

from harness.contract import paths
from harness.contract.trees import SYMLINK
from harness.review.run_in_review import RunInReview
from harness.state.merge import merge
from harness.state.validation import branch_errors, not_already_in


def integrity_faults(run: RunInReview) -> list[str]:
    index = run.remote_state.project.index
    errors = branch_errors(run.before, run.after, run.branch, index)
    invalid = (f"the validator finds {each}" for each in not_already_in(run.before, errors, index))
    return [*_claim_faults(run), *_file_faults(run), *invalid]


def _claim_faults(run: RunInReview) -> Iterator[str]:
    record, remote_state = run.record, run.remote_state
    if (claim := remote_state.claims([run.key]).get(run.key)) is None:
        yield "the remote has no claim for this task"
    elif claim.attempt_id != record.attempt_id:
        yield "the record is not from the attempt that claimed the task"
    elif claim.task_commit != record.commits.task:
        yield "the record names another publishing commit than the claim does"
    on_base = remote_state.evidence(run.key)
    if run.is_settled and (on_base is None or on_base.record != record):
        yield "the record on the base branch is not the one that the dispatcher wrote"


def _file_faults(run: RunInReview) -> Iterator[str]:
    if run.run_commit is None:
        yield "the run's own commits are not on the remote, so its files cannot be checked"
        return
    remote_state, mirror = run.remote_state, run.remote_state.project.mirror
    work = run.record.commits.work or ""
    is_ours = mirror.has(work) and mirror.is_ancestor(work, run.run_commit)
    delivered = remote_state.tree(work if is_ours else run.run_commit)
    for file in run.record.files:
        mode, blob = delivered.entry(file.path) or ("", "")
        is_link = mode == SYMLINK  # Its content is its target.
        actual = sha256(mirror.objects.read(blob) or b"").hexdigest() if is_link else None
        if (actual or delivered.sha256(file.path)) != file.sha256:
            yield f"{file.path} differs from its recorded checksum"
    if run.head == run.run_commit:
        return
    # Merging the base in is no tampering, so compare with what that merge alone would give.
    expected = merge(mirror, run.fork, run.run_commit, "expected", force=True).commit
    for path in run.after.changed_since(remote_state.tree(expected or run.run_commit)):
        if path != paths.OUTBOX:
            yield f"{path} differs from the record: it was changed on the branch after the run"
