"""A task runs on what the remote's base branch has. This finds what the checkout has besides."""

import os
import re
import tomllib
from typing import NamedTuple

from harness.contract import paths
from harness.contract.inbox import Inbox
from harness.contract.problems import HarnessError, listed
from harness.contract.text import clean_text
from harness.contract.trees import DiskTree, Tree
from harness.repository.commands import Git, c_quoted, split
from harness.repository.mirror import merge_text
from harness.state.remote_state import RemoteState

_RAW = ("--raw", "-r", "-z", "--no-renames", "--no-abbrev")
_MAX_SCRIPT_BYTES = 200_000
_MAX_SCRIPTS = 200
_MOST_NAMED = 3


class _BlobChange(NamedTuple):
    path: str
    before: str  # Object IDs, all zeros where there is no file.
    after: str


def require_base_pushed(remote_state: RemoteState) -> None:
    """Running a task without its code would waste the ID."""
    checkout = remote_state.project.checkout
    base = remote_state.snapshot.base_branch
    if checkout.branch != base:
        return
    head = checkout.head
    if not head or remote_state.project.mirror.is_ancestor(head, remote_state.snapshot.tip):
        return
    if checkout.ask("merge-base", "--is-ancestor", head, f"refs/remotes/origin/{base}") is None:
        message = f"your {base} has commits that origin lacks, and the task would run without them"
        raise HarnessError("unpushed", message, "run `git pull --rebase` and `git push` first")


def check_other_branch(inbox: Inbox, start: str, remote_state: RemoteState) -> list[str]:
    """Raises if the task names a file whose commits `start` lacks, and warns of any other.

    `start` is the commit that the engine would start from.
    """
    checkout = remote_state.project.checkout
    base = remote_state.snapshot.base_branch
    branch = checkout.branch
    if branch == base or not checkout.head:
        return []
    # Only the mirror is sure to have the remote's commits, and only the checkout has its own.
    objects = c_quoted(str(remote_state.project.mirror.folder / "objects"))
    git = checkout.git.using(GIT_ALTERNATE_OBJECT_DIRECTORIES=os.fsdecode(objects))
    lacking = _changes_lacking(git, start, remote_state)
    if not lacking:
        return []
    here = f"your branch {branch}" if branch else "your detached HEAD"
    names = _Names(inbox, DiskTree(checkout.root))
    for change in lacking:
        if names.covers(change.path):
            message = (
                f"{here} has commits to {change.path} that origin's {base} lacks, "
                "and the task would run without them"
            )
            hint = f"merge them into {base} and push; to run without them, publish from {base}"
            raise HarnessError("unpushed", message, hint)
    named = listed([change.path for change in lacking], _MOST_NAMED)
    return [f"the task runs on {base}, and will not see the commits of {here} to {named}"]


def uncommitted_warnings(adopted: list[str], remote_state: RemoteState) -> list[str]:
    uncommitted = remote_state.project.checkout.uncommitted()
    unseen = [path for path in uncommitted if path not in adopted]
    if not unseen:
        return []
    return [f"the task will not see your uncommitted changes to {listed(unseen, _MOST_NAMED)}"]


def _changes_lacking(git: Git, start: str, remote_state: RemoteState) -> list[_BlobChange]:
    """By content, since a squash or a rebase brings a branch's files in without its commits."""
    fork = git.attempt("merge-base", "HEAD", start).stdout.decode().strip() or start
    changes = _parse_changes(git.output("diff-tree", *_RAW, fork, "HEAD"))
    changes = [each for each in changes if each.path not in (paths.INBOX, paths.TRIGGER)]
    if not changes:
        return []
    log = remote_state.project.mirror.git.output(
        "log", "-m", "--format=", *_RAW, f"{fork}..{start}"
    )
    arrived = {(each.path, each.after) for each in _parse_changes(log)}
    touched = {path for path, _ in arrived}
    lacking = []
    for change in changes:
        if (change.path, change.after) in arrived:
            continue
        if change.path not in touched or not _is_merged(change, git, remote_state.tree(start)):
            lacking.append(change)
    return lacking


def _parse_changes(raw: str) -> list[_BlobChange]:
    fields = split(raw)
    changes = []
    for header, path in zip(fields[::2], fields[1::2], strict=True):
        _, _, before, after, _ = header.split()
        changes.append(_BlobChange(path, before, after))
    return changes


def _is_merged(change: _BlobChange, git: Git, start: Tree) -> bool:
    """True if the edit arrived together with someone else's edits to the same file."""
    old = git.attempt("cat-file", "blob", change.before)
    mine = git.attempt("cat-file", "blob", change.after)
    theirs = start.read(change.path)
    if theirs is None or not (old.ok and mine.ok):
        return False
    return merge_text(old.stdout, mine.stdout, theirs) == theirs


class _Names:
    """What a task names, and what the scripts that it names do, as paths or as Python modules."""

    def __init__(self, inbox: Inbox, tree: Tree) -> None:
        text = f"{inbox.commands or inbox.objective}\n{inbox.trial or ''}\n{inbox.gate or ''}"
        self._folders = [*inbox.frozen, *_words_in(inbox.corpus or "")]
        self._words = set(_words_in(text))
        waiting = sorted(self._words)
        scripts_left = _MAX_SCRIPTS
        while waiting and scripts_left:
            script = _script(waiting.pop(), tree)
            if script:
                scripts_left -= 1
                found = _files_in(script) - self._words
                self._words |= found
                waiting += sorted(found)
        for module in re.findall(r"\s-m\s+([\w.]+)", text):
            self._words |= _files_of_module(module)
        for command, module in _console_scripts(tree).items():
            if command in self._words:
                self._words |= _files_of_module(module)
        for written in re.findall(r">\s*(\S+)", text):  # The task makes these itself.
            self._words.difference_update(_words_in(written))

    def covers(self, path: str) -> bool:
        """A name may leave out the leading folders, as after `cd`."""
        parts = path.split("/")
        endings = {"/".join(parts[start:]) for start in range(len(parts))}
        return paths.is_within(path, self._folders) or not endings.isdisjoint(self._words)


def _console_scripts(tree: Tree) -> dict[str, str]:
    """The module behind each command that the project's package installs."""
    try:
        settings = tomllib.loads(clean_text(tree.read("pyproject.toml") or b""))
        scripts = settings["project"]["scripts"]
        return {command: target.partition(":")[0] for command, target in scripts.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def _words_in(text: str) -> list[str]:
    words = (paths.normalize(word.rstrip(".")) for word in re.findall(r"[\w./-]+", text))
    return [word for word in words if word]


def _script(path: str, tree: Tree) -> str:
    if not path.endswith((".sh", ".bash", ".py", ".R", ".jl")):
        return ""
    return (tree.read(path, _MAX_SCRIPT_BYTES) or b"").decode(errors="replace")


def _files_in(script: str) -> set[str]:
    files = {word for word in _words_in(script) if "." in word}
    for module in re.findall(r"(?m)^[ \t]*(?:from|import)[ \t]+\.*([\w.]+)", script):
        files |= _files_of_module(module)
    return files


def _files_of_module(module: str) -> set[str]:
    path = module.replace(".", "/")
    return {f"{path}.py", f"{path}/__init__.py", f"{path}/__main__.py"}
