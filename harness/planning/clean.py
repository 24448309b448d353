"""Frees the disk of delivered workspaces, which were kept for the files withheld in them.

The logs of gates that read sealed data go with them.
"""

import os
from contextlib import suppress
from pathlib import Path

from harness.contract.frozen import frozen
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError
from harness.run.checkouts import SPARES, delete_spares
from harness.run.gate_log import kept_gate_logs
from harness.run.journal import KEPT, Journal
from harness.system.disk import remove_tree

SPARE_NAME = "(spare checkouts)"  # Listed in the place of a task's ID.


@frozen
class Workspace:
    task_id: str
    path: Path
    size_bytes: int
    is_gate_log: bool = False


def clean(state: Path, task_id: str | None, dry_run: bool) -> list[Workspace]:
    """Never touches an undelivered run, or a stored artifact."""
    journals = list(Journal.all(state, KEPT))
    logs = kept_gate_logs(state)
    if task_id:
        logs = {file: key for file, key in logs.items() if key == task_key(task_id)}
        journals = [each for each in journals if task_key(each.task_id) == task_key(task_id)]
        if not (journals or logs):
            message = f"this machine keeps no delivered workspace of {task_id}, and no gate's log"
            hint = "`harness clean --dry-run` lists those it keeps"
            raise HarnessError("no-workspace", message, hint)
    workspaces = [Workspace(each.task_id, each.clone, _size(each.folder)) for each in journals]
    if not task_id and (state / SPARES).exists():
        workspaces.append(Workspace(SPARE_NAME, state / SPARES, _size(state / SPARES)))
    for file, key in logs.items():
        workspaces.append(Workspace(key.upper(), file, file.stat().st_size, is_gate_log=True))
    if not dry_run:
        for file in logs:
            file.unlink(missing_ok=True)
        for journal in journals:
            remove_tree(journal.folder)
    if not (dry_run or task_id):
        delete_spares(state)
    return workspaces


def _size(folder: Path) -> int:
    total = 0
    waiting = [str(folder)]
    while waiting:
        with suppress(OSError):
            for entry in list(os.scandir(waiting.pop())):
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    total += entry.stat(follow_symlinks=False).st_size
    return total
