"""Which tasks are attempts at the same work. Their `Retry of` lines say so, and not their IDs."""

from typing import NamedTuple

from harness.contract.ids import retry_stem, task_key
from harness.contract.inbox import Inbox
from harness.contract.problems import Findings, HarnessError, shorten
from harness.contract.task import Task, read_inbox, read_trigger
from harness.contract.trigger import Autonomy, Trigger
from harness.state.remote_state import RemoteState


class PublishedTask(NamedTuple):
    trigger: Trigger
    inbox: Inbox

    @property
    def key(self) -> str:
        return task_key(self.trigger.task_id)


class Attempts:
    def __init__(self, remote_state: RemoteState, with_continuations: bool = False) -> None:
        """A repair budget counts a task that continues another as an attempt at it too."""
        self._remote_state = remote_state
        self._with_continuations = with_continuations
        self._published: dict[str, PublishedTask | None] = {}

    def as_published(self, task_id: str) -> PublishedTask | None:
        key = task_key(task_id)
        if key not in self._published:
            self._published[key] = self._read(task_id)
        return self._published[key]

    def earlier_id(self, attempt: PublishedTask) -> str | None:
        """The task that this one repeats."""
        if attempt.inbox.retry_of:
            return attempt.inbox.retry_of
        if self._with_continuations and attempt.inbox.continues:
            return attempt.inbox.continues
        # A repair that was written by hand may lack the line. It must not escape its budget.
        stem = retry_stem(attempt.trigger.task_id)
        is_repair = attempt.trigger.autonomy == Autonomy.AUTO_REPAIR
        if stem and is_repair and self.as_published(stem):
            return stem
        return None

    def chain(self, attempt: PublishedTask) -> list[PublishedTask]:
        """This one, then the one that it repeats, and so on as far back as they can be read."""
        chain = [attempt]
        while True:
            earlier_id = self.earlier_id(chain[-1])
            earlier = self.as_published(earlier_id) if earlier_id else None
            if earlier is None or earlier.key in [each.key for each in chain]:
                return chain
            chain.append(earlier)

    def family(self, task_id: str) -> list[PublishedTask]:
        """A task's first attempt, and then every retry that leads back to that."""
        attempt = self.as_published(task_id)
        if attempt is None:
            return []
        chain = self.chain(attempt)
        family = {each.key: each for each in reversed(chain)}
        recorded = self._remote_state.runs
        for version in self._remote_state.versions:
            key = task_key(version.task_id)
            run = recorded.get(key)
            # Only likely ones are read, since there may be thousands of tasks.
            hints = [retry_stem(key), run.retry_of if run else None]
            if key in family or not any(task_key(each or "") in family for each in hints):
                continue
            other = self.as_published(version.task_id)
            if other and self.chain(other)[-1].key == chain[-1].key:
                family[key] = other
        return list(family.values())

    def _read(self, task_id: str) -> PublishedTask | None:
        commit = self._remote_state.publishing_commit(task_id)
        if not commit:
            return None
        tree = self._remote_state.tree(commit)
        trigger = read_trigger(tree, Findings())
        if trigger is None:
            return None
        inbox = read_inbox(tree, trigger.inbox_path, Findings(), trigger.version)
        if inbox is None:
            return None
        return PublishedTask(trigger, inbox)


def count_repairs(task: Task, remote_state: RemoteState) -> tuple[Trigger, int]:
    """The first attempt's trigger, and which repair of it this task is."""
    attempts = Attempts(remote_state, with_continuations=True)
    chain = attempts.chain(PublishedTask(task.trigger, task.inbox))
    first = chain[-1].trigger
    missing = attempts.earlier_id(chain[-1])
    if missing:
        message = f'it repairs "{shorten(missing)}", which is no earlier task'
        raise HarnessError("repair-budget", message, "correct its Retry of line")
    counted = {each.key for each in chain}
    if len(chain) > 1:  # Retrying the first task again and again makes no chain longer.
        family = attempts.family(chain[1].trigger.task_id)
        counted |= remote_state.spent.intersection(each.key for each in family)
    return first, len(counted) - 1
