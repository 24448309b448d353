"""Where this machine would take the project's code from a checkout, a job takes it from its clone.

A checkout holds whatever its owner has typed since, and the record names a commit.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path

from harness.contract.frozen import frozen
from harness.contract.problems import HarnessError
from harness.contract.trees import FOLDER, CommitTree
from harness.repository.checkout import Checkout, host_and_path
from harness.run.installs import Install, find_installs
from harness.system.settings import PACKAGE_FOLDER

_PYTHON_START = PACKAGE_FOLDER / "run/python_start"
_PROJECT_FILES = ("pyproject.toml", "setup.py")


@frozen
class OwnCode:
    checkouts: tuple[str, ...] = ()  # Of this project, that Python would import from.
    # Each top-level module, with the folders of the repository that hold it. Only names that the
    # starting commit has, so that an engine cannot plant a module that a gate's Python looks for.
    linked: dict[str, list[str]] = field(default_factory=dict)  # As by `pip install -e .`
    copied: dict[str, list[str]] = field(default_factory=dict)  # As by `pip install .`
    # Each folder on PATH that is part of the project, with its path in the repository.
    program_folders: dict[str, str] = field(default_factory=dict)
    off_record: tuple[str, ...] = ()  # Folders whose code may run, and that no commit here pins.
    guests: tuple[str, ...] = ()  # Other projects that lie in a checkout, and stay as they are.

    def python_variables(self, clone: Path, inherited: str | None) -> dict[str, str]:
        """`inherited` is the PYTHONPATH that the job would otherwise have."""
        if not self.checkouts:
            return {}
        settings = {
            "clone": str(clone),
            "checkouts": self.checkouts,
            "guests": self.guests,
            "linked": self.linked,
            "copied": self.copied,
        }
        folders = [str(_PYTHON_START), inherited] if inherited else [str(_PYTHON_START)]
        return {"PYTHONPATH": os.pathsep.join(folders), "HARNESS_OWN_CODE": json.dumps(settings)}

    def machine_folders(self, search_path: str) -> list[str]:
        """The folders of a PATH that are not the project's."""
        return [each for each in search_path.split(os.pathsep) if each not in self.program_folders]

    def path_for(self, search_path: str, clone: Path) -> str:
        # The clone's come last, so that an engine's file cannot stand in for a gate's `python`.
        in_clone = [str(clone / path) for path in self.program_folders.values()]
        return os.pathsep.join([*self.machine_folders(search_path), *in_clone])


def find_own_code(checkout: Checkout, start: CommitTree, search_path: str) -> OwnCode:
    checkouts = []
    off_record = []
    guests = []
    linked: dict[str, list[str]] = {}
    copied: dict[str, list[str]] = {}
    for install in dict.fromkeys([*find_installs(search_path), *_on_python_path()]):
        root = _checkout_around(install.folder, checkout)
        if root is None or install.is_compiled:
            if root or install.is_editable:
                off_record.append(str(install.folder))
            continue
        guest = _guest_around(install.folder, root, start)
        if guest:
            guests.append(str(guest))
            continue
        checkouts.append(str(root))
        for folder in _import_roots(install, root):
            for name in _modules_in(folder, start):
                if not install.copied_modules:
                    linked.setdefault(name, []).append(folder)
                elif name in install.copied_modules:
                    copied.setdefault(name, []).append(folder)
    return OwnCode(
        checkouts=tuple(dict.fromkeys(checkouts)),
        linked=linked,
        copied=copied,
        program_folders=_program_folders(checkout.root, start, search_path),
        off_record=tuple(dict.fromkeys(off_record + guests)),
        guests=tuple(dict.fromkeys(guests)),
    )


def _on_python_path() -> Iterator[Install]:
    for folder in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        if folder:
            yield Install(Path(folder).resolve(), is_import_root=True)


def _checkout_around(folder: Path, own: Checkout) -> Path | None:
    """The worker's own checkout, or another clone of the project, such as a person's desk."""
    if "site-packages" in folder.parts:
        return None
    if folder.is_relative_to(own.root):
        return own.root
    try:
        other = Checkout.find(folder)
        is_same_project = host_and_path(other.origin) == host_and_path(own.origin)
    except HarnessError:
        return None
    return other.root if is_same_project else None


def _guest_around(folder: Path, root: Path, start: CommitTree) -> Path | None:
    """A repository of its own, or a project that git ignores, such as third_party/lib."""
    for place in (folder, *folder.parents):
        path = "/".join(place.relative_to(root).parts)
        if start.entry(path):  # At the latest, the root.
            break
        if (place / ".git").exists():
            return place
        is_project = any((place / name).exists() for name in _PROJECT_FILES)
        if is_project and Checkout(root).ask("check-ignore", "--", path):
            return place
    return None


def _import_roots(install: Install, checkout: Path) -> list[str]:
    """The folders of the repository that may hold its top-level modules."""
    parts = install.folder.relative_to(checkout).parts
    if install.is_import_root:
        return ["/".join(parts)]
    return ["/".join([*parts, "src"]), "/".join(parts)]


def _modules_in(folder: str, start: CommitTree) -> list[str]:
    files = [name.removesuffix(".py") for name in start.files(folder) if name.endswith(".py")]
    names = [*start.folders(folder), *files]
    # Python imports these two by itself, at its start.
    return [name for name in names if name.isidentifier() and not name.endswith("customize")]


def _program_folders(root: Path, start: CommitTree, search_path: str) -> dict[str, str]:
    folders = {}
    for folder in search_path.split(os.pathsep):
        if not Path(folder).is_relative_to(root):
            continue
        path = "/".join(Path(folder).relative_to(root).parts)
        if start.mode(path) == FOLDER:
            folders[folder] = path
    return folders
