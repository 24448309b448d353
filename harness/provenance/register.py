"""Adds sources and artifacts to a working tree's registries. Committing them is left to you."""

import hashlib
import re
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from harness.contract.problems import Findings, HarnessError, shorten
from harness.contract.registries import (
    ARTIFACTS,
    SOURCES,
    RegistryItem,
    RegistryKind,
    is_same_thing,
    read_registry,
)
from harness.contract.trees import DiskTree, DraftTree
from harness.contract.validator.provenance import is_moving
from harness.provenance.content import OnProgress, base_name, list_members, local_file, measure
from harness.provenance.requests import write_request
from harness.provenance.store import artifact_id, keep, storage_scope
from harness.repository.upstream import looks_like_git, resolve_revision
from harness.system.clock import timestamp
from harness.system.disk import locked, write_atomically
from harness.system.settings import read_settings, variable


def add_source(root: Path, target: str, given: RegistryItem, progress: OnProgress) -> RegistryItem:
    """`given` holds what the user said of it: name, kind, revision, uri, license, notes, ID."""
    path = local_file(target) or Path(target)
    if given.get("kind") in ("git", "repository") or (
        looks_like_git(target) and "kind" not in given
    ):
        commit, ref = resolve_revision(target, given.pop("revision", "HEAD"))
        uri = str(path.resolve()) if path.exists() else _without_login(target)
        found: RegistryItem = {"kind": "repository", "uri": uri, "revision": commit, "ref": ref}
    elif path.exists():
        place, sha256, size = _measure_here(root, path, progress)
        uri = place if not Path(place).is_absolute() else Path(place).as_uri()
        found = {"kind": "dataset", "uri": uri, "revision": f"sha256:{sha256}"}
        found |= {"local_path": place, "sha256": sha256, "size_bytes": size}
    elif doi := re.search(r"\b10\.\d{4,9}/\S+", target):
        found = {"kind": "paper", "uri": f"https://doi.org/{doi[0]}", "revision": f"doi:{doi[0]}"}
    elif "://" in target and "revision" in given:
        found = {"kind": "web", "uri": _without_login(target)}
    else:
        hint = "name a file, a folder, a git repository or a DOI; or give a URL and its --revision"
        raise HarnessError("unpinned", f"cannot pin {target}", hint)
    item = {"name": base_name(target.rstrip("/")), **found, "retrieved_at": timestamp()} | given
    if is_moving(item["revision"]):
        raise HarnessError("unpinned", f'"{item["revision"]}" moves', "give a version or a commit")
    return _register(root, SOURCES, [_with_id(item)])[0]


def add_retrieved(
    root: Path, documents: Iterable[tuple[str, str, str]], notes: str
) -> list[RegistryItem]:
    """Pins each title, URL and text to the checksum of that text, since a page can change."""
    items = [
        {
            "kind": "web" if url.startswith("http") else "document",
            "name": shorten(title.strip("[]. ") or url, 300),
            "uri": _without_login(url),
            "revision": f"sha256:{hashlib.sha256(text.encode(errors='replace')).hexdigest()}",
            "retrieved_at": timestamp(),
            "notes": notes,
        }
        for title, url, text in documents
    ]
    return _register(root, SOURCES, list(map(_with_id, items)))


def _with_id(source: RegistryItem) -> RegistryItem:
    # From what it is, so that parallel tasks neither collide nor register one source twice.
    digest = hashlib.sha256(f"{source['uri']} {source['revision']}".encode(errors="replace"))
    return {"source_id": f"SRC-{digest.hexdigest()[:8]}"} | source


def add_artifact(
    root: Path, target: str, task_id: str, given: RegistryItem, in_place: bool, progress: OnProgress
) -> list[RegistryItem]:
    settings, requests = read_settings(), variable("HARNESS_ARTIFACT_REQUESTS")
    path = (local_file(target) or Path(target)).resolve() if "://" not in target else None
    location = path.as_uri() if path else target
    item = {
        "task_id": task_id,
        "kind": "output",
        "description": f"The file {base_name(location)}",
    } | given
    if requests and path and path.is_relative_to(root) and (members := list_members(location)):
        names = [(path / member.name).relative_to(root).as_posix() for member in members]
        for name in names:
            write_request(Path(requests), name, item["kind"], given.get("description", ""))
        return [item | {"artifact_id": artifact_id(task_id, n), "location": n} for n in names]
    if (found := measure(location, progress)) is None:
        raise HarnessError("no-file", f"there is no file at {target}", "check the path")
    if path and not (in_place or requests):
        location = keep(settings.artifact_store, path, found.sha256, may_link=False)
    item |= {"location": location, "storage_scope": storage_scope(location, settings.worker_name)}
    name = artifact_id(task_id, f"{base_name(location)} {found.sha256}")
    return _register(root, ARTIFACTS, [{"artifact_id": name} | item | found._asdict()])


def _without_login(url: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", url)


def _measure_here(root: Path, path: Path, progress: OnProgress) -> tuple[str, str, int]:
    path = path.resolve()
    if (found := measure(str(path), progress)) is None:
        raise HarnessError("no-file", f"{path} holds no file", "check the path")
    return (path.relative_to(root).as_posix() if path.is_relative_to(root) else str(path)), *found


def _register(root: Path, kind: RegistryKind, items: list[RegistryItem]) -> list[RegistryItem]:
    with locked(root / ".git" / "harness.flock") if (root / ".git").is_dir() else nullcontext():
        findings = Findings()
        registry = read_registry(DiskTree(root), kind, findings)
        findings.raise_errors()
        assert registry is not None
        known = dict(registry.by_id)
        for item in items:
            if not is_same_thing(known.setdefault(name := item[kind.id_key], item), item):
                raise HarnessError("duplicate-id", f"{name} is something else", "choose another ID")
        if len(known) > len(registry.by_id):
            data = registry.with_items(known.values())
            read_registry(DraftTree(DiskTree(root), {kind.path: data}), kind, findings)
            findings.raise_errors()
            write_atomically(root / kind.path, data)
    return [known[item[kind.id_key]] for item in items]
