"""A worker's whole job: finish what was interrupted, then run the queue until it is empty."""

import itertools
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace

from harness.backlog.former_journals import former_journals
from harness.backlog.queue import Queue, WaitingTask
from harness.backlog.refusals import forget_refusal, remember_refusal
from harness.backlog.states import TaskState
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.contract.task import require_task
from harness.dispatch.check import NO_TIME_LEFT
from harness.dispatch.pipeline import dispatch
from harness.dispatch.recover import (
    announce_pending,
    clear_old_progress,
    recover_former_runs,
    recover_runs,
)
from harness.dispatch.results import ExitCode, Result, undelivered
from harness.repository.remote import Refs, Snapshot
from harness.run.journal import CLAIM_STEP, Journal
from harness.run.placement import lacking_labels
from harness.run.worker import Worker
from harness.state.history import TriggerVersion
from harness.state.remote_state import RemoteState, read_remote_state
from harness.system.errors import as_error
from harness.system.settings import Settings

_MAX_RACES = 100
_NEWS_SECONDS = 30 * 86_400  # An older task that cannot run is left to `harness status`.
# A task runs under the policy that it was published with, so for these an edit alone does nothing.
_NEEDS_PUBLISHING_AGAIN = (
    "no-sandbox",
    "path-missing",
    "source-links",
    "setup-failed",
    "engine-not-allowed",
    "too-long",
    "no-slurm",
)


def recover(worker: Worker) -> Iterator[Result]:
    tried = yield from _recover_runs(worker)
    if worker.project.forge:
        yield from announce_pending(read_remote_state(worker.project), worker, tried)


def recover_on_request(worker: Worker) -> Iterator[Result]:
    """As `harness recover` does it: a delivered run is a success, whatever its outcome."""
    worker.leaves_jobs = True  # It did not start them.
    former = recover_former_runs(worker) if worker.only is None else ()
    for result in itertools.chain(recover(worker), former):
        if result.state == TaskState.DELIVERED:
            yield replace(result, exit_code=ExitCode.OK)
        else:
            yield result


def drain(worker: Worker, snapshot: Snapshot | None = None) -> Iterator[Result]:
    """`snapshot` saves asking the remote, if it was taken a moment ago."""
    tried = yield from _recover_runs(worker)
    if tried or snapshot is None:
        snapshot = worker.project.snapshot()
    remote_state = RemoteState(worker.project, snapshot)
    yield from announce_pending(remote_state, worker, tried)
    clear_old_progress(remote_state)
    queue = Queue(remote_state)
    if worker.only is None:  # A watcher has said it already.
        warn_of_move(queue, worker)
        name_former_runs(remote_state, worker)
    settled: set[TriggerVersion] = set()  # Those that this worker has reported on.
    races = 0  # Lost in a row.
    while not worker.interrupted:
        waiting = yield from _next_runnable(queue, settled, worker)
        if waiting is None:
            break
        result = _attempt(waiting, queue, worker)
        if result is None:  # Another worker won, or the base moved.
            races += 1
            queue = _read_queue_again(worker)
            lost = _lost_race(waiting, queue, races)
            if lost:
                settled.add(waiting.version)
                yield lost
        else:
            races = 0
            settled.add(waiting.version)
            yield result
            if result.state not in (TaskState.REFUSED, TaskState.DEFERRED):
                queue = _read_queue_again(worker)


def warn_of_move(queue: Queue, worker: Worker) -> None:
    move = queue.doubts.move
    if move:
        worker.observer.note(f"warning: {move.message}\n  hint: {move.hint}")


def name_former_runs(remote_state: RemoteState, worker: Worker) -> None:
    for journal in former_journals(remote_state):
        if journal.is_interrupted():
            worker.observer.note(
                f"warning: {journal.task_id} was interrupted on this machine, while the remote had "
                "another address\n  hint: run `harness recover` here, or in a clone of the old "
                "remote if that is still in use: only one of them gets the run"
            )


