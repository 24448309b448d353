"""Is this what the dispatcher ran and recorded? Everything is read from git; nothing is run."""

from collections.abc import Iterator
from hashlib import sha256

from harness.contract import paths
from harness.contract.trees import SYMLINK
from harness.review.subject import RunInReview
from harness.state.merge import merge
from harness.state.validation import branch_errors, not_already_in


def integrity_faults(subject: RunInReview) -> list[str]:
    index = subject.remote_state.project.index
    errors = branch_errors(subject.before, subject.after, subject.branch, index)
    invalid = (
        f"the validator finds {each}" for each in not_already_in(subject.before, errors, index)
    )
    return [*_claim_faults(subject), *_file_faults(subject), *invalid]


def _claim_faults(subject: RunInReview) -> Iterator[str]:
    record, remote_state = subject.record, subject.remote_state
    if (claim := remote_state.claims([subject.key]).get(subject.key)) is None:
        yield "the remote has no claim for this task"
    elif claim.attempt_id != record.attempt_id:
        yield "the record is not from the attempt that claimed the task"
    elif claim.task_commit != record.commits.task:
        yield "the record names another publishing commit than the claim does"
    on_base = remote_state.evidence(subject.key)
    if subject.is_settled and (on_base is None or on_base.record != record):
        yield "the record on the base branch is not the one that the dispatcher wrote"


def _file_faults(subject: RunInReview) -> Iterator[str]:
    if subject.run_commit is None:
        yield "the run's own commits are not on the remote, so its files cannot be checked"
        return
    remote_state, mirror = subject.remote_state, subject.remote_state.project.mirror
    work = subject.record.commits.work or ""
    is_ours = mirror.has(work) and mirror.is_ancestor(work, subject.run_commit)
    delivered = remote_state.tree(work if is_ours else subject.run_commit)
    for file in subject.record.files:
        mode, blob = delivered.entry(file.path) or ("", "")
        is_link = mode == SYMLINK  # Its content is its target.
        actual = sha256(mirror.objects.read(blob) or b"").hexdigest() if is_link else None
        if (actual or delivered.sha256(file.path)) != file.sha256:
            yield f"{file.path} differs from its recorded checksum"
    if subject.head == subject.run_commit:
        return
    # Merging the base in is no tampering, so compare with what that merge alone would give.
    expected = merge(mirror, subject.fork, subject.run_commit, "expected", force=True).commit
    for path in subject.after.changed_since(remote_state.tree(expected or subject.run_commit)):
        if path != paths.OUTBOX:
            yield f"{path} differs from the record: it was changed on the branch after the run"
