"""Runs a task's recorded commands and gate again. It starts no agent, and spends no ID."""

from dataclasses import replace

from harness.contract.frozen import frozen
from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError
from harness.contract.task import Task, require_task
from harness.dispatch.check import check_plan
from harness.engines import SHELL
from harness.executors.sandbox import NO_ISOLATION
from harness.review.differences import environment_differences, file_differences, gate_differences
from harness.review.replay import replay_differences
from harness.review.run_in_review import RunInReview
from harness.run.execute import run_engine
from harness.run.gate import run_gate
from harness.run.guard.commit import guard
from harness.run.inputs import recorded_artifacts
from harness.run.journal import Journal
from harness.run.make_plan import make_plan
from harness.run.plan import Attempt, Plan
from harness.run.unclaimed import for_this_machine, temporary_journal
from harness.run.work import Work
from harness.run.worker import Worker
from harness.run.workspace import prepare

DEFAULT_TOLERANCE = 1e-6


@frozen
class Reproduction:
    task_id: str
    gate_only: bool
    tolerance: float
    differences: list[str]
    environment: list[str]  # These may explain a difference, but are none themselves.
    replayed: bool = False  # An analyst's saved scripts ran again, on its captured data.


def reproduce(run: RunInReview, tolerance: float, worker: Worker) -> Reproduction:
    worker.obeys_stops = False
    _require_repeatable(run)
    task = _task_for_this_machine(run)
    with temporary_journal(worker.project.state_folder, run.task_id) as journal:
        plan = _plan(run, task, journal, worker)
        attempt = Attempt(plan, worker.project.secrets)
        prepare(attempt, journal, worker.project)
        repetition = _Repetition(run, attempt, tolerance, journal, worker)
        if run.engine.runs_commands:
            differences = repetition.from_commands(_commands_argv(task))
        else:
            differences = repetition.from_delivered_files()
    if worker.interrupted:
        raise HarnessError("interrupted", "the reproduction was stopped", "run it again")
    replayed = run.engine.replay(run.task_id) is not None
    return Reproduction(
        task_id=run.task_id,
        gate_only=not (run.engine.runs_commands or replayed),
        tolerance=tolerance,
        differences=differences,
        environment=environment_differences(run.record, plan),
        replayed=replayed,
    )


def _require_repeatable(run: RunInReview) -> None:
    record = run.record
    why = None
    if record.ended_by != EndedBy.EXIT:
        why = "did not finish"
    elif not (run.engine.runs_commands or record.gate or run.engine.replay(run.task_id)):
        why = "has no commands and no gate result"
    if why:
        message = f"{run.task_id} {why}, so nothing can be repeated"
        hint = f"`harness retry {run.task_id}` runs it anew"
        raise HarnessError("nothing-to-repeat", message, hint)

    needed = [record.commits.task, record.commits.start]
    if record.commits.work and not run.engine.runs_commands:
        needed.append(record.commits.work)
    mirror = run.remote_state.project.mirror
    if not all(mirror.has(commit) for commit in needed):
        message = f"the commits of {run.task_id} are not on the remote"
        hint = "push refs/harness/* from the repository where it ran"
        raise HarnessError("nothing-to-repeat", message, hint)


def _task_for_this_machine(run: RunInReview) -> Task:
    # The published text runs, never the record's copy of it.
    task = require_task(run.remote_state.tree(run.record.commits.task))
    policy = task.policy.tightened_by(run.remote_state.require_policy())
    return for_this_machine(replace(task, policy=policy))


def _commands_argv(task: Task) -> list[str]:
    return [*SHELL, task.inbox.commands or ""]


def _plan(run: RunInReview, task: Task, journal: Journal, worker: Worker) -> Plan:
    commits = run.record.commits
    argv = _commands_argv(task) if run.engine.runs_commands else []
    plan = make_plan(task, commits.task, run.remote_state, "script", argv, commits.start)
    plan = replace(plan, artifact_store=str(journal.folder / "store"))
    if plan.isolation == NO_ISOLATION:
        worker.observer.note("There is no sandbox here: the task's code runs with all your rights.")
    commands = task.inbox.commands if run.engine.runs_commands else None
    return check_plan(plan, SHELL[0], commands, journal, worker)


@frozen
class _Repetition:
    """The two ways to repeat a run. Each returns how the result differs from the record."""

    run: RunInReview
    attempt: Attempt
    tolerance: float
    journal: Journal
    worker: Worker

    def from_commands(self, argv: list[str]) -> list[str]:
        record = self.run.record
        project = self.worker.project
        differences = []
        ending = run_engine(self.attempt, argv, self.journal, self.worker).ending
        if ending.ended_by != EndedBy.EXIT or ending.exit_code != record.engine.exit_code:
            differences.append(
                f"the commands ended by {ending.ended_by} with code {ending.exit_code}; "
                f"the record has code {record.engine.exit_code}"
            )
        work = guard(self.attempt, self.journal, project)
        differences += file_differences(record, work, project.mirror)
        if ending.succeeded:
            differences += self._repeat_gate(work)
        return differences

    def from_delivered_files(self) -> list[str]:
        """For an engine that may be an agent, and so is never started again."""
        record = self.run.record
        work = Work(record.commits.work, artifacts=recorded_artifacts(record))
        differences = []
        replay = self.run.engine.replay(self.run.task_id)
        if replay:
            differences += replay_differences(replay, self.attempt, work, self.journal, self.worker)
        return differences + self._repeat_gate(work)

    def _repeat_gate(self, work: Work) -> list[str]:
        recorded = self.run.record.gate
        if recorded is None:
            return []
        gate = run_gate(self.attempt, work, self.journal, self.worker)
        return gate_differences(recorded, gate, self.tolerance)
