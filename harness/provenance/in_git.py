"""Content in the repository, which each clone may hold in another form than git stores."""

import hashlib
import posixpath
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from harness.contract.line_endings import converted_files, with_crlf, with_lf
from harness.contract.trees import LFS_POINTER_BYTES, lfs_checksum
from harness.provenance.content import combined_checksum, read_members
from harness.provenance.listing import Member


class InGit:
    def __init__(self, root: Path, path: str, members: Sequence[Member]) -> None:
        self._members = members
        converted = converted_files(root, path)
        self._converted = {each.name for each in members if _path_of(path, each) in converted}
        self.lfs_pointers = _lfs_pointers(members)

    def checksum(self) -> str | None:
        """Of the content as git stores it. None if this clone holds that very form."""
        if not self._converted and not self.lfs_pointers:
            return None
        return self._checksum(with_lf)

    def explain(self, registered: Collection[object]) -> str | None:
        """How it can be the registered content although its bytes differ, if it is."""
        stored = self.checksum()
        if stored is None:
            return None
        # Version 0.2.0 recorded only the checksum of the file on disk, which may have had CRLF.
        if stored not in registered and self._checksum(with_crlf) not in registered:
            return None
        if self.lfs_pointers:
            return "by its LFS pointers; `git lfs pull` fetches the content"
        return "apart from the line endings that git converts"

    def _checksum(self, convert: Callable[[bytes], bytes]) -> str:
        checksums = dict(self.lfs_pointers)
        for member in self._members:
            if member.name in checksums:
                continue
            if member.name in self._converted:
                checksums[member.name] = hashlib.sha256(convert(_read(member))).hexdigest()
            else:
                checksums[member.name] = read_members([member._replace(name="")]).sha256
        return combined_checksum(checksums)


def _path_of(path: str, member: Member) -> str:
    return posixpath.normpath(posixpath.join(path, member.name))


def _lfs_pointers(members: Sequence[Member]) -> dict[str, str]:
    """The checksum that each stands for, by its name."""
    pointers = {}
    for member in members:
        checksum = lfs_checksum(_read(member)) if member.size <= LFS_POINTER_BYTES else None
        if checksum:
            pointers[member.name] = checksum
    return pointers


def _read(member: Member) -> bytes:
    with member.open() as file:
        return file.read()
