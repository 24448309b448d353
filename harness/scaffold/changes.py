"""What an upgrade does to one file, from its installed form, the user's, and the new version's."""

from dataclasses import field
from enum import StrEnum
from pathlib import Path, PurePosixPath

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.saved_text import SavedText
from harness.contract.text import clean_text
from harness.contract.trees import DiskTree
from harness.repository.mirror import merge_text
from harness.scaffold import packing
from harness.scaffold.installed import InstalledCopy
from harness.scaffold.manifest import WORKFLOWS, Files, fingerprint, is_code

OFFERED = ".new"
SET_ASIDE = ".orig"


class FileAction(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    MERGED = "merged"
    REMOVED = "removed"
    KEPT = "kept"
    CONFLICT = "conflict"


@frozen
class UpgradeStep:
    path: str
    action: FileAction
    detail: str = ""
    # What is written: in a conflict, by `force`. None if the new version has no such file.
    data: bytes | None = field(default=None, repr=False)

    @property
    def blocks(self) -> bool:
        """Half of the code from each version might not work together."""
        return self.action == FileAction.CONFLICT and is_code(self.path)


def decide(name: str, copy: InstalledCopy, new_files: Files) -> UpgradeStep | None:
    root = copy.checkout.root
    installed = copy.installed.get(name)
    new = new_files.get(name)
    theirs = DiskTree(root).read(name)
    if _is_obstructed(root / name, exists_as_file=theirs is not None):
        return UpgradeStep(name, FileAction.KEPT, "it is a link, or something else is in its place")
    if theirs is None:
        was_deleted = installed is not None and not is_code(name)  # Only code comes back.
        if new is None or was_deleted:
            return None
        return UpgradeStep(name, FileAction.ADDED, data=new)
    if new is None:
        return _drop(name, theirs, copy, new_files)
    if fingerprint(new) == fingerprint(theirs):
        return _unsettled_conflict(name, root, new)
    if fingerprint(theirs) == installed:
        return UpgradeStep(name, FileAction.UPDATED, data=new)
    if name in (packing.ARCHIVE, packing.CHECKSUM):
        return UpgradeStep(name, FileAction.CONFLICT, "it is damaged, or you changed it", new)
    if fingerprint(new) == installed:
        return _unsettled_conflict(name, root, new)
    if installed is None and not is_code(name):
        return UpgradeStep(name, FileAction.KEPT, "it is your own")
    return _merge(name, old=copy.original(name), theirs=theirs, new=new)


def _is_obstructed(path: Path, exists_as_file: bool) -> bool:
    if path.resolve() != path:
        return True
    if exists_as_file:
        return False
    return path.exists() or any(parent.is_file() for parent in path.parents)


def _unsettled_conflict(name: str, root: Path, new: bytes) -> UpgradeStep | None:
    if (root / f"{name}{OFFERED}").exists():
        return UpgradeStep(name, FileAction.CONFLICT, f"{name}{OFFERED} is still there", new)
    return None


def _drop(name: str, theirs: bytes, copy: InstalledCopy, new_files: Files) -> UpgradeStep:
    if fingerprint(theirs) == copy.installed.get(name):
        return UpgradeStep(name, FileAction.REMOVED)
    if not is_code(name):
        return UpgradeStep(name, FileAction.KEPT, "you edited it, and it is no longer used")
    # Left where it is, the edit would lose its effect without a word.
    file_name = PurePosixPath(name).name
    arrivals = new_files.keys() - copy.installed.keys()
    namesakes = [each for each in arrivals if PurePosixPath(each).name == file_name]
    detail = "you edited it, and the new version has moved or removed it"
    if len(namesakes) == 1:
        detail += f"; see {namesakes[0]}"
    return UpgradeStep(name, FileAction.CONFLICT, detail)


def _merge(name: str, old: bytes | None, theirs: bytes, new: bytes) -> UpgradeStep:
    if not old:
        return _conflict(name, new)
    try:
        old_text = clean_text(old)
        their_text = clean_text(theirs)
        new_text = clean_text(new)
    except UnicodeDecodeError:
        return _conflict(name, new)
    by_lines = merge_text(old_text.encode(), their_text.encode(), new_text.encode())
    if by_lines is not None:
        return _merged(name, SavedText(theirs).changed_to(by_lines.decode()))
    if not paths.is_within(name, [WORKFLOWS]):
        return _conflict(name, new)
    from harness.scaffold.merge_workflow import merge_workflow

    by_keys = merge_workflow(old=old_text, theirs=their_text, new=new_text)
    if by_keys.text is None:
        return _conflict(name, new, place=", ".join(by_keys.conflicts))
    return _merged(name, SavedText(theirs).changed_to(by_keys.text))


def _merged(name: str, data: bytes) -> UpgradeStep:
    return UpgradeStep(name, FileAction.MERGED, "your edits are kept", data)


def _conflict(name: str, new: bytes, place: str = "the same lines") -> UpgradeStep:
    detail = f"you and the new version both changed {place}"
    return UpgradeStep(name, FileAction.CONFLICT, detail, new)
