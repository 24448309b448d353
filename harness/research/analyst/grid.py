"""Queries by toolkits by repeats: which runs are still owed, and running them side by side."""

import asyncio
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.models import INTERRUPTED
from harness.research.analyst import COMPLETE, UNFINISHED, WAITING
from harness.research.analyst.folder import AnalysisFolder, run_folders
from harness.research.analyst.meta import AnalysisIdentity, AnalysisMeta
from harness.research.analyst.record import AnalysisOptions, AnalysisRecord
from harness.research.analyst.run import AnalysisRun
from harness.research.callbacks import Note
from harness.research.choices import Choices
from harness.system.disk import Lock, locked, make_ignored_folder

_LOCKS = ".locks"


@dataclass(frozen=True)
class Cell:
    """One query with one toolkit. Its runs are repeats of each other."""

    query: str
    choices: Choices


@dataclass(frozen=True)
class OwedRun:
    cell: Cell
    folder: AnalysisFolder


@dataclass
class GridPlan:
    owed: list[OwedRun] = field(default_factory=list)
    complete: list[AnalysisFolder] = field(default_factory=list)
    elsewhere: int = 0  # Runs that another process has under way.


@contextmanager
def planned(root: Path, cells: Sequence[Cell], repeats: int | None) -> Iterator[GridPlan]:
    """Holds a folder for each run that a cell lacks of `repeats`; with None, for one more."""
    make_ignored_folder(root)
    (root / _LOCKS).mkdir(exist_ok=True)
    own_lock = root / _LOCKS / uuid.uuid4().hex  # Held for as long as this process lives.
    with locked(own_lock):
        planner = _GridPlanner(root, own_lock)
        with locked(root / _LOCKS / "planning"):
            for cell in cells:
                planner.add(cell, repeats)
        yield planner.plan
    own_lock.unlink()


async def run_all(
    plan: GridPlan,
    options: AnalysisOptions,
    jobs: int,
    note: Note,
    on_done: Callable[[AnalysisFolder], None],
) -> None:
    waiting = list(plan.owed)

    async def work() -> None:
        while waiting:
            owed = waiting.pop(0)
            record = AnalysisRecord(owed.cell.query, owed.cell.choices, options, owed.folder)
            await AnalysisRun(record, note).perform()
            if record.meta.status == INTERRUPTED:
                waiting.clear()
            on_done(owed.folder)

    with suppress(asyncio.CancelledError):  # Each run under way is cancelled too, and saves itself.
        workers = [work() for _ in range(jobs)]
        for outcome in await asyncio.gather(*workers, return_exceptions=True):
            if isinstance(outcome, Exception):  # Such as a full disk.
                raise outcome


class _GridPlanner:
    def __init__(self, root: Path, own_lock: Path) -> None:
        self._root = root
        self._own_lock = own_lock
        self.plan = GridPlan()

    def add(self, cell: Cell, repeats: int | None) -> None:
        parent = self._root / cell.query / cell.choices.toolkit
        identity = AnalysisIdentity.of(cell.choices)
        complete, unfinished = _earlier_runs(parent, identity)
        if repeats:
            counted = complete[:repeats]
            self.plan.complete += counted
            lacking = repeats - len(counted)
        else:
            lacking = 1

        for folder in unfinished:
            if lacking == 0:
                break
            if not self._is_held_elsewhere(folder):
                self._take(cell, folder)
                lacking -= 1
            elif repeats:
                self.plan.elsewhere += 1
                lacking -= 1

        for _ in range(lacking):
            folder = _new_folder(parent)
            folder.write_meta(AnalysisMeta(cell.query, identity, status=WAITING))
            self._take(cell, folder)

    def _take(self, cell: Cell, folder: AnalysisFolder) -> None:
        self._owner_file(folder).write_text(self._own_lock.name)
        self.plan.owed.append(OwedRun(cell, folder))

    def _is_held_elsewhere(self, folder: AnalysisFolder) -> bool:
        owner_file = self._owner_file(folder)
        if not owner_file.exists():
            return False
        owners_lock = owner_file.with_name(owner_file.read_text() or "nobody")
        if not owners_lock.exists():
            return False
        with closing(Lock(owners_lock)) as lock:
            return lock.is_held()

    def _owner_file(self, folder: AnalysisFolder) -> Path:
        """It names the lock of the process that last took the run."""
        name = ".".join(folder.path.relative_to(self._root).parts)
        return self._root / _LOCKS / name


def _earlier_runs(
    parent: Path, identity: AnalysisIdentity
) -> tuple[list[AnalysisFolder], list[AnalysisFolder]]:
    """Those that are complete, and those that can go on. A failed run is left to be read."""
    complete = []
    unfinished = []
    for folder in run_folders(parent):
        meta = folder.meta()
        if meta is None or meta.identity != identity:
            continue
        if meta.status == COMPLETE:
            complete.append(folder)
        elif meta.status in UNFINISHED and _is_unchanged(folder):
            unfinished.append(folder)
    return complete, unfinished


def _is_unchanged(folder: AnalysisFolder) -> bool:
    if not folder.has_trace():
        return True
    try:
        folder.read_trace()
    except HarnessError:
        return False
    return True


def _new_folder(parent: Path) -> AnalysisFolder:
    highest = max((folder.number for folder in run_folders(parent)), default=0)
    folder = AnalysisFolder(parent / f"run_{highest + 1:02}")
    folder.path.mkdir(parents=True)
    return folder
