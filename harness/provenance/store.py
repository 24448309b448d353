"""Keeps large outputs outside git, by checksum, and hands them to later runs."""

import hashlib
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError
from harness.provenance.content import (
    Measure,
    file_system,
    list_members,
    local_file,
    measure,
    storage_errors,
)
from harness.system.disk import CHUNK_BYTES, remove_tree

MISSING = "artifact-missing"
CHANGED = "artifact-changed"

_READ_ONLY = 0o444


@frozen
class Artifact:
    artifact_id: str
    path: str  # Where a run sees it.
    sha256: str
    size_bytes: int
    location: str
    kind: str = "output"
    description: str = ""


def artifact_id(task_id: str, name: str) -> str:
    """Holds the task's ID, so that parallel tasks cannot make the same one."""
    digest = hashlib.sha256(os.fsencode(name)).hexdigest()
    return f"ART-{task_id}-{digest[:8]}"


def storage_scope(location: str, machine: str) -> str:
    return f"host {machine}" if local_file(location) else "shared"


def check_store(store: str) -> None:
    """A wrong bucket or key should show before a task is claimed."""
    folder = local_file(store)
    if folder:
        existing = next(each for each in (folder, *folder.parents) if each.exists())
        if not (existing.is_dir() and os.access(existing, os.W_OK)):
            message = f"cannot write to the artifact store {store}"
            raise HarnessError("storage", message, "correct HARNESS_ARTIFACT_STORE")
        return
    with storage_errors(store):
        system, root = file_system(store)
        system.pipe_file(f"{root}/.harness-store", b"Research Harness keeps artifacts here.\n")


def keep(store: str, source: Path, sha256: str, may_link: bool = True) -> str:
    """Stores a file or folder, and returns its location. Safe to repeat; the original stays."""
    folder = local_file(store)
    if folder:
        target = folder / sha256 / source.name
        location = target.as_uri()
        if not _holds(location, sha256):
            _keep_here(source, target, may_link)
    else:
        plain_name = re.sub(r"[^\w.+=-]", "_", source.name)  # fsspec reads "::" and "?" as syntax.
        location = f"{store}/{sha256}/{plain_name}"
        if not _holds(location, sha256):
            _upload(source, location)
    return location


def verify(artifact: Artifact) -> None:
    _require_same(artifact, measure(artifact.location))


def place(artifact: Artifact, folder: Path, read_only: bool) -> None:
    """A copy, never a link: whatever the run does to it, what is stored stays as it is."""
    target = folder / artifact.path
    _require_same(artifact, measure(artifact.location, copy_to=target))
    if read_only:
        for member in list_members(str(target)):
            (target / member.name).chmod(_READ_ONLY)


def _require_same(artifact: Artifact, found: Measure | None) -> None:
    if found is None:
        where = "not on this machine, at" if local_file(artifact.location) else "not at"
        hint = "work where the file is, or share HARNESS_ARTIFACT_STORE between machines"
        raise HarnessError(MISSING, f"{artifact.artifact_id} is {where} {artifact.location}", hint)
    if found.sha256 != artifact.sha256:
        message = f"{artifact.artifact_id} has changed since it was registered"
        hint = f"restore {artifact.location}, or register the new content under a new ID"
        raise HarnessError(CHANGED, message, hint)


def _holds(location: str, sha256: str) -> bool:
    found = measure(location)
    return found is not None and found.sha256 == sha256


def _upload(source: Path, location: str) -> None:
    with storage_errors(location):
        system, root = file_system(location)
        for member in list_members(str(source)):
            name = f"{root}/{member.name}".rstrip("/")
            with member.open() as content, system.open(name, "wb") as upload:
                shutil.copyfileobj(content, upload, CHUNK_BYTES)


def _keep_here(source: Path, target: Path, may_link: bool) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{os.urandom(4).hex()}")
    try:
        # With a second name elsewhere, a linked file could be changed through that.
        if may_link and source.is_file() and source.stat().st_nlink == 1:
            with suppress(OSError):
                os.link(source, partial)
        if not partial.exists():
            measure(str(source), copy_to=partial)
        for member in list_members(str(partial)):
            (partial / member.name).chmod(_READ_ONLY)
            with member.open() as written:
                os.fsync(written.fileno())
        remove_tree(target)
        partial.replace(target)
    finally:
        remove_tree(partial)
        partial.unlink(missing_ok=True)
