"""A clone that borrows nothing from the mirror, and holds one commit without its sealed paths.

The commit keeps its real ID. But git is told to read a stand-in in its place, whose tree lacks
those paths. A sparse checkout would leave their names and checksums to be read, and `git log -p`
and `git show` would fail on the missing blobs.
"""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.repository.commands import Git, c_quoted
from harness.repository.mirror import Mirror

_KEPT_HEADERS = (b"author ", b"committer ", b"encoding ")
_NO_SLOW_PACKING = ("--window=0", "--compression=1")


def visible_tree(mirror: Mirror, commit: str, hidden: Sequence[str]) -> str:
    """Writes the commit's tree without these paths to the mirror, and returns its ID."""
    tree = mirror.tree(commit)
    deletions = dict.fromkeys(path for path in hidden if tree.entry(path))
    if deletions:
        commit = mirror.commit("harness: without the sealed paths", [commit], deletions)
    return mirror.tree(commit).object_id("") or ""


def copy_objects(mirror: Mirror, commit: str, tree: str, git_folder: Path) -> None:
    """`tree` is what is visible of the commit."""
    git = Git(git_folder, variables={"GIT_DIR": str(git_folder)})
    lent = os.fsdecode(c_quoted(str(mirror.folder / "objects")))
    listing = mirror.git.output("rev-list", "--objects", "--no-object-names", tree)
    pack = ("pack-objects", "--quiet", *_NO_SLOW_PACKING, str(git_folder / "objects/pack/pack"))
    borrowing = git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=lent)
    borrowing.output(*pack, stdin=f"{commit}\n{listing}\n".encode())
    (git_folder / "shallow").write_text(f"{commit}\n")
    if tree == mirror.tree(commit).object_id(""):
        return
    stand_in = _with_tree(mirror.objects.read(commit) or b"", tree)
    store = ("hash-object", "-t", "commit", "-w", "--literally", "--stdin")
    (git_folder / "refs/replace").mkdir()
    (git_folder / "refs/replace" / commit).write_text(git.output(*store, stdin=stand_in) + "\n")


def _with_tree(commit: bytes, tree: str) -> bytes:
    """With no parent, and no signature."""
    header, _, message = commit.partition(b"\n\n")
    kept = [line for line in header.split(b"\n") if line.startswith(_KEPT_HEADERS)]
    return b"\n".join([f"tree {tree}".encode(), *kept, b"", message])
