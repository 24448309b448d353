"""Streams a file or a folder, on this disk or at an fsspec URL, to checksum or copy it."""

import functools
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from harness.contract.problems import HarnessError, shorten
from harness.system.disk import CHUNK_BYTES

OnProgress = Callable[[int, int], None]  # Bytes done, and bytes in all.


class Member(NamedTuple):
    name: str  # Within the folder; empty for a single file.
    size: int
    open: Callable[[], BinaryIO]


class Measure(NamedTuple):
    sha256: str
    size_bytes: int


def local_file(location: str) -> Path | None:
    if location.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        return Path(unquote(urlsplit(location).path))
    return Path(location).expanduser() if location.startswith(("/", "~/")) else None


def is_stored(location: str) -> bool:
    """False for a path in the repository, or a description in words."""
    return "://" in location or local_file(location) is not None


def base_name(location: str) -> str:
    name = (local_file(location) or Path(location)).name
    return name if name not in ("", "..") else "content"


def measure(
    location: str, progress: OnProgress | None = None, copy_to: Path | None = None
) -> Measure | None:
    """None if nothing is there. A folder's checksum is that of its sorted `sha256sum` listing."""
    with storage_errors(location):
        members = list_members(location)
        total, done, listing = sum(member.size for member in members), 0, hashlib.sha256()
        for member in members:
            digest, target = hashlib.sha256(), copy_to and copy_to / member.name
            if target:
                target.parent.mkdir(parents=True, exist_ok=True)
                target.unlink(missing_ok=True)
            with member.open() as source, target.open("wb") if target else nullcontext() as copy:
                while chunk := source.read(CHUNK_BYTES):
                    digest.update(chunk)
                    done += len(chunk)
                    if copy:
                        copy.write(chunk)
                    if progress:
                        progress(done, total)
            if not member.name:
                return Measure(digest.hexdigest(), done)
            listing.update(os.fsencode(f"{digest.hexdigest()}  {member.name}\n"))
    return Measure(listing.hexdigest(), done) if members else None


def list_members(location: str) -> list[Member]:
    if (root := local_file(location)) is None:
        return _remote_members(location)
    files = [root] if root.is_file() else (p for p in root.rglob("*") if p.is_file())
    names = {"" if file == root else file.relative_to(root).as_posix(): file for file in files}
    return [
        Member(name, file.stat().st_size, functools.partial(_open_local, file))
        for name, file in sorted(names.items())
        if ".git" not in name.split("/")
    ]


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
        hint = "check the URL, the credentials and the network"
        raise HarnessError(
            "storage", f"cannot use {location}: {shorten(str(error), 200)}", hint
        ) from None


def _open_local(file: Path) -> BinaryIO:
    return file.open("rb")


def _remote_members(url: str) -> list[Member]:
    system, root = file_system(url)
    listing = system.find(root, detail=True)
    # An object store may keep an empty marker for a folder, even after the folder is gone.
    found = {p: i for p, i in listing.items() if i["type"] == "file" and not p.endswith("/")}
    names = {path.removeprefix(root).lstrip("/"): path for path in found}
    return [
        Member(name, found[path]["size"] or 0, functools.partial(system.open, path, "rb"))
        for name, path in sorted(names.items())
        if ".." not in name.split("/")
    ]
