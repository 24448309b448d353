"""Repeats a run under today's seal. Its gate may read again what it read, and nothing new."""

from dataclasses import replace

from harness.contract import paths
from harness.contract.problems import HarnessError
from harness.contract.record import RunRecord
from harness.contract.task import Task
from harness.dispatch.sealed_checks import check_unsealing, require_hideable
from harness.review.run_in_review import RunInReview
from harness.run.gate_log import keep_gate_logs, repeated_gate_log_of
from harness.run.journal import Journal
from harness.run.plan import Plan
from harness.run.sealing import sealed_artifact, sealed_data_of
from harness.run.work import Work
from harness.run.worker import Worker


def as_it_was_unsealed(plan: Plan, task: Task, run: RunInReview, journal: Journal) -> Plan:
    require_hideable(plan.policy)
    if run.ran_commands:
        _require_nothing_sealed_made(run.record, plan)
    plan = check_unsealing(plan, task, journal, run.remote_state.project)
    recorded = {each.path: each.sha256 for each in run.record.unsealed or ()}
    for each in plan.unsealed:
        if recorded.get(each.path) != each.sha256:
            message = f"{each.path} is not what its gate read, so this would be a new look"
            hint = "restore it, or publish a new task, whose look is counted"
            raise HarnessError("unseal-changed", message, hint)
    return plan


def sealed_since(record: RunRecord, plan: Plan) -> list[str]:
    """The run could read these, and its reproduction cannot."""
    return [path for path in plan.policy.sealed if not paths.is_within(path, record.sealed or ())]


def without_sealed(work: Work, plan: Plan, run: RunInReview) -> Work:
    """A run that could read today's sealed data may have delivered a copy."""
    data = sealed_data_of(plan, run.remote_state)
    copies = tuple(data.copies_in(work.commit or plan.start.commit))
    if not sealed_since(run.record, plan):
        own = {each.path for each in run.record.files}
        return replace(work, copies=tuple(path for path in copies if path not in own))
    artifacts = tuple(sealed_artifact(each, each.path, data) for each in work.artifacts)
    return replace(work, copies=copies, artifacts=artifacts)


def point_to_gate_logs(task_id: str, journal: Journal, worker: Worker) -> None:
    log = keep_gate_logs(journal, repeated_gate_log_of(task_id, worker.project.state_folder))
    if log:
        worker.observer.note(f"{task_id}: the gate read sealed data; its log is in {log}")


def _require_nothing_sealed_made(record: RunRecord, plan: Plan) -> None:
    made = [each.path for each in record.files] + [each.path for each in record.artifacts]
    for path in made:
        if paths.is_within(path, plan.start.sealed or ()):
            message = f"its commands wrote {path}, which is sealed now, and so protected"
            raise HarnessError("sealed", message, "no task can write there while it is sealed")
