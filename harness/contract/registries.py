"""The source and artifact registries."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from harness.contract import paths
from harness.contract.documents import Document, dump_json, parse_document
from harness.contract.problems import Findings
from harness.contract.text import is_placeholder, read_text
from harness.contract.trees import Tree

RegistryItem = dict[str, Any]


class RegistryKind(NamedTuple):
    path: str
    key: str
    id_key: str
    file_key: str  # The member that may name a file in the repository.


SOURCES = RegistryKind(paths.SOURCES, "sources", "source_id", "local_path")
ARTIFACTS = RegistryKind(paths.ARTIFACTS, "artifacts", "artifact_id", "location")
REGISTRIES = {kind.path: kind for kind in (SOURCES, ARTIFACTS)}


class Registry:
    def __init__(self, kind: RegistryKind, document: Document) -> None:
        self.kind, self.document = kind, document
        self.by_id = {item[kind.id_key]: item for _, item in self.items()}

    def items(self) -> Iterator[tuple[int, RegistryItem]]:
        """Each item that has an ID, with its place in the list."""
        for index, item in enumerate(self.document.data[self.kind.key]):
            if isinstance(item, dict) and isinstance(item.get(self.kind.id_key), str):
                yield index, item

    def line_of(self, index: int, member: str) -> int:
        return self.document.line_of(self.kind.key, index, member)

    def only_adds_to(self, earlier: "Registry") -> bool:
        return all(self.by_id.get(key) == item for key, item in earlier.by_id.items())

    def with_items(self, items: Iterable[RegistryItem]) -> bytes:
        new = [item for item in items if item[self.kind.id_key] not in self.by_id]
        data = self.document.data
        return dump_json(data | {self.kind.key: [*data[self.kind.key], *new]})


def is_same_thing(one: RegistryItem, other: RegistryItem) -> bool:
    """Two people who register one source give it one ID, each with their own date and words."""
    return all(one.get(key) == other.get(key) for key in ("uri", "revision", "location", "sha256"))


def is_example(item: RegistryItem) -> bool:
    return any(isinstance(value, str) and is_placeholder(value) for value in item.values())


def items_of(tree: Tree, kind: RegistryKind) -> dict[str, RegistryItem]:
    """By ID. A registry that cannot be read has none; the validator says why."""
    registry = read_registry(tree, kind, Findings())
    return registry.by_id if registry else {}


def read_registry(tree: Tree, kind: RegistryKind, findings: Findings) -> Registry | None:
    def tidy(data: dict[str, Any]) -> None:
        items = data.get(kind.key)
        for item in items if isinstance(items, list) else ():
            if isinstance(item, dict) and isinstance(item.get("sha256"), str):
                checksum = item["sha256"].strip().lower()
                item["sha256"] = None if is_placeholder(checksum) else checksum or None

    if (text := read_text(tree, kind.path, findings)) is None:
        return None
    document = parse_document(text, kind.path, kind.key, findings, tidy)
    if document is None or not isinstance(document.data.get(kind.key), list):
        return None
    return Registry(kind, document)
