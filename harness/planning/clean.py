"""Frees the disk of delivered workspaces, which were kept for the files withheld in them."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.run.journal import KEPT, Journal
from harness.system.disk import remove_tree


@dataclass(frozen=True)
class Workspace:
    task_id: str
    path: Path
    size_bytes: int


def clean(state: Path, task_id: str | None, dry_run: bool) -> list[Workspace]:
    """Never touches an undelivered run, or a stored artifact."""
    chosen = [
        j for j in Journal.all(state, KEPT) if task_key(task_id or j.task_id) == task_key(j.task_id)
    ]
    if task_id and not chosen:
        message = f"this machine keeps no delivered workspace of {task_id}"
        raise HarnessError(
            "no-workspace", message, "`harness clean --dry-run` lists those it keeps"
        )
    found = [Workspace(each.task_id, each.clone, _size(each.folder)) for each in chosen]
    for journal in () if dry_run else chosen:
        remove_tree(journal.folder)
    return found


def _size(folder: Path) -> int:
    total, waiting = 0, [str(folder)]
    while waiting:
        with suppress(OSError):
            for entry in list(os.scandir(waiting.pop())):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    total += entry.stat(follow_symlinks=False).st_size
    return total
