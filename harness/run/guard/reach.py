"""Finds the files that a path of the clone stands for, following links that stay inside it.

It walks the inventory and not the disk, so no link can lead it to anything else.
"""

import os
import posixpath
from collections import defaultdict
from dataclasses import field
from pathlib import Path
from typing import NamedTuple

from harness.contract.frozen import frozen
from harness.provenance.listing import CYCLE, DANGLING
from harness.run.guard.inventory import MAX_PATH_BYTES, Inventory, is_litter
from harness.run.guard.scan import LEADS_OUT
from harness.system.disk import is_cycle

MAX_STORED_PATHS = 200_000  # In one run. A few links can multiply a folder without end.


@frozen
class Reached:
    """By the paths at which a program sees them, from the clone's root."""

    files: dict[str, str] = field(default_factory=dict)  # Each with the path of the real file.
    empty_folders: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # Each with the reason.


class _Visit(NamedTuple):
    seen_at: str
    path: str  # No link is on the way to it, though it may be one.
    way: tuple[Path, ...]  # The real folders that were passed.


class _BadLink(Exception):
    """Its text says why it is not followed."""


class Reach:
    def __init__(self, clone: Path, inventory: Inventory) -> None:
        self._clone = clone.resolve()
        self._files = inventory.files
        self._folders = set(inventory.folders)
        self._allowance = MAX_STORED_PATHS
        self._names_in: dict[str, list[str]] = defaultdict(list)
        for path in [*inventory.files, *inventory.folders]:
            folder, name = posixpath.split(path)
            if name and not is_litter(name):
                self._names_in[folder].append(name)

    def of(self, path: str) -> Reached:
        found = Reached()
        waiting = [_Visit(path, path, ((self._clone / path).parent,))]
        steps = 0
        while waiting:
            steps += 1
            if steps > self._allowance:
                reason = f"it would pass a run's limit of {MAX_STORED_PATHS:,} stored files"
                return Reached(left_out={path: reason})
            waiting += self._visit(waiting.pop(), found)
        self._allowance -= steps
        return found

    def _visit(self, step: _Visit, found: Reached) -> list[_Visit]:
        """Returns the steps that follow from this one."""
        try:
            real = self._follow(step)
        except _BadLink as reason:
            found.left_out[step.seen_at] = str(reason)
            return []
        if real in self._files:
            found.files[step.seen_at] = real
            return []
        names = self._names_in[real]
        if not names:
            found.empty_folders.append(step.seen_at)
        way = (*step.way, self._clone / real)
        return [_Visit(f"{step.seen_at}/{name}", f"{real}/{name}", way) for name in names]

    def _follow(self, step: _Visit) -> str:
        link = self._clone / step.path
        if not link.is_symlink():
            return step.path
        if not os.path.exists(link):
            raise _BadLink(DANGLING)
        target = link.resolve()
        if not target.is_relative_to(self._clone):
            raise _BadLink(LEADS_OUT)
        if is_cycle(target, step.way):
            raise _BadLink(CYCLE)
        real = target.relative_to(self._clone).as_posix()
        if real not in self._files and real not in self._folders:
            raise _BadLink("it is a link to something that is withheld")
        if len(os.fsencode(step.seen_at)) > MAX_PATH_BYTES:
            raise _BadLink(f"it is a link whose path is over {MAX_PATH_BYTES:,} bytes")
        return real
