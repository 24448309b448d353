"""What `harness try` may do with sealed data. It makes no claim, so no look can be counted."""

from dataclasses import replace

from harness.contract.problems import HarnessError, listed
from harness.contract.sealing import overlap
from harness.contract.task import Task
from harness.run.plan import Plan
from harness.run.worker import Observer
from harness.state.remote_state import RemoteState


def under_todays_seal(task: Task, remote_state: RemoteState) -> Task:
    """An edit to the policy that is not pushed yet may seal more, and never less."""
    today = remote_state.files.policy
    both = task.policy.tightened_by(today) if today else task.policy
    policy = replace(task.policy, sealed=both.sealed, sealed_looks=both.sealed_looks)
    return replace(task, policy=policy)


def require_unlimited(plan: Plan, remote_state: RemoteState, observer: Observer) -> None:
    """Of what its gate would read."""
    if not plan.unsealed:
        return
    from harness.state.looks import limited_as

    for seen in plan.unsealed:
        limited = limited_as(seen, plan.policy.sealed_looks, remote_state)
        if limited is None:
            continue
        message = f"sealed_looks limits the looks at {limited}, and a try's cannot be counted"
        if not overlap(seen.path, limited):
            message = f"{seen.path} holds the data of {limited}; {message}"
        hint = "try it on data with no limit, such as a validation set; then publish"
        raise HarnessError("sealed-looks", message, hint)
    paths = listed([each.path for each in plan.unsealed], most=5)
    observer.note(f"{plan.task_id}: the gate will read {paths}; a try's look is not counted")
