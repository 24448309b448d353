"""A run whose publishing commit has left the base branch, by a squash or a rebase."""

from harness.contract import paths
from harness.contract.record import RunRecord
from harness.repository.mirror import Mirror
from harness.state.merge import Merged, merge, transplant


def rests_on_lost_history(head: str, record: RunRecord, base: str, mirror: Mirror) -> bool:
    published = record.commits.task
    is_on_base = mirror.is_ancestor(published, base)
    return not is_on_base and mirror.is_ancestor(published, head)


def last_base_commit(head: str, record: RunRecord, mirror: Mirror) -> str:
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
    if rests_on_lost_history(head, record, base, mirror):
        return transplant(mirror, last_base_commit(head, record, mirror), base, head, message)
    return merge(mirror, base, head, message)
