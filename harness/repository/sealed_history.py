"""Finds what git holds, or ever held, at sealed paths."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.contract import paths
from harness.contract.trees import EXECUTABLE, FILE, SUBMODULE, SYMLINK, CommitTree
from harness.repository.commands import split
from harness.repository.mirror import Mirror

_MAX_LINKS_IN_A_ROW = 40  # As in Linux.
_MAX_OLDER_NAMES = 200  # For one commit. They are the arguments of one command.


class _ChangedEntry(NamedTuple):
    commit: str
    mode: str
    object_id: str
    old_object_id: str
    status: str
    path: str
    old_path: str


class Versions(NamedTuple):
    blobs: frozenset[str] = frozenset()
    linked: frozenset[str] = frozenset()  # The commits of submodules.

    def plus(self, other: "Versions") -> "Versions":
        return Versions(self.blobs | other.blobs, self.linked | other.linked)


def versions_at(
    mirror: Mirror, commits: Sequence[str], sealed: Sequence[str], since: str | None = None
) -> Versions:
    """Each version of each file there, under its older names too. `since` ends the search."""
    commits = [commit for commit in commits if mirror.has(commit)]
    if not commits or not sealed:
        return Versions()
    if since:
        commits.append(f"^{since}")
    git = mirror.git.using(GIT_LITERAL_PATHSPECS="1")
    limit = ["--", *(path or "." for path in sealed)]
    touching = git.output("rev-list", "--full-history", *commits, *limit).split()
    changes = list(_changes(mirror, touching, "-m", "--root", "--no-renames", *limit))
    versions = Versions(
        blobs=frozenset(each.object_id for each in changes if each.mode in (FILE, EXECUTABLE)),
        linked=frozenset(each.object_id for each in changes if each.mode == SUBMODULE),
    )
    adding = {each.commit for each in changes if each.status == "A"}
    return versions.plus(_under_older_names(mirror, sorted(adding), sealed))


def blobs_of(
    versions: Versions, mirror: Mirror, commits: Sequence[str], sealed: Sequence[str]
) -> set[str]:
    """Its own, and those in submodules, of which the mirror may have more each time."""
    blobs = set(versions.blobs)
    if versions.linked:
        blobs |= _blobs_ever_at(mirror, sorted(versions.linked), [""])
    for commit in filter(mirror.has, commits):
        blobs |= _in_submodules(mirror, mirror.tree(commit), sealed)
    return blobs


def _blobs_ever_at(mirror: Mirror, commits: Sequence[str], sealed: Sequence[str]) -> set[str]:
    return blobs_of(versions_at(mirror, commits, sealed), mirror, commits, sealed)


def link_targets(mirror: Mirror, commit: str, sealed: Sequence[str]) -> list[str]:
    """Where committed links lead that are in sealed paths, or on the way to them."""
    tree = mirror.tree(commit)
    links = [path for path, mode in mirror.modes_at(commit).items() if mode == SYMLINK]
    within = [path for path in links if paths.is_within(path, sealed)]
    targets = {_through_links(mirror, tree, path) for path in (*sealed, *within)}
    return sorted(path for path in targets if path and not paths.is_within(path, sealed))


def _through_links(mirror: Mirror, tree: CommitTree, path: str) -> str | None:
    """A path of the repository, or an absolute one. None if it leads to neither."""
    for _ in range(_MAX_LINKS_IN_A_ROW):
        link = tree.in_the_way(path) or path
        if path.startswith("/") or tree.mode(link) != SYMLINK:
            return path
        target = os.fsdecode(mirror.objects.read(tree.object_id(link) or "") or b"")
        followed = posixpath.join(posixpath.dirname(link), target) + path.removeprefix(link)
        path = posixpath.normpath(followed)
        if path.partition("/")[0] in (".", ".."):
            return None
    return None


def _under_older_names(mirror: Mirror, commits: list[str], sealed: Sequence[str]) -> Versions:
    blobs = set()
    older_names: dict[str, list[str]] = {}
    for each in _changes(mirror, commits, "--find-renames", "--diff-filter=R"):
        if paths.is_within(each.path, sealed) and not paths.is_within(each.old_path, sealed):
            blobs.add(each.old_object_id)
            older_names.setdefault(each.commit, []).append(each.old_path)
    versions = Versions(frozenset(blobs))
    for commit, names in older_names.items():
        parent = mirror.git.output("rev-parse", f"{commit}^")
        versions = versions.plus(versions_at(mirror, [parent], names[:_MAX_OLDER_NAMES]))
    return versions


def _in_submodules(mirror: Mirror, tree: CommitTree, sealed: Sequence[str]) -> set[str]:
    blobs = set()
    for path in sealed:
        link = tree.in_the_way(path)
        if link and tree.mode(link) == SUBMODULE:
            within = path.removeprefix(f"{link}/")
            blobs |= _blobs_ever_at(mirror, [tree.object_id(link) or ""], [within])
    return blobs


def _changes(mirror: Mirror, commits: Sequence[str], *options: str) -> Iterator[_ChangedEntry]:
    if not commits:
        return
    git = mirror.git.using(GIT_LITERAL_PATHSPECS="1")
    stdin = "".join(f"{commit}\n" for commit in commits).encode()
    fields = iter(split(git.output("diff-tree", "--stdin", "-r", "-z", *options, stdin=stdin)))
    commit = ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        _, mode, old_object_id, object_id, status = field.split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        yield _ChangedEntry(commit, mode, object_id, old_object_id, status, path, old_path)
