"""Finds the waiting tasks that a squash, a rebase or a force-push took out of history.

A receipt still holds the commit that published such a task. One that was published by hand is
known only to a machine that read the history before.
"""

from collections.abc import Iterable

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.problems import Findings
from harness.contract.task import read_trigger
from harness.contract.trigger import MAX_TRIGGER_BYTES, Trigger, skim_trigger
from harness.repository.remote import HEADS, Refs, Snapshot
from harness.state.history import TriggerVersion
from harness.state.project import Project
from harness.state.receipts import key_of, receipt_in


class DroppedVersions:
    def __init__(self, project: Project, snapshot: Snapshot, spent: set[str]) -> None:
        self._remote = project.remote
        self._mirror = project.mirror
        self._snapshot = snapshot
        self._spent = spent

    def put_back(
        self, history: list[TriggerVersion], remembered: list[TriggerVersion]
    ) -> list[TriggerVersion]:
        """`history`, with the versions that it has lost. None of those is in force."""
        rewritten = self._published(self._rewritten_commits(history))
        remembered = [each for each in remembered if self._was_waiting_here(each)]
        proposed = self._published(self._unmerged_proposals(history))
        if not (rewritten or remembered or proposed):
            return history
        versions = _with_first_times(history, [*remembered, *rewritten])
        versions = self._with_first_files(versions, rewritten)
        # A pull request that is gone was most likely closed on purpose.
        closed = [each._replace(withdrawn=True) for each in proposed]
        blobs = {version.blob for version in history}
        lost = [each for each in (*closed, *remembered, *rewritten) if each.blob not in blobs]
        return self._with_lost(versions, lost)

    # What the remote and this machine know

    def _rewritten_commits(self, history: list[TriggerVersion]) -> list[str]:
        in_history = {version.commit for version in history}
        return [
            commit
            for receipt, commit in self._snapshot.all(Refs.QUEUED).items()
            if commit not in in_history and key_of(receipt) not in self._spent
        ]

    def _unmerged_proposals(self, history: list[TriggerVersion]) -> list[str]:
        """Those whose branch is gone, although their task never reached the base branch."""
        proposals = self._snapshot.all(Refs.PROPOSED)
        if not proposals:
            return []
        accounted_for = {task_key(version.task_id) for version in history}
        for branch in self._snapshot.branches(paths.PROPOSAL_BRANCH_PREFIX):
            accounted_for.add(task_key(paths.proposed_task_id(branch)))
        return [
            commit
            for receipt, commit in proposals.items()
            if key_of(receipt) not in accounted_for and key_of(receipt) not in self._spent
        ]

    def _published(self, commits: list[str]) -> list[TriggerVersion]:
        """The versions that these commits published."""
        self._remote.fetch(commits)
        versions = []
        for commit in commits:
            tree = self._mirror.tree(commit)
            data = tree.read(paths.TRIGGER, MAX_TRIGGER_BYTES) or b""
            _, task_id = skim_trigger(data)
            version = TriggerVersion(
                task_id=task_id,
                commit=commit,
                blob=tree.object_id(paths.TRIGGER) or "",
                time=self._mirror.time_of(commit),
                on_side_line=False,
                receipt=receipt_in(data, task_id),
            )
            if self._was_waiting_here(version):
                versions.append(version)
        return versions

    def _was_waiting_here(self, version: TriggerVersion) -> bool:
        """One remote can have several base branches, each with a queue of its own."""
        if not version.task_id or task_key(version.task_id) in self._spent:
            return False
        trigger = self._trigger(version)
        if trigger is None:
            return False
        base = trigger.base_branch or self._snapshot.base_branch
        return base == self._snapshot.base_branch or HEADS + base not in self._snapshot.refs

    def _trigger(self, version: TriggerVersion) -> Trigger | None:
        return read_trigger(self._mirror.tree(version.commit), Findings())

    # Where each belongs

    def _with_first_files(
        self, versions: list[TriggerVersion], rewritten: list[TriggerVersion]
    ) -> list[TriggerVersion]:
        """A trigger that outlived the rewrite may run only on the files it was published with."""
        originals = {each.blob: each for each in rewritten}
        checked = []
        for version in versions:
            original = originals.get(version.blob)
            if original and self._files(original) != self._files(version):
                checked.append(original._replace(dropped=True, withdrawn=version.withdrawn))
            else:
                checked.append(version)
        return checked

    def _files(self, version: TriggerVersion) -> str | None:
        return self._mirror.tree(version.commit).object_id("")

    def _with_lost(
        self, versions: list[TriggerVersion], lost: list[TriggerVersion]
    ) -> list[TriggerVersion]:
        """Each goes first, or else after the older version of its task that it had replaced."""
        latest = {task_key(each.task_id): each for each in sorted(lost, key=self._age)}
        places = {task_key(each.task_id): place for place, each in enumerate(versions)}
        is_idle = self._is_idle()
        first = []
        after: dict[int, list[TriggerVersion]] = {}
        for key, version in latest.items():
            dropped = version._replace(dropped=True, withdrawn=version.withdrawn or is_idle)
            if key not in places:
                first.append(dropped)
            elif self._mirror.is_ancestor(versions[places[key]].commit, version.commit):
                after[places[key]] = [dropped]
        ordered = list(first)
        for place, version in enumerate(versions):
            ordered += [version, *after.get(place, [])]
        return ordered

    def _age(self, version: TriggerVersion) -> tuple[int, str]:
        """Versions of one task can share a second, but `publish` gives each its own issued_at."""
        trigger = self._trigger(version)
        return version.time, str(trigger and trigger.document.data.get("issued_at"))

    def _is_idle(self) -> bool:
        data = self._mirror.tree(self._snapshot.tip).read(paths.TRIGGER, MAX_TRIGGER_BYTES)
        is_idle, _ = skim_trigger(data or b"")
        return is_idle


def _with_first_times(
    history: list[TriggerVersion], originals: Iterable[TriggerVersion]
) -> list[TriggerVersion]:
    """A rewrite makes no task younger."""
    youngest_first = sorted(originals, key=lambda each: -each.time)
    times = {each.blob: each.time for each in youngest_first}
    return [each._replace(time=min(each.time, times.get(each.blob, each.time))) for each in history]
