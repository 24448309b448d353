"""Names that git keeps apart, and that a checkout cannot: on macOS and Windows they are one."""

import unicodedata
from collections.abc import Callable, Iterator
from typing import NamedTuple

from harness.contract.trees import FOLDER, CommitTree


class Name(NamedTuple):
    path: str
    is_folder: bool


class NameClash(NamedTuple):
    new: Name
    taken: Name

    def __str__(self) -> str:
        new = self.new.path
        taken = self.taken.path
        if new == taken:
            return f"{new} is a file on one side and a folder on the other"
        if unicodedata.normalize("NFC", new) == unicodedata.normalize("NFC", taken):
            return f"the two names {new} differ only in Unicode normalisation"
        return f"{new} and {taken} differ only in letter case"


def folded(path: str) -> str:
    """The same for every spelling of one name."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", path).casefold())


def names_along(file: str) -> Iterator[Name]:
    """The folders above a file, outermost first, and then the file."""
    for index, character in enumerate(file):
        if character == "/":
            yield Name(file[:index], is_folder=True)
    yield Name(file, is_folder=False)


class TakenNames:
    """The names in a commit. Only the folders that are asked about are read, and each once."""

    def __init__(self, tree: CommitTree) -> None:
        self.tree = tree
        self._folders: dict[str, dict[str, list[Name]]] = {}

    def clash(self, file: str, is_removed: Callable[[str], bool]) -> NameClash | None:
        """What is in the way of a new file, unless the change that adds it removes that."""
        for name in names_along(file):
            alike = self._alike(name.path)
            if name in alike:
                continue
            for taken in alike:
                if not is_removed(taken.path):
                    return NameClash(name, taken)
            break
        return None

    def _alike(self, path: str) -> list[Name]:
        folder = path.rpartition("/")[0]
        if folder not in self._folders:
            names: dict[str, list[Name]] = {}
            for child, (mode, _) in self.tree.children(folder).items():
                name = Name(f"{folder}/{child}".removeprefix("/"), is_folder=mode == FOLDER)
                names.setdefault(folded(name.path), []).append(name)
            self._folders[folder] = names
        return self._folders[folder].get(folded(path), [])
