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


class _Sides(NamedTuple):
    old: CommitTree  # Where the two parted.
    ours: CommitTree  # The base branch.
    theirs: CommitTree  # The evidence.


def merge(mirror: Mirror, base: str, evidence: str, message: str, force: bool = False) -> Merged:
    """With `force`, the evidence wins each conflict; such a commit is only for comparing."""
    fork = mirror.merge_base(base, evidence)
    if fork is None:
        return Merged(None, ["the whole history"])
    sides = _Sides(old=mirror.tree(fork), ours=mirror.tree(base), theirs=mirror.tree(evidence))
    changed_on_base = set(sides.ours.changed_since(sides.old))
    folders_on_base = {folder for path in changed_on_base for folder in _folders_above(path)}
    edits: dict[str, Edit] = {}
    conflicts = []
    for path in sides.theirs.changed_since(sides.old):
        entry = sides.theirs.entry(path)
        if path in changed_on_base and sides.ours.entry(path) == entry:
            continue  # Both made the same change.
        if sides.theirs.mode(path) == FOLDER:
            edits[path] = None  # The file gives way to a folder, whose own files follow.
        else:
            edits[path] = entry
        if path == paths.OUTBOX:
            continue  # Each run keeps its own copy of the outbox, so the later one can simply win.
        changed_here_or_above = not changed_on_base.isdisjoint([path, *_folders_above(path)])
        if changed_here_or_above or path in folders_on_base:
            combined = _combine(path, sides)
            if combined is None:
                conflicts.append(path)
            else:
                edits[path] = combined
    if conflicts and not force:
        return Merged(None, conflicts)
    return Merged(mirror.commit(message, [base, evidence], edits), conflicts)


def _folders_above(path: str) -> list[str]:
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def _combine(path: str, sides: _Sides) -> bytes | None:
    """The file with the changes of both sides, or None if they conflict."""
    if path in REGISTRIES:
        return _combine_registries(path, sides)
    if any(tree.mode(path) != FILE for tree in sides):
        return None
    combined = _combine_texts(path, sides)
    if combined is None:
        return None
    entries = find_entries(path, parse_sections(clean_text(combined, "replace")))
    if len({entry.id for entry in entries}) < len(entries):
        return None  # Two entries under one ID need a person: renumbering would break links.
    return combined


def _combine_texts(path: str, sides: _Sides) -> bytes | None:
    old = sides.old.read(path) or b""
    ours = sides.ours.read(path) or b""
    theirs = sides.theirs.read(path) or b""
    both_appended = ours.startswith(old) and theirs.startswith(old)
    if path in PREFIXES and both_appended:
        return ours + b"\n" + theirs.removeprefix(old).lstrip(b"\r\n")
    return merge_text(old, ours, theirs)


def _combine_registries(path: str, sides: _Sides) -> bytes | None:
    kind = REGISTRIES[path]
    old = read_registry(sides.old, kind, Findings())
    ours = read_registry(sides.ours, kind, Findings())
    theirs = read_registry(sides.theirs, kind, Findings())
    if old is None or ours is None or theirs is None or not theirs.only_adds_to(old):
        return None
    added = {key: item for key, item in theirs.by_id.items() if key not in old.by_id}
    for key, item in added.items():
        if not is_same_thing(ours.by_id.get(key, item), item):
            return None
    return ours.with_items(added.values())
