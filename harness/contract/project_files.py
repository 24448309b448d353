"""Everything in a project that the rules look at, read once."""

from harness.contract import paths
from harness.contract.ledger import read_ledger
from harness.contract.links import Target
from harness.contract.markdown import parse_sections
from harness.contract.policy import read_policy
from harness.contract.problems import Findings
from harness.contract.record import read_record
from harness.contract.registries import ARTIFACTS, SOURCES, read_registry
from harness.contract.state import PREFIXES, Entry, find_entries
from harness.contract.task import read_inbox, read_trigger
from harness.contract.text import read_text
from harness.contract.trees import Tree


class ProjectFiles:
    def __init__(self, tree: Tree, findings: Findings) -> None:
        self.tree = tree
        texts = {path: read_text(tree, path, findings) for path in paths.CORE_FILES}
        self.texts = {path: text for path, text in texts.items() if text is not None}
        self.sections = {p: parse_sections(self.texts.get(p, "")) for p in paths.CANONICAL_STATE}
        self.entries = [e for path in PREFIXES for e in find_entries(path, self.sections[path])]
        self.trigger = read_trigger(tree, findings)
        self.ledger = read_ledger(tree, findings)
        self.policy = read_policy(tree, findings)
        self.sources = read_registry(tree, SOURCES, findings)
        self.artifacts = read_registry(tree, ARTIFACTS, findings)
        self.records = {
            folder: read_record(tree, folder, findings) for folder in tree.folders(paths.RUNS)
        }
        self.spent = [*self.records, *(self.ledger.task_ids if self.ledger else ())]
        self.known = self._known_targets()

    def can_judge(self, target: Target) -> bool:
        """False when the file that would define the target is unreadable, which is said once."""
        if target.kind == "entry":
            return any(target.key[0] in PREFIXES[path] for path in PREFIXES.keys() & self.texts)
        home = {"source": self.sources, "artifact": self.artifacts, "task": self.ledger}
        return home.get(target.kind, self) is not None

    def lineage(self, task_id: str | None) -> set[str]:
        """A task, and those whose work it continues."""
        lineage: set[str] = set()
        while task_id and task_id not in lineage:
            lineage.add(task_id)
            record = self.records.get(task_id)
            task_id = record.data.get("continues") if record else None
        return lineage

    def entries_in(self, path: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.path == path]

    def _known_targets(self) -> set[Target]:
        names = {
            "entry": [entry.id for entry in self.entries],
            "task": [*self.spent, *([self.trigger.task_id] if self.trigger else ())],
            "source": list(self.sources.by_id if self.sources else ()),
            "artifact": list(self.artifacts.by_id if self.artifacts else ()),
            "experiment": self._experiments(),
        }
        return {Target.of(kind, name) for kind in names for name in names[kind] if name}

    def _experiments(self) -> list[str]:
        names = self.tree.folders(paths.EXPERIMENTS)
        for item in self.artifacts.by_id.values() if self.artifacts else ():
            names.append(str(item.get("experiment_id") or ""))
        for record in filter(None, self.records.values()):
            names += record.data.get("experiments", ())
        inbox_path = self.trigger.inbox_path if self.trigger else paths.INBOX
        inbox = read_inbox(self.tree, inbox_path, Findings())
        return names + list(inbox.experiments if inbox else ())
