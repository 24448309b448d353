"""What the remote says at one moment: the base branch, the claims and the records."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass

from harness.contract import paths
from harness.contract.ids import task_key
from harness.contract.ledger import Ledger, read_ledger
from harness.contract.policy import Policy, read_policy
from harness.contract.problems import Findings, HarnessError, unknown_id
from harness.contract.project_files import ProjectFiles
from harness.contract.record import RunRecord, read_record
from harness.contract.trees import CommitTree
from harness.repository.remote import HEADS, Refs, Snapshot
from harness.state.claims import ClaimNote
from harness.state.history import TriggerVersion, read_history
from harness.state.project import Project


@dataclass(frozen=True)
class Evidence:
    commit: str  # Holds the record: the run's own commit, or the base's tip once it is merged.
    record: RunRecord


class RemoteState:
    def __init__(self, project: Project, snapshot: Snapshot) -> None:
        self.project = project
        self.snapshot = snapshot
        self.tip = self.tree(snapshot.tip)
        self.files = ProjectFiles(self.tip)
        self._evidence: dict[str, Evidence | None] = {}

    def tree(self, commit: str) -> CommitTree:
        return self.project.mirror.tree(commit)

    @functools.cached_property
    def versions(self) -> list[TriggerVersion]:
        return read_history(self.project.mirror, self.snapshot.tip, self.project.state_folder)

    def require_policy(self) -> Policy:
        policy = self.files.policy
        if policy and not policy.unset:
            return policy
        findings = Findings()
        read_policy(self.tip, findings)
        if policy:
            policy.require_limits(findings)
        findings.raise_errors()
        raise AssertionError("an unusable policy has an error")

    def require_ledger(self) -> Ledger:
        """Without it, nobody can tell which IDs were spent before there were claim refs."""
        if self.files.ledger is None:
            findings = Findings()
            read_ledger(self.tip, findings)
            findings.raise_errors()
        assert self.files.ledger is not None
        return self.files.ledger

    @functools.cached_property
    def merged(self) -> dict[str, str]:
        return {task_key(folder): folder for folder in self.tip.folders(paths.RUNS)}

    @functools.cached_property
    def spent(self) -> set[str]:
        by_ref = {*self.snapshot.all(Refs.CLAIM), *self.snapshot.all(Refs.RUN)}
        return by_ref.union(self.merged, self.files.ledger.keys if self.files.ledger else ())

    def is_rejected(self, key: str) -> bool:
        """Its record is on the base branch, and its work is not."""
        return key in self.merged and bool(self.tip.entry(paths.rejection_path(self.merged[key])))

    def spent_in(self, tree: CommitTree) -> set[str]:
        ledger = read_ledger(tree, Findings())
        return {*map(task_key, tree.folders(paths.RUNS)), *(ledger.keys if ledger else ())}

    @functools.cached_property
    def unfinished(self) -> set[str]:
        """Claimed, with no record yet, and neither cancelled nor given up."""
        settled = (self.snapshot.all(Refs.RUN), self.snapshot.all(Refs.STOP), self.merged)
        return set(self.snapshot.all(Refs.CLAIM)).difference(*settled)

    @functools.cached_property
    def taken_ids(self) -> set[str]:
        """Spent, published or proposed in a pull request: no new task may have one of these."""
        prefix = HEADS + paths.PROPOSAL_BRANCH_PREFIX
        names = [version.task_id for version in self.versions]
        for ref in self.snapshot.refs:
            if ref.startswith(prefix):
                names.append(ref.removeprefix(prefix).rpartition("-")[0])
        return self.spent.union(map(task_key, names))

    def unknown_task(self, task_id: str) -> HarnessError:
        known = {*map(self.spelling, self.spent), *(each.task_id for each in self.versions)}
        return unknown_id("task", task_id, known, "`harness status` lists the tasks")

    def spelling(self, key: str) -> str:
        return self._spellings.get(key, key)

    @functools.cached_property
    def _spellings(self) -> dict[str, str]:
        names = [v.task_id for v in reversed(self.versions)]
        names += self.files.ledger.task_ids if self.files.ledger else ()
        return {task_key(name): name for name in names} | self.merged

    def claims(self, keys: Iterable[str]) -> dict[str, ClaimNote]:
        commits = self._fetched(Refs.CLAIM, keys)
        trailers = self.project.mirror.trailers
        return {key: ClaimNote.parse(key, trailers(commit)) for key, commit in commits.items()}

    def evidence(self, keys: Iterable[str]) -> dict[str, Evidence]:
        keys = list(keys)
        unread = [key for key in keys if key not in self._evidence]
        for key, commit in self._fetched(
            Refs.RUN, (k for k in unread if k not in self.merged)
        ).items():
            self._evidence[key] = self.evidence_at(commit, key)
        for key in (each for each in unread if each in self.merged):
            self._evidence[key] = read_evidence(self.tip, self.merged[key])
        return {key: found for key in keys if (found := self._evidence.get(key))}

    def as_delivered(self, key: str) -> Evidence | None:
        """The dispatcher's own commit, whatever was done to its branch since."""
        commit = self._fetched(Refs.RUN, [key]).get(key)
        return self.evidence_at(commit, key) if commit else None

    def evidence_at(self, commit: str, key: str) -> Evidence | None:
        tree = self.tree(commit)
        if tree.entry(paths.record_path(self.spelling(key))):
            return read_evidence(tree, self.spelling(key))
        folder = next((name for name in tree.folders(paths.RUNS) if task_key(name) == key), None)
        return read_evidence(tree, folder) if folder else None

    def publishing_commit(self, task_id: str) -> str | None:
        """Of the version that was claimed, or else of the latest."""
        key = task_key(task_id)
        claim = self.claims([key]).get(key)
        if claim and self.project.mirror.has(claim.task_commit):
            return claim.task_commit
        return next((v.commit for v in reversed(self.versions) if task_key(v.task_id) == key), None)

    @functools.cached_property
    def spent_usd(self) -> float:
        """An unfinished task counts at its limit, and a finished one at what it reported."""
        evidence = self.evidence(self.spent)
        reported = sum(each.record.cost.usd or 0 for each in evidence.values())
        reserved = sum(
            claim.cost_limit for claim in self.claims(self.spent - set(evidence)).values()
        )
        return float(reported + reserved)

    def _fetched(self, kind: Refs, keys: Iterable[str]) -> dict[str, str]:
        commits = {key: commit for key in keys if (commit := self.snapshot.get(kind, key))}
        self.project.remote.fetch(commits.values())
        return commits


def read_remote_state(project: Project) -> RemoteState:
    """Asks the remote where its refs are, and fetches the base branch."""
    return RemoteState(project, project.snapshot())


def read_evidence(tree: CommitTree, task_id: str) -> Evidence | None:
    record = read_record(tree, task_id)
    return Evidence(tree.commit, record) if record else None
