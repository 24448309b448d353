"""Rules for the two registries and the run records."""

import re

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.links import Target
from harness.contract.problems import Findings, shorten
from harness.contract.project_files import ProjectFiles
from harness.contract.registries import ARTIFACTS, Registry, RegistryItem, is_example

_MOVING_REVISION = re.compile(
    r"(refs/heads|refs/remotes|origin|upstream)/.+"
    r"|(.*[:@])?(main|master|trunk|head|tip|latest|current|newest|stable|nightly|dev|develop)",
    re.IGNORECASE,
)


def is_moving(revision: str) -> bool:
    return _MOVING_REVISION.fullmatch(revision.strip()) is not None


def check_registries(project: ProjectFiles, findings: Findings) -> None:
    for registry in filter(None, (project.sources, project.artifacts)):
        kind = registry.kind
        first_index: dict[str, int] = {}
        for index, item in registry.items():
            faults = [] if is_example(item) else _item_faults(project, registry, item)
            if first_index.setdefault(item[kind.id_key].lower(), index) != index:
                faults.append(("duplicate-id", kind.id_key, "is listed twice", "give it a new ID"))
            for code, member, fault, hint in faults:
                message = f"{shorten(item[kind.id_key])} {fault}"
                findings.error(code, kind.path, registry.line_of(index, member), message, hint)
            if is_example(item):
                message = f"{shorten(item[kind.id_key])} still holds a placeholder"
                line = registry.line_of(index, kind.id_key)
                findings.warning("placeholder", kind.path, line, message, "fill it in or remove it")


def _item_faults(
    project: ProjectFiles, registry: Registry, item: RegistryItem
) -> list[tuple[str, str, str, str]]:
    """Each fault's code, the member that it is in, what is wrong, and a hint."""
    faults = []
    text = {key: value.strip() for key, value in item.items() if isinstance(value, str)}
    if registry.kind is ARTIFACTS:
        task = Target.of("task", text.get("task_id", ""))
        if task.key and task not in project.known and project.can_judge(task):
            fault = f"comes from the unknown task {shorten(text['task_id'])}"
            hint = "name a task that is in the ledger or task.json, or has a record"
            faults.append(("unknown-task", "task_id", fault, hint))
    member = "source_commit" if registry.kind is ARTIFACTS else "revision"
    if is_moving(text.get(member, "")):
        fault = f'is pinned to "{shorten(text[member])}", which moves'
        faults.append(("moving-revision", member, fault, "give a commit, a version or a checksum"))
    path = paths.normalize(text.get(registry.kind.file_key, ""))
    if path and len(checksum := text.get("sha256", "")) == 64:
        actual = project.tree.sha256(path)
        if actual not in (None, checksum):
            hint = f"restore the file, or register the new content under a new ID ({actual})"
            faults.append(("checksum-mismatch", "sha256", f"does not match {path}", hint))
    return faults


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
