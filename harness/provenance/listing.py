"""What is at a location. A folder on this disk is listed as programs see it: through its links."""

import os
import posixpath
import stat
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from harness.system.disk import is_cycle

CYCLE = "it is a link to a folder that holds it"
DANGLING = "it is a link that leads nowhere"
GIT_DATA = "it is git's own data"

_MAX_NAMED = 5
_UNREADABLE = "it cannot be read"


class Member(NamedTuple):
    name: str  # Within the folder; empty for a single file.
    size: int
    open: Callable[[], BinaryIO]
    executable: bool = False
    linked_folder: str = ""  # The first link to a folder on the way to it.
    spare_file: Path | None = None  # Nobody needs this file any more, so a store may take it.


class LeftOut(NamedTuple):
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


class ContentListing(NamedTuple):
    """Each part is sorted by name."""

    members: Sequence[Member] = ()
    empty_folders: Sequence[str] = ()
    left_out: Sequence[LeftOut] = ()

    @property
    def is_folder(self) -> bool:
        return all(member.name for member in self.members)


class _ReachedFolder(NamedTuple):
    name: str  # Within the listing.
    way: tuple[Path, ...]  # The real place of each folder from the listing's root to this one.
    linked_folder: str = ""


def describe_left_out(listing: ContentListing) -> str:
    """The end of a message about the listing. Empty if nothing was left out."""
    named = listing.left_out[:_MAX_NAMED]
    text = "".join(f"; left out {each}" for each in named)
    if len(listing.left_out) > len(named):
        text += f"; and {len(listing.left_out) - len(named):,} more"
    return text


def local_member(name: str, file: Path) -> Member:
    info = file.stat()
    return Member(name, info.st_size, lambda: file.open("rb"), bool(info.st_mode & stat.S_IXUSR))


def list_folder(root: Path) -> ContentListing:
    members: list[Member] = []
    empty_folders = []
    left_out = []
    waiting = [_ReachedFolder("", (root.resolve(),))]
    while waiting:
        folder = waiting.pop()
        entries = list(folder.way[-1].iterdir())
        if folder.name and not entries:
            empty_folders.append(folder.name)
        for entry in entries:
            name = posixpath.join(folder.name, entry.name)
            reason = _reason_to_leave_out(entry, folder)
            if reason:
                left_out.append(LeftOut(name, reason))
            elif entry.is_dir():
                waiting.append(_enter(entry, name, folder))
            else:
                member = local_member(name, entry)
                members.append(member._replace(linked_folder=folder.linked_folder))
    members.sort(key=lambda member: member.name)
    return ContentListing(members, sorted(empty_folders), sorted(left_out))


def _enter(entry: Path, name: str, parent: _ReachedFolder) -> _ReachedFolder:
    linked_folder = parent.linked_folder
    if not linked_folder and entry.is_symlink():
        linked_folder = name
    return _ReachedFolder(name, (*parent.way, entry.resolve()), linked_folder)


def _reason_to_leave_out(entry: Path, folder: _ReachedFolder) -> str | None:
    if entry.name == ".git":
        return GIT_DATA
    try:
        mode = entry.stat().st_mode
    except PermissionError:
        return _UNREADABLE
    except OSError:  # Its target is missing, or is a loop of links.
        return DANGLING
    if stat.S_ISREG(mode):
        return None if os.access(entry, os.R_OK) else _UNREADABLE
    if not stat.S_ISDIR(mode):
        return "it is a pipe, socket or device"
    if is_cycle(entry.resolve(), folder.way):
        return CYCLE
    return None if os.access(entry, os.R_OK | os.X_OK) else _UNREADABLE
