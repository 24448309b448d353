"""The queue: the unspent tasks in the base branch's history, each with whether it may run."""

import functools
import hashlib
import time
from dataclasses import replace
from typing import NamedTuple

from harness.backlog.doubts import Doubts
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
from harness.repository.remote import Refs
from harness.state.history import TriggerVersion
from harness.state.remote_state import RemoteState

_SECONDS_A_DAY = 86_400


class WaitingTask(NamedTuple):
    version: TriggerVersion
    state: TaskState
    why: HarnessError | None = None  # For every state but QUEUED.
    task: Task | None = None  # With the stricter of its two policies.


class _InboxVersion(NamedTuple):
    commit: str
    task_id: str  # Whose inbox it is.
    digest: bytes  # Of its text, however the file was saved.


class Queue:
    def __init__(self, remote_state: RemoteState) -> None:
        self.remote_state = remote_state
        self.doubts = Doubts(remote_state)
        self._mirror = remote_state.project.mirror
        self._inboxes_by_path: dict[str, dict[str, list[_InboxVersion]]] = {}

    @functools.cached_property
    def newest(self) -> TriggerVersion | None:
        for version in reversed(self.remote_state.versions):
            if version.is_in_force:
                return version
        return None

    @functools.cached_property
    def waiting(self) -> list[TriggerVersion]:
        """The latest version of each unspent ID, oldest first."""
        latest: dict[str, TriggerVersion] = {}
        for version in self._unspent_versions():
            earlier = latest.get(version.task_id)
            if version.withdrawn and earlier and not earlier.withdrawn:
                continue  # A revert brought the earlier one back.
            latest.pop(version.task_id, None)  # So that it goes to the end of the queue.
            latest[version.task_id] = version
        waiting = list(latest.values())
        # These two cannot run. They are listed so that their publisher learns why.
        if self.newest and (not self.newest.task_id or self._reuses_spent_id(self.newest)):
            waiting.append(self.newest)
        return waiting

    def find(self, task_id: str) -> WaitingTask | None:
        """Prefers the ID as it is spelt, to the same ID in another letter case."""
        key = task_key(task_id)
        same_key = [version for version in self.waiting if task_key(version.task_id) == key]
        same_spelling = [version for version in same_key if version.task_id == task_id]
        if same_spelling:
            return self.judge(same_spelling[-1])
        if same_key:
            return self.judge(same_key[-1])
        return None

    def status_of(self, version: TriggerVersion) -> TaskStatus:
        waiting = self.judge(version)
        task_id = version.task_id
        title = waiting.task.inbox.title if waiting.task else ""
        why = waiting.why
        if why:
            return TaskStatus(task_id, waiting.state, title, reason=why.message, hint=why.hint)
        refusal = recall_refusal(self.remote_state.project.state_folder, version)
        if refusal:
            reason = f"on this machine, {refusal.message}"
            return TaskStatus(task_id, TaskState.REFUSED, title, reason=reason, hint=refusal.hint)
        worker = "a worker"
        if waiting.task and waiting.task.inbox.runs_on:
            worker += f" with the labels {', '.join(waiting.task.inbox.runs_on)}"
        hint = f"{worker} will take it: `harness run`"
        return TaskStatus(task_id, TaskState.QUEUED, title, hint=hint)

    def judge(self, version: TriggerVersion) -> WaitingTask:
        # First, since the hint of every other state would lead to a run.
        doubt = self.doubts.about(version)
        if doubt:
            state = TaskState.WITHDRAWN if version.withdrawn else TaskState.DOUBTFUL
            return WaitingTask(version, state, doubt)
        if version.dropped:
            return _dropped(version)
        if version.withdrawn:
            message = "an IDLE trigger or a revert withdrew it"
            why = HarnessError("withdrawn", message, _publish_again_hint(version))
            return WaitingTask(version, TaskState.WITHDRAWN, why)
        if version.on_side_line:
            message = (
                "it is only on a merged side line: a branch's draft, or displaced by `git pull`"
            )
            why = HarnessError("stranded", message, _publish_again_hint(version))
            return WaitingTask(version, TaskState.STRANDED, why)
        try:
            task = self._read(version)
        except HarnessError as error:
            policy = self.remote_state.files.policy or Policy()
            return _under_policy(WaitingTask(version, TaskState.REFUSED, error), policy)
        if task.trigger.autonomy == Autonomy.HUMAN_REVIEW_REQUIRED:
            hint = f"read it, then run `harness approve {task.id}`"
            why = HarnessError("held", "it needs approval", hint)
            return WaitingTask(version, TaskState.HELD, why, task)
        try:
            check_eligible(task, self.remote_state.tree(version.commit), self.remote_state)
        except HarnessError as error:
            return _under_policy(WaitingTask(version, TaskState.REFUSED, error, task), task.policy)
        return _under_policy(WaitingTask(version, TaskState.QUEUED, task=task), task.policy)

    def _read(self, version: TriggerVersion) -> Task:
        self._check_id_is_free(version.task_id)
        try:
            task = require_task(self.remote_state.tree(version.commit))
        except HarnessError as error:
            error.hint += "; a task runs as it was published, so then publish it again"
            raise
        edit = self._inbox_edit(version, task)
        if edit:
            message = f"its inbox was edited after it was published, in commit {edit[:10]}"
            hint = "run `harness publish` with the corrected inbox"
            raise HarnessError("inbox-edited", message, hint)
        policy_at_tip = self.remote_state.require_policy()
        return replace(task, policy=task.policy.tightened_by(policy_at_tip))

    # IDs

    def _unspent_versions(self) -> list[TriggerVersion]:
        # The refs settle nearly every ID. The ledger, which is slow to read, is left for the rest.
        claimed = self.remote_state.snapshot.all(Refs.CLAIM)
        unspent = []
        for version in self.remote_state.versions:
            key = task_key(version.task_id)
            if key and key not in claimed and key not in self.remote_state.spent:
                unspent.append(version)
        return unspent

    def _check_id_is_free(self, task_id: str) -> None:
        key = task_key(task_id)
        if key in self.remote_state.spent:
            spent_id = self.remote_state.spelling(key)
            message = "its ID is already spent, whatever the letter case"
            hint = f"publish under a new ID, as `harness retry {spent_id}` does"
            raise HarnessError("spent-id", message, hint)
        first = self._first_spellings.get(key, task_id)
        if first != task_id:
            message = f"its ID differs from {first} only in letter case"
            raise HarnessError("duplicate-id", message, "publish it under a new ID")

    @functools.cached_property
    def _first_spellings(self) -> dict[str, str]:
        spellings: dict[str, str] = {}
        for version in self.waiting:
            if not version.withdrawn:
                spellings.setdefault(task_key(version.task_id), version.task_id)
        return spellings

    def _reuses_spent_id(self, version: TriggerVersion) -> bool:
        """Tells a spent ID that was published anew from the very version that spent it."""
        key = task_key(version.task_id)
        claim = self.remote_state.claims([key]).get(key)
        if claim is None and key not in self.remote_state.spent:
            return False
        if claim is None or not self._mirror.has(claim.task_commit):
            if version.receipt or not self._mirror.has_parent(version.commit):
                return False  # `publish` checked the ID, or a squash put the claim beside it.
            spent_by_then = ProjectFiles(self.remote_state.tree(version.commit)).spent
            return key in map(task_key, spent_by_then)
        if self._mirror.is_ancestor(version.commit, claim.task_commit):
            return False
        claimed_blob = self.remote_state.tree(claim.task_commit).object_id(paths.TRIGGER)
        return claimed_blob != version.blob

    # Inboxes

    def _inbox_edit(self, version: TriggerVersion, task: Task) -> str | None:
        """A later commit, on any line, that gives this task another text."""
        if version.commit == self.remote_state.snapshot.tip:
            return None
        path = task.inbox.path
        published = _inbox_at(self._mirror, version.commit, path)
        for other in self._inboxes_by_task(path).get(task.id, ()):
            if other.digest == published.digest:
                continue
            if not self._mirror.is_ancestor(other.commit, version.commit):
                return other.commit
        return None

    def _inboxes_by_task(self, path: str) -> dict[str, list[_InboxVersion]]:
        """Read once for the whole queue, so that a long queue costs no more for each task."""
        if path not in self._inboxes_by_path:
            oldest = next(version for version in self.waiting if version.is_in_force)
            tip = self.remote_state.snapshot.tip
            by_task: dict[str, list[_InboxVersion]] = {}
            for commit in self._mirror.commits_touching(path, oldest.commit, tip):
                inbox = _inbox_at(self._mirror, commit, path)
                by_task.setdefault(inbox.task_id, []).append(inbox)
            self._inboxes_by_path[path] = by_task  # Only once it is whole: git may fail.
        return self._inboxes_by_path[path]


