"""Which open results conflict with the base branch, or with each other, before any is accepted.

Nothing is merged. Each result's changes are read once, and results meet only through the paths
that they share. Two texts are combined only where both sides edited one file, and once.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar, cast

from harness.backlog.states import TaskState, TaskStatus
from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.name_clashes import Name, NameClash, TakenNames, folded, names_along
from harness.repository.remote import HEADS
from harness.state.index import Index
from harness.state.lost_history import lost_fork
from harness.state.merge import BothChanged, Conflict, Sides, can_combine, file_at, name_clash
from harness.state.remote_state import RemoteState
from harness.state.ways_out import describe, ways_out

T = TypeVar("T")

# Of the results that change one path, `status` compares each with this many before it.
NEIGHBOURS = 4

# Every run changes these, and the harness sees to it that they merge.
_NEVER_IN_CONFLICT = (paths.OUTBOX, paths.ARTIFACTS, paths.RUNS)
_RIVALS_NAMED = 3

_File = tuple[str, str] | None  # A mode and an object ID.
ConflictsByRun = dict[str, list[Conflict]]  # By the ID of the other open result.


class _FileEdit(NamedTuple):
    old: _File
    new: _File


class _OpenResult(NamedTuple):
    task_id: str
    family: str  # Retries and continuations replace each other, so they are no rivals.
    head: str
    fork: str
    changes: Mapping[str, _FileEdit]  # By path.


class _Variant(NamedTuple):
    """What a result does to one name."""

    name: Name
    change: _FileEdit | None  # None for a folder.

    @property
    def is_deletion(self) -> bool:
        return self.change is not None and self.change.new is None


def with_conflicts(tasks: Sequence[TaskStatus], remote_state: RemoteState) -> list[TaskStatus]:
    """The same tasks. Those in review also say what they conflict with."""
    memory = _KeptAnswers(remote_state.project.index)
    results = _OpenResults(tasks, remote_state, memory)
    rivals = results.neighbouring_rivals()
    told = []
    for task in tasks:
        told.append(_told(task, results.with_base.get(task.task_id), rivals.get(task.task_id)))
    memory.keep_what_was_used()
    return told


def rivals_of(
    task_id: str, tasks: Sequence[TaskStatus], remote_state: RemoteState
) -> ConflictsByRun:
    """Compares one open result with all the others."""
    memory = _KeptAnswers(remote_state.project.index)
    return _OpenResults(tasks, remote_state, memory).rivals_of(task_id)


def describe_rivals(rivals: ConflictsByRun) -> str:
    named = [f"{name} ({describe(found)})" for name, found in rivals.items()][:_RIVALS_NAMED]
    more = " and others" if len(rivals) > _RIVALS_NAMED else ""
    return f"it conflicts with {', '.join(named)}{more}, also in review"


def _told(
    task: TaskStatus, with_base: list[Conflict] | None, rivals: ConflictsByRun | None
) -> TaskStatus:
    reasons = [task.reason]
    hint = task.hint
    if with_base:
        reasons.append(f"it conflicts with the base branch: {describe(with_base)}")
        hint = ways_out(task.task_id, with_base)
    if rivals:
        reasons.append(f"{describe_rivals(rivals)}, so only one merges as it is")
    return task._replace(reason="; ".join(filter(None, reasons)), hint=hint)


class _KeptAnswers:
    """Answers by the git objects that they came from. It forgets those of settled results."""

    _NAME = "conflicts"

    def __init__(self, index: Index) -> None:
        self._index = index
        self._stored: dict[Hashable, Any] = index.load(self._NAME) or {}
        self._used: dict[Hashable, Any] = {}

    def recall(self, key: Hashable, compute: Callable[[], T]) -> T:
        if key not in self._used:
            self._used[key] = self._stored[key] if key in self._stored else compute()
        return cast(T, self._used[key])

    def keep_what_was_used(self) -> None:
        self._index.save(self._NAME, self._used)


class _OpenResults:
    def __init__(
        self, tasks: Sequence[TaskStatus], remote_state: RemoteState, memory: _KeptAnswers
    ) -> None:
        self._remote_state = remote_state
        self._mirror = remote_state.project.mirror
        self._memory = memory
        self._taken = TakenNames(remote_state.tip)
        self._results = list(self._read(tasks))
        self.with_base = {each.task_id: self._against_base(each) for each in self._results}

    def neighbouring_rivals(self) -> dict[str, ConflictsByRun]:
        rivals: dict[str, ConflictsByRun] = defaultdict(lambda: defaultdict(list))
        for variants in self._variants_by_name().values():
            groups = list(variants.items())
            for place, (variant, results) in enumerate(groups):
                for other, others in groups[max(0, place - NEIGHBOURS) : place]:
                    conflict = self._between(variant, results[0], other, others[0])
                    if conflict:
                        _note_rival(rivals, results, others, conflict)
                        _note_rival(rivals, others, results, conflict)
        return rivals

    def rivals_of(self, task_id: str) -> ConflictsByRun:
        rivals: ConflictsByRun = defaultdict(list)
        by_name = self._variants_by_name()
        for result in (each for each in self._results if each.task_id == task_id):
            for variant in self._variants(result):
                for other, others in by_name[folded(variant.name.path)].items():
                    conflict = self._between(variant, result, other, others[0])
                    for rival in others:
                        if conflict and rival.family != result.family:
                            rivals[rival.task_id].append(conflict)
        return dict(rivals)

    # What each result changes

    def _read(self, tasks: Sequence[TaskStatus]) -> Iterator[_OpenResult]:
        snapshot = self._remote_state.snapshot
        heads = {}
        for task in tasks:
            if task.state == TaskState.IN_REVIEW:
                heads[task.task_id] = snapshot.refs[HEADS + paths.work_branch(task.task_id)]
        self._remote_state.project.remote.fetch(heads.values())
        parents = self._mirror.parents_beyond(snapshot.tip, heads.values())
        for task_id, head in heads.items():
            fork = self._lost_fork(task_id, head, parents) or self._fork(head, parents)
            if fork:
                changes = self._changes(fork, head)
                yield _OpenResult(task_id, self._family(task_id), head, fork, changes)

    def _lost_fork(self, task_id: str, head: str, beyond_base: Container[str]) -> str | None:
        """Where a result rests, if a rewrite took its publishing commit off the base."""
        key = task_key(task_id)
        if self._remote_state.runs[key].task_commit not in beyond_base:
            return None
        tip = self._remote_state.snapshot.tip

        def find() -> str | None:
            evidence = self._remote_state.evidence(key)
            return lost_fork(head, evidence.record, tip, self._mirror) if evidence else None

        return self._memory.recall(("lost fork", head), find)

    def _fork(self, head: str, parents: Mapping[str, Sequence[str]]) -> str | None:
        """Git is asked only about a branch that the base was merged into."""
        reached = {head}
        waiting = [head]
        while waiting:
            new = set(parents.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        on_base = frozenset(commit for commit in reached if commit not in parents)
        if len(on_base) < 2:
            return min(on_base, default=None)
        tip = self._remote_state.snapshot.tip
        return self._memory.recall(on_base, lambda: self._mirror.merge_base(tip, head))

    def _changes(self, fork: str, head: str) -> Mapping[str, _FileEdit]:
        def read() -> dict[str, _FileEdit]:
            old = self._mirror.tree(fork)
            new = self._mirror.tree(head)
            changed = new.changed_since(old, leave_out=_NEVER_IN_CONFLICT)
            return {path: _FileEdit(file_at(path, old), file_at(path, new)) for path in changed}

        return self._memory.recall((fork, head), read)

    def _family(self, task_id: str) -> str:
        runs = self._remote_state.runs
        key = task_key(task_id)
        seen = set()
        while key in runs and key not in seen and key not in self._remote_state.merged:
            seen.add(key)
            key = task_key(runs[key].continues or runs[key].retry_of or key)
        return key

    # Against the base branch

    def _against_base(self, result: _OpenResult) -> list[Conflict]:
        found = (self._with_base_at(path, result) for path in result.changes)
        return list(dict.fromkeys(conflict for conflict in found if conflict))

    def _with_base_at(self, path: str, result: _OpenResult) -> Conflict | None:
        tip = self._remote_state.tip
        change = result.changes[path]
        on_base = file_at(path, tip)
        if on_base == change.new:
            return None
        if change.new and self._taken.clash(path, is_removed=lambda _: False):
            old = self._mirror.tree(result.fork)
            clash = name_clash(path, self._taken, old, self._mirror.tree(result.head))
            if clash:
                return clash
        if on_base == change.old or self._combines(path, result, on_base, tip.commit):
            return None
        return BothChanged(path)

    def _combines(self, path: str, result: _OpenResult, other: _File, other_commit: str) -> bool:
        change = result.changes[path]
        if not (change.old and change.new and other):
            return False

        def try_it() -> bool:
            old, ours, theirs = map(self._mirror.tree, (result.fork, other_commit, result.head))
            return can_combine(path, Sides(old, ours, theirs))

        return self._memory.recall((path, change, other), try_it)

    # Against each other

    def _variants_by_name(self) -> dict[str, dict[_Variant, list[_OpenResult]]]:
        """Results that do the very same to a name are compared as one."""
        by_name: dict[str, dict[_Variant, list[_OpenResult]]] = defaultdict(dict)
        for result in self._results:
            for variant in self._variants(result):
                by_name[folded(variant.name.path)].setdefault(variant, []).append(result)
        return by_name

    def _variants(self, result: _OpenResult) -> list[_Variant]:
        variants = []
        for path, change in result.changes.items():
            *folders, file = names_along(path)
            variants.append(_Variant(file, change))
            if change.new:
                variants += [_Variant(folder, None) for folder in folders]
        return list(dict.fromkeys(variants))

    def _between(
        self, one: _Variant, result: _OpenResult, other: _Variant, rival: _OpenResult
    ) -> Conflict | None:
        if one.name != other.name:
            if one.is_deletion or other.is_deletion or not self._differ_first_here(one, other):
                return None
            return NameClash(one.name, other.name)
        if one.change is None or other.change is None or one.change.new == other.change.new:
            return None
        path = one.name.path
        if self._combines(path, result, other.change.new, rival.head):
            return None
        # They may start from different versions, and then only the older one's start is shared.
        starts_differ = one.change.old != other.change.old
        if starts_differ and self._combines(path, rival, one.change.new, result.head):
            return None
        return BothChanged(path)

    def _differ_first_here(self, one: _Variant, other: _Variant) -> bool:
        """Not below two folders that clash, and not where the base holds both names already."""
        tip = self._remote_state.tip
        first = one.name.path
        second = other.name.path
        if first != second and tip.entry(first) and tip.entry(second):
            return False
        return first.rpartition("/")[0] == second.rpartition("/")[0]


def _note_rival(
    rivals: dict[str, ConflictsByRun],
    results: list[_OpenResult],
    others: list[_OpenResult],
    conflict: Conflict,
) -> None:
    for result in results:
        for other in others[:NEIGHBOURS]:
            if other.family != result.family:
                rivals[result.task_id][other.task_id].append(conflict)
