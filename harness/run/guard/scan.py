"""Reads each of an engine's files once: to checksum it, to search it for secrets, to copy it."""

import hashlib
import io
import os
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

from harness.contract.frozen import frozen
from harness.contract.paths import is_git_internal
from harness.contract.sealing import overlap
from harness.contract.trees import EXECUTABLE, FILE, SYMLINK
from harness.system.disk import CHUNK_BYTES, open_copy, open_regular
from harness.system.redaction import MAX_SECRET_BYTES, Secrets

LEADS_OUT = "it is a link that leads out of the repository"

_MAX_SECRETS_KEPT = 1000


@frozen
class Scan:
    mode: str
    size: int
    sha256: str
    blob: str  # What git would call it, if no attribute converts it.
    secrets: frozenset[bytes]


def scan(file: Path, secrets: Secrets, object_format: str | None, copy: Path | None) -> Scan | None:
    """None if it cannot be read. A link's content is its target, as in git."""
    source: BinaryIO | None
    if file.is_symlink():
        target = os.fsencode(os.readlink(file))
        source = io.BytesIO(target)
        size = len(target)
        mode = SYMLINK
    else:
        source = open_regular(file)
        if source is None:
            return None
        info = os.fstat(source.fileno())
        size = info.st_size
        mode = EXECUTABLE if info.st_mode & stat.S_IXUSR else FILE

    checksum = hashlib.sha256()
    blob = hashlib.new(object_format or "sha1", b"blob %d\0" % size)
    found: set[bytes] = set()
    overlap = b""  # The end of the last chunk, since a secret may lie across two.
    with source, open_copy(copy) as output:
        while chunk := source.read(CHUNK_BYTES):
            checksum.update(chunk)
            blob.update(chunk)
            if len(found) < _MAX_SECRETS_KEPT:
                found |= secrets.found_in(overlap + chunk)
            overlap = chunk[-MAX_SECRET_BYTES:]
            if output:
                output.write(chunk)
    return Scan(
        mode=mode,
        size=size,
        sha256=checksum.hexdigest(),
        blob=blob.hexdigest(),
        secrets=frozenset(found),
    )


def link_fault(clone: Path, path: str, sealed: Sequence[str] = ()) -> str | None:
    target = os.readlink(clone / path)
    as_written = os.path.normpath(os.path.join(os.path.dirname(path), target))
    as_reached = os.path.relpath(os.path.realpath(clone / path), clone)  # Through other links.
    if _leads_out(as_written) or _leads_out(as_reached):
        return LEADS_OUT
    # A gate that unseals would follow it, and score the answers against themselves.
    if any(as_reached == "." or overlap(as_reached, each) for each in sealed):
        return "it is a link that leads to sealed data"
    if os.path.basename(path).lower().startswith(".git"):
        return "git does not accept this file as a link"
    return None


def _leads_out(path: str) -> bool:
    """True for a path that is absolute, above the repository's root, or inside `.git`."""
    first_part = path.split("/")[0]
    return first_part in ("", "..") or is_git_internal(path)
