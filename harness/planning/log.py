"""What runs did: all of them in brief, or one in full."""

from dataclasses import dataclass
from pathlib import Path

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.contract.record import RunRecord
from harness.contract.text import clean_text
from harness.executors.log import read_log
from harness.run.journal import KEPT, RUNS, Journal
from harness.state.remote_state import RemoteState


@dataclass(frozen=True)
class RunLog:
    task_id: str
    record: RunRecord | None  # None until the run is delivered.
    outbox: str
    log: str
    workspace: Path | None


def all_records(remote_state: RemoteState) -> list[RunRecord]:
    """Newest first."""
    order = {version.task_id: index for index, version in enumerate(remote_state.versions)}
    records = [evidence.record for evidence in remote_state.evidence(remote_state.spent).values()]
    return sorted(records, key=lambda record: order.get(record.task_id, -1), reverse=True)


def read_run(task_id: str, remote_state: RemoteState) -> RunLog:
    key, state = task_key(task_id), remote_state.project.state_folder
    here = [
        j for shelf in (RUNS, KEPT) for j in Journal.all(state, shelf) if task_key(j.task_id) == key
    ]
    journal = next((each for each in here if each.clone.exists()), None)
    workspace, task_id = journal.clone if journal else None, remote_state.spelling(key)
    if evidence := remote_state.evidence([key]).get(key):
        tree = remote_state.tree(evidence.commit)
        outbox, log = (
            clean_text(tree.read(path) or b"", errors="replace")
            for path in (paths.outbox_copy_path(task_id), paths.log_path(task_id))
        )
        return RunLog(task_id, evidence.record, outbox, log, workspace)
    if journal:
        return RunLog(
            task_id, None, "", read_log(journal.engine).decode(errors="replace"), workspace
        )
    if key in remote_state.spent or remote_state.publishing_commit(task_id):
        message = f"{task_id} has no record yet, and no log on this machine"
        raise HarnessError("no-record", message, "`harness status` says where it stands")
    raise remote_state.unknown_task(task_id)
