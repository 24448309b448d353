"""What a model may do as a planner: less than a person at the command line."""

from harness.contract import paths
from harness.contract.ids import split_retry, task_key
from harness.contract.problems import Findings, HarnessError, choice_hint
from harness.contract.task import read_trigger
from harness.contract.trigger import Autonomy
from harness.planning.retry import draft_retry
from harness.planning.spec import Draft, amended
from harness.state.remote_state import RemoteState

PAGE_BYTES = 20_000


def draft_repair(task_id: str, remote_state: RemoteState, resume: bool, note: str | None) -> Draft:
    """Otherwise a planner could cancel a held task and retry it, or retry for ever."""
    family = split_retry(task_key(task_id))[0]
    for version in remote_state.versions:
        if split_retry(task_key(version.task_id))[0] == family:
            trigger = read_trigger(remote_state.tree(version.commit), Findings())
            if trigger and trigger.autonomy == Autonomy.HUMAN_REVIEW_REQUIRED:
                message = (
                    f"{version.task_id} was held for human review, so only a person may retry it"
                )
                raise HarnessError("held", message, f"ask someone to run `harness retry {task_id}`")
    return amended(
        draft_retry(task_id, remote_state, resume, note), {"autonomy": Autonomy.AUTO_REPAIR}
    )


def read_evidence_file(
    task_id: str, path: str | None, offset: int, remote_state: RemoteState
) -> dict[str, object]:
    """One page of a file as the run delivered it. It is read from git, never from a disk."""
    key = task_key(task_id)
    if (
        evidence := remote_state.as_delivered(key) or remote_state.evidence([key]).get(key)
    ) is None:
        raise remote_state.unknown_task(task_id)
    name = evidence.record.task_id
    files = [paths.outbox_copy_path(name), paths.record_path(name), paths.log_path(name)]
    files += [each.path for each in evidence.record.files if each.sha256]
    chosen, end = paths.normalize(path or files[0]) or "", max(offset, 0) + PAGE_BYTES
    if (data := remote_state.tree(evidence.commit).read(chosen, end + 1)) is None:
        raise HarnessError("no-file", f"{name} has no file {path}", choice_hint(chosen, files[:30]))
    page = data[end - PAGE_BYTES : end]
    return {
        "path": chosen,
        "text": "[not text]" if b"\0" in page else page.decode(errors="replace"),
        "next_offset": end if len(data) > end else None,
        "files": files[:200],
    }
