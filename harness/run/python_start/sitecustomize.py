"""Makes a job's Python import the project from the job's own clone, wherever it was installed from.

Python imports this at its start, since the job has this folder on PYTHONPATH. It runs in the
researcher's interpreter, so it keeps to what Python 3.7 has, and imports nothing of the harness.
`harness/run/own_code.py` says what the settings are.
"""

from __future__ import annotations

import json
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec
from typing import Any


class _Clone:
    def __init__(self, settings: dict[str, Any]) -> None:
        self._root: str = settings["clone"]
        self._checkouts: list[str] = settings["checkouts"]
        # An environment, this module and other projects may all lie inside a checkout.
        self._not_the_project = [sys.prefix, sys.base_prefix, os.path.dirname(__file__)]
        self._not_the_project += settings["guests"]

    def place(self, folder: str) -> str:
        return os.path.normpath(os.path.join(self._root, folder))

    def stand_in_for(self, path: str) -> str | None:
        """The clone's counterpart of a path in a checkout. None for any other path."""
        if "site-packages" in path or any(_is_inside(path, each) for each in self._not_the_project):
            return None
        real = os.path.realpath(path)
        for checkout in self._checkouts:
            if _is_inside(real, checkout):
                return self.place(os.path.relpath(real, checkout))
        return None

    def path_hook(self, path: str) -> Any:
        """Searches the clone when a folder of a checkout is to be searched."""
        stand_in = self.stand_in_for(path)
        if stand_in is None:
            raise ImportError(path)
        return _FolderFinder(stand_in)


class _FolderFinder:
    def __init__(self, folder: str) -> None:
        self._folder = folder

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, [self._folder])
        if spec and spec.loader is None:  # A namespace package: its other parts are added later.
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        return spec


class _NamedFinder:
    """Finds the given top-level modules, and no others."""

    def __init__(self, folders: dict[str, list[str]], clone: _Clone) -> None:
        self._folders = folders
        self._clone = clone

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._folders:
            return None
        return PathFinder.find_spec(name, [self._clone.place(each) for each in self._folders[name]])


class _WithoutCheckouts:
    """An editable install's own finder, less what it would find in a checkout."""

    def __init__(self, finder: Any, clone: _Clone) -> None:
        self._finder = finder
        self._clone = clone

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        if spec and spec.origin and self._clone.stand_in_for(spec.origin):
            return None
        return spec


def _is_inside(path: str, folder: str) -> bool:
    return (path + os.sep).startswith(folder.rstrip(os.sep) + os.sep)


def _import_from_clone(settings: dict[str, Any]) -> None:
    clone = _Clone(settings)
    for index, finder in enumerate(sys.meta_path):
        if "editable" in finder.__module__:
            sys.meta_path[index] = _WithoutCheckouts(finder, clone)
    sys.meta_path.insert(0, _NamedFinder(settings["copied"], clone))
    # Last, as an editable install is: a folder named `datasets` must not hide that library.
    sys.meta_path.append(_NamedFinder(settings["linked"], clone))
    sys.path_hooks.insert(0, clone.path_hook)
    sys.path_importer_cache.clear()


def _run_the_hidden_one() -> None:
    """Python imports one module of this name, and the system may have its own."""
    here = os.path.dirname(__file__)
    spec = PathFinder.find_spec(__name__, [folder for folder in sys.path if folder != here])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


_run_the_hidden_one()
if "HARNESS_OWN_CODE" in os.environ:
    _import_from_clone(json.loads(os.environ["HARNESS_OWN_CODE"]))
