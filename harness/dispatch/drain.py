"""A worker's whole job: finish what was interrupted, then run the queue until it is empty."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from harness.backlog.queue import Queue, WaitingTask
from harness.backlog.refusals import forget_refusal, remember_refusal
from harness.backlog.states import TaskState
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.contract.task import require_task
from harness.dispatch.check import NO_TIME_LEFT
from harness.dispatch.pipeline import dispatch
from harness.dispatch.recover import announce_pending, recover_runs
from harness.dispatch.results import ExitCode, Result, undelivered
from harness.repository.remote import Refs
from harness.run.journal import CLAIM_STEP, Journal
from harness.run.placement import lacking_labels
from harness.run.worker import Worker
from harness.state.history import TriggerVersion
from harness.state.remote_state import RemoteState, read_remote_state
from harness.system.errors import as_error
from harness.system.settings import Settings

_MAX_RACES = 100
_NEWS_SECONDS = 30 * 86_400  # An older task that cannot run is left to `harness status`.


def recover(worker: Worker) -> Iterator[Result]:
    tried = yield from _recover_runs(worker)
    if worker.project.forge:
        yield from announce_pending(read_remote_state(worker.project), worker, tried)


def drain(worker: Worker) -> Iterator[Result]:
    tried = yield from _recover_runs(worker)
    remote_state = read_remote_state(worker.project)
    yield from announce_pending(remote_state, worker, tried)
    queue, settled, races = Queue(remote_state), set[TriggerVersion](), 0
    while not worker.interrupted:
        item = yield from _next_runnable(queue, settled, worker)
        if item is None:
            break
        result = _attempt(item, queue, worker)
        races = 0 if result else races + 1
        if result:
            settled.add(item.version)
            yield result
        if result is None or result.state not in (TaskState.REFUSED, TaskState.DEFERRED):
            worker.project.mirror.tidy()
            queue = Queue(read_remote_state(worker.project))
        if result is None and (lost := _lost_race(item, queue, races)):
            settled.add(item.version)
            yield lost


def survey(remote_state: RemoteState) -> Iterator[Result]:
    """What some worker would find, judged from the repository alone. Nothing is claimed."""
    for item in standings(queue := Queue(remote_state), None):
        result = not_run(item, item.state, item.why, queue)
        yield replace(result, runs_on=item.task.inbox.runs_on if item.task else ())
    for key in sorted({*remote_state.unfinished, *remote_state.snapshot.all(Refs.PENDING)}):
        runs_on: tuple[str, ...] = ()
        with suppress(HarnessError):  # Its journal is on a machine with those labels.
            commit = remote_state.publishing_commit(key)
            runs_on = require_task(remote_state.tree(commit)).inbox.runs_on if commit else ()
        yield Result(remote_state.spelling(key), TaskState.UNFINISHED, runs_on=runs_on)


def standings(
    queue: Queue,
    settings: Settings | None,
    skip: Callable[[TriggerVersion], bool] = lambda _: False,
) -> Iterator[WaitingTask]:
    """Oldest first. One with no `why` may run under these settings or, with None, somewhere."""
    for version in queue.waiting:
        is_latest = version is queue.remote_state.versions[-1]
        if skip(version) or (version.withdrawn and not is_latest):
            continue
        item = queue.judge(version)
        if item.why:
            if is_latest or time.time() - version.time < _NEWS_SECONDS:
                yield item
        elif item.task and settings and (lacking := lacking_labels(item.task, settings)):
            message = f"it runs on {', '.join(lacking)}, which this worker is not"
            hint = "give the right worker that in HARNESS_LABELS"
            yield replace(item, why=HarnessError("elsewhere", message, hint))
        else:
            yield item


def _recover_runs(worker: Worker) -> Generator[Result, None, list[str]]:
    tried = []
    for result in recover_runs(worker):
        tried.append(result.task_id)
        yield result
    return tried


def _next_runnable(
    queue: Queue, settled: set[TriggerVersion], worker: Worker
) -> Generator[Result, None, WaitingTask | None]:
    """Reports each task before it that cannot run."""
    for item in standings(
        queue, worker.project.settings, lambda v: v in settled or not worker.minds(v.task_id)
    ):
        if item.why is None:
            return item
        settled.add(item.version)
        yield not_run(item, item.state, item.why, queue)
    return None


def _attempt(item: WaitingTask, queue: Queue, worker: Worker) -> Result | None:
    version, state = item.version, worker.project.state_folder
    assert item.task is not None
    forget_refusal(state, version)
    with closing(Journal.begin(state, version.task_id)) as journal:
        try:
            return dispatch(item.task, version.commit, queue.remote_state, journal, worker)
        except Exception as error:  # Whatever it was, the user must learn if the ID is spent.
            if journal.has(CLAIM_STEP):
                return undelivered(version.task_id, error, journal.clone)
            why = as_error(error)
            if why.code == NO_TIME_LEFT:
                return not_run(item, TaskState.DEFERRED, why, queue)
            remember_refusal(state, version, why)
            return not_run(item, TaskState.REFUSED, why, queue)
        finally:
            if journal.folder.exists() and not journal.has(CLAIM_STEP):
                with suppress(OSError):
                    journal.retire(keep=False)


def not_run(item: WaitingTask, state: TaskState, why: HarnessError | None, queue: Queue) -> Result:
    # One bad task must not turn a week of later runs red.
    is_red = state == TaskState.REFUSED and item.version == queue.newest
    return Result(item.version.task_id, state, ExitCode.REFUSED if is_red else ExitCode.OK, why)


def _lost_race(item: WaitingTask, queue: Queue, races: int) -> Result | None:
    if task_key(item.version.task_id) in queue.remote_state.spent:
        why = HarnessError(
            TaskState.OUTRACED, "it was claimed elsewhere first", "see `harness status`"
        )
        return not_run(item, TaskState.OUTRACED, why, queue)
    if races >= _MAX_RACES:
        why = HarnessError("busy", "the base branch keeps moving", "start a worker again")
        return not_run(item, TaskState.DEFERRED, why, queue)
    return None