def _under_policy(waiting: WaitingTask, policy: Policy) -> WaitingTask:
    """A task's age, and then a pause, count before whatever else was found."""
    version = waiting.version
    if time.time() - version.time > policy.task_age_days * _SECONDS_A_DAY:
        message = f"it was published over {policy.task_age_days:g} days ago"
        why = HarnessError("expired", message, _publish_again_hint(version))
        return WaitingTask(version, TaskState.EXPIRED, why, waiting.task)
    if policy.paused:
        hint = f"set paused = false in {paths.POLICY}, push, then start a worker"
        why = HarnessError("paused", "the project is paused", hint)
        return WaitingTask(version, TaskState.HELD, why, waiting.task)
    return waiting


def _dropped(version: TriggerVersion) -> WaitingTask:
    if version.withdrawn:
        message = "it is not in history: it was withdrawn, or its branch was deleted or squashed"
        why = HarnessError("withdrawn", message, _publish_again_hint(version))
        return WaitingTask(version, TaskState.WITHDRAWN, why)
    message = "a squash, a rebase or a force-push removed the commit that published it"
    hint = (
        f"it was never claimed; {_publish_again_hint(version)}, "
        f"or end it with `harness cancel {version.task_id}`"
    )
    return WaitingTask(version, TaskState.DROPPED, HarnessError("dropped", message, hint))


def _publish_again_hint(version: TriggerVersion) -> str:
    return f"to run it, use `harness publish --again {version.task_id}`"


@functools.lru_cache(maxsize=100_000)  # A worker reads the queue again after each task.
def _inbox_at(mirror: Mirror, commit: str, path: str) -> _InboxVersion:
    text = read_text(mirror.tree(commit), path, Findings(), MAX_INBOX_BYTES) or ""
    tidy = "\n".join(line.rstrip() for line in text.strip().split("\n"))
    return _InboxVersion(
        commit=commit,
        task_id=parse_inbox(text, path, Findings()).task_id,
        digest=hashlib.sha256(tidy.encode()).digest(),
    )
