"""What `harness try` may do with sealed data. It makes no claim, so no look can be counted."""

from dataclasses import replace

from harness.contract.problems import HarnessError, listed
from harness.contract.sealing import overlap
from harness.contract.task import Task
from harness.run.worker import Observer
from harness.state.remote_state import RemoteState


def under_todays_seal(task: Task, remote_state: RemoteState, observer: Observer) -> Task:
    """An edit to the policy that is not pushed yet may seal more, and never less."""
    today = remote_state.files.policy
    both = task.policy.tightened_by(today) if today else task.policy
    policy = replace(task.policy, sealed=both.sealed, sealed_looks=both.sealed_looks)
    for path in task.inbox.unseal:
        if any(overlap(path, limited) for limited in policy.sealed_looks):
            message = f"sealed_looks limits the looks at {path}, and a try's cannot be counted"
            hint = "try it on data with no limit, such as a validation set; then publish"
            raise HarnessError("sealed-looks", message, hint)
    if task.inbox.unseal:
        paths = listed(task.inbox.unseal, most=5)
        observer.note(f"{task.id}: the gate will read {paths}; a try's look is not counted")
    return replace(task, policy=policy)
