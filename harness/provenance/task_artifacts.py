"""All that one task stored: what its run left, and what was registered for it by hand."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.ids import task_key
from harness.contract.record import RunRecord
from harness.contract.registries import RegistryItem, is_example
from harness.provenance.entries import from_entry, from_record, is_in_storage, under_its_id
from harness.provenance.store import Artifact


@frozen
class TaskArtifacts:
    stored: tuple[Artifact, ...]  # Each under its own path.
    not_stored: tuple[str, ...]  # The IDs of entries with no checksum, or no address in storage.


def artifacts_of(
    task_id: str, record: RunRecord | None, registry: Mapping[str, RegistryItem]
) -> TaskArtifacts:
    stored = {}
    for recorded in record.artifacts if record else ():
        artifact = from_record(recorded)
        entry = registry.get(artifact.artifact_id)
        if entry and is_in_storage(entry):  # Whoever moves a store corrects the registry.
            artifact = replace(artifact, location=entry["location"])
        stored[artifact.artifact_id] = artifact
    not_stored = []
    # Of two entries for one path, the later is the correction.
    for name, item in reversed(list(registry.items())):
        is_own = task_key(str(item.get("task_id"))) == task_key(task_id)
        if name in stored or not is_own or is_example(item):
            continue
        if is_in_storage(item):
            stored[name] = _clear_of(stored.values(), from_entry(item))
        else:
            not_stored.append(name)
    return TaskArtifacts(tuple(stored.values()), tuple(not_stored))


def _clear_of(others: Iterable[Artifact], artifact: Artifact) -> Artifact:
    """If another has its path, it goes under its ID."""
    for other in others:
        is_inside = paths.is_within(artifact.path, [other.path])
        if is_inside or paths.is_within(other.path, [artifact.path]):
            return under_its_id(artifact)
    return artifact


def where_its_files_are(task_id: str, record: RunRecord | None) -> str:
    """For a task with no artifacts."""
    delivered = [each.path for each in record.files if each.sha256] if record else []
    if not delivered:
        return f"{task_id} stored no artifacts, and delivered no files"
    return f"{task_id} stored no artifacts: its files, such as {delivered[0]}, are in git"
