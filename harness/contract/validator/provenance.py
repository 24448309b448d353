"""Rules for the two registries and the run records."""

import hashlib
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.line_endings import (
    GIT_CHECKSUM,
    MAX_TEXT_BYTES,
    converted_files,
    with_crlf,
    with_lf,
)
from harness.contract.links import Target
from harness.contract.problems import Findings, shorten
from harness.contract.project_files import ProjectFiles
from harness.contract.registries import ARTIFACTS, Registry, RegistryItem, is_example
from harness.contract.trees import DiskTree, Tree

_MOVING_REVISION = re.compile(
    r"(refs/heads|refs/remotes|origin|upstream)/.+"
    r"|(.*[:@])?(main|master|trunk|head|tip|latest|current|newest|stable|nightly|dev|develop)",
    re.IGNORECASE,
)


class _ItemFault(NamedTuple):
    code: str
    member: str  # Of the item; the fault is reported on its line.
    complaint: str  # It follows the item's ID.
    hint: str


def is_moving(revision: str) -> bool:
    return _MOVING_REVISION.fullmatch(revision.strip()) is not None


def check_registries(project: ProjectFiles, findings: Findings) -> None:
    for registry in (project.sources, project.artifacts):
        if registry:
            _check_registry(project, registry, findings)


def _check_registry(project: ProjectFiles, registry: Registry, findings: Findings) -> None:
    kind = registry.kind
    seen = set()
    for index, item in registry.items():
        item_id = item[kind.id_key]
        holds_placeholder = is_example(item)
        faults = [] if holds_placeholder else _item_faults(project, registry, item)
        if item_id.lower() in seen:
            hint = "give it a new ID"
            faults.append(_ItemFault("duplicate-id", kind.id_key, "is listed twice", hint))
        seen.add(item_id.lower())
        for fault in faults:
            message = f"{shorten(item_id)} {fault.complaint}"
            line = registry.line_of(index, fault.member)
            findings.error(fault.code, kind.path, line, message, fault.hint)
        if holds_placeholder:
            message = f"{shorten(item_id)} still holds a placeholder"
            line = registry.line_of(index, kind.id_key)
            findings.warning("placeholder", kind.path, line, message, "fill it in or remove it")


def _item_faults(project: ProjectFiles, registry: Registry, item: RegistryItem) -> list[_ItemFault]:
    if registry.kind is ARTIFACTS:
        faults = [_unknown_task(project, item), _moving_revision(item, "source_commit")]
    else:
        faults = [_moving_revision(item, "revision")]
    faults.append(_checksum_mismatch(project, item, registry.kind.file_key))
    return [fault for fault in faults if fault]


def _unknown_task(project: ProjectFiles, item: RegistryItem) -> _ItemFault | None:
    task_id = _text_of(item, "task_id")
    task = Target.of("task", task_id)
    if not task.key or task in project.known or not project.can_judge(task):
        return None
    complaint = f"comes from the unknown task {shorten(task_id)}"
    hint = "name a task that is in the ledger or task.json, or has a record"
    return _ItemFault("unknown-task", "task_id", complaint, hint)


def _moving_revision(item: RegistryItem, member: str) -> _ItemFault | None:
    revision = _text_of(item, member)
    if not is_moving(revision):
        return None
    complaint = f'is pinned to "{shorten(revision)}", which moves'
    hint = "give a commit, a version or a checksum"
    return _ItemFault("moving-revision", member, complaint, hint)


def _checksum_mismatch(project: ProjectFiles, item: RegistryItem, member: str) -> _ItemFault | None:
    """`member` may name a file in the repository."""
    written = _text_of(item, member)
    path = paths.normalize(written)
    checksum = _text_of(item, "sha256")
    if not path or len(checksum) != 64:
        return None
    actual = project.tree.sha256(path)
    registered = (checksum, item.get(GIT_CHECKSUM))
    if actual is None or actual in registered or _git_converted_it(project.tree, path, registered):
        return None
    hint = f"restore the file, or register the new content under a new ID ({actual})"
    return _ItemFault("checksum-mismatch", "sha256", f"does not match {path}", hint)


def _git_converted_it(tree: Tree, path: str, registered: Collection[object]) -> bool:
    """Whether only the line endings differ. A commit has no checkout whose git could say more."""
    if isinstance(tree, DiskTree) and path not in converted_files(Path(tree.root), path):
        return False
    data = tree.read(path, MAX_TEXT_BYTES) or b""
    forms = (with_lf(data), with_crlf(data))
    return any(hashlib.sha256(form).hexdigest() in registered for form in forms)


def _text_of(item: RegistryItem, member: str) -> str:
    """Empty if the member is absent or is no text, which the schema reports."""
    value = item.get(member)
    return value.strip() if isinstance(value, str) else ""


def check_records(project: ProjectFiles, findings: Findings) -> None:
    first_folder: dict[str, str] = {}
    for folder, run in project.runs.items():
        first = first_folder.setdefault(task_key(folder), folder)
        if first != folder:
            message = f"{folder} and {first} differ only in letter case"
            hint = "one task has one record: remove the one that the dispatcher did not write"
            findings.error("duplicate-id", paths.record_path(folder), 1, message, hint)
        for problem in run.problems:
            findings.error(problem.code, problem.path, problem.line, problem.message, problem.hint)
