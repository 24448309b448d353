"""Moves files and folders of the clone to artifact storage. A link is stored as a copy."""

import posixpath
from collections.abc import Callable, Mapping
from pathlib import Path

from harness.provenance.content import combined_checksum
from harness.provenance.listing import ContentListing, local_member
from harness.provenance.requests import ArtifactRequest
from harness.provenance.store import Artifact, artifact_id, keep, with_layout
from harness.run.guard.inventory import Inventory
from harness.run.guard.reach import Reach
from harness.run.guard.scan import Scan
from harness.run.guard.selection import Selector
from harness.run.plan import Plan

# Given the path at which a file is seen, and its real one. None if it must be withheld.
ScanFile = Callable[[str, str], Scan | None]


class Storer:
    def __init__(
        self,
        plan: Plan,
        clone: Path,
        inventory: Inventory,
        requests: Mapping[str, ArtifactRequest],
        selector: Selector,
        scan_file: ScanFile,
    ) -> None:
        self._plan = plan
        self._clone = clone
        self._reach = Reach(clone, inventory)
        self._selector = selector
        self._scan_file = scan_file
        restored = {
            each.path: ArtifactRequest(each.kind, each.description) for each in plan.restored
        }
        self._requests = restored | dict(requests)

    def store(self, path: str) -> Artifact | None:
        """One artifact, whether it is a file or a folder. None if all of it is withheld."""
        reached = self._reach.of(path)
        for name, reason in reached.left_out.items():
            self._selector.refuse(name, reason)
        members = []
        checksums = {}
        for seen_at, real in sorted(reached.files.items()):
            found = self._scan_file(seen_at, real) if self._selector.admit(seen_at) else None
            if found is None:
                continue
            member = local_member(_name_in(path, seen_at), self._clone / real)
            if seen_at == real:
                member = member._replace(spare_file=self._clone / real)
            members.append(member)
            checksums[member.name] = found.sha256
        if not members:
            if not reached.files and not reached.left_out:
                self._selector.refuse(path, "it holds no file to store")
            return None
        admitted = filter(self._selector.admit, sorted(reached.empty_folders))
        listing = ContentListing(members, [_name_in(path, folder) for folder in admitted])
        return self._keep(path, listing, combined_checksum(checksums))

    def _keep(self, path: str, listing: ContentListing, sha256: str) -> Artifact:
        request = self._requests.get(path, ArtifactRequest())
        description = request.description
        if listing.is_folder and not description:
            description = f"The folder {path}"
        artifact = Artifact(
            artifact_id=artifact_id(self._plan.task_id, path),
            path=path,
            sha256=sha256,
            size_bytes=sum(member.size for member in listing.members),
            location=keep(
                self._plan.artifact_store, posixpath.basename(path), listing.members, sha256
            ),
            kind=request.kind,
            description=description,
        )
        return with_layout(artifact, listing)


def _name_in(folder: str, path: str) -> str:
    return path.removeprefix(folder).removeprefix("/")
