"""Builds the one commit that delivers an engine's work. Its own history is never pushed."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from harness.contract import paths
from harness.contract.problems import Findings
from harness.contract.record import FileChange, Remark
from harness.contract.registries import REGISTRIES, read_registry
from harness.contract.text import MAX_FILE_BYTES
from harness.contract.trees import SYMLINK, DiskTree, lfs_checksum
from harness.provenance.requests import REQUESTS_FILE, read_requests
from harness.provenance.store import Artifact, artifact_id, keep
from harness.repository.engine_history import read_engine_history
from harness.repository.mirror import Edit
from harness.repository.staging import Staging
from harness.run.engine_report import MAX_REPORT_BYTES, EngineReport, read_engine_report
from harness.run.guard.inventory import Inventory, size_of, take_inventory
from harness.run.guard.scan import Scan, link_fault, scan
from harness.run.guard.selection import Selector
from harness.run.journal import Journal
from harness.run.plan import Attempt
from harness.run.work import Work
from harness.run.workspace import BASELINE_STEP, EXCHANGE
from harness.state.project import Project
from harness.system.disk import read_regular, scratch_folder

MAX_LFS_BYTES = 2_000_000_000
MAX_REMARKS = 200


def guard(attempt: Attempt, journal: Journal, project: Project) -> Work:
    if not journal.has(BASELINE_STEP):
        return Work()  # The worker died before there was a clone to work in.
    if journal.clone.is_symlink() or not journal.clone.is_dir():
        gone = (Remark(".", "the engine removed its clone"),)
        return Work(withheld=gone, violations=gone)
    start = attempt.plan.start
    with scratch_folder(journal.folder, "guard") as scratch:
        history = read_engine_history(project.mirror, journal.clone, start.commit, scratch)
        staging = Staging(project.mirror, start, scratch)
        return _Guard(attempt, journal, project, staging, history.staged).build(history.subjects)


class _Guard:
    def __init__(
        self,
        attempt: Attempt,
        journal: Journal,
        project: Project,
        staging: Staging,
        staged: set[str],
    ) -> None:
        self._plan, self._project, self._staging = attempt.plan, project, staging
        self._clone, self._secrets = journal.clone, attempt.secrets
        self._start = project.mirror.tree(attempt.plan.start.commit)
        before = journal.read(BASELINE_STEP, Inventory)
        self._after = take_inventory(self._clone, before)
        self._requests = read_requests(journal.engine / EXCHANGE / REQUESTS_FILE)
        self._selector = Selector(
            attempt.plan, self._start, self._clone, staging, set(self._requests)
        )
        self._chosen = self._selector.select(before, self._after, staged)
        self._artifacts: list[Artifact] = []

    def build(self, subjects: list[str]) -> Work:
        edits = self._take_files() | dict.fromkeys(self._chosen.deleted)
        added: dict[str, list[str]] = {}
        for path in REGISTRIES.keys() & edits.keys():
            if (names := self._added_to_registry(path)) is None:
                del edits[path]
                self._violation(path, "an engine may only add entries to a registry")
            added[path] = names or []
        account = self._take_account()
        mirror, message = self._project.mirror, f"harness: work of {self._plan.task_id}"
        files, lfs_objects = self._describe(edits)
        stored = {each.path: f"it is stored as {each.artifact_id}" for each in self._artifacts}
        return Work(
            commit=mirror.commit(message, [self._start.commit], edits) if edits else None,
            files=files,
            artifacts=tuple(self._artifacts),
            withheld=self._remarks(self._chosen.withheld) + self._remarks(stored),
            violations=self._remarks(self._chosen.violations),
            left_behind=bool(self._chosen.withheld),
            lfs_objects=lfs_objects,
            sources=tuple(added.get(paths.SOURCES, ())),
            subjects=tuple(map(self._secrets.redact_text, subjects)),
            account=account,
        )

    def _take_files(self) -> dict[str, Edit]:
        chosen = self._chosen
        forbidden, ignored = set(chosen.must_be_same), set(chosen.for_storage)
        in_lfs = self._staging.in_lfs([*chosen.for_git, *forbidden])
        copied: dict[str, Scan] = {}
        for path in sorted([*chosen.for_git, *forbidden, *ignored]):
            limit = MAX_LFS_BYTES if path in in_lfs else self._plan.policy.file_bytes
            if path in paths.CORE_FILES:  # The project cannot do without these.
                limit = max(limit, MAX_FILE_BYTES)
            for_git = path not in ignored and size_of(self._after.files[path]) <= limit
            found = self._scan(path, self._staging.new_copy(path) if for_git else None)
            if found and for_git:
                copied[path] = found
            elif found and path in forbidden:
                self._selector.refuse(path)
            elif found and found.mode != SYMLINK:
                self._store(path, found)
            elif found:
                self._selector.refuse(path, "it is a link that git ignores")
        links = [path for path, found in copied.items() if found.mode == SYMLINK]
        blobs = self._staging.store(sorted(copied.keys() - links), links)
        edits: dict[str, Edit] = {}
        for path, found in copied.items():
            if (found.mode, blobs[path]) == self._start.entry(path):
                continue  # The same once its line endings are converted.
            if path in forbidden:
                self._selector.refuse(path)
            else:
                edits[path] = (found.mode, blobs[path])
        return edits

    def _scan(self, path: str, copy: Path | None) -> Scan | None:
        """None if the file is unchanged, or must be withheld."""
        found = scan(self._clone / path, self._secrets, self._project.mirror.object_format, copy)
        if found is None:
            self._selector.refuse(path, self._selector.objection(path) or "it cannot be read")
            return None
        mode, blob = self._start.entry(path) or ("", "")
        pointer = self._plan.start.uses_lfs and lfs_checksum(self._start.read(path, 1024) or b"")
        if found.mode == mode and (found.blob == blob or found.sha256 == pointer):
            return None
        # A key that was in the file already, such as a test's dummy, is not the engine's doing.
        old = self._secrets.found_in(self._start.read(path) or b"") if found.secrets else set()
        in_name = set() if mode else self._secrets.found_in(os.fsencode(path))
        if leaked := (found.secrets - old) | in_name:
            self._violation(path, self._leak(min(leaked)))
        elif found.mode == SYMLINK and (fault := link_fault(self._clone, path)):
            self._selector.refuse(path, self._selector.objection(path) or fault)
        else:
            return found
        return None

    def _store(self, path: str, found: Scan) -> None:
        location = keep(self._plan.artifact_store, self._clone / path, found.sha256)
        described = self._requests.get(path, ())
        name = artifact_id(self._plan.task_id, path)
        self._artifacts.append(Artifact(name, path, found.sha256, found.size, location, *described))

    def _added_to_registry(self, path: str) -> list[str] | None:
        """None if the engine did more than add."""
        before = read_registry(self._start, REGISTRIES[path], Findings())
        after = read_registry(DiskTree(self._clone), REGISTRIES[path], Findings())
        if after is None or (before and not after.only_adds_to(before)):
            return None
        return [name for name in after.by_id if not (before and name in before.by_id)]

    def _take_account(self) -> EngineReport:
        # Read past the limit, so that a secret cannot slip through by being cut in two.
        data = read_regular(self._clone / paths.OUTBOX, 2 * MAX_REPORT_BYTES) or b""
        earlier = self._start.read(paths.OUTBOX, 2 * MAX_REPORT_BYTES) or b""
        if leaked := self._secrets.found_in(data) - self._secrets.found_in(earlier):
            self._chosen.violations[paths.OUTBOX] = self._leak(min(leaked))
        return read_engine_report(self._secrets.redact(data), self._plan.task_id, earlier)

    def _describe(
        self, edits: Mapping[str, Edit]
    ) -> tuple[tuple[FileChange, ...], tuple[str, ...]]:
        """Checksums are of what git stores, so that anyone can check them against the branch."""
        files, lfs_objects = list[FileChange](), list[str]()
        for path, edit in sorted(edits.items()):
            if not isinstance(edit, tuple):
                files.append(FileChange(path, "deleted", None))
                continue
            data = self._project.mirror.objects.read(edit[1]) or b""
            in_lfs = lfs_checksum(data) if self._plan.start.uses_lfs else None
            lfs_objects += filter(None, [in_lfs])
            change = "modified" if self._start.read(path, 0) is not None else "added"
            files.append(FileChange(path, change, in_lfs or hashlib.sha256(data).hexdigest()))
        return tuple(files), tuple(lfs_objects)

    def _leak(self, secret: bytes) -> str:
        return f"it holds a secret ({self._secrets.describe(secret)})"

    def _violation(self, path: str, reason: str) -> None:
        self._chosen.withheld[path] = self._chosen.violations[path] = reason

    def _remarks(self, reasons: Mapping[str, str]) -> tuple[Remark, ...]:
        """Past the limit, the files of one folder are counted and not named."""
        pairs = sorted(reasons.items())
        if len(pairs) > MAX_REMARKS:
            crowds = Counter((path.partition("/")[0], reason) for path, reason in pairs)
            few = [(p, reason) for p, reason in pairs if crowds[p.partition("/")[0], reason] <= 10]
            many = [(f"{top}/ ({n:,} files)", why) for (top, why), n in crowds.items() if n > 10]
            pairs = many + few
        if len(pairs) > MAX_REMARKS:
            pairs[MAX_REMARKS:] = [("…", f"{len(pairs) - MAX_REMARKS:,} more are not listed")]
        redact = self._secrets.redact_text
        return tuple(Remark(redact(path), reason) for path, reason in pairs)
