"""A repository made with "Use this template": the harness's source, with its tests and chores."""

import shutil
from contextlib import suppress
from pathlib import Path

from harness.contract.text import clean_text
from harness.repository.checkout import Checkout
from harness.scaffold import manifest, packing
from harness.scaffold.installed import committed_code, links_in_code
from harness.scaffold.manifest import CODE, Files, Fingerprints, fingerprint, fingerprints
from harness.system.settings import PACKAGE_FOLDER

# What a copy of the template holds only for working on the harness itself.
_PRODUCT_FILES = Path(__file__).with_name("product-files.txt")

# A researcher may have put their own file under one of these names already.
_SIGNATURES = {
    "README.md": "# Research Harness\n",
    "pyproject.toml": 'name = "research-harness"',
    "Makefile": "\nquickstart:",
}


def is_template_copy(root: Path) -> bool:
    is_started = (root / manifest.MANIFEST).exists()
    return not is_started and any(_is_the_products(root, name) for name in _SIGNATURES)


def product_files(root: Path) -> list[str]:
    names = _PRODUCT_FILES.read_text().splitlines()
    return [name for name in names if _is_the_products(root, name)]


def _is_the_products(root: Path, name: str) -> bool:
    file = root / name
    if not file.is_file():
        return False
    return _SIGNATURES.get(name, "") in clean_text(file.read_bytes(), "replace")


def remove_files(root: Path, names: list[str]) -> None:
    folders: set[Path] = set()
    for name in names:
        (root / name).unlink()
        folders.update(Path(name).parents[:-1])
    for folder in sorted(folders, reverse=True):
        shutil.rmtree(root / folder / "__pycache__", ignore_errors=True)
        with suppress(OSError):  # It holds a file of the researcher's.
            (root / folder).rmdir()


def unedited_code(checkout: Checkout, source: Files) -> Fingerprints | None:
    """The copy's code before any edit of the researcher's, if there is a way to know it."""
    is_running_itself = (checkout.root / CODE).resolve() == PACKAGE_FOLDER
    running = fingerprints(manifest.code_files(PACKAGE_FOLDER))
    version_file = packing.PACKAGE_MARK
    if not is_running_itself and running[version_file] == fingerprint(source[version_file]):
        return running
    # The commit that set the version is the template's one commit or, in a clone, the release.
    release = checkout.ask("log", "-1", "--format=%H", "-G^__version__", "--", version_file)
    return committed_code(checkout, release) or None


def can_pack(root: Path, source: Files, unedited: Fingerprints | None) -> bool:
    """An upgrade replaces an archive whole, so an edit must never get into one."""
    if fingerprints(source) != unedited or links_in_code(root):
        return False
    # Another version's launcher might not read this version's archive.
    our_launcher = (PACKAGE_FOLDER / "launcher.py").read_bytes()
    return unedited[packing.LAUNCHER] == fingerprint(our_launcher)
