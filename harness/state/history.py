"""Every version of `task.json` that the base branch has seen, and which of them were withdrawn."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.contract.paths import TRIGGER
from harness.repository.mirror import Commit, Mirror
from harness.state.index import Index


class TriggerVersion(NamedTuple):
    task_id: str  # Empty when the file is too broken to say.
    commit: str
    blob: str
    time: int
    on_side_line: bool
    withdrawn: bool = False


def read_history(mirror: Mirror, tip: str, index: Index) -> list[TriggerVersion]:
    """Oldest first. History is read once; later calls read only what landed since."""
    known_tip, known_versions = index.load("history") or (None, [])
    versions: list[TriggerVersion] = list(known_versions)
    if known_tip == tip:
        return versions
    commits = []
    if known_tip and mirror.has(known_tip):
        commits = mirror.commits(tip, f"^{known_tip}")
    line = _first_parent_line(commits, tip)
    if not line or line[0].parents[:1] != (known_tip,):  # Rewound, rewritten or displaced.
        versions = []
        commits = mirror.commits(tip)
        line = _first_parent_line(commits, tip)
    _HistoryWalk(mirror, versions, commits).run(line)
    index.save("history", (tip, versions))
    return versions


def _first_parent_line(commits: list[Commit], tip: str) -> list[Commit]:
    by_id = {commit.id: commit for commit in commits}
    line, commit = [], by_id.get(tip)
    while commit:
        line.append(commit)
        commit = by_id.get(commit.parents[0]) if commit.parents else None
    return line[::-1]


class _HistoryWalk:
    def __init__(
        self, mirror: Mirror, versions: list[TriggerVersion], commits: list[Commit]
    ) -> None:
        self._mirror, self._versions = mirror, versions
        self._unvisited = {commit.id: (order, commit) for order, commit in enumerate(commits)}
        every_commit = {each for commit in commits for each in (commit.id, *commit.parents)}
        self._blobs = mirror.blobs_at(TRIGGER, every_commit)
        self._origin = {version.blob: index for index, version in enumerate(versions)}
        self._standing = [index for index, each in enumerate(versions) if not each.withdrawn]

    def run(self, line: list[Commit]) -> None:
        for commit in line:
            del self._unvisited[commit.id]
            first_new = len(self._versions)
            for side in self._merged_by(commit):
                if self._is_change(side, side.parents):
                    self._apply(side, on_side_line=True)
            if self._is_change(commit, commit.parents[:1]):
                # A merge that takes the version its side line wrote is how a PR publishes.
                origin = self._origin.get(self._blobs[commit.id] or "", -1)
                if origin >= first_new and not self._versions[origin].withdrawn:
                    del self._origin[self._versions[origin].blob]
                self._apply(commit, on_side_line=False)

    def _is_change(self, commit: Commit, parents: tuple[str, ...]) -> bool:
        return self._blobs[commit.id] not in ([self._blobs[each] for each in parents] or [None])

    def _merged_by(self, merge: Commit) -> Iterator[Commit]:
        found, waiting = [], list(merge.parents[1:])
        while waiting:
            if reached := self._unvisited.pop(waiting.pop(), None):
                found.append(reached)
                waiting += reached[1].parents
        return (commit for _, commit in sorted(found))

    def _apply(self, commit: Commit, on_side_line: bool) -> None:
        from harness.contract.trigger import MAX_TRIGGER_BYTES, skim_trigger

        blob = self._blobs[commit.id]
        if blob in self._origin:
            self._withdraw(self._origin[blob], commit, on_side_line)
            return
        data = self._mirror.objects.read(blob, MAX_TRIGGER_BYTES + 1) if blob else None
        is_idle, task_id = skim_trigger(data or b"")
        if blob is None or is_idle:
            self._withdraw(-1, commit, on_side_line)
            return
        self._origin[blob] = len(self._versions)
        self._standing.append(len(self._versions))
        self._versions.append(TriggerVersion(task_id, commit.id, blob, commit.time, on_side_line))

    def _withdraw(self, after: int, by: Commit, on_side_line: bool) -> None:
        later = []
        while self._standing and self._standing[-1] > after:
            later.append(self._standing.pop())
        # A side line can only withdraw what its author could see.
        seen = {each.id for each in self._mirror.commits(by.id)} if on_side_line and later else None
        for index in reversed(later):
            if seen is None or self._versions[index].commit in seen:
                self._versions[index] = self._versions[index]._replace(withdrawn=True)
            else:
                self._standing.append(index)
