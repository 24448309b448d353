"""Is this what the dispatcher ran and recorded? Everything is read from git; nothing is run."""

from collections.abc import Iterator
from hashlib import sha256

from harness.contract import paths
from harness.contract.plain_data import to_plain
from harness.contract.trees import SYMLINK, CommitTree
from harness.repository.mirror import Mirror
from harness.review.run_in_review import RunInReview
from harness.state.merge import merge
from harness.state.validation import branch_errors, not_already_in


def integrity_faults(run: RunInReview) -> list[str]:
    faults = list(_claim_faults(run))
    if run.run_commit is None:
        faults.append("the run's own commits are not on the remote, so its files cannot be checked")
    else:
        faults += _checksum_faults(run, run.run_commit)
        faults += _later_changes(run, run.run_commit)
    faults += _validator_faults(run)
    return faults


def _claim_faults(run: RunInReview) -> Iterator[str]:
    record = run.record
    claim = run.remote_state.claims([run.key]).get(run.key)
    if claim is None:
        yield "the remote has no claim for this task"
    elif claim.attempt_id != record.attempt_id:
        yield "the record is not from the attempt that claimed the task"
    elif claim.task_commit != record.commits.task:
        yield "the record names another publishing commit than the claim does"
    if run.is_settled:
        on_base = run.remote_state.evidence(run.key)
        if on_base is None or to_plain(on_base.record) != to_plain(record):
            yield "the record on the base branch is not the one that the dispatcher wrote"


def _checksum_faults(run: RunInReview, run_commit: str) -> Iterator[str]:
    mirror = run.remote_state.project.mirror
    delivered = mirror.tree(run_commit)
    work = run.record.commits.work
    if work and mirror.has(work) and mirror.is_ancestor(work, run_commit):
        delivered = mirror.tree(work)
    for file in run.record.files:
        if _checksum(file.path, delivered, mirror) != file.sha256:
            yield f"{file.path} differs from its recorded checksum"


def _checksum(path: str, tree: CommitTree, mirror: Mirror) -> str | None:
    entry = tree.entry(path)
    if entry:
        mode, blob = entry
        if mode == SYMLINK:  # Its content is its target.
            return sha256(mirror.objects.read(blob) or b"").hexdigest()
    return tree.sha256(path)


def _later_changes(run: RunInReview, run_commit: str) -> Iterator[str]:
    if run.head == run_commit:
        return
    # Merging the base in is no tampering, so compare with what that merge alone would give.
    mirror = run.remote_state.project.mirror
    merged = merge(mirror, base=run.fork, evidence=run_commit, message="expected", force=True)
    expected = mirror.tree(merged.commit or run_commit)
    for path in run.after.changed_since(expected):
        if path != paths.OUTBOX:
            yield f"{path} differs from the record: it was changed on the branch after the run"


def _validator_faults(run: RunInReview) -> Iterator[str]:
    index = run.remote_state.project.index
    errors = branch_errors(run.before, run.after, run.branch, index)
    for error in not_already_in(run.before, errors, index):
        yield f"the validator finds {error}"
