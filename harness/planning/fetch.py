"""Fetches a task's artifacts, or one artifact, whatever has become of its run."""

import posixpath
from dataclasses import replace
from pathlib import Path

from harness.contract.frozen import frozen
from harness.contract.ids import task_key
from harness.contract.problems import HarnessError, unknown_id
from harness.contract.registries import ARTIFACTS, RegistryItem, items_of
from harness.contract.trees import DiskTree
from harness.provenance.content import OnProgress
from harness.provenance.desk import copy_to_desk
from harness.provenance.entries import from_entry, from_record, is_in_storage
from harness.provenance.store import Artifact
from harness.provenance.task_artifacts import artifacts_of, where_its_files_are
from harness.state.remote_state import Evidence, RemoteState
from harness.system.disk import make_ignored_folder

DEFAULT_FOLDER = "artifacts"  # In the checkout. It is laid out like HARNESS_INPUTS_DIR.

_NOT_STORED = "has no checksum, or is not in storage"


@frozen
class Fetched:
    folder: Path
    artifacts: tuple[Artifact, ...]  # Each at its path in that folder.
    warnings: tuple[str, ...]


@frozen
class _Wanted:
    name: str
    artifacts: tuple[Artifact, ...]
    warnings: tuple[str, ...] = ()


def fetch(
    name: str,
    remote_state: RemoteState,
    *,
    output: Path | None,
    force: bool,
    progress: OnProgress | None,
) -> Fetched:
    root = remote_state.project.checkout.root
    registry = items_of(DiskTree(root), ARTIFACTS) | items_of(remote_state.tip, ARTIFACTS)
    if name not in registry and task_key(name) in remote_state.taken_ids:
        wanted = _of_task(task_key(name), registry, remote_state)
    else:
        artifact = _find_artifact(name, registry, remote_state)
        wanted = _Wanted(name, (replace(artifact, path=posixpath.basename(artifact.path)),))
    if output:
        folder = output.expanduser().resolve()
    else:
        folder = root / DEFAULT_FOLDER / wanted.name
        make_ignored_folder(folder)
    copy_to_desk(wanted.artifacts, folder, force, progress)
    return Fetched(folder, wanted.artifacts, wanted.warnings)


def _of_task(key: str, registry: dict[str, RegistryItem], remote_state: RemoteState) -> _Wanted:
    task_id = remote_state.spelling(key)
    evidence = remote_state.evidence(key)
    record = evidence.record if evidence else None
    found = artifacts_of(task_id, record, registry)
    reasons = dict.fromkeys(found.not_stored, _NOT_STORED)
    if evidence:
        for name in _unreviewed(evidence, registry, remote_state):
            reasons[name] = "is at an address that the engine chose, which awaits review"
    warnings = tuple(f"{name} was not fetched: it {reason}" for name, reason in reasons.items())
    if found.stored:
        return _Wanted(task_id, found.stored, warnings)
    if warnings:
        raise HarnessError("no-artifacts", warnings[0], "`harness artifact list` says where it is")
    if record is None:
        message = f"{task_id} has delivered no evidence"
        raise HarnessError("no-record", message, "`harness status` says where it stands")
    hint = f"they are on the branch {record.work_branch}"
    if key in remote_state.merged and not remote_state.is_rejected(key):
        hint = "`git pull` brings them"
    if not record.files:
        hint = f"`harness log {task_id}` says what it did"
    raise HarnessError("no-artifacts", where_its_files_are(task_id, record), hint)


def _unreviewed(
    evidence: Evidence, registry: dict[str, RegistryItem], remote_state: RemoteState
) -> list[str]:
    """What the engine registered where it lies. Such an address is not opened unseen."""
    record = evidence.record
    on_branch = items_of(remote_state.tree(evidence.commit), ARTIFACTS)
    known = registry.keys() | {each.artifact_id for each in record.artifacts}
    own = [name for name, item in on_branch.items() if item.get("task_id") == record.task_id]
    return [name for name in own if name not in known]


def _find_artifact(
    name: str, registry: dict[str, RegistryItem], remote_state: RemoteState
) -> Artifact:
    if name in registry:
        if not is_in_storage(registry[name]):
            hint = f"look for it at {registry[name].get('location')}"
            raise HarnessError("no-artifacts", f"{name} {_NOT_STORED}", hint)
        return from_entry(registry[name])
    # Those of a run that is in review, or was rejected, are in its record alone.
    makers = {
        each.artifact_id: key for key, run in remote_state.runs.items() for each in run.artifacts
    }
    evidence = remote_state.evidence(makers[name]) if name in makers else None
    if evidence:
        recorded = {each.artifact_id: each for each in evidence.record.artifacts}
        return from_record(recorded[name])
    if not name.upper().startswith("ART-"):
        raise remote_state.unknown_task(name)
    raise unknown_id("artifact", name, [*registry, *makers], "`harness artifact list` shows them")
