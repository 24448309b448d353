"""The steps from check to deliver."""

from dataclasses import replace

from harness.backlog.states import TaskState
from harness.contract.task import Task
from harness.delivery.deliver import deliver
from harness.delivery.record import FinishedRun
from harness.dispatch.check import check
from harness.dispatch.claim import claim_task
from harness.dispatch.results import Result, exit_code_of, undelivered
from harness.run.execute import execute, read_execution
from harness.run.gate import GateResult, run_gate
from harness.run.guard.commit import guard
from harness.run.job import standing_by
from harness.run.journal import Journal
from harness.run.plan import Claim
from harness.run.work import Work
from harness.run.worker import Worker
from harness.run.workspace import prepare, release
from harness.state.remote_state import Evidence, RemoteState
from harness.system.redaction import Secrets


def dispatch(
    task: Task, commit: str, remote_state: RemoteState, journal: Journal, worker: Worker
) -> Result | None:
    checked = check(task, commit, remote_state, journal, worker)
    if worker.interrupted:
        return None
    claim = claim_task(checked, remote_state, journal)
    if claim is None:
        return None  # Another worker won, or the base moved.
    worker.observer.note(f"{task.id}: claimed; running the engine {claim.plan.engine}")
    with standing_by(claim.plan, journal.engine):
        prepare(claim, journal, worker.project)
        execute(claim, checked.argv, journal, worker)
    return finish(claim, journal, worker)


def finish(claim: Claim, journal: Journal, worker: Worker) -> Result:
    """Every step here can be repeated safely. Recovery calls this too."""
    renewed = Secrets.in_logins(claim.plan.access.logins)
    claim = replace(claim, secrets=claim.secrets.plus(renewed))
    execution = read_execution(claim, journal, worker)
    work = journal.once("work", Work, lambda: guard(claim, journal, worker.project))
    gate = None
    if claim.plan.gate and execution.ending.succeeded:
        gate = journal.once("gate", GateResult, lambda: run_gate(claim, work, journal, worker))
    evidence = deliver(FinishedRun(claim, execution, work, gate), journal, worker.project)
    workspace = release(claim.plan, work, execution.ending, journal, worker.project)
    return replace(conclude(evidence, worker), workspace=workspace)


def conclude(evidence: Evidence, worker: Worker) -> Result:
    record = evidence.record
    project = worker.project
    result = Result(record.task_id, TaskState.DELIVERED, exit_code_of(record), record=record)
    if project.forge is None:
        return result
    from harness.delivery.announce import announce

    try:
        url, summary = announce(evidence, project.forge, project)
    except Exception as error:  # The journal is gone, but the pending ref remembers.
        return replace(undelivered(record.task_id, error), record=record)
    return replace(result, url=url, summary=summary)
