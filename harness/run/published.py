"""The task that a run was published as."""

from harness.contract.ids import task_key
from harness.contract.inbox import Inbox
from harness.contract.problems import Findings
from harness.contract.record import RunRecord
from harness.contract.task import check_task, read_trigger
from harness.state.remote_state import RemoteState


def published_inbox(record: RunRecord, remote_state: RemoteState) -> Inbox | None:
    remote_state.as_delivered(task_key(record.task_id))  # Fetches its commits.
    if not remote_state.project.mirror.has(record.commits.task):
        return None
    published = remote_state.tree(record.commits.task)
    trigger = read_trigger(published, Findings())
    return check_task(published, trigger, None, Findings()) if trigger else None
