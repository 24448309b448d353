"""Where every task stands, and what to do about it."""

from contextlib import suppress
from dataclasses import dataclass, field

from harness.backlog.queue import Queue, WaitingTask
from harness.backlog.refusals import recall_refusal
from harness.backlog.states import TaskState
from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.outcome import Outcome
from harness.contract.problems import HarnessError
from harness.contract.record import RunRecord
from harness.executors.mailbox import Mailbox
from harness.repository.remote import HEADS, Refs
from harness.run.journal import CLAIM_STEP, Journal
from harness.run.plan import Claim
from harness.state.claims import ClaimNote
from harness.state.remote_state import RemoteState
from harness.system.clock import timestamp


@dataclass(frozen=True)
class TaskStatus:
    task_id: str
    state: TaskState
    title: str = ""
    reason: str = ""
    hint: str = ""
    outcome: str | None = None
    verified: bool | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    branch: str | None = None
    label: str = ""  # The outcome as people should see it.


def read_status(remote_state: RemoteState) -> list[TaskStatus]:
    """Oldest first."""
    evidence = remote_state.evidence(remote_state.spent)
    claims = remote_state.claims(remote_state.spent - evidence.keys())
    journals = _journals_by_attempt(remote_state)
    continued = {each.record.continues: each.record.task_id for each in evidence.values()}
    retried = {each.record.retry_of for each in evidence.values()}
    statuses = []
    for key in sorted(remote_state.spent):
        if key in evidence:
            record = evidence[key].record
            successor = continued.get(record.task_id)
            statuses.append(_finished(record, remote_state, successor, record.task_id in retried))
        elif key in claims:
            statuses.append(
                _claimed(claims[key], journals.get(claims[key].attempt_id), remote_state)
            )
        else:
            statuses.append(
                TaskStatus(
                    remote_state.spelling(key), TaskState.SPENT, reason="it has no readable record"
                )
            )
    statuses += (_waiting(item, remote_state) for item in Queue(remote_state).items())
    order = {version.task_id: index for index, version in enumerate(remote_state.versions)}
    return sorted(statuses, key=lambda status: order.get(status.task_id, -1))


def _journals_by_attempt(remote_state: RemoteState) -> dict[str, Journal]:
    """By attempt, since a worker that died while losing a race leaves a journal too."""
    found = {}
    for journal in Journal.all(remote_state.project.state_folder):
        with suppress(HarnessError, OSError):
            found[journal.read(CLAIM_STEP, Claim).attempt_id] = journal
    return found


def _waiting(item: WaitingTask, remote_state: RemoteState) -> TaskStatus:
    task_id, title = item.version.task_id, item.task.inbox.title if item.task else ""
    if item.why:
        return TaskStatus(task_id, item.state, title, item.why.message, item.why.hint)
    if refusal := recall_refusal(remote_state.project.state_folder, item.version):
        reason = f"on this machine, {refusal.message}"
        return TaskStatus(task_id, TaskState.REFUSED, title, reason, refusal.hint)
    labels = ", ".join(item.task.inbox.runs_on if item.task else ())
    hint = f"a worker{labels and f' with the labels {labels}'} will take it: `harness run`"
    return TaskStatus(task_id, TaskState.QUEUED, title, hint=hint)


def _claimed(claim: ClaimNote, journal: Journal | None, remote_state: RemoteState) -> TaskStatus:
    task_id, is_stopped = claim.task_id, remote_state.snapshot.get(Refs.STOP, claim.task_id)
    retry, job = f"`harness retry {task_id}`", journal and Mailbox(journal.engine).read("id")
    if journal and not journal.is_alive():
        reason = "its worker on this machine stopped before the work was delivered"
        reason += f"; its Slurm job is {job}" if job else ""
        return TaskStatus(
            task_id, TaskState.INTERRUPTED, "", reason, "run `harness recover` to deliver it"
        )
    if is_stopped and not journal:
        reason = "any work that its worker still delivers will show here" if claim.deadline else ""
        return TaskStatus(
            task_id, TaskState.CANCELLED, "", reason or "it never ran", f"to run it anew, {retry}"
        )
    if journal or timestamp() <= claim.deadline:
        reason = (
            f"{'stopping' if is_stopped else 'claimed'} on {claim.worker}, due by {claim.deadline}"
        )
        reason += f", as Slurm job {job}" if job else ""
        return TaskStatus(
            task_id, TaskState.RUNNING, "", reason, f"to stop it, `harness cancel {task_id}`"
        )
    reason = f"{claim.worker} claimed it, and has delivered nothing by {claim.deadline or 'now'}"
    hint = (
        f"run `harness recover` there; or give it up with `harness cancel {task_id}`, then {retry}"
    )
    return TaskStatus(task_id, TaskState.LOST, "", reason, hint)


def _finished(
    record: RunRecord, remote_state: RemoteState, successor: str | None, is_retried: bool
) -> TaskStatus:
    task_id, branch = record.task_id, paths.work_branch(record.task_id)
    reason, hint = record.reason, ""
    if remote_state.is_rejected(task_key(task_id)):
        state, reason = TaskState.REJECTED, f"a reviewer rejected it; see {paths.FAILURES}"
    elif task_key(task_id) in remote_state.merged:
        state = TaskState.MERGED
    elif successor:
        state, reason = TaskState.CLOSED, f"{successor} continues its work"
    elif HEADS + branch not in remote_state.snapshot.refs:
        state, reason = (
            TaskState.CLOSED,
            f"its branch is gone; the evidence stays at {Refs.RUN.of(task_id)}",
        )
    elif remote_state.snapshot.get(Refs.PENDING, task_id):
        state, reason = (
            TaskState.UNDELIVERED,
            f"{branch} is pushed, but its pull request is not confirmed",
        )
        hint = "run `harness recover`, or the dispatch workflow"
    else:
        state, hint = TaskState.IN_REVIEW, next_step(record, offer_retry=not is_retried)
    return TaskStatus(
        task_id=task_id,
        state=state,
        title=record.title,
        reason=reason,
        hint=hint,
        outcome=record.outcome,
        verified=record.gate is not None and record.gate.passed,
        metrics=record.metrics,
        branch=branch,
        label=record.label,
    )


def next_step(record: RunRecord, offer_retry: bool = True) -> str:
    task_id = record.task_id
    if record.outcome == Outcome.PASS or not offer_retry:
        return f"`harness review {task_id}`, then accept or reject it"
    return (
        f"read `harness log {task_id}`; `harness retry {task_id}` starts afresh, "
        f"and `harness retry {task_id} --continue` resumes from its files"
    )
