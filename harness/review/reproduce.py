"""Runs a task's recorded commands and gate again. It starts no agent, and spends no ID."""

import itertools
import math
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace

from harness.contract.outcome import EndedBy
from harness.contract.problems import HarnessError, shorten
from harness.contract.record import GateRecord, RunRecord
from harness.contract.registries import REGISTRIES
from harness.contract.resources import Resources
from harness.contract.task import require_task
from harness.contract.trees import CommitTree
from harness.dispatch.check import check_plan
from harness.engines import SHELL
from harness.executors import LOCAL
from harness.executors.sandbox import NO_ISOLATION
from harness.review.replay import replay_differences
from harness.review.run_in_review import RunInReview
from harness.run.execute import run_engine
from harness.run.gate import GateResult, run_gate
from harness.run.guard.commit import guard
from harness.run.inputs import recorded_artifacts
from harness.run.journal import TRIALS, Journal
from harness.run.machine import describe_machine
from harness.run.make_plan import make_plan
from harness.run.plan import Attempt, Plan
from harness.run.work import Work
from harness.run.worker import Worker
from harness.run.workspace import prepare

DEFAULT_TOLERANCE = 1e-6

_MAX_COMPARED_BYTES = 1_000_000


@dataclass(frozen=True)
class Reproduction:
    task_id: str
    gate_only: bool
    tolerance: float
    differences: list[str]
    environment: list[str]  # These may explain a difference, but are none themselves.
    replayed: bool = False  # An analyst's saved scripts ran again, on its captured data.


def reproduce(run: RunInReview, tolerance: float, worker: Worker) -> Reproduction:
    worker.obeys_stops = False
    record, state = run.record, worker.project.state_folder
    for abandoned in Journal.all(state, TRIALS):
        if abandoned.take():
            with closing(abandoned):
                abandoned.retire(keep=False)
    gate_only = not run.engine.runs_commands
    replayed = run.engine.replay(run.task_id) is not None
    with closing(Journal.begin(state, run.task_id, TRIALS)) as journal:
        try:
            plan, argv = _plan(run, gate_only, journal, worker)
            attempt = Attempt(plan, worker.project.secrets)
            differences = list(_repeat(run, attempt, argv, tolerance, journal, worker))
        finally:
            journal.retire(keep=False)
    if worker.interrupted:
        raise HarnessError("interrupted", "the reproduction was stopped", "run it again")
    environment = list(_environment_differences(record, plan))
    return Reproduction(
        run.task_id, gate_only and not replayed, tolerance, differences, environment, replayed
    )


def _plan(
    run: RunInReview, gate_only: bool, journal: Journal, worker: Worker
) -> tuple[Plan, list[str] | None]:
    record, remote_state, commits = (
        run.record,
        run.remote_state,
        run.record.commits,
    )
    has_work = not gate_only or record.gate or run.engine.replay(run.task_id)
    if record.ended_by != EndedBy.EXIT or not has_work:
        why = (
            "did not finish"
            if record.ended_by != EndedBy.EXIT
            else "has no commands and no gate result"
        )
        hint = f"`harness retry {run.task_id}` runs it anew"
        raise HarnessError(
            "nothing-to-repeat", f"{run.task_id} {why}, so nothing can be repeated", hint
        )
    needed = [commits.task, commits.start]
    needed += [commits.work] if gate_only and commits.work else []
    if not all(map(remote_state.project.mirror.has, needed)):
        hint = "push refs/harness/* from the repository where it ran"
        raise HarnessError(
            "nothing-to-repeat", f"the commits of {run.task_id} are not on the remote", hint
        )
    # The published text runs, never the record's copy of it.
    task = require_task(remote_state.tree(commits.task))
    task = replace(task, policy=task.policy.tightened_by(remote_state.require_policy()))
    if not shutil.which("sbatch"):  # A reviewer's own machine will do.
        here = replace(task.inbox, resources=Resources(gpus=task.inbox.resources.gpus))
        task = replace(task, inbox=here, policy=replace(task.policy, executor=LOCAL))
    argv = None if gate_only else [*SHELL, task.inbox.commands or ""]
    plan = make_plan(task, commits.task, remote_state, "script", argv or [], commits.start)
    plan = replace(plan, artifact_store=str(journal.folder / "store"))
    if plan.isolation == NO_ISOLATION:
        worker.observer.note("There is no sandbox here: the task's code runs with all your rights.")
    return check_plan(plan, SHELL[0], journal, worker), argv


