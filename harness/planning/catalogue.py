"""Every registered source or artifact that a clone can see."""

from collections.abc import Callable
from pathlib import Path

from harness.contract.ids import task_key
from harness.contract.problems import Findings, HarnessError
from harness.contract.registries import Item, RegistryKind, is_example, items_of, read_registry
from harness.contract.trees import DiskTree, Tree
from harness.contract.validator.index import ProjectIndex
from harness.repository.checkout import Checkout
from harness.state.project import open_project
from harness.state.remote_state import Board


def registered_items(
    root: Path, kind: RegistryKind, warn: Callable[[HarnessError], None]
) -> dict[str, Item]:
    """The checkout's and, if it has a remote, the base branch's, and what runs in review stored."""
    findings = Findings()
    read_registry(DiskTree(root), kind, findings)
    findings.raise_errors()
    items: dict[str, Item] = {}
    if Checkout(root).values("remote.origin.url"):
        try:
            with open_project(root) as project:
                board = Board(project)
                for evidence in board.evidence(sorted(board.spent - board.merged.keys())).values():
                    # Only what the dispatcher stored: an engine's own addresses await review.
                    stored = {each["artifact_id"] for each in evidence.record.get("artifacts", ())}
                    found = _items(board.tree(evidence.commit), kind)
                    items |= {name: item for name, item in found.items() if name in stored}
                items |= _items(board.tip, kind)
        except HarnessError as error:
            warn(error)
    return items | _items(DiskTree(root), kind)


def known_tasks(root: Path) -> dict[str, str]:
    """Those that the validator would let an artifact name, by key."""
    index = ProjectIndex(DiskTree(root), Findings())
    names = [*index.spent, *([index.trigger.task_id] if index.trigger else ())]
    return {task_key(name): name for name in names if name}


def _items(tree: Tree, kind: RegistryKind) -> dict[str, Item]:
    return {name: item for name, item in items_of(tree, kind).items() if not is_example(item)}
