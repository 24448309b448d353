"""A run whose branch holds commits that a squash or a rebase took off the base branch."""

from harness.contract import paths
from harness.contract.record import RunRecord
from harness.repository.mirror import Mirror
from harness.state.merge import Merged, merge, transplant


def lost_fork(head: str, record: RunRecord, base: str, mirror: Mirror) -> str | None:
    """The commit that the branch rests on, if the base no longer has it."""
    if not mirror.is_ancestor(record.commits.task, head):
        return None  # The branch is on the new history already.
    last = _last_base_commit(head, record, mirror)
    return None if mirror.is_ancestor(last, base) else last


def _last_base_commit(head: str, record: RunRecord, mirror: Mirror) -> str:
    """The publishing commit, or a later one of the old base that was merged into the branch."""

    def has_record(commit: str) -> bool:
        return mirror.tree(commit).entry(paths.record_path(record.task_id)) is not None

    last = record.commits.task
    for commit in mirror.commits(head, f"^{last}"):
        if len(commit.parents) > 1 and has_record(commit.id):
            last = next((each for each in commit.parents if not has_record(each)), last)
    return last


def merge_run(mirror: Mirror, base: str, head: str, record: RunRecord, message: str) -> Merged:
    """History that was rewritten, perhaps to purge a secret, does not come back with the run."""
    fork = lost_fork(head, record, base, mirror)
    if fork:
        return transplant(mirror, fork, base, head, message)
    return merge(mirror, base, head, message)
