"""Supplies a task's sources that git does not hold: read-only, and only as they were pinned."""

import hashlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.record import Remark
from harness.contract.registries import SOURCES, RegistryItem
from harness.provenance.content import list_content
from harness.provenance.listing import GIT_DATA
from harness.state.project import Project

MAX_LINKS = 1000  # Each takes a mount, and bubblewrap allows a few thousand.
_WRITABLE = 0o222


@frozen
class SuppliedSource:
    source_id: str
    entry: RegistryItem
    origin: Path  # On this machine.
    stamp: str  # Of its files' sizes and times, when its checksum was found right.
    size_bytes: int
    path: str | None  # Its place in a clone. None if a job finds it at `origin`.
    is_copy: bool  # Else a sandbox mounts the origin there.
    link_targets: tuple[str, ...]  # What a sandbox must show for its links to lead somewhere.
    git_data: tuple[str, ...] = ()  # Each `.git` in it. No pin covers one, and it may hold a login.
    hidden: tuple[str, ...] = ()  # The names of its sealed files.

    def targets_beyond(self, lent: Sequence[str]) -> list[str]:
        return [target for target in self.link_targets if not paths.is_within(target, lent)]


@frozen
class Found:
    """A source's files on this machine, as far as they can be told without reading them."""

    origin: Path
    files: Sequence[Path]
    stamp: str
    size_bytes: int
    git_data: tuple[str, ...]


def look_at(origin: Path) -> Found:
    listing = list_content(str(origin))
    files = [origin / member.name for member in listing.members]
    git_data = [str(origin / each.name) for each in listing.left_out if each.reason == GIT_DATA]
    stamp = hashlib.sha256()
    size_bytes = 0
    for file in files:
        info = file.stat()
        stamp.update(os.fsencode(f"{file} {info.st_size} {info.st_mtime_ns} {info.st_ctime_ns}\n"))
        size_bytes += info.st_size
    return Found(origin, files, stamp.hexdigest(), size_bytes, tuple(git_data))


def matches_pin(entry: RegistryItem, found: Found, project: Project) -> bool:
    """A large data set is read once, and again only after one of its files was touched."""

    from harness.provenance.audit import audit

    def read_it() -> bool:
        return not audit(entry, SOURCES, project.checkout.root, project.settings.worker_name).failed

    name = hashlib.sha256(os.fsencode(f"{entry['source_id']} {found.origin}")).hexdigest()[:16]
    return project.index.remember(f"source-{name}", (found.stamp, entry), read_it)


def as_supplied(
    entry: RegistryItem, found: Found, path: str | None, can_mount: bool
) -> SuppliedSource:
    links = _links_out(found)
    # From a clone, a relative link would lead to another place.
    links_work = len(links) <= MAX_LINKS and all(link.readlink().is_absolute() for link in links)
    targets = [os.path.normpath(link.parent.resolve() / link.readlink()) for link in links]
    return SuppliedSource(
        source_id=entry["source_id"],
        entry=entry,
        origin=found.origin,
        stamp=found.stamp,
        size_bytes=found.size_bytes,
        path=path,
        is_copy=path is not None and not (can_mount and links_work),
        link_targets=tuple(dict.fromkeys(targets)),
        git_data=found.git_data,
    )


def put_in_clone(sources: Sequence[SuppliedSource], clone: Path) -> None:
    """Makes the copies, and the places for a sandbox's mounts."""
    for source in sources:
        place = _place_in(clone, source)
        if place is None:
            continue
        if source.is_copy:
            _copy(source.origin, place, set(source.hidden))
        elif source.origin.is_dir():
            place.mkdir(parents=True, exist_ok=True)
        else:
            place.parent.mkdir(parents=True, exist_ok=True)
            place.touch()


def mounts_in(clone: Path, sources: Sequence[SuppliedSource]) -> dict[str, str]:
    """Each origin that a sandbox is to mount, by its place in the clone."""
    mounts = {}
    for source in sources:
        place = _place_in(clone, source)
        if place and not source.is_copy and place.exists() and source.origin.exists():
            mounts[str(place)] = str(source.origin.resolve())
    return mounts


def paths_to_show(sources: Sequence[SuppliedSource], lent: Sequence[str]) -> Iterator[str]:
    for source in sources:
        if source.path is None:
            yield str(source.origin)
        if not source.is_copy:
            yield from source.targets_beyond(lent)


def paths_to_hide(sources: Sequence[SuppliedSource], lent: Sequence[str]) -> Iterator[str]:
    for source in sources:
        yield from (path for path in source.git_data if not paths.is_within(path, lent))


def changed_sources(
    sources: Sequence[SuppliedSource], clone: Path, project: Project
) -> Iterator[Remark]:
    """Those that a job which has just ended may have seen otherwise than they were pinned."""
    for source in sources:
        found = look_at(source.origin)
        was_touched = found.stamp != source.stamp
        if was_touched and not matches_pin(source.entry, found, project):
            reason = f"the source {source.source_id} changed on the worker during the run"
            yield Remark(source.path or str(source.origin), reason)
        elif source.is_copy and not was_touched and not _is_whole(source, found, clone):
            yield Remark(source.path or "", f"it is the source {source.source_id}, and read-only")


def _links_out(found: Found) -> list[Path]:
    """The links within a source that a mount of it alone would break."""
    origin = found.origin
    inside: set[Path] = set()
    for file in found.files:
        step = file
        while step != origin and step not in inside:
            inside.add(step)
            step = step.parent
    links = []
    for link in sorted(filter(Path.is_symlink, inside)):
        if link.readlink().is_absolute() or not link.resolve().is_relative_to(origin.resolve()):
            links.append(link)
    return links


def _place_in(clone: Path, source: SuppliedSource) -> Path | None:
    """None also if delivered work has put a link or a file in its way."""
    if source.path is None:
        return None
    place = clone / source.path
    if place.resolve() != place or any(parent.is_file() for parent in place.parents):
        return None
    if place.exists() and place.is_dir() != source.origin.is_dir():
        return None
    return place


def _copy(origin: Path, place: Path, hidden: set[str]) -> None:
    for member in list_content(str(origin)).members:
        if member.name in hidden:
            continue
        target = place / member.name
        if not paths.is_within(os.path.realpath(target.parent), [str(place.parent)]):
            continue  # A delivered link leads elsewhere.
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy2(origin / member.name, target)
        target.chmod(target.stat().st_mode & ~_WRITABLE)


def _is_whole(source: SuppliedSource, found: Found, clone: Path) -> bool:
    """Whether each file's copy still has the size and time that it was given."""
    hidden = {source.origin / name for name in source.hidden}
    for file in set(found.files) - hidden:
        copy = clone / (source.path or "") / file.relative_to(source.origin)
        if not os.path.isfile(copy) or _size_and_second(copy) != _size_and_second(file):
            return False
    return True


def _size_and_second(file: Path) -> tuple[int, int]:
    info = file.stat()
    return info.st_size, int(info.st_mtime)  # Not every file system keeps finer times.
