"""The queue: the unspent tasks in the base branch's history, each with whether it may run."""

import functools
import hashlib
import time
from dataclasses import dataclass, replace

from harness.backlog.eligibility import check_eligible
from harness.backlog.refusals import recall_refusal
from harness.backlog.states import TaskState, TaskStatus
from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.inbox import MAX_INBOX_BYTES, parse_inbox
from harness.contract.policy import Policy
from harness.contract.problems import Findings, HarnessError
from harness.contract.project_files import ProjectFiles
from harness.contract.task import Task, require_task
from harness.contract.text import read_text
from harness.contract.trigger import Autonomy
from harness.repository.mirror import Mirror
from harness.state.history import TriggerVersion
from harness.state.remote_state import RemoteState

_SECONDS_A_DAY = 86_400


@dataclass(frozen=True)
class WaitingTask:
    version: TriggerVersion
    state: TaskState
    why: HarnessError | None = None  # For every standing but QUEUED.
    task: Task | None = None  # With the stricter of its two policies.


class Queue:
    def __init__(self, remote_state: RemoteState) -> None:
        self.remote_state = remote_state
        self._edits: dict[str, dict[str, list[tuple[str, bytes]]]] = {}

    @functools.cached_property
    def newest(self) -> TriggerVersion | None:
        for version in reversed(self.remote_state.versions):
            if not (version.withdrawn or version.on_side_line):
                return version
        return None

    def status_of(self, version: TriggerVersion) -> TaskStatus:
        waiting = self.judge(version)
        task_id = version.task_id
        title = waiting.task.inbox.title if waiting.task else ""
        if waiting.why:
            return TaskStatus(task_id, waiting.state, title, waiting.why.message, waiting.why.hint)
        refusal = recall_refusal(self.remote_state.project.state_folder, version)
        if refusal:
            reason = f"on this machine, {refusal.message}"
            return TaskStatus(task_id, TaskState.REFUSED, title, reason, refusal.hint)
        worker = "a worker"
        if waiting.task and waiting.task.inbox.runs_on:
            worker += f" with the labels {', '.join(waiting.task.inbox.runs_on)}"
        hint = f"{worker} will take it: `harness run`"
        return TaskStatus(task_id, TaskState.QUEUED, title, hint=hint)

    def find(self, task_id: str) -> WaitingTask | None:
        same = [v for v in self.waiting if task_key(v.task_id) == task_key(task_id)]
        exact = [version for version in same if version.task_id == task_id]
        return self.judge((exact or same)[-1]) if same else None

    @functools.cached_property
    def waiting(self) -> list[TriggerVersion]:
        """The latest version of each unspent ID, oldest first."""
        latest: dict[str, TriggerVersion] = {}
        for version in self.remote_state.versions:
            if task_key(version.task_id) in self.remote_state.spent or not version.task_id:
                continue
            earlier = latest.get(version.task_id)
            if not (version.withdrawn and earlier and not earlier.withdrawn):
                latest.pop(version.task_id, None)
                latest[version.task_id] = version
        waiting = list(latest.values())
        if self.newest and (not self.newest.task_id or self._reuses_spent_id(self.newest)):
            waiting.append(self.newest)
        return waiting

    def judge(self, version: TriggerVersion) -> WaitingTask:
        again = f"to run it, use `harness publish --again {version.task_id}`"
        if version.withdrawn:
            message = "an IDLE trigger or a revert withdrew it"
            return WaitingTask(
                version, TaskState.WITHDRAWN, HarnessError("withdrawn", message, again)
            )
        if version.on_side_line:
            message = (
                "it is only on a merged side line: a draft in a PR, or displaced by `git pull`"
            )
            return WaitingTask(
                version, TaskState.STRANDED, HarnessError("stranded", message, again)
            )
        try:
            task = self._read(version)
        except HarnessError as error:
            return self._wait(
                version, self.remote_state.files.policy or Policy(), error, None, again
            )
        if task.trigger.autonomy == Autonomy.HUMAN_REVIEW_REQUIRED:
            hint = f"read it, then run `harness approve {task.id}`"
            return WaitingTask(
                version, TaskState.HELD, HarnessError("held", "it needs approval", hint), task
            )
        try:
            check_eligible(task, self.remote_state.tree(version.commit), self.remote_state)
        except HarnessError as error:
            return self._wait(version, task.policy, error, task, again)
        return self._wait(version, task.policy, None, task, again)

    def _wait(
        self,
        version: TriggerVersion,
        policy: Policy,
        fault: HarnessError | None,
        task: Task | None,
        again: str,
    ) -> WaitingTask:
        if time.time() - version.time > policy.task_age_days * _SECONDS_A_DAY:
            message = f"it was published over {policy.task_age_days:g} days ago"
            return WaitingTask(
                version, TaskState.EXPIRED, HarnessError("expired", message, again), task
            )
        if policy.paused:
            hint = f"set paused = false in {paths.POLICY}, push, then start a worker"
            why = HarnessError("paused", "the project is paused", hint)
            return WaitingTask(version, TaskState.HELD, why, task)
        return WaitingTask(version, TaskState.REFUSED if fault else TaskState.QUEUED, fault, task)

    def _read(self, version: TriggerVersion) -> Task:
        key = task_key(version.task_id)
        if key in self.remote_state.spent:
            hint = (
                f"publish under a new ID, as `harness retry {self.remote_state.spelling(key)}` does"
            )
            raise HarnessError(
                "spent-id", "its ID is already spent, whatever the letter case", hint
            )
        if (first := self._first_spelling.get(key, version.task_id)) != version.task_id:
            message = f"its ID differs from {first} only in letter case"
            raise HarnessError("duplicate-id", message, "publish it under a new ID")
        try:
            task = require_task(self.remote_state.tree(version.commit))
        except HarnessError as error:
            error.hint += "; a task runs as it was published, so then publish it again"
            raise
        if edit := self._inbox_edit(version, task):
            message = f"its inbox was edited after it was published, in commit {edit[:10]}"
            hint = "run `harness publish` with the corrected inbox"
            raise HarnessError("inbox-edited", message, hint)
        return replace(task, policy=task.policy.tightened_by(self.remote_state.require_policy()))

    @functools.cached_property
    def _first_spelling(self) -> dict[str, str]:
        standing = (v.task_id for v in reversed(self.waiting) if not v.withdrawn)
        return {task_key(task_id): task_id for task_id in standing}

    def _reuses_spent_id(self, version: TriggerVersion) -> bool:
        """Tells a spent ID that was published anew from the very version that spent it."""
        remote_state, key = self.remote_state, task_key(version.task_id)
        if key not in remote_state.spent:
            return False
        claim = remote_state.claims([key]).get(key)
        if claim is None or not remote_state.project.mirror.has(claim.task_commit):
            spent_by_then = ProjectFiles(remote_state.tree(version.commit)).spent
            return key in map(task_key, spent_by_then)
        if remote_state.project.mirror.is_ancestor(version.commit, claim.task_commit):
            return False
        claimed = remote_state.tree(claim.task_commit).entry(paths.TRIGGER)
        return claimed is None or claimed[1] != version.blob

    def _inbox_edit(self, version: TriggerVersion, task: Task) -> str | None:
        """A later commit, on any line, that gives this task another text."""
        if version.commit == self.remote_state.snapshot.tip:
            return None
        path, mirror = task.inbox.path, self.remote_state.project.mirror
        published = _inbox_at(mirror, version.commit, path)[1]
        for commit, text in self._inbox_changes(path).get(task.id, ()):
            if text != published and not mirror.is_ancestor(commit, version.commit):
                return commit
        return None

    def _inbox_changes(self, path: str) -> dict[str, list[tuple[str, bytes]]]:
        """Read once for the whole queue, so that a long queue costs no more for each task."""
        if path not in self._edits:
            oldest = next(v for v in self.waiting if not (v.withdrawn or v.on_side_line))
            tip, mirror = self.remote_state.snapshot.tip, self.remote_state.project.mirror
            self._edits[path] = {}
            for commit in mirror.commits_touching(path, oldest.commit, tip):
                owner, text = _inbox_at(mirror, commit, path)
                self._edits[path].setdefault(owner, []).append((commit, text))
        return self._edits[path]


@functools.lru_cache(maxsize=100_000)  # A worker reads the queue again after each task.
def _inbox_at(mirror: Mirror, commit: str, path: str) -> tuple[str, bytes]:
    """Whose inbox it is, and a digest of its text that ignores how the file was saved."""
    text = read_text(mirror.tree(commit), path, Findings(), MAX_INBOX_BYTES) or ""
    tidy = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    return parse_inbox(text, path, Findings()).task_id, hashlib.sha256(tidy.encode()).digest()
