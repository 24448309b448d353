"""An artifact as a run's record and the registry describe it."""

import posixpath
from dataclasses import replace

from harness.contract import paths
from harness.contract.problems import HarnessError, shorten
from harness.contract.record import RecordedArtifact
from harness.contract.registries import RegistryItem
from harness.provenance.content import base_name, is_stored
from harness.provenance.registered import texts_of
from harness.provenance.store import Artifact


def as_recorded(artifact: Artifact) -> RecordedArtifact:
    return RecordedArtifact(
        artifact_id=artifact.artifact_id,
        path=artifact.path,
        sha256=artifact.sha256,
        size_bytes=artifact.size_bytes,
        location=artifact.location,
        kind=artifact.kind,
        description=artifact.description,
        executable=artifact.executable or None,
        executables=artifact.executables or None,
        empty_folders=artifact.empty_folders or None,
    )


def from_record(recorded: RecordedArtifact) -> Artifact:
    artifact = Artifact(
        artifact_id=recorded.artifact_id,
        path=recorded.path,
        sha256=recorded.sha256 or "",
        size_bytes=recorded.size_bytes or 0,
        location=recorded.location,
        kind=recorded.kind,
        description=recorded.description,
        executable=bool(recorded.executable),
        executables=recorded.executables or (),
        empty_folders=recorded.empty_folders or (),
    )
    return _with_safe_paths(artifact)


def layout_entry(artifact: Artifact) -> RegistryItem:
    """The keys of its registry entry that say where it was, and what the store does not keep."""
    entry = {
        "path": artifact.path,
        "executable": artifact.executable,
        "executables": list(artifact.executables),
        "empty_folders": list(artifact.empty_folders),
    }
    return {key: value for key, value in entry.items() if value}


def is_in_storage(item: RegistryItem) -> bool:
    return is_stored(str(item.get("location"))) and isinstance(item.get("sha256"), str)


def from_entry(item: RegistryItem) -> Artifact:
    """For an entry that `is_in_storage`."""
    size = item.get("size_bytes")
    path = item.get("path")
    # An older entry has no path, or has a key of someone's own by that name.
    if not isinstance(path, str) or not paths.is_safe(path):
        path = base_name(item["location"])
    artifact = Artifact(
        artifact_id=item["artifact_id"],
        path=path,
        sha256=item["sha256"],
        size_bytes=size if isinstance(size, int) else 0,
        location=item["location"],
        executable=item.get("executable") is True,
        executables=texts_of(item, "executables"),
        empty_folders=texts_of(item, "empty_folders"),
    )
    return _with_safe_paths(artifact)


def under_its_id(artifact: Artifact) -> Artifact:
    """As one that is asked for by its ID is supplied."""
    return replace(artifact, path=f"{artifact.artifact_id}/{posixpath.basename(artifact.path)}")


def _with_safe_paths(artifact: Artifact) -> Artifact:
    for path in (artifact.artifact_id, artifact.path, *artifact.empty_folders):
        if not paths.is_safe(path):
            message = f'{shorten(artifact.artifact_id)} names the unsafe path "{shorten(path)}"'
            hint = "register it again, under a plain name, with `harness artifact add`"
            raise HarnessError("unusable-input", message, hint)
    return artifact
