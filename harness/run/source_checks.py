"""Decides before the claim whether a task will see each of its sources, and how."""

import os
from collections.abc import Sequence
from pathlib import Path

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.line_endings import GIT_CHECKSUM, with_lf
from harness.contract.problems import HarnessError
from harness.contract.registries import SOURCES, RegistryItem, items_of
from harness.contract.task import Task
from harness.contract.trees import (
    EXECUTABLE,
    FILE,
    FOLDER,
    SUBMODULE,
    SYMLINK,
    CommitTree,
    DiskTree,
    files_under,
)
from harness.provenance.content import combined_checksum, local_file
from harness.run.sources import text_of_task
from harness.run.supply import MAX_LINKS, Found, SuppliedSource, as_supplied, look_at, matches_pin
from harness.state.project import Project


@frozen
class CheckedSources:
    used: tuple[str, ...]
    supplied: tuple[SuppliedSource, ...]


def check_sources(
    used: Sequence[str], task: Task, start: CommitTree, project: Project, is_sandboxed: bool
) -> CheckedSources:
    """Raises if the task declares a source that it would not see as it was pinned."""
    entries = items_of(start, SOURCES)
    checker = _Checker(task, start, project, is_sandboxed)
    supplied: dict[Path, SuppliedSource] = {}
    changed: dict[str, _Changed] = {}
    for name in used:
        try:
            source = checker.supply(entries[name])
        except _Changed as error:
            changed[name] = error
        else:
            if source:
                supplied.setdefault(source.origin, source)
    for name, change in changed.items():
        if name in task.inbox.sources:
            raise change
        # A script names a path, and the path may have been registered again since.
        was_registered_again = change.origin in supplied
        if not was_registered_again and _is_named_as_a_path(entries[name], task, start):
            raise change
    return CheckedSources(
        used=tuple(name for name in used if name not in changed),
        supplied=tuple(supplied.values()),
    )


class _Changed(HarnessError):
    def __init__(self, name: str, origin: Path) -> None:
        message = f"the source {name} has changed since it was registered: {origin}"
        hint = (
            "restore it, or register the new content under a new ID with `harness source add`, "
            "push, and publish the task with that ID"
        )
        super().__init__("source-changed", message, hint)
        self.origin = origin


