"""A source or an artifact, as the operations on a registry return it."""

from harness.contract.frozen import frozen
from harness.contract.registries import RegistryItem


@frozen
class RegisteredSource:
    source_id: str
    kind: str
    name: str
    uri: str
    revision: str
    sha256: str | None
    left_out: tuple[str, ...]  # Of a folder: each name that its checksum lacks, and why.
    item: RegistryItem  # All that the registry holds of it, unknown keys included.

    @staticmethod
    def of(item: RegistryItem) -> "RegisteredSource":
        return RegisteredSource(
            source_id=item["source_id"],
            kind=_text(item, "kind"),
            name=_text(item, "name"),
            uri=_text(item, "uri"),
            revision=_text(item, "revision"),
            sha256=_checksum(item),
            left_out=texts_of(item, "left_out"),
            item=item,
        )


@frozen
class RegisteredArtifact:
    artifact_id: str
    task_id: str
    kind: str
    description: str
    location: str
    sha256: str | None  # None also while a run's request waits for the worker to store the file.
    left_out: tuple[str, ...]  # Of a folder: each name that its checksum lacks, and why.
    item: RegistryItem  # All that the registry holds of it, unknown keys included.

    @staticmethod
    def of(item: RegistryItem) -> "RegisteredArtifact":
        return RegisteredArtifact(
            artifact_id=item["artifact_id"],
            task_id=_text(item, "task_id"),
            kind=_text(item, "kind"),
            description=_text(item, "description"),
            location=_text(item, "location"),
            sha256=_checksum(item),
            left_out=texts_of(item, "left_out"),
            item=item,
        )


def texts_of(item: RegistryItem, key: str) -> tuple[str, ...]:
    """Empty unless the item has a list there: the key may have been someone's own."""
    values = item.get(key)
    return tuple(map(str, values)) if isinstance(values, list) else ()


def _text(item: RegistryItem, key: str) -> str:
    """An item on the remote may be off its schema, and is listed all the same."""
    return str(item.get(key, ""))


def _checksum(item: RegistryItem) -> str | None:
    checksum = item.get("sha256")
    return checksum if isinstance(checksum, str) else None
