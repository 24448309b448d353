"""How the files of a reproduction differ from the record's, in git or in artifact storage."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

from harness.contract.problems import HarnessError, shorten
from harness.contract.record import RunRecord
from harness.contract.registries import REGISTRIES
from harness.contract.trees import lfs_checksum
from harness.provenance.content import covered_by, list_content, read_members, storage_errors
from harness.provenance.listing import Member
from harness.review.differences import Difference
from harness.review.timeless import MAX_BYTES, without_timestamps
from harness.run.work import Work
from harness.state.project import Project

_MAX_QUOTED_BYTES = 1_000_000


class Outputs:
    """What one run left. A stored folder counts as its files, where it can be read."""

    def __init__(self, run: RunRecord | Work, commit: str | None, project: Project) -> None:
        self.checksums = {file.path: file.sha256 for file in run.files}
        self.checksums |= {artifact.path: artifact.sha256 for artifact in run.artifacts}
        self._locations = {artifact.path: artifact.location for artifact in run.artifacts}
        self._commit = commit
        self._project = project

    def paths(self) -> Iterator[str]:
        yield from self.checksums
        for path, location in self._locations.items():
            yield from (f"{path}/{member.name}" for member in list_content(location).members)

    def stored(self, path: str) -> dict[str, Member] | None:
        """By path. None unless this machine can read it, and it is what was recorded."""
        location = self._locations.get(path)
        if location is None:
            return None
        checksum = self.checksums[path] or ""
        with suppress(HarnessError, OSError), storage_errors(location):
            members = covered_by(checksum, list_content(location)).members
            if members and read_members(members).sha256 == checksum:
                return {f"{path}/{member.name}".rstrip("/"): member for member in members}
        return None

    def is_stored(self, path: str) -> bool:
        return path in self._locations

    def read_from_git(self, path: str) -> bytes | None:
        mirror = self._project.mirror
        if not self._commit or not mirror.has(self._commit):
            return None
        data = mirror.tree(self._commit).read(path, MAX_BYTES + 1)
        if data is None or len(data) > MAX_BYTES:
            return None
        checksum = lfs_checksum(data)
        return self._read_from_lfs(checksum, self._commit) if checksum else data

    def _read_from_lfs(self, checksum: str, commit: str) -> bytes | None:
        file = self._project.mirror.folder / "lfs/objects" / checksum[:2] / checksum[2:4] / checksum
        with suppress(HarnessError, OSError):
            if not file.exists():
                self._project.remote.fetch_lfs(commit)
            if file.stat().st_size <= MAX_BYTES:
                return file.read_bytes()
        return None


def file_differences(then: Outputs, now: Outputs) -> Iterator[Difference]:
    for path in sorted(then.checksums.keys() | now.checksums.keys()):
        if path not in then.checksums:
            yield Difference(path, f"{path} was changed this time only")
        elif path not in now.checksums:
            yield Difference(path, f"{path} was changed only in the recorded run")
        elif then.checksums[path] == now.checksums[path] or path in REGISTRIES:
            continue  # A registry's entries carry a date.
        elif then.is_stored(path) or now.is_stored(path):
            yield from _in_storage(path, then.stored(path), now.stored(path))
        else:
            yield _compare(path, then.read_from_git(path), now.read_from_git(path))


def _in_storage(
    path: str, then: dict[str, Member] | None, now: dict[str, Member] | None
) -> Iterator[Difference]:
    if then is None or now is None:
        yield Difference(path, f"{path} differs; the two are not both in storage here to say how")
        return
    for name in sorted(then.keys() | now.keys()):
        if name not in then:
            yield Difference(name, f"{name} was changed this time only")
        elif name not in now:
            yield Difference(name, f"{name} was changed only in the recorded run")
        elif name == path or read_members([then[name]]) != read_members([now[name]]):
            yield _compare(name, _read(then[name]), _read(now[name]))


def _read(member: Member) -> bytes | None:
    if member.size > MAX_BYTES:
        return None
    with member.open() as file:
        return file.read()


def _compare(path: str, then: bytes | None, now: bytes | None) -> Difference:
    """Of two files whose checksums differ."""
    if then is None or now is None or then == now:
        return Difference(path, f"{path} differs")
    old = without_timestamps(path, then)
    new = without_timestamps(path, now)
    if old == new:
        text = f"{path} differs only in its timestamps"
        return Difference(path, text, is_only_timestamps=True)
    if not (_is_text(old) and _is_text(new)):
        return Difference(path, f"{path} differs")
    pairs = itertools.zip_longest(_text_lines(old), _text_lines(new), fillvalue="")
    for number, (old_line, new_line) in enumerate(pairs, 1):
        if old_line != new_line:
            # Without its timestamps, a file's lines are not where they were.
            place = f", first on line {number}" if old == then else ""
            change = f'"{shorten(old_line)}" became "{shorten(new_line)}"'
            return Difference(path, f"{path} differs{place}: {change}")
    return Difference(path, f"{path} differs")


def _is_text(data: bytes) -> bool:
    return bool(data) and b"\0" not in data[:_MAX_QUOTED_BYTES] and not data.startswith(b"%PDF-")


def _text_lines(data: bytes) -> list[str]:
    return data[:_MAX_QUOTED_BYTES].decode(errors="replace").split("\n")
