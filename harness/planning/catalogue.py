"""Every registered source or artifact that a clone can see."""

from collections.abc import Callable
from pathlib import Path

from harness.contract.ids import task_key
from harness.contract.problems import Findings, HarnessError
from harness.contract.project_files import ProjectFiles
from harness.contract.registries import (
    RegistryItem,
    RegistryKind,
    is_example,
    items_of,
    read_registry,
)
from harness.contract.trees import DiskTree, Tree
from harness.repository.checkout import Checkout
from harness.state.project import open_project
from harness.state.remote_state import RemoteState


def registered_items(
    root: Path, kind: RegistryKind, warn: Callable[[HarnessError], None]
) -> dict[str, RegistryItem]:
    """The checkout's and, if it has a remote, the base branch's, and what runs in review stored."""
    findings = Findings()
    read_registry(DiskTree(root), kind, findings)
    findings.raise_errors()
    items: dict[str, RegistryItem] = {}
    if Checkout(root).values("remote.origin.url"):
        try:
            with open_project(root) as project:
                remote_state = RemoteState(project)
                for evidence in remote_state.evidence(
                    sorted(remote_state.spent - remote_state.merged.keys())
                ).values():
                    # Only what the dispatcher stored: an engine's own addresses await review.
                    stored = {each.artifact_id for each in evidence.record.artifacts}
                    found = _items(remote_state.tree(evidence.commit), kind)
                    items |= {name: item for name, item in found.items() if name in stored}
                items |= _items(remote_state.tip, kind)
        except HarnessError as error:
            warn(error)
    return items | _items(DiskTree(root), kind)


def known_tasks(root: Path) -> dict[str, str]:
    """Those that the validator would let an artifact name, by key."""
    index = ProjectFiles(DiskTree(root), Findings())
    names = [*index.spent, *([index.trigger.task_id] if index.trigger else ())]
    return {task_key(name): name for name in names if name}


def _items(tree: Tree, kind: RegistryKind) -> dict[str, RegistryItem]:
    return {name: item for name, item in items_of(tree, kind).items() if not is_example(item)}
