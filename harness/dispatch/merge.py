"""Merges evidence with the base branch, file by file, and gives up on a real conflict."""

from typing import NamedTuple

from harness.contract import paths
from harness.contract.problems import Findings
from harness.contract.registries import REGISTRIES, read_registry
from harness.contract.trees import FOLDER, CommitTree
from harness.repository.mirror import Edit, Mirror


class Merged(NamedTuple):
    commit: str | None
    conflicts: list[str]


def merge(mirror: Mirror, base: str, evidence: str, message: str) -> Merged:
    if (fork := mirror.merge_base(base, evidence)) is None:
        return Merged(None, ["the whole history"])
    old, ours, theirs = (mirror.tree(commit) for commit in (fork, base, evidence))
    changed_on_base = set(ours.changed_since(old))
    folders_on_base = {folder for path in changed_on_base for folder in _folders_above(path)}
    edits: dict[str, Edit] = {}
    conflicts = []
    for path in theirs.changed_since(old):
        entry = theirs.entry(path)
        if path in changed_on_base and ours.entry(path) == entry:
            continue
        touched = not changed_on_base.isdisjoint([path, *_folders_above(path)])
        if path == paths.OUTBOX or not (touched or path in folders_on_base):
            # Each run keeps its own copy of the outbox, so the later one can simply win.
            edits[path] = entry if entry and entry[0] != FOLDER else None
        elif path in REGISTRIES and (both := _both_registries(path, old, ours, theirs)):
            edits[path] = both
        else:
            conflicts.append(path)
    return Merged(None if conflicts else mirror.commit(message, [base, evidence], edits), conflicts)


def _folders_above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def _both_registries(path: str, *trees: CommitTree) -> bytes | None:
    old, ours, theirs = (read_registry(tree, REGISTRIES[path], Findings()) for tree in trees)
    if not (old and ours and theirs and theirs.only_adds_to(old)):
        return None
    added = {key: item for key, item in theirs.by_id.items() if key not in old.by_id}
    clashes = any(ours.by_id.get(key, item) != item for key, item in added.items())
    return None if clashes else ours.with_items(added.values())
