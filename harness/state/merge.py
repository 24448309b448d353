"""Merges evidence with the base branch, and resolves what parallel runs always collide on."""

from typing import NamedTuple

from harness.contract import paths
from harness.contract.markdown import parse_sections
from harness.contract.problems import Findings
from harness.contract.registries import REGISTRIES, is_same_thing, read_registry
from harness.contract.state import PREFIXES, find_entries
from harness.contract.text import clean_text
from harness.contract.trees import FILE, FOLDER, CommitTree
from harness.repository.mirror import Edit, Mirror, merge_text


class Merged(NamedTuple):
    commit: str | None
    conflicts: list[str]


def merge(mirror: Mirror, base: str, evidence: str, message: str, force: bool = False) -> Merged:
    """With `force`, the evidence wins each conflict; such a commit is only for comparing."""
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
        edits[path] = entry if entry and entry[0] != FOLDER else None
        # Each run keeps its own copy of the outbox, so the later one can simply win.
        if path != paths.OUTBOX and (touched or path in folders_on_base):
            if (both := _both(mirror, path, old, ours, theirs)) is None:
                conflicts.append(path)
            else:
                edits[path] = both
    is_usable = force or not conflicts
    return Merged(mirror.commit(message, [base, evidence], edits) if is_usable else None, conflicts)


def _both(mirror: Mirror, path: str, *trees: CommitTree) -> bytes | None:
    if path in REGISTRIES:
        return _both_registries(path, *trees)
    if any((tree.entry(path) or ("",))[0] != FILE for tree in trees):
        return None
    old, ours, theirs = (tree.read(path) or b"" for tree in trees)
    if path in PREFIXES and ours.startswith(old) and theirs.startswith(old):
        merged: bytes | None = ours + b"\n" + theirs[len(old) :].lstrip(b"\r\n")
    else:
        merged = merge_text(old, ours, theirs)
    entries = find_entries(path, parse_sections(clean_text(merged or b"", "replace")))
    # Two entries under one ID need a person: renumbering would break what refers to them.
    return merged if len({entry.id for entry in entries}) == len(entries) else None


def _folders_above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def _both_registries(path: str, *trees: CommitTree) -> bytes | None:
    old, ours, theirs = (read_registry(tree, REGISTRIES[path], Findings()) for tree in trees)
    if not (old and ours and theirs and theirs.only_adds_to(old)):
        return None
    added = {key: item for key, item in theirs.by_id.items() if key not in old.by_id}
    clashes = not all(is_same_thing(ours.by_id.get(key, item), item) for key, item in added.items())
    return None if clashes else ours.with_items(added.values())
