"""Reads what an engine staged and committed, without running git in the engine's repository.

Its hooks and configuration are the engine's. So its index and HEAD are read as plain files, and
git, under our own configuration, is only lent its objects.
"""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

from harness.contract.problems import shorten
from harness.repository.commands import Git, c_quoted, split
from harness.repository.mirror import Mirror
from harness.system.disk import open_regular, read_regular

MAX_SUBJECTS = 100

_TIMEOUT_SECONDS = 30  # A pipe among the engine's objects would block git for ever.
_MAX_INDEX_BYTES = 500_000_000
_MAX_REFS_BYTES = 10_000_000


class EngineHistory(NamedTuple):
    staged: set[str]  # Paths that it committed or staged, and that differ from the start.
    subjects: list[str]


def read_engine_history(mirror: Mirror, clone: Path, start: str, scratch: Path) -> EngineHistory:
    git_folder = clone / ".git"
    if git_folder.is_symlink() or not git_folder.is_dir():
        return EngineHistory(set(), [])
    lent = os.fsdecode(c_quoted(str(git_folder / "objects")))
    git = mirror.git.using(("core.commitGraph", "false"), GIT_ALTERNATE_OBJECT_DIRECTORIES=lent)
    head = _read_head(git_folder) or start
    staged = None
    if _copy_index(git_folder / "index", scratch / "index"):
        indexed = git.using(GIT_INDEX_FILE=str(scratch / "index"))
        staged = _list(indexed, "diff-index", "--cached", "--name-only", "-z", start)
    if staged is None:
        staged = _list(git, "diff-tree", "-r", "--name-only", "-z", start, head)
    subjects = None
    if head != start:
        subjects = _list(git, "log", "-z", "--format=%s", f"-{MAX_SUBJECTS}", f"{start}..{head}")
    return EngineHistory(set(staged or ()), [shorten(s, 200) for s in reversed(subjects or [])])


def _list(git: Git, *arguments: str) -> list[str] | None:
    reply = git.attempt(*arguments, timeout=_TIMEOUT_SECONDS)
    return split(os.fsdecode(reply.stdout)) if reply.ok else None


def _copy_index(source: Path, target: Path) -> bool:
    if (file := open_regular(source)) is None:
        return False
    with file, target.open("wb") as copy:
        if os.fstat(file.fileno()).st_size > _MAX_INDEX_BYTES:
            return False
        shutil.copyfileobj(file, copy)
    return True


def _read_head(git_folder: Path) -> str | None:
    def read(name: str) -> str:
        return os.fsdecode(read_regular(git_folder / name, _MAX_REFS_BYTES) or b"").strip()

    head = read("HEAD")
    if (named := re.fullmatch(r"ref: (refs/heads/[^\0\s]{1,200})", head)) and ".." not in head:
        packed = re.search(rf"^(\w+) {re.escape(named[1])}$", read("packed-refs"), re.MULTILINE)
        head = read(named[1]) or (packed[1] if packed else "")
    return head if re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", head) else None
