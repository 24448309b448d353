"""Reads each of an engine's files once: to checksum it, to search it for secrets, to copy it."""

import hashlib
import io
import os
import stat
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from harness.contract.paths import is_git_internal
from harness.contract.trees import EXECUTABLE, FILE, SYMLINK
from harness.system.disk import CHUNK_BYTES, open_regular
from harness.system.redaction import MAX_SECRET_BYTES, Secrets

_MAX_SECRETS_KEPT = 1000


@dataclass(frozen=True)
class Scan:
    mode: str
    size: int
    sha256: str
    blob: str  # What git would call it, if no attribute converts it.
    secrets: frozenset[bytes]


def scan(file: Path, secrets: Secrets, object_format: str | None, copy: Path | None) -> Scan | None:
    """None if it cannot be read. A link's content is its target, as in git."""
    source: BinaryIO
    if file.is_symlink():
        target = os.fsencode(os.readlink(file))
        source, mode, size = io.BytesIO(target), SYMLINK, len(target)
    elif opened := open_regular(file):
        info = os.fstat(opened.fileno())
        source, size = opened, info.st_size
        mode = EXECUTABLE if info.st_mode & stat.S_IXUSR else FILE
    else:
        return None
    checksum, blob = hashlib.sha256(), hashlib.new(object_format or "sha1", b"blob %d\0" % size)
    found: set[bytes] = set()
    overlap = b""
    with source, copy.open("wb") if copy else nullcontext() as output:
        while chunk := source.read(CHUNK_BYTES):
            checksum.update(chunk)
            blob.update(chunk)
            if len(found) < _MAX_SECRETS_KEPT:
                found |= secrets.found_in(overlap + chunk)
            overlap = chunk[-MAX_SECRET_BYTES:]
            if output:
                output.write(chunk)
    return Scan(mode, size, checksum.hexdigest(), blob.hexdigest(), frozenset(found))


def link_fault(clone: Path, path: str) -> str | None:
    target = os.readlink(clone / path)
    as_written = os.path.normpath(os.path.join(os.path.dirname(path), target))
    as_reached = os.path.relpath(os.path.realpath(clone / path), clone)  # Through other links.
    if any(p.split("/")[0] in ("", "..") or is_git_internal(p) for p in (as_written, as_reached)):
        return "it is a link that leads out of the repository"
    if os.path.basename(path).lower().startswith(".git"):
        return "git does not accept this file as a link"
    return None
