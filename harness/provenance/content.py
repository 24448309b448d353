"""Streams a file or a folder, on this disk or at an fsspec URL, to checksum or copy it."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from harness.contract.problems import HarnessError, shorten
from harness.system.disk import CHUNK_BYTES, open_copy

OnProgress = Callable[[int, int], None]  # Bytes done, and bytes in all.


class Member(NamedTuple):
    name: str  # Within the folder; empty for a single file.
    size: int
    open: Callable[[], BinaryIO]


class Measure(NamedTuple):
    sha256: str
    size_bytes: int


def local_file(location: str) -> Path | None:
    """The path that a `file:` URL or an absolute path names."""
    if location.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        return Path(unquote(urlsplit(location).path))
    if location.startswith(("/", "~/")):
        return Path(location).expanduser()
    return None


def is_stored(location: str) -> bool:
    """False for a path in the repository, or a description in words."""
    return "://" in location or local_file(location) is not None


def base_name(location: str) -> str:
    path = local_file(location) or Path(location)
    if path.name in ("", ".."):
        return "content"
    return path.name


def measure(
    location: str, progress: OnProgress | None = None, copy_to: Path | None = None
) -> Measure | None:
    """None if nothing is there. A folder's checksum is that of its sorted `sha256sum` listing."""
    with storage_errors(location):
        members = list_members(location)
        if not members:
            return None
        total = sum(member.size for member in members)
        done = 0
        listing = hashlib.sha256()
        for member in members:
            target = None
            if copy_to:
                target = copy_to / member.name
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)
            digest = hashlib.sha256()
            with member.open() as source, open_copy(target) as copy:
                while chunk := source.read(CHUNK_BYTES):
                    digest.update(chunk)
                    done += len(chunk)
                    if copy:
                        copy.write(chunk)
                    if progress:
                        progress(done, total)
            if not member.name:  # The location is a single file.
                return Measure(digest.hexdigest(), done)
            listing.update(os.fsencode(f"{digest.hexdigest()}  {member.name}\n"))
    return Measure(listing.hexdigest(), done)


def list_members(location: str) -> list[Member]:
    """The files at a location, sorted by name."""
    root = local_file(location)
    if root is None:
        return _remote_members(location)
    return _local_members(root)


def file_system(url: str) -> tuple[Any, str]:
    from fsspec.core import url_to_fs

    system, path = url_to_fs(url)
    system.invalidate_cache()  # An old listing would hide a change.
    return system, path


@contextmanager
def storage_errors(location: str) -> Iterator[None]:
    try:
        yield
    except (HarnessError, ModuleNotFoundError):
        raise
    except Exception as error:  # Each fsspec backend raises its own library's errors.
        if local_file(location):
            raise
        message = f"cannot use {location}: {shorten(str(error), 200)}"
        hint = "check the URL, the credentials and the network"
        raise HarnessError("storage", message, hint) from None


def _local_members(root: Path) -> list[Member]:
    if root.is_file():
        return [_local_member("", root)]
    members = []
    for file in root.rglob("*"):
        name = file.relative_to(root).as_posix()
        if file.is_file() and ".git" not in name.split("/"):
            members.append(_local_member(name, file))
    return sorted(members, key=lambda member: member.name)


def _local_member(name: str, file: Path) -> Member:
    return Member(name, file.stat().st_size, lambda: file.open("rb"))


def _remote_members(url: str) -> list[Member]:
    system, root = file_system(url)
    members: dict[str, Member] = {}
    for path, details in system.find(root, detail=True).items():
        # An object store may keep an empty marker for a folder, even after the folder is gone.
        if details["type"] != "file" or path.endswith("/"):
            continue
        name = path.removeprefix(root).lstrip("/")
        if ".." not in name.split("/"):
            open_member = functools.partial(system.open, path, "rb")
            members[name] = Member(name, details["size"] or 0, open_member)
    return [members[name] for name in sorted(members)]
