"""A project's files, on disk or in a commit, so that one rule can judge both."""

import hashlib
import os
import re
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import Protocol

from harness.contract.git import ObjectReader

# The modes of git's tree entries.
FOLDER = "40000"
FILE = "100644"
EXECUTABLE = "100755"
SYMLINK = "120000"
SUBMODULE = "160000"

LFS_POINTER_BYTES = 1024  # No pointer is longer.

_FILE_MODES = (FILE, EXECUTABLE)
_FOLDER_MODES = (FOLDER, SUBMODULE)
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\n")


class Tree(Protocol):
    def read(self, path: str, limit: int | None = None) -> bytes | None:
        """A regular file's first `limit` bytes. Links are never followed."""

    def folders(self, path: str) -> list[str]: ...

    def files(self, path: str) -> list[str]:
        """The names of the regular files in a folder."""

    def sha256(self, path: str) -> str | None:
        """A file's checksum. For an LFS pointer, that of the content it stands for."""


def files_under(tree: Tree, folder: str) -> Iterator[str]:
    waiting = [folder]
    while waiting:
        folder = waiting.pop()
        for name in tree.files(folder):
            yield f"{folder}/{name}"
        for name in tree.folders(folder):
            waiting.append(f"{folder}/{name}")


def lfs_checksum(data: bytes) -> str | None:
    match = _LFS_POINTER.match(data)
    return match[1].decode() if match else None


class DiskTree:
    def __init__(self, root: Path) -> None:
        self.root = os.path.realpath(root)

    def _locate(self, path: str) -> str | None:
        """None if a link is on the way."""
        located = self.root
        for part in path.split("/"):
            located = os.path.join(located, part)
            if os.path.islink(located):
                return None
        return located

    def _file(self, path: str) -> str | None:
        located = self._locate(path)
        if located and os.path.isfile(located) and os.access(located, os.R_OK):
            return located
        return None

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        located = self._file(path)
        if located is None:
            return None
        with open(located, "rb") as file:
            if limit is None:
                return file.read()
            # Asking for the whole limit would allocate it, however small the file.
            return file.read(min(limit, os.path.getsize(located)))

    def folders(self, path: str) -> list[str]:
        entries = self._entries(path)
        return sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))

    def files(self, path: str) -> list[str]:
        entries = self._entries(path)
        return sorted(entry.name for entry in entries if entry.is_file(follow_symlinks=False))

    def _entries(self, path: str) -> list[os.DirEntry[str]]:
        located = self._locate(path)
        if located and os.path.isdir(located) and os.access(located, os.R_OK):
            return list(os.scandir(located))
        return []

    def sha256(self, path: str) -> str | None:
        located = self._file(path)
        if located is None:
            return None
        with open(located, "rb") as file:
            checksum = lfs_checksum(file.read(LFS_POINTER_BYTES))
            if checksum:
                return checksum
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest()


class CommitTree:
    def __init__(self, objects: ObjectReader, commit: str) -> None:
        self._objects = objects
        self.commit = commit
        header = objects.read(commit, 80) or b""
        first_line, _, _ = header.partition(b"\n")
        self._root = first_line.removeprefix(b"tree ").decode()

    def entry(self, path: str) -> tuple[str, str] | None:
        """The mode and object ID at a path."""
        found: tuple[str, str] | None = (FOLDER, self._root)
        for part in path.split("/"):
            if part:
                found = self._children(found).get(part)
        return found

    def mode(self, path: str) -> str | None:
        mode, _ = self.entry(path) or (None, None)
        return mode

    def in_the_way(self, path: str) -> str | None:
        """The file, link or submodule that stands where one of the path's folders would."""
        parts = path.split("/")
        for depth in range(1, len(parts)):
            folder = "/".join(parts[:depth])
            if self.mode(folder) not in (None, FOLDER):
                return folder
        return None

    def object_id(self, path: str) -> str | None:
        _, object_id = self.entry(path) or (None, None)
        return object_id

    def children(self, folder: str) -> Mapping[str, tuple[str, str]]:
        """The mode and object ID of everything in a folder, by its name."""
        return self._children(self.entry(folder))

    def _children(self, entry: tuple[str, str] | None) -> dict[str, tuple[str, str]]:
        if entry is None:
            return {}
        mode, object_id = entry
        return self._objects.entries(object_id) if mode == FOLDER else {}

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        entry = self.entry(path)
        if entry is None:
            return None
        mode, blob = entry
        return self._objects.read(blob, limit) if mode in _FILE_MODES else None

    def folders(self, path: str) -> list[str]:
        children = self._children(self.entry(path))
        return [name for name, (mode, _) in children.items() if mode in _FOLDER_MODES]

    def folder_ids(self, path: str) -> dict[str, str]:
        """The object ID of each folder in a folder, by its name."""
        children = self._children(self.entry(path))
        return {name: at for name, (mode, at) in children.items() if mode in _FOLDER_MODES}

    def files(self, path: str) -> list[str]:
        children = self._children(self.entry(path))
        return [name for name, (mode, _) in children.items() if mode in _FILE_MODES]

    def sha256(self, path: str) -> str | None:
        data = self.read(path)
        if data is None:
            return None
        return lfs_checksum(data) or hashlib.sha256(data).hexdigest()

    def changed_since(
        self, other: "CommitTree", folder: str = "", leave_out: Container[str] = ()
    ) -> Iterator[str]:
        """Every file that differs. Folders that are the same are not entered."""
        ours = self._children(self.entry(folder))
        theirs = self._children(other.entry(folder))
        # The modes that a name has, on the sides that have it.
        changed: dict[str, set[str]] = {}
        for name, (mode, _) in ours.items() ^ theirs.items():
            changed.setdefault(name, set()).add(mode)
        for name in sorted(changed):
            path = f"{folder}/{name}" if folder else name
            if path in leave_out:
                continue
            if changed[name] != {FOLDER}:
                yield path
            if FOLDER in changed[name]:
                yield from self.changed_since(other, path, leave_out)


class DraftTree:
    """A tree as it would be with some files rewritten."""

    def __init__(self, tree: Tree, files: Mapping[str, bytes]) -> None:
        self._tree = tree
        self._files = files

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        if path in self._files:
            return self._files[path][:limit]
        return self._tree.read(path, limit)

    def folders(self, path: str) -> list[str]:
        return self._tree.folders(path)

    def files(self, path: str) -> list[str]:
        names = set(self._tree.files(path))
        for drafted in self._files:
            folder, _, name = drafted.rpartition("/")
            if folder == path:
                names.add(name)
        return sorted(names)

    def sha256(self, path: str) -> str | None:
        if path in self._files:
            return hashlib.sha256(self._files[path]).hexdigest()
        return self._tree.sha256(path)
