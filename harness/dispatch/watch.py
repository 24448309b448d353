"""A worker that stays: it polls the remote, and gives each task a worker process of its own."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from harness.backlog.queue import Queue
from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.dispatch.drain import not_run, standings
from harness.dispatch.results import Result
from harness.executors import LOCAL
from harness.repository.remote import Refs
from harness.run.journal import CLAIM_STEP, Journal
from harness.run.placement import visible_gpus
from harness.run.plan import Claim
from harness.run.worker import Worker
from harness.state.remote_state import read_remote_state
from harness.system.errors import as_error

# In polls: the longest rest after a failure, and how often all is read although nothing moved.
LONGEST_PAUSE = 40

_TICK_SECONDS = 0.1


@dataclass(frozen=True)
class Want:
    task_id: str
    reason: object  # When this changes, an earlier failure no longer counts.
    gpus: int = 0
    held_gpus: tuple[str, ...] = ()  # Those of a run that is to be recovered.
    may_claim: bool = False


@dataclass(frozen=True)
class _Child:
    want: Want
    process: subprocess.Popen[bytes]
    gpus: tuple[str, ...]


class Backoff:
    def __init__(self, poll_seconds: float) -> None:
        self._poll_seconds, self._polls, self._until = poll_seconds, 1, 0.0

    def fail(self) -> float:
        self._polls = min(self._polls * 2, LONGEST_PAUSE)
        self._until = time.monotonic() + (pause := self._polls * self._poll_seconds)
        return pause

    @property
    def is_over(self) -> bool:
        return time.monotonic() >= self._until


class Watcher:
    def __init__(
        self, worker: Worker, jobs: int, argv: Sequence[str], report: Callable[[Result], None]
    ) -> None:
        self._worker, self._project, self._jobs, self._argv, self._report = (
            worker,
            worker.project,
            jobs,
            argv,
            report,
        )
        self._poll_seconds = worker.project.settings.poll_seconds
        self._children: dict[str, _Child] = {}
        self._wants: list[Want] = []
        self._backoffs: dict[Want, Backoff] = {}
        self._outage: Backoff | None = None
        self._seen: tuple[str, str] | None = None  # The base branch and its tip.
        self._idle_polls, self._reported = 0, set[object]()

    def run(self) -> None:
        next_poll = 0.0
        try:
            while not self._worker.interrupted:
                if self._reap():
                    self._seen, next_poll = None, 0.0
                if time.monotonic() >= next_poll:
                    next_poll = time.monotonic() + self._poll()
                    self._start_what_fits()
                time.sleep(_TICK_SECONDS)
        finally:
            for child in self._children.values():
                child.process.terminate()
        for child in self._children.values():
            child.process.wait()

    def _poll(self) -> float:
        """Returns the seconds until the next one."""
        try:
            self._idle_polls += 1
            is_due = self._seen is None or self._idle_polls >= LONGEST_PAUSE
            if is_due or (
                self._seen and self._project.remote.read_branch(self._seen[0]) != self._seen[1]
            ):
                self._read_queue()
        except Exception as error:  # A watcher that ended would leave the queue to nobody.
            self._outage = self._outage or Backoff(self._poll_seconds)
            why, pause, self._wants, self._seen = as_error(error), self._outage.fail(), [], None
            self._worker.observer.note(
                f"warning: {why.message}; {why.hint}. Next try in {pause:g} s."
            )
            return pause
        if self._outage:
            self._outage = None
            self._worker.observer.note("The remote answers again.")
        return self._poll_seconds

    def _read_queue(self) -> None:
        remote_state, wants, reported = (
            read_remote_state(self._project),
            list[Want](),
            set[object](),
        )
        for found in standings(queue := Queue(remote_state), self._project.settings):
            if found.why:
                reported.add(news := (found.version, found.why.message))
                if news not in self._reported:
                    self._report(not_run(found, found.state, found.why, queue))
            elif task := found.task:
                gpus = task.inbox.resources.gpus if task.policy.executor == LOCAL else 0
                reason = (found.version.commit, remote_state.tip.entry(paths.POLICY))
                wants.append(Want(task.id, reason, gpus, may_claim=True))
        if self._project.forge:
            wants += (
                Want(remote_state.spelling(k), at)
                for k, at in remote_state.snapshot.all(Refs.PENDING).items()
            )
        self._wants, self._reported, self._idle_polls = wants, reported, 0
        self._seen = remote_state.snapshot.base_branch, remote_state.snapshot.tip

    def _interrupted_runs(self) -> Iterator[Want]:
        for journal in filter(Journal.is_interrupted, Journal.all(self._project.state_folder)):
            held: tuple[str, ...] = ()
            with suppress(HarnessError, OSError):
                plan = journal.read(CLAIM_STEP, Claim).plan
                held = plan.gpus or () if plan.policy.executor == LOCAL else ()
            yield Want(journal.task_id, journal.folder.name, held_gpus=held)

    def _start_what_fits(self) -> None:
        wants, gpus_are_awaited = [*self._interrupted_runs(), *self._wants], False
        if self._seen:
            self._backoffs = {want: self._backoffs[want] for want in self._backoffs.keys() & wants}
        for want in wants:
            is_resting = want in self._backoffs and not self._backoffs[want].is_over
            if (
                len(self._children) >= self._jobs
                or task_key(want.task_id) in self._children
                or is_resting
            ):
                continue
            # In their order, so that small tasks cannot keep a large one waiting for ever.
            if (gpus := self._free_gpus(want)) is None or (gpus and gpus_are_awaited):
                gpus_are_awaited = True
            else:
                self._start(want, gpus)

    def _free_gpus(self, want: Want) -> tuple[str, ...] | None:
        busy = {gpu for child in self._children.values() for gpu in child.gpus}
        if want.held_gpus:
            return None if busy.intersection(want.held_gpus) else want.held_gpus
        free = [gpu for gpu in visible_gpus() if gpu not in busy]
        # One that wants more than there are gets them all, so that its worker says why it refuses.
        return tuple(free[: want.gpus]) if len(free) >= want.gpus or not busy else None

    def _start(self, want: Want, gpus: tuple[str, ...]) -> None:
        own = {"CUDA_VISIBLE_DEVICES": ",".join(gpus)} if self._jobs > 1 else {}
        try:
            process = subprocess.Popen(
                [
                    *self._argv,
                    f"--only={want.task_id}",
                    *([] if want.may_claim else ["--no-claim"]),
                ],
                env=os.environ | own,
                stdin=subprocess.PIPE,  # Its end tells the child that we are gone.
                start_new_session=True,  # Or Ctrl-C would reach it twice: once more through us.
            )
        except OSError as error:
            self._worker.observer.note(
                f"warning: cannot start a worker for {want.task_id}: {error}"
            )
            self._backoffs.setdefault(want, Backoff(self._poll_seconds)).fail()
            return
        self._children[task_key(want.task_id)] = _Child(want, process, gpus)

    def _reap(self) -> bool:
        ended = [key for key, child in self._children.items() if child.process.poll() is not None]
        for child in map(self._children.pop, ended):
            child.process.communicate()
            # If it did its job, nobody will want this again.
            self._backoffs.setdefault(child.want, Backoff(self._poll_seconds)).fail()
        return bool(ended)
