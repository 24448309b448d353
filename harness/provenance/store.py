"""Keeps large outputs outside git, by checksum, and hands them to later runs."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from harness.contract.problems import HarnessError

_READ_ONLY = 0o444


@dataclass(frozen=True)
class Artifact:
    artifact_id: str
    path: str  # Where a run sees it.
    sha256: str
    size_bytes: int
    location: str


def artifact_id(task_id: str, path: str) -> str:
    """Holds the task's ID, so that parallel tasks cannot make the same one."""
    return f"ART-{task_id}-{hashlib.sha256(os.fsencode(path)).hexdigest()[:8]}"


def keep(store: Path, file: Path, sha256: str) -> str:
    """Stores a file, and returns its location. Safe to repeat, and the original stays."""
    target = store / sha256 / file.name
    if not (target.is_file() and _checksum(target) == sha256):
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".partial-{os.urandom(4).hex()}")
        try:
            _link_or_copy(file, partial)
            partial.chmod(_READ_ONLY)
            with partial.open("rb") as written:
                os.fsync(written.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    return target.as_uri()


def local_file(location: str) -> Path | None:
    if location.startswith("file:"):
        from urllib.parse import unquote, urlsplit

        return Path(unquote(urlsplit(location).path))
    return Path(location).expanduser() if location.startswith(("/", "~/")) else None


def verify(artifact: Artifact) -> None:
    file = local_file(artifact.location)
    if file is None or not file.is_file():
        message = f"{artifact.artifact_id} is not on this machine, at {artifact.location}"
        hint = "run the task where the file is, or share HARNESS_ARTIFACT_DIR between machines"
        raise HarnessError("artifact-missing", message, hint)
    if _checksum(file) != artifact.sha256:
        message = f"{artifact.artifact_id} has changed since it was registered"
        hint = f"restore {file}, or register the new content under a new ID"
        raise HarnessError("artifact-changed", message, hint)


def place(artifact: Artifact, folder: Path, read_only: bool) -> None:
    """A copy, never a link: whatever the run does to it, the stored file stays as it is."""
    target, source = folder / artifact.path, local_file(artifact.location)
    assert source is not None  # It was verified, or stored by this run.
    target.parent.mkdir(parents=True, exist_ok=True)
    target.unlink(missing_ok=True)
    shutil.copyfile(source, target)
    if read_only:
        target.chmod(_READ_ONLY)


def _link_or_copy(file: Path, target: Path) -> None:
    try:
        if file.stat().st_nlink == 1:  # Otherwise, its other name could change it later.
            os.link(file, target)
            return
    except OSError:
        pass  # Another file system.
    shutil.copyfile(file, target)


def _checksum(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
