"""A project's files, on disk or in a commit, so that one rule can judge both."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from harness.contract.git import ObjectReader

FOLDER, FILE, EXECUTABLE, SYMLINK, SUBMODULE = "40000", "100644", "100755", "120000", "160000"

_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\n")
_LFS_POINTER_BYTES = 1024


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
        yield from (f"{folder}/{name}" for name in tree.files(folder))
        waiting += (f"{folder}/{name}" for name in tree.folders(folder))


def lfs_checksum(data: bytes) -> str | None:
    match = _LFS_POINTER.match(data)
    return match[1].decode() if match else None


class DiskTree:
    def __init__(self, root: Path) -> None:
        self._root = os.path.realpath(root)

    def _locate(self, path: str) -> str | None:
        located = self._root
        for part in path.split("/"):
            located = os.path.join(located, part)
            if os.path.islink(located):
                return None
        return located

    def _file(self, path: str) -> str | None:
        located = self._locate(path)
        readable = located and os.path.isfile(located) and os.access(located, os.R_OK)
        return located if readable else None

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        if (located := self._file(path)) is None:
            return None
        with open(located, "rb") as file:
            # Asking for the whole limit would allocate it, however small the file.
            return file.read(None if limit is None else min(limit, os.path.getsize(located)))

    def folders(self, path: str) -> list[str]:
        return sorted(e.name for e in self._entries(path) if e.is_dir(follow_symlinks=False))

    def files(self, path: str) -> list[str]:
        return sorted(e.name for e in self._entries(path) if e.is_file(follow_symlinks=False))

    def _entries(self, path: str) -> list[os.DirEntry[str]]:
        located = self._locate(path)
        is_listable = located and os.path.isdir(located) and os.access(located, os.R_OK)
        return list(os.scandir(located)) if located and is_listable else []

    def sha256(self, path: str) -> str | None:
        if (located := self._file(path)) is None:
            return None
        with open(located, "rb") as file:
            if checksum := lfs_checksum(file.read(_LFS_POINTER_BYTES)):
                return checksum
            file.seek(0)
            return hashlib.file_digest(file, "sha256").hexdigest()


class CommitTree:
    def __init__(self, objects: ObjectReader, commit: str) -> None:
        self._objects = objects
        self.commit = commit
        header = objects.read(commit, 80) or b""
        self._root = header.partition(b"\n")[0].removeprefix(b"tree ").decode()

    def entry(self, path: str) -> tuple[str, str] | None:
        """The mode and object ID at a path."""
        found: tuple[str, str] | None = (FOLDER, self._root)
        for part in filter(None, path.split("/")):
            found = self._children(found).get(part)
        return found

    def _children(self, entry: tuple[str, str] | None) -> dict[str, tuple[str, str]]:
        return self._objects.entries(entry[1]) if entry and entry[0] == FOLDER else {}

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        mode, blob = self.entry(path) or ("", "")
        return self._objects.read(blob, limit) if mode in (FILE, EXECUTABLE) else None

    def folders(self, path: str) -> list[str]:
        return list(self.folder_ids(path))

    def folder_ids(self, path: str) -> dict[str, str]:
        children = self._children(self.entry(path))
        return {name: at for name, (mode, at) in children.items() if mode in (FOLDER, SUBMODULE)}

    def files(self, path: str) -> list[str]:
        children = self._children(self.entry(path))
        return [name for name, (mode, _) in children.items() if mode in (FILE, EXECUTABLE)]

    def sha256(self, path: str) -> str | None:
        if (data := self.read(path)) is None:
            return None
        return lfs_checksum(data) or hashlib.sha256(data).hexdigest()

    def changed_since(self, other: "CommitTree", folder: str = "") -> Iterator[str]:
        """Every file that differs. Folders that are the same are not entered."""
        ours, theirs = self._children(self.entry(folder)), self._children(other.entry(folder))
        for name in sorted({name for name, _ in ours.items() ^ theirs.items()}):
            path = f"{folder}/{name}" if folder else name
            modes = {side[name][0] for side in (ours, theirs) if name in side}
            if modes != {FOLDER}:
                yield path
            if FOLDER in modes:
                yield from self.changed_since(other, path)


class DraftTree:
    """A tree as it would be with some files rewritten."""

    def __init__(self, tree: Tree, files: Mapping[str, bytes]) -> None:
        self._tree, self._files = tree, files

    def read(self, path: str, limit: int | None = None) -> bytes | None:
        return self._files[path][:limit] if path in self._files else self._tree.read(path, limit)

    def folders(self, path: str) -> list[str]:
        return self._tree.folders(path)

    def files(self, path: str) -> list[str]:
        drafted = (name.rpartition("/") for name in self._files)
        return sorted({*self._tree.files(path), *(n for folder, _, n in drafted if folder == path)})

    def sha256(self, path: str) -> str | None:
        if path in self._files:
            return hashlib.sha256(self._files[path]).hexdigest()
        return self._tree.sha256(path)
