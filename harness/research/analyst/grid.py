"""Queries by toolkits by repeats: which runs are still owed, and running them side by side."""

import asyncio
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.contract.problems import HarnessError
from harness.models import INTERRUPTED
from harness.research.analyst import COMPLETE, META, TRACE
from harness.research.analyst.folder import RunFolder
from harness.research.analyst.record import UNFINISHED, WAITING, Options, RunRecord, identity
from harness.research.analyst.run import Run
from harness.research.choices import Choices
from harness.system.disk import Lock, locked, make_ignored_folder

_LOCKS = ".locks"


@dataclass(frozen=True)
class Cell:
    query: str
    choices: Choices


@dataclass(frozen=True)
class Plan:
    owed: list[tuple[Cell, RunFolder]]
    complete: list[RunFolder]
    elsewhere: int  # Runs that another process has under way.


@contextmanager
def planned(root: Path, cells: Sequence[Cell], repeats: int | None) -> Iterator[Plan]:
    """Holds a folder for each run that a cell lacks of `repeats`; with None, for one more."""
    make_ignored_folder(root)
    (root / _LOCKS).mkdir(exist_ok=True)
    owed, complete, elsewhere = list[tuple[Cell, RunFolder]](), list[RunFolder](), 0
    owner = root / _LOCKS / uuid.uuid4().hex
    with locked(owner):

        def take(folder: RunFolder) -> bool:
            """A note names the process that has the run, whose lock is held while it lives."""
            note = root / _LOCKS / ".".join(folder.path.relative_to(root).parts)
            if note.exists() and (other := note.with_name(note.read_text() or "nobody")).exists():
                with closing(Lock(other)) as lock:
                    if lock.is_held():
                        return False
            return bool(note.write_text(owner.name))

        with locked(root / _LOCKS / "planning"):
            for cell in cells:
                parent = root / cell.query / cell.choices.toolkit
                same = [
                    f
                    for f in run_folders(parent)
                    if identity(cell.choices).items() <= f.meta().items()
                ]
                done = [f for f in same if f.meta().get("status") == COMPLETE][: repeats or 0]
                complete += done
                lacking = (repeats or 1) - len(done)
                for folder in filter(_can_go_on, same):
                    if lacking > 0 and take(folder):
                        owed.append((cell, folder))
                    elif lacking > 0 and repeats:
                        elsewhere += 1
                    else:
                        continue
                    lacking -= 1
                for _ in range(lacking):
                    take(folder := _new_folder(parent, cell))
                    owed.append((cell, folder))
        yield Plan(owed, complete, elsewhere)
    owner.unlink()


async def run_all(
    plan: Plan,
    options: Options,
    jobs: int,
    note: Callable[[str], None],
    done: Callable[[RunFolder], None],
) -> None:
    waiting = list(plan.owed)

    async def work() -> None:
        while waiting:
            cell, folder = waiting.pop(0)
            record = RunRecord(cell.query, cell.choices, options, folder)
            await Run(record, note).perform()
            if record.meta["status"] == INTERRUPTED:
                waiting.clear()
            done(folder)

    with suppress(asyncio.CancelledError):  # Each run under way is cancelled too, and saves itself.
        for outcome in await asyncio.gather(*(work() for _ in range(jobs)), return_exceptions=True):
            if isinstance(outcome, Exception):  # Such as a full disk.
                raise outcome


def run_folders(parent: Path) -> list[RunFolder]:
    numbered = (path for path in parent.glob("run_*") if re.fullmatch(r"run_\d{1,9}", path.name))
    return [RunFolder(path) for path in sorted(numbered, key=_number)]


def _number(path: Path) -> int:
    return int(path.name.removeprefix("run_"))


def _can_go_on(folder: RunFolder) -> bool:
    """A failed run is left as it is, to be read. So is one whose files were changed."""
    if folder.meta().get("status") not in UNFINISHED:
        return False
    with suppress(HarnessError):
        return not (folder.path / TRACE).exists() or bool(folder.load())
    return False


def _new_folder(parent: Path, cell: Cell) -> RunFolder:
    number = max((_number(each.path) for each in run_folders(parent)), default=0) + 1
    folder = RunFolder(parent / f"run_{number:02}")
    folder.path.mkdir(parents=True)
    folder.write(META, {"query": cell.query, **identity(cell.choices), "status": WAITING})
    return folder
