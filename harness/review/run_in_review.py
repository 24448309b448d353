"""A run under review: what the dispatcher delivered, and what its branch holds now."""

from dataclasses import dataclass

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.contract.record import RunRecord
from harness.contract.trees import CommitTree
from harness.engines import Engine, recorded_engine
from harness.repository.remote import HEADS
from harness.state.remote_state import RemoteState


@dataclass(frozen=True)
class RunInReview:
    remote_state: RemoteState
    record: RunRecord
    run_commit: str | None  # None if the project was moved without its refs.
    head: str  # What a merge would bring in.
    fork: str  # Where that left the base branch.

    @property
    def task_id(self) -> str:
        return str(self.record.task_id)

    @property
    def engine(self) -> Engine:
        return recorded_engine(self.record.engine.name)

    @property
    def key(self) -> str:
        return task_key(self.task_id)

    @property
    def branch(self) -> str:
        return paths.work_branch(self.task_id)

    @property
    def is_settled(self) -> bool:
        """Merged or rejected."""
        return self.key in self.remote_state.merged

    @property
    def has_branch(self) -> bool:
        return HEADS + self.branch in self.remote_state.snapshot.refs

    @property
    def before(self) -> CommitTree:
        return self.remote_state.tree(self.fork)

    @property
    def after(self) -> CommitTree:
        return self.remote_state.tree(self.head)


def load_run_in_review(task_id: str, remote_state: RemoteState) -> RunInReview:
    key, tip, mirror = task_key(task_id), remote_state.snapshot.tip, remote_state.project.mirror
    delivered = remote_state.as_delivered(key)
    if (evidence := delivered or remote_state.evidence(key)) is None:
        if key in remote_state.spent or remote_state.publishing_commit(task_id):
            message = f"{remote_state.spelling(key)} has delivered no evidence"
            raise HarnessError("no-record", message, "`harness status` says where it stands")
        raise remote_state.unknown_task(task_id)
    record, head = evidence.record, evidence.commit
    if key not in remote_state.merged:
        head = remote_state.snapshot.refs.get(HEADS + paths.work_branch(record.task_id), head)
        remote_state.project.remote.fetch([head])
    fork = mirror.merge_base(tip, head)
    if fork in (None, head):
        published = record.commits.task
        fork = published if delivered and mirror.has(published) else head
    return RunInReview(
        remote_state, record, delivered.commit if delivered else None, head, fork or head
    )
