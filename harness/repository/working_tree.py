"""Commits a checkout's files as they are now into a mirror. The checkout is only read."""

import os
import shutil
from pathlib import Path

from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError
from harness.contract.trees import FOLDER
from harness.repository.checkout import Checkout
from harness.repository.clone import Content, lfs_config
from harness.repository.commands import Git, joined, split
from harness.repository.mirror import Mirror

MAX_NEW_FILES = 20_000

_LINE_ENDING_SETTINGS = ("core.autocrlf", "core.eol")


@frozen
class WorkingTree:
    commit: str
    left_out: tuple[str, ...]  # New files that are too large, and repositories within this one.


def commit_working_tree(
    checkout: Checkout, mirror: Mirror, parent: str, max_new_bytes: float
) -> WorkingTree:
    """What `git add --all` and `git commit` would give."""
    tracked = split(checkout.git.output("ls-files", "-z", "--cached"))
    new = split(checkout.git.output("ls-files", "-z", "--others", "--exclude-standard"))
    if len(new) > MAX_NEW_FILES:
        message = f"the checkout has {len(new):,} new files, and the limit is {MAX_NEW_FILES:,}"
        raise HarnessError("too-many-files", message, "put data and environments in .gitignore")
    left_out = [path for path in new if not _is_small_file(checkout.root / path, max_new_bytes)]
    present = [path for path in dict.fromkeys(tracked) if _is_present(checkout.root, path)]
    git = _git_on(checkout, mirror)
    taken = [*present, *sorted(set(new).difference(left_out))]
    git.output("update-index", "--add", "-z", "--stdin", stdin=joined(taken))
    tree = git.output("write-tree")
    commit = mirror.commit("harness: the working tree", [parent], {"": (f"0{FOLDER}", tree)})
    return WorkingTree(commit, tuple(left_out))


def _is_small_file(file: Path, max_bytes: float) -> bool:
    return file.is_symlink() or (file.is_file() and file.stat().st_size <= max_bytes)


def _is_present(root: Path, path: str) -> bool:
    """False for a tracked file that was deleted, or whose place a folder or a link has taken."""
    file = root / path
    if os.path.realpath(file.parent) != str(file.parent):
        return False
    return file.is_symlink() or file.is_file() or (file / ".git").exists()


def _git_on(checkout: Checkout, mirror: Mirror) -> Git:
    """The mirror's objects and a new index, with the checkout's files."""
    config = [("core.safecrlf", "false")]
    config += lfs_config(mirror, Content("", uses_lfs=bool(shutil.which("git-lfs"))))
    for name in _LINE_ENDING_SETTINGS:
        config += [(name, value) for value in checkout.values(name)]
    variables = {"GIT_DIR": str(mirror.folder), "GIT_WORK_TREE": str(checkout.root)}
    return Git(checkout.root, tuple(config), variables)
