"""Merges evidence with the base branch, and resolves what parallel runs always collide on."""

from typing import NamedTuple

from harness.contract import paths
from harness.contract.markdown import parse_sections
from harness.contract.name_clashes import NameClash, TakenNames
from harness.contract.problems import Findings
from harness.contract.registries import REGISTRIES, is_same_thing, read_registry
from harness.contract.state import PREFIXES, find_entries
from harness.contract.text import clean_text, encoding_of
from harness.contract.trees import FILE, FOLDER, CommitTree
from harness.repository.mirror import Edit, Mirror, merge_text


class BothChanged(NamedTuple):
    path: str

    def __str__(self) -> str:
        return f"both changed {self.path}"


Conflict = BothChanged | NameClash


class Merged(NamedTuple):
    commit: str | None
    conflicts: list[Conflict]


class Sides(NamedTuple):
    old: CommitTree  # Where the two parted.
    ours: CommitTree  # The base branch.
    theirs: CommitTree  # The evidence.


def merge(mirror: Mirror, base: str, evidence: str, message: str, force: bool = False) -> Merged:
    """With `force`, the evidence wins each conflict."""
    fork = mirror.merge_base(base, evidence)
    if fork is None:
        return Merged(None, [BothChanged("the whole history")])
    return _commit(mirror, fork, base, evidence, message, force, parents=[base, evidence])


def transplant(
    mirror: Mirror, fork: str, base: str, evidence: str, message: str, force: bool = False
) -> Merged:
    """The changes since `fork`, on a base whose history was rewritten. The old one stays out."""
    return _commit(mirror, fork, base, evidence, message, force, parents=[base])


def _commit(
    mirror: Mirror,
    fork: str,
    base: str,
    evidence: str,
    message: str,
    force: bool,
    parents: list[str],
) -> Merged:
    sides = Sides(old=mirror.tree(fork), ours=mirror.tree(base), theirs=mirror.tree(evidence))
    edits, conflicts = _resolve(sides)
    if conflicts and not force:
        return Merged(None, conflicts)
    return Merged(mirror.commit(message, parents, edits), conflicts)


def conflicts_of(sides: Sides) -> list[Conflict]:
    """What would stop a merge. Nothing is written."""
    _, conflicts = _resolve(sides)
    return conflicts


def changes_nothing(sides: Sides) -> bool:
    """Whether our side has all that a merge would bring."""
    edits, conflicts = _resolve(sides)
    if conflicts:
        return False
    return all(edit is not None and edit == sides.ours.read(path) for path, edit in edits.items())


def can_combine(path: str, sides: Sides) -> bool:
    return _combine(path, sides) is not None


def name_clash(path: str, taken: TakenNames, old: CommitTree, new: CommitTree) -> NameClash | None:
    """What is in the way of a file that the change from `old` to `new` brings."""

    def is_removed(other: str) -> bool:
        is_untouched = taken.tree.entry(other) == old.entry(other)
        is_gone = new.entry(other) is None or _is_folder(other, new) != _is_folder(other, old)
        return is_untouched and is_gone

    return taken.clash(path, is_removed)


def _resolve(sides: Sides) -> tuple[dict[str, Edit], list[Conflict]]:
    taken = TakenNames(sides.ours)
    edits: dict[str, Edit] = {}
    conflicts: list[Conflict] = []
    for path in sides.theirs.changed_since(sides.old):
        # None also where the file gives way to a folder, whose own files follow.
        file = file_at(path, sides.theirs)
        if file == file_at(path, sides.ours):
            continue  # Both made the same change.
        edits[path] = file
        if path == paths.OUTBOX:
            continue  # Each run keeps its own copy of the outbox, so the later one can simply win.
        clash = name_clash(path, taken, sides.old, sides.theirs) if file else None
        if clash:
            conflicts.append(clash)
        elif file_at(path, sides.ours) != file_at(path, sides.old):
            combined = _combine(path, sides)
            if combined is None:
                conflicts.append(BothChanged(path))
            else:
                edits[path] = combined
    return edits, list(dict.fromkeys(conflicts))


def file_at(path: str, tree: CommitTree) -> tuple[str, str] | None:
    """The mode and object ID of anything but a folder."""
    return None if _is_folder(path, tree) else tree.entry(path)


def _is_folder(path: str, tree: CommitTree) -> bool:
    return tree.mode(path) == FOLDER


def _combine(path: str, sides: Sides) -> bytes | None:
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


def _combine_texts(path: str, sides: Sides) -> bytes | None:
    old = sides.old.read(path) or b""
    ours = sides.ours.read(path) or b""
    theirs = sides.theirs.read(path) or b""
    if path in PREFIXES and _adds_lines(old, ours) and _adds_lines(old, theirs):
        newline = b"\r\n" if b"\r\n" in old else b"\n"
        return ours + newline + theirs.removeprefix(old).lstrip(b"\r\n")
    return merge_text(old, ours, theirs)


def _adds_lines(old: bytes, new: bytes) -> bool:
    """Whole lines at the end, in an encoding in which a newline is one byte."""
    if not new.startswith(old) or encoding_of(new) != "utf-8":
        return False
    return not old or old.endswith((b"\r", b"\n")) or new.startswith((old + b"\r", old + b"\n"))


def _combine_registries(path: str, sides: Sides) -> bytes | None:
    kind = REGISTRIES[path]
    old = read_registry(sides.old, kind, Findings())
    ours = read_registry(sides.ours, kind, Findings())
    theirs = read_registry(sides.theirs, kind, Findings())
    if old is None or ours is None or theirs is None or not theirs.only_adds_to(old):
        return None
    if theirs.own_keys not in (old.own_keys, ours.own_keys):
        return None  # Only entries are carried over, and a person's note must not be dropped.
    added = {key: item for key, item in theirs.by_id.items() if key not in old.by_id}
    for key, item in added.items():
        if not is_same_thing(ours.by_id.get(key, item), item):
            return None
    return ours.with_items(added.values())
