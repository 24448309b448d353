"""Decides, by name alone, what becomes of each path that an engine touched."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from harness.contract import paths
from harness.contract.registries import REGISTRIES
from harness.contract.trees import CommitTree
from harness.repository.staging import Staging
from harness.run.guard.inventory import Inventory, is_litter, size_of
from harness.run.plan import Plan
from harness.system.disk import read_regular

MAX_FILES = 5_000
MAX_TOTAL_BYTES = 1_000_000_000
PROTECTED = "the path is protected"

_MAX_IGNORE_BYTES = 1_000_000


@dataclass
class Selection:
    for_git: list[str] = field(default_factory=list)
    for_storage: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    # Tracked files that may not change. Only their content can tell whether they did.
    must_be_same: list[str] = field(default_factory=list)
    withheld: dict[str, str] = field(default_factory=dict)
    violations: dict[str, str] = field(default_factory=dict)


class Selector:
    def __init__(
        self, plan: Plan, start: CommitTree, clone: Path, staging: Staging, requested: set[str]
    ) -> None:
        self._plan, self._start, self._clone, self._staging = plan, start, clone, staging
        self._protection = paths.Protection([plan.inbox_path, *plan.frozen])
        self._submodules = [submodule.path for submodule in plan.start.submodules]
        self._artifacts = requested | {artifact.path for artifact in plan.restored}
        self._chosen = Selection()

    def select(self, before: Inventory, after: Inventory, staged: set[str]) -> Selection:
        touched = [p for p, stamp in before.files.items() if after.files.get(p) != stamp]
        for path in _not_the_outbox(touched):
            if path not in after.files:
                self._choose(path, self._chosen.deleted)
            elif self.objection(path):
                self._chosen.must_be_same.append(path)
            else:
                self._chosen.for_git.append(path)
        new = sorted(
            path for path in after.files.keys() - before.files.keys() if not is_litter(path)
        )
        self._select_new(list(_not_the_outbox(new)), before, after, staged)
        for path, reason in after.skipped.items():
            if not is_litter(path):
                self.refuse(path, PROTECTED if self._protection.covers(path) else reason)
        for path in _not_the_outbox(sorted(staged - {*touched, *new})):
            if self._protection.covers(path) and not is_litter(path):  # In its index alone.
                self.refuse(path, PROTECTED)
        self._shed_floods(after)
        return self._chosen

    def refuse(self, path: str, reason: str | None = None) -> None:
        reason = reason or self.objection(path) or ""
        self._chosen.withheld[path] = reason
        if reason == PROTECTED:
            self._chosen.violations[path] = reason

    def _choose(self, path: str, destination: list[str]) -> None:
        if self.objection(path):
            self.refuse(path)
        else:
            destination.append(path)

    def objection(self, path: str) -> str | None:
        if self._protection.covers(path):
            return PROTECTED
        if paths.is_within(path, self._submodules):
            return "it is inside a submodule"
        if self._protection.steers_checkout(path) or path.lower().endswith(".gitmodules"):
            return "it changes how git checks files out, which takes a person's own commit"
        return None

    def _select_new(
        self, new: list[str], before: Inventory, after: Inventory, staged: set[str]
    ) -> None:
        unstaged = [path for path in new if path not in staged]
        protected = set(filter(self._protection.covers, unstaged))
        # The engine's own ignore rules cannot excuse what it put in a protected folder.
        litter = self._ignored(sorted(protected), before, at_start=True)
        wanted = {path for path in unstaged if self._is_output(path)} - protected
        ignored = self._ignored(sorted(wanted), after, at_start=False) | self._artifacts
        taken = (
            {path.casefold() for path in after.files.keys() & before.files.keys()} if new else set()
        )
        for path in (each for each in new if each not in litter):
            if self.objection(path):
                self.refuse(path)
            elif not path.isprintable() or "\\" in path or paths.is_git_internal(path):
                self.refuse(path, "its name is not safe on every file system")
            elif path not in staged and path not in wanted:
                self.refuse(path, "it is new, not committed, and outside the task's Outputs")
            elif path in ignored:
                self._chosen.for_storage.append(path)
            elif path.casefold() in taken:
                self.refuse(path, "another file's name differs from it only in letter case")
            else:
                taken.add(path.casefold())
                self._chosen.for_git.append(path)

    def _is_output(self, path: str) -> bool:
        return (
            paths.is_within(path, self._plan.outputs)
            or path in self._artifacts
            or path in REGISTRIES
        )

    def _ignored(self, candidates: list[str], inventory: Inventory, at_start: bool) -> set[str]:
        rules = {}
        for path in inventory.files if candidates else ():
            if os.path.basename(path) == ".gitignore":
                rules[path] = (
                    self._start.read(path, _MAX_IGNORE_BYTES)
                    if at_start
                    else read_regular(self._clone / path, _MAX_IGNORE_BYTES)
                ) or b""
        return self._staging.ignored(candidates, rules)

    def _shed_floods(self, after: Inventory) -> None:
        """Withholds whole folders, the fullest first, so that a flood does not sink the report."""
        chosen, in_git = self._chosen, set(self._chosen.for_git)
        counts: Counter[str] = Counter()
        sizes: Counter[str] = Counter()
        for path in (*chosen.for_git, *chosen.for_storage):
            size = size_of(after.files[path])
            counts[_group(path)] += 1
            sizes[_group(path)] += (
                size if path in in_git and size <= self._plan.policy.file_bytes else 0
            )
        shed = {}
        for tally, limit, unit in ((counts, MAX_FILES, "files"), (sizes, MAX_TOTAL_BYTES, "bytes")):
            total = sum(amount for group, amount in tally.items() if group not in shed)
            for group, amount in tally.most_common():
                if total > limit and group not in shed:
                    shed[group] = f"its {amount:,} {unit} would pass a run's limit of {limit:,}"
                    total -= amount
        chosen.withheld |= shed
        chosen.for_git = [path for path in chosen.for_git if _group(path) not in shed]
        chosen.for_storage = [path for path in chosen.for_storage if _group(path) not in shed]


def _group(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2]) + "/*" if "/" in path else path


def _not_the_outbox(candidates: Iterable[str]) -> Iterator[str]:
    return (path for path in candidates if not paths.is_within(path, [paths.OUTBOX]))
