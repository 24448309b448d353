"""Finds Python packages that were installed from a folder. It reads files, and runs nothing."""

import glob
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness.contract.frozen import frozen
from harness.provenance.content import local_file

_SITE_FOLDERS = {  # By the name of a folder on PATH, and from its parent.
    "bin": "lib/python3*/*-packages",
    "shims": "versions/*/lib/python3*/site-packages",
}
_USER_SITE_FOLDERS = ("~/.local/lib/python3*/site-packages", "~/Library/Python/*/lib/*/*-packages")
_COMPILED = (".so", ".dylib", ".pyd")
_ORIGIN = "direct_url.json"  # An installer leaves it beside what it did not take from an index.


@frozen
class Install:
    folder: Path  # What it was installed from.
    is_editable: bool = False
    is_import_root: bool = False  # Else the folder holds a `pyproject.toml` or the like.
    copied_modules: tuple[str, ...] = ()  # Top-level names. An editable install has none.
    is_compiled: bool = False


def find_installs(search_path: str) -> Iterator[Install]:
    """Of every Python on a PATH: a task may call any of them."""
    for site in _site_folders(search_path):
        with suppress(OSError):
            for name in os.listdir(site):
                if name.endswith(".pth"):
                    yield from _listed_folders(Path(site, name))
                elif name.endswith(".dist-info") and os.path.exists(f"{site}/{name}/{_ORIGIN}"):
                    yield from _distribution(Path(site, name))


def _site_folders(search_path: str) -> list[str]:
    patterns = [os.path.expanduser(pattern) for pattern in _USER_SITE_FOLDERS]
    for folder in search_path.split(os.pathsep):
        parent, name = os.path.split(folder.rstrip("/"))
        if name in _SITE_FOLDERS:
            patterns.append(os.path.join(glob.escape(parent), _SITE_FOLDERS[name]))
    found = (os.path.realpath(site) for pattern in patterns for site in glob.glob(pattern))
    return list(dict.fromkeys(found))


def _listed_folders(pth_file: Path) -> Iterator[Install]:
    for line in _read(pth_file).splitlines():
        if os.path.isabs(line):
            yield Install(Path(line.strip()).resolve(), is_import_root=True)


def _distribution(info_folder: Path) -> Iterator[Install]:
    try:
        origin = json.loads(_read(info_folder / _ORIGIN))
        is_editable = origin["dir_info"].get("editable")
        folder = local_file(origin["url"])
    except (ValueError, KeyError, TypeError, AttributeError):
        return  # It came from an archive or a repository's address.
    if folder is None:
        return
    if is_editable:
        yield Install(folder.resolve(), is_editable=True)
        return
    files = [line.partition(",")[0] for line in _read(info_folder / "RECORD").splitlines()]
    modules = {file.partition("/")[0].removesuffix(".py") for file in files if file.endswith(".py")}
    yield Install(
        folder=folder.resolve(),
        copied_modules=tuple(sorted(name for name in modules if name.isidentifier())),
        is_compiled=any(file.endswith(_COMPILED) for file in files),
    )


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