class _Checker:
    def __init__(self, task: Task, start: CommitTree, project: Project, is_sandboxed: bool) -> None:
        self._task = task
        self._start = start
        self._project = project
        self._is_sandboxed = is_sandboxed

    def supply(self, entry: RegistryItem) -> SuppliedSource | None:
        """None if the task needs nothing from this machine for it."""
        origin = self._origin_of(str(entry.get("local_path") or ""))
        if origin is None:
            return None
        path = self._path_in_repository(origin)
        if path is not None and self._needs_no_supply(entry, path):
            return None
        is_declared = entry["source_id"] in self._task.inbox.sources
        if not entry.get("sha256"):
            if is_declared:
                self._require_lent(entry, origin, path)
            return None
        found = look_at(origin)
        if not self._has_more_than_git(found, path):
            # Commands that only mention a source may be the ones that fetch it.
            may_fetch = path is not None and paths.is_within(path, self._task.inbox.outputs)
            if is_declared and not may_fetch:
                raise self._absent(entry, found, path)
            return None
        if not matches_pin(entry, found, self._project):
            raise _Changed(entry["source_id"], origin)
        source = self._place(entry, found, path)
        self._require_few_mounts(source)
        return source

    def _place(self, entry: RegistryItem, found: Found, path: str | None) -> SuppliedSource:
        if path is None:
            return as_supplied(entry, found, None, can_mount=True)
        if self._mode_on_the_way(path) == SYMLINK:
            return as_supplied(entry, look_at(found.origin.resolve()), None, can_mount=True)
        if self._start.mode(path) == FOLDER:
            self._require_same_as_git(entry, found, path)
        holds_outputs = any(paths.is_within(each, [path]) for each in self._task.inbox.outputs)
        return as_supplied(entry, found, path, can_mount=self._is_sandboxed and not holds_outputs)

    def _require_same_as_git(self, entry: RegistryItem, found: Found, folder: str) -> None:
        """The supplied folder covers the clone's, so its tracked files must be those on record."""
        name = entry["source_id"]
        differing = self._project.index.remember(
            "source-against-git",
            (folder, found.stamp, self._start.object_id(folder)),
            lambda: self._first_differing_file(folder),
        )
        if differing:
            message = f"the source {name} holds {differing} otherwise than the task's commit does"
            hint = (
                "commit and push that file, or pull, and publish again; "
                "or register only the data that git ignores"
            )
            raise HarnessError("source-changed", message, hint)

    def _first_differing_file(self, folder: str) -> str | None:
        disk = DiskTree(self._project.checkout.root)
        for path in files_under(self._start, folder):
            if disk.sha256(path) == self._start.sha256(path):
                continue
            on_disk = disk.read(path)
            if on_disk is None or with_lf(on_disk) != self._start.read(path):
                return path
        return None

    def _require_few_mounts(self, source: SuppliedSource) -> None:
        if not self._is_sandboxed or source.is_copy:
            return
        targets = source.targets_beyond(self._task.policy.lent_paths)
        if len(targets) > MAX_LINKS:
            message = (
                f"the source {source.source_id} has {len(targets):,} links that lead out of it, "
                f"and the sandbox follows at most {MAX_LINKS:,}"
            )
            hint = f"add {os.path.commonpath(targets)} to read_paths in {paths.POLICY}"
            raise HarnessError("source-links", message, hint)

    def _origin_of(self, local_path: str) -> Path | None:
        absolute = local_file(local_path)
        if absolute:
            return absolute
        path = paths.normalize(local_path)
        return self._project.checkout.root / path if path else None

    def _path_in_repository(self, origin: Path) -> str | None:
        root = self._project.checkout.root
        return origin.relative_to(root).as_posix() if root in origin.parents else None

    def _needs_no_supply(self, entry: RegistryItem, path: str) -> bool:
        mode = self._start.mode(path)
        if mode in (FILE, EXECUTABLE) or self._mode_on_the_way(path) == SUBMODULE:
            return True  # The validator holds a tracked file to its pin.
        if mode == FOLDER:
            pins = (entry.get("sha256"), entry.get(GIT_CHECKSUM))
            return not entry.get("sha256") or self._checksum_in_git(path) in pins
        is_folder = (self._project.checkout.root / path).is_dir()
        return path in self._task.inbox.outputs and not is_folder  # The task writes this file.

    def _checksum_in_git(self, folder: str) -> str:
        def read_it() -> str:
            checksums = {}
            for path in files_under(self._start, folder):
                checksums[path.removeprefix(f"{folder}/")] = self._start.sha256(path) or ""
            return combined_checksum(checksums)

        folder_id = self._start.object_id(folder) or ""
        remembered = self._project.index.remember_each(
            "source-folders", {folder: folder_id}, lambda _: {folder: read_it()}
        )
        return remembered[folder]

    def _has_more_than_git(self, found: Found, path: str | None) -> bool:
        if path is None or self._start.mode(path) != FOLDER:
            return bool(found.files)
        root = self._project.checkout.root
        return any(not self._start.entry(file.relative_to(root).as_posix()) for file in found.files)

    def _mode_on_the_way(self, path: str) -> str | None:
        """Of the last thing that git holds on the way to it."""
        return self._start.mode(self._start.in_the_way(path) or path)

    def _require_lent(self, entry: RegistryItem, origin: Path, path: str | None) -> None:
        """With no checksum it is not supplied, so the task must be able to reach it as it is."""
        lent = self._task.policy.lent_paths
        is_shown = not self._is_sandboxed or paths.is_within(str(origin), lent)
        if path is None and is_shown and origin.exists():
            return
        message = f"the task would not see {origin}: the source {entry['source_id']} has no sha256"
        hint = "register it with `harness source add`, which pins it, and use that ID"
        raise HarnessError("source-unseen", message, hint)

    def _absent(self, entry: RegistryItem, found: Found, path: str | None) -> HarnessError:
        name = entry["source_id"]
        if path is not None and self._start.mode(path) == FOLDER:
            message = (
                f"git does not hold the source {name} as it was pinned, nor does {found.origin}"
            )
        else:
            message = f"the source {name} is not in git, and not on this machine at {found.origin}"
        hint = "put its pinned content there, or start a worker in a checkout that has it"
        return HarnessError("source-missing", message, hint)


def _is_named_as_a_path(entry: RegistryItem, task: Task, start: CommitTree) -> bool:
    """False for a name such as "data", if the task's scripts may hold it as a mere word."""
    path = str(entry["local_path"])
    return "/" in path or "." in path or f"{path}/" in text_of_task(task.inbox, start)
