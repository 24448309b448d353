"""Every version of `task.json` that the base branch has seen, and which of them were withdrawn."""

from typing import NamedTuple

from harness.contract.paths import TRIGGER
from harness.repository.mirror import Commit, Mirror
from harness.repository.remote import Refs, Snapshot
from harness.state.index import Index
from harness.state.receipts import receipt_in

# Names in the index.
_VERSIONS = "history"  # A tip, and its versions.
_SAME_VERSIONS = "same-history"  # From that tip to a later one with the same versions.
_REWRITTEN = "rewritten-history"  # Versions that were in force, until their commits left history.


class TriggerVersion(NamedTuple):
    task_id: str  # Empty when the file is too broken to say.
    commit: str
    blob: str
    time: int
    on_side_line: bool
    withdrawn: bool = False
    receipt: str = ""  # Empty if it was published by hand.
    dropped: bool = False  # Its commit is not in the base branch's history.

    @property
    def is_in_force(self) -> bool:
        """It was published on the base branch's own line, and not taken back."""
        return not (self.withdrawn or self.on_side_line or self.dropped)


def read_history(mirror: Mirror, tip: str, index: Index) -> list[TriggerVersion]:
    """Oldest first. History is read once; later calls read only what landed since."""
    known_tip, known_versions = _load(index)
    versions = list(known_versions)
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
        # An earlier tip is a plain rewind, or only the older view of a worker beside this one.
        if known_tip and not mirror.is_ancestor(tip, known_tip):
            _keep_rewritten(index, known_versions, commits)
    _HistoryWalk(mirror, versions, commits).run(line)
    _save(index, tip, versions)
    return versions


def has_stray_receipts(history: list[TriggerVersion], snapshot: Snapshot) -> bool:
    """Whether some receipt is for a version, or at a commit, that history does not have."""
    proposed = dict(snapshot.all(Refs.PROPOSED))
    queued = dict(snapshot.all(Refs.QUEUED))
    for version in reversed(history):
        if not (proposed or queued):
            break
        proposed.pop(version.receipt, None)
        if queued.get(version.receipt) == version.commit:
            del queued[version.receipt]
    return bool(proposed or queued)


def rewritten_versions(index: Index) -> list[TriggerVersion]:
    """Those that this machine saw in force, and whose commits history has lost since."""
    versions: list[TriggerVersion] = index.load(_REWRITTEN) or []
    return versions


def _keep_rewritten(index: Index, known: list[TriggerVersion], commits: list[Commit]) -> None:
    in_history = {commit.id for commit in commits}
    seen = [*rewritten_versions(index), *known]
    rewritten = [each for each in seen if each.is_in_force and each.commit not in in_history]
    if rewritten != rewritten_versions(index):
        index.save(_REWRITTEN, rewritten)


def _load(index: Index) -> tuple[str | None, list[TriggerVersion]]:
    """The latest tip whose versions are stored, and those versions."""
    stored_tip, versions = index.load(_VERSIONS) or (None, [])
    later_tips = index.load(_SAME_VERSIONS) or {}
    return later_tips.get(stored_tip, stored_tip), versions


def _save(index: Index, tip: str, versions: list[TriggerVersion]) -> None:
    stored_tip, stored_versions = index.load(_VERSIONS) or (None, None)
    if versions == stored_versions:  # As after a claim. Writing thousands again would be slow.
        index.save(_SAME_VERSIONS, {stored_tip: tip})
    else:
        index.save(_VERSIONS, (tip, versions))


def _first_parent_line(commits: list[Commit], tip: str) -> list[Commit]:
    """Oldest first, as far back as `commits` go."""
    by_id = {commit.id: commit for commit in commits}
    line = []
    commit = by_id.get(tip)
    while commit:
        line.append(commit)
        if not commit.parents:
            break
        commit = by_id.get(commit.parents[0])
    line.reverse()
    return line


class _HistoryWalk:
    """Adds to `versions` what `commits` published, and marks there what they withdrew.

    A place is an index in `versions`.
    """

    def __init__(
        self, mirror: Mirror, versions: list[TriggerVersion], commits: list[Commit]
    ) -> None:
        self._mirror = mirror
        self._versions = versions
        self._order = {commit.id: order for order, commit in enumerate(commits)}
        self._unvisited = {commit.id: commit for commit in commits}
        parents = {parent for commit in commits for parent in commit.parents}
        self._blobs = mirror.blobs_at(TRIGGER, parents.union(self._unvisited))
        self._place_of_blob = {version.blob: place for place, version in enumerate(versions)}
        self._standing = [place for place, each in enumerate(versions) if not each.withdrawn]

    def run(self, line: list[Commit]) -> None:
        for commit in line:
            del self._unvisited[commit.id]
            first_new = len(self._versions)
            for side in self._merged_by(commit):
                if self._is_change(side, side.parents):
                    self._apply(side, on_side_line=True)
            if self._is_change(commit, commit.parents[:1]):
                self._forget_side_version(commit, first_new)
                self._apply(commit, on_side_line=False)

    def _is_change(self, commit: Commit, parents: tuple[str, ...]) -> bool:
        blob = self._blobs[commit.id]
        if not parents:
            return blob is not None
        return blob not in [self._blobs[parent] for parent in parents]

    def _merged_by(self, merge: Commit) -> list[Commit]:
        """The commits that it brings in from side lines, oldest first."""
        found = []
        to_visit = list(merge.parents[1:])
        while to_visit:
            commit = self._unvisited.pop(to_visit.pop(), None)
            if commit:
                found.append(commit)
                to_visit += commit.parents
        found.sort(key=lambda each: self._order[each.id])
        return found

    def _forget_side_version(self, merge: Commit, first_new: int) -> None:
        """A merge that takes the version its side line wrote is how a PR publishes: no revert."""
        blob = self._blobs[merge.id]
        if blob not in self._place_of_blob:
            return
        place = self._place_of_blob[blob]
        if place >= first_new and not self._versions[place].withdrawn:
            del self._place_of_blob[blob]

    def _apply(self, commit: Commit, on_side_line: bool) -> None:
        from harness.contract.trigger import MAX_TRIGGER_BYTES, skim_trigger

        blob = self._blobs[commit.id]
        if blob is None:  # The file was deleted.
            self._withdraw(commit, on_side_line, start=0)
            return
        if blob in self._place_of_blob:  # An earlier version was restored.
            self._withdraw(commit, on_side_line, start=self._place_of_blob[blob] + 1)
            return
        data = self._mirror.objects.read(blob, MAX_TRIGGER_BYTES + 1)
        is_idle, task_id = skim_trigger(data or b"")
        if is_idle:
            self._withdraw(commit, on_side_line, start=0)
            return
        place = len(self._versions)
        self._place_of_blob[blob] = place
        self._standing.append(place)
        receipt = receipt_in(data or b"", task_id)
        self._versions.append(
            TriggerVersion(task_id, commit.id, blob, commit.time, on_side_line, receipt=receipt)
        )

    def _withdraw(self, by: Commit, on_side_line: bool, start: int) -> None:
        """Withdraws the versions from the place `start` on."""
        later = []
        while self._standing and self._standing[-1] >= start:
            later.append(self._standing.pop())
        seen = set()
        if on_side_line and later:
            seen = {commit.id for commit in self._mirror.commits(by.id)}
        for place in reversed(later):
            version = self._versions[place]
            if on_side_line and version.commit not in seen:
                self._standing.append(place)  # A side line withdraws only what its author saw.
            else:
                self._versions[place] = version._replace(withdrawn=True)