def _repeat(
    run: RunInReview,
    attempt: Attempt,
    argv: list[str] | None,
    tolerance: float,
    journal: Journal,
    worker: Worker,
) -> Iterator[str]:
    record = run.record
    prepare(attempt, journal, worker.project)
    if argv is None:
        work = Work(record.commits.work, artifacts=recorded_artifacts(record))
        replay = run.engine.replay(run.task_id)
        if replay:
            yield from replay_differences(replay, attempt, work, journal, worker)
    else:
        ending = run_engine(attempt, argv, journal, worker).ending
        if (ending.ended_by, ending.exit_code) != (EndedBy.EXIT, record.engine.exit_code):
            yield (
                f"the commands ended by {ending.ended_by} with code {ending.exit_code}; "
                f"the record has code {record.engine.exit_code}"
            )
        work = guard(attempt, journal, worker.project)
        yield from _file_differences(run, work)
        if not ending.succeeded:
            return
    if record.gate:
        yield from _gate_differences(
            record.gate, run_gate(attempt, work, journal, worker), tolerance
        )


def _file_differences(run: RunInReview, work: Work) -> Iterator[str]:
    record, remote_state = run.record, run.remote_state
    then = {file.path: file.sha256 for file in record.files}
    then |= {artifact.path: artifact.sha256 for artifact in record.artifacts}
    now = {file.path: file.sha256 for file in work.files} | {
        a.path: a.sha256 for a in work.artifacts
    }
    original = record.commits.work or ""
    for path in sorted(then.keys() | now.keys()):
        if path not in now or path not in then:
            when = "this time only" if path in now else "only in the recorded run"
            yield f"{path} was changed {when}"
        elif then[path] != now[path] and path not in REGISTRIES:  # Their entries carry a date.
            trees = [
                remote_state.tree(c)
                for c in (original, work.commit or "")
                if remote_state.project.mirror.has(c)
            ]
            yield f"{path} differs{_first_difference(path, trees)}"


def _first_difference(path: str, trees: list[CommitTree]) -> str:
    texts = [
        data
        for tree in trees
        if (data := tree.read(path, _MAX_COMPARED_BYTES)) and b"\0" not in data
    ]
    if len(texts) < 2:
        return ""
    lines = itertools.zip_longest(
        *(t.decode(errors="replace").split("\n") for t in texts), fillvalue=""
    )
    for number, (then, now) in enumerate(lines, 1):
        if then != now:
            return f', first on line {number}: "{shorten(then)}" became "{shorten(now)}"'
    return ""


def _gate_differences(recorded: GateRecord, gate: GateResult, tolerance: float) -> Iterator[str]:
    if recorded.passed != (gate.failure is None):
        yield (
            f"the gate had passed, and now {gate.failure}"
            if gate.failure
            else "the gate had failed, and now passes"
        )
    for name in sorted(recorded.metrics.keys() | gate.metrics.keys()):
        then, now = recorded.metrics.get(name), gate.metrics.get(name)
        if then is None or now is None or not math.isclose(then, now, rel_tol=tolerance):
            was, has_become = ("absent" if each is None else each for each in (then, now))
            yield f"the metric {name} was {was}, and is {has_become}"


def _environment_differences(record: RunRecord, plan: Plan) -> Iterator[str]:
    then = record.environment | {"isolation": record.isolation.kind}
    now = describe_machine(plan) | {"isolation": plan.isolation}
    for name in (each for each in now if each in then):
        old, new = (_words(side[name]) for side in (then, now))
        if name in ("variables", "python_packages"):
            old, new = [w for w in old if w not in new], [w for w in new if w not in old]
        if old != new:
            yield f"{name}: " + " -> ".join(shorten(" ".join(w), 300) or "none" for w in (old, new))


def _words(value: object) -> list[str]:
    return list(map(str, value)) if isinstance(value, list | tuple) else str(value).split()
