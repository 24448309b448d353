"""Cancels a task from any clone: by a claim that runs nothing, or by a stop that workers poll."""

from dataclasses import dataclass

from harness.contract.ids import task_id_fault, task_key
from harness.contract.problems import HarnessError
from harness.dispatch.claim import claim_commit, new_note, send_claim
from harness.planning.drafts import require_waiting
from harness.repository.remote import Answer, Refs, Update, attempts
from harness.state.project import Project
from harness.state.remote_state import RemoteState

_TRIES = 12


@dataclass(frozen=True)
class Cancellation:
    task_id: str
    was_claimed: bool  # If so, its worker stops it and delivers what exists.


def cancel(task_id: str, project: Project) -> Cancellation:
    key, stop, detail = task_key(task_id), Refs.STOP.of(task_id), "the base branch keeps moving"
    for _ in attempts(_TRIES):
        remote_state = RemoteState(project)
        name = remote_state.spelling(key)
        if key not in remote_state.spent:
            version = require_waiting(task_id, remote_state).version
            if fault := task_id_fault(name):
                hint = "it can never run; publishing another task clears it"
                raise HarnessError("bad-task-id", f'the task ID "{name}" {fault}', hint)
            # The same push that a worker would make, so that exactly one of the two wins.
            note = new_note(name, version.commit, remote_state, deadline="", cost_usd=0)
            commit = claim_commit(note, remote_state)
            if send_claim(note, commit, remote_state, Update(stop, commit)):
                return Cancellation(name, was_claimed=False)
        elif key in remote_state.unfinished:
            claim = remote_state.snapshot.refs[Refs.CLAIM.of(key)]
            project.remote.fetch([claim])
            push = project.remote.push(Update(stop, claim))
            if push.answer == Answer.ACCEPTED:
                return Cancellation(name, was_claimed=True)
            detail = push.detail
            if push.answer == Answer.DECLINED:
                break
        elif stop in remote_state.snapshot.refs:
            claims = remote_state.claims([key])
            return Cancellation(name, was_claimed=key in claims and bool(claims[key].deadline))
        else:
            hint = "to set its evidence aside, close its pull request"
            raise HarnessError("finished", f"{name} has already finished", hint)
    raise HarnessError("push", f"cannot cancel {task_id}: {detail}", "check that `git push` works")