def survey(remote_state: RemoteState) -> Iterator[Result]:
    """What some worker would find, judged from the repository alone. Nothing is claimed."""
    queue = Queue(remote_state)
    for waiting in standings(queue, settings=None):
        result = not_run(waiting, waiting.state, waiting.why, queue)
        if waiting.task:
            result = replace(result, runs_on=waiting.task.inbox.runs_on)
        yield result
    unfinished = remote_state.unfinished.union(remote_state.snapshot.all(Refs.PENDING))
    for key in sorted(unfinished):
        runs_on = _labels_needed(key, remote_state)  # Its journal is on a machine with those.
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
        waiting = queue.judge(version)
        if waiting.why is None:
            yield _on_this_worker(waiting, settings)
        elif is_latest or time.time() - version.time < _NEWS_SECONDS:
            yield waiting


def not_run(
    waiting: WaitingTask, state: TaskState, why: HarnessError | None, queue: Queue
) -> Result:
    exit_code = ExitCode.OK
    # Only the newest, since one bad task must not turn a week of later runs red.
    if state == TaskState.REFUSED and waiting.version == queue.newest:
        exit_code = ExitCode.REFUSED
    return Result(waiting.version.task_id, state, exit_code, why)


def _on_this_worker(waiting: WaitingTask, settings: Settings | None) -> WaitingTask:
    if waiting.task is None or settings is None:
        return waiting
    lacking = lacking_labels(waiting.task, settings)
    if not lacking:
        return waiting
    message = f"it runs on {', '.join(lacking)}, which this worker is not"
    hint = "give the right worker that in HARNESS_LABELS"
    return waiting._replace(why=HarnessError("elsewhere", message, hint))


def _labels_needed(key: str, remote_state: RemoteState) -> tuple[str, ...]:
    with suppress(HarnessError):
        commit = remote_state.publishing_commit(key)
        if commit:
            return require_task(remote_state.tree(commit)).inbox.runs_on
    return ()


def _read_queue_again(worker: Worker) -> Queue:
    worker.project.mirror.tidy()
    return Queue(read_remote_state(worker.project))


def _recover_runs(worker: Worker) -> Generator[Result, None, list[str]]:
    """Yields each result, and returns the IDs of their tasks."""
    tried = []
    for result in recover_runs(worker):
        tried.append(result.task_id)
        yield result
    return tried


def _next_runnable(
    queue: Queue, settled: set[TriggerVersion], worker: Worker
) -> Generator[Result, None, WaitingTask | None]:
    """Returns the first task that may run, and yields a result for each before it."""

    def skip(version: TriggerVersion) -> bool:
        return version in settled or not worker.handles(version.task_id)

    for waiting in standings(queue, worker.project.settings, skip):
        if waiting.why is None:
            return waiting
        settled.add(waiting.version)
        yield not_run(waiting, waiting.state, waiting.why, queue)
    return None


def _attempt(waiting: WaitingTask, queue: Queue, worker: Worker) -> Result | None:
    assert waiting.task is not None
    version = waiting.version
    state_folder = worker.project.state_folder
    forget_refusal(state_folder, version)
    with closing(Journal.begin(state_folder, version.task_id)) as journal:
        try:
            return dispatch(waiting.task, version.commit, queue.remote_state, journal, worker)
        except Exception as error:  # Whatever it was, the user must learn if the ID is spent.
            if journal.has(CLAIM_STEP):
                return undelivered(version.task_id, error, journal.clone)
            why = as_error(error)
            if why.code == NO_TIME_LEFT:
                return not_run(waiting, TaskState.DEFERRED, why, queue)
            if why.code in _NEEDS_PUBLISHING_AGAIN:
                again = f"`harness publish --again {version.task_id}`"
                why.hint += f"; after a change to the policy, run {again}"
            remember_refusal(state_folder, version, why)
            return not_run(waiting, TaskState.REFUSED, why, queue)
        finally:
            if journal.folder.exists() and not journal.has(CLAIM_STEP):
                with suppress(OSError):
                    journal.retire(keep=False)


def _lost_race(waiting: WaitingTask, queue: Queue, races: int) -> Result | None:
    """None if the task is worth another try."""
    if task_key(waiting.version.task_id) in queue.remote_state.spent:
        message = "it was claimed elsewhere first"
        why = HarnessError(TaskState.OUTRACED, message, "see `harness status`")
        return not_run(waiting, TaskState.OUTRACED, why, queue)
    if races >= _MAX_RACES:
        why = HarnessError("busy", "the base branch keeps moving", "start a worker again")
        return not_run(waiting, TaskState.DEFERRED, why, queue)
    return None
