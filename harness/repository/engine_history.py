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
        return EngineHistory(staged=set(), subjects=[])
    lent = os.fsdecode(c_quoted(str(git_folder / "objects")))
    git = mirror.git.using(("core.commitGraph", "false"), GIT_ALTERNATE_OBJECT_DIRECTORIES=lent)
    head = _read_head(git_folder) or start
    staged = _paths_in_index(git, git_folder, start, scratch)
    if staged is None:  # Without an index that can be read, its commits alone count.
        staged = _list(git, "diff-tree", "-r", "--name-only", "-z", start, head) or []
    return EngineHistory(staged=set(staged), subjects=_subjects(git, start, head))


def _paths_in_index(git: Git, git_folder: Path, start: str, scratch: Path) -> list[str] | None:
    copy = scratch / "index"
    if not _copy_index(git_folder / "index", copy):
        return None
    with_index = git.using(GIT_INDEX_FILE=str(copy))
    return _list(with_index, "diff-index", "--cached", "--name-only", "-z", start)


def _subjects(git: Git, start: str, head: str) -> list[str]:
    """Of its latest commits, the oldest first."""
    if head == start:
        return []
    subjects = _list(git, "log", "-z", "--format=%s", f"-{MAX_SUBJECTS}", f"{start}..{head}") or []
    return [shorten(subject, 200) for subject in reversed(subjects)]


def _list(git: Git, *arguments: str) -> list[str] | None:
    reply = git.attempt(*arguments, timeout=_TIMEOUT_SECONDS)
    if not reply.ok:
        return None
    return split(os.fsdecode(reply.stdout))


def _copy_index(source: Path, target: Path) -> bool:
    file = open_regular(source)
    if file is None:
        return False
    with file, target.open("wb") as copy:
        if os.fstat(file.fileno()).st_size > _MAX_INDEX_BYTES:
            return False
        shutil.copyfileobj(file, copy)
    return True


def _read_head(git_folder: Path) -> str | None:
    head = _read_text(git_folder / "HEAD")
    on_branch = re.fullmatch(r"ref: (refs/heads/[^\0\s]{1,200})", head)
    if on_branch and ".." not in head:
        head = _read_ref(git_folder, on_branch[1])
    if not re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", head):
        return None
    return head


def _read_ref(git_folder: Path, ref: str) -> str:
    loose = _read_text(git_folder / ref)
    if loose:
        return loose
    packed_refs = _read_text(git_folder / "packed-refs")
    packed = re.search(rf"^(\w+) {re.escape(ref)}$", packed_refs, re.MULTILINE)
    return packed[1] if packed else ""


def _read_text(path: Path) -> str:
    data = read_regular(path, _MAX_REFS_BYTES) or b""
    return os.fsdecode(data).strip()
