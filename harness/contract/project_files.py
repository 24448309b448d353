"""The one reader of a project's state files, on disk or in a commit. Each is read on demand."""

import functools
from collections.abc import Callable, Mapping

from harness.contract import paths
from harness.contract.ledger import Ledger, read_ledger
from harness.contract.links import Target
from harness.contract.markdown import Section, parse_sections
from harness.contract.policy import Policy, read_policy
from harness.contract.problems import Findings
from harness.contract.registries import ARTIFACTS, SOURCES, Registry, read_registry
from harness.contract.run_summary import RunFolder
from harness.contract.state import PREFIXES, Entry, find_entries, read_state_text
from harness.contract.task import read_inbox, read_trigger
from harness.contract.text import read_text
from harness.contract.trees import Tree
from harness.contract.trigger import Trigger

RunFolders = Mapping[str, RunFolder]  # By the folder's name.


class ProjectFiles:
    """A file that cannot be read is None here, and `findings` says why."""

    def __init__(
        self,
        tree: Tree,
        findings: Findings | None = None,
        indexed_runs: Callable[[], RunFolders] | None = None,
    ) -> None:
        self.tree = tree
        self.findings = findings or Findings()
        self._indexed_runs = indexed_runs

    @functools.cached_property
    def texts(self) -> dict[str, str]:
        texts = {}
        for path in paths.CORE_FILES:
            read = read_state_text if path in paths.CANONICAL_STATE else read_text
            texts[path] = read(self.tree, path, self.findings)
        return {path: text for path, text in texts.items() if text is not None}

    @functools.cached_property
    def sections(self) -> dict[str, list[Section]]:
        return {path: parse_sections(self.texts.get(path, "")) for path in paths.CANONICAL_STATE}

    @functools.cached_property
    def entries(self) -> list[Entry]:
        return [entry for path in PREFIXES for entry in find_entries(path, self.sections[path])]

    @functools.cached_property
    def trigger(self) -> Trigger | None:
        return read_trigger(self.tree, self.findings)

    @functools.cached_property
    def ledger(self) -> Ledger | None:
        return read_ledger(self.tree, self.findings)

    @functools.cached_property
    def policy(self) -> Policy | None:
        return read_policy(self.tree, self.findings)

    @functools.cached_property
    def sources(self) -> Registry | None:
        return read_registry(self.tree, SOURCES, self.findings)

    @functools.cached_property
    def artifacts(self) -> Registry | None:
        return read_registry(self.tree, ARTIFACTS, self.findings)

    @functools.cached_property
    def run_names(self) -> list[str]:
        return self.tree.folders(paths.RUNS)

    @functools.cached_property
    def runs(self) -> RunFolders:
        if self._indexed_runs:
            return self._indexed_runs()
        from harness.contract.run_folder import read_run_folder

        return {name: read_run_folder(self.tree, name) for name in self.run_names}

    @functools.cached_property
    def spent(self) -> list[str]:
        """The IDs that these files show as spent. A remote's refs may show more."""
        in_ledger = self.ledger.task_ids if self.ledger else []
        return [*self.run_names, *in_ledger]

    @functools.cached_property
    def known(self) -> set[Target]:
        """All that a link may lead to."""
        names = {
            "entry": [entry.id for entry in self.entries],
            "task": [*self.spent, self.trigger.task_id if self.trigger else ""],
            "source": list(self.sources.by_id) if self.sources else [],
            "artifact": list(self.artifacts.by_id) if self.artifacts else [],
            "experiment": self._experiments(),
        }
        return {Target.of(kind, name) for kind in names for name in names[kind] if name}

    def read_all(self) -> None:
        """So that `findings` holds the faults of every file, whichever a rule asks for."""
        for name in ("texts", "trigger", "ledger", "policy", "sources", "artifacts"):
            getattr(self, name)

    def require_state(self) -> None:
        """To whoever reports what the project believes, an unreadable file must not seem empty."""
        for path in paths.CANONICAL_STATE:
            if path not in self.texts:
                self.findings.about(path).raise_errors()

    def can_judge(self, target: Target) -> bool:
        """False when the file that would define the target is unreadable, which is said once."""
        if target.kind == "entry":
            return any(target.key[0] in PREFIXES[path] for path in PREFIXES.keys() & self.texts)
        defined_in = {"source": self.sources, "artifact": self.artifacts, "task": self.ledger}
        return target.kind not in defined_in or defined_in[target.kind] is not None

    def lineage(self, task_id: str) -> set[str]:
        """A task, and those whose work it continues."""
        lineage: set[str] = set()
        current: str | None = task_id
        while current and current not in lineage:
            lineage.add(current)
            run = self.runs.get(current)
            current = run.summary.continues if run and run.summary else None
        return lineage

    def entries_in(self, path: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.path == path]

    def _experiments(self) -> list[str]:
        names = self.tree.folders(paths.EXPERIMENTS)
        if self.artifacts:
            for item in self.artifacts.by_id.values():
                names.append(str(item.get("experiment_id") or ""))
        for run in self.runs.values():
            if run.summary:
                names += run.summary.experiments
        inbox_path = self.trigger.inbox_path if self.trigger else paths.INBOX
        inbox = read_inbox(self.tree, inbox_path, Findings())
        if inbox:
            names += inbox.experiments
        return names
