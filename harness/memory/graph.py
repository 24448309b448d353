"""The provenance graph: what rests on what, and which conclusions rest on something doubtful."""

import re
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.backlog.states import TaskState
from harness.backlog.status import TaskStatus
from harness.contract import paths
from harness.contract.links import Target, find_links
from harness.contract.markdown import parse_label
from harness.contract.record import RunRecord
from harness.contract.state import Entry
from harness.memory.recall import Memory

ENTRY_KINDS = {
    "D": "decision",
    "H": "hypothesis",
    "E": "evidence",
    "X": "exclusion",
    "F": "failure",
    "U": "question",
}
# A link says that two things are related. Their kinds say which rests on the other.
RANKS = {
    "source": 0,
    "pull request": 0,
    "task": 1,
    "artifact": 2,
    "experiment": 2,
    "evidence": 3,
    "exclusion": 3,
    "failure": 3,
    "hypothesis": 4,
    "decision": 5,
    "question": 5,
}
# These relate two things, but neither falls with the other.
ASIDES = ("supersedes", "asks about", "tested by", "plans", "reviewed in", "retries")

_NO_DOUBT_THROUGH = ("continues", "depends on")  # Building on a crashed run is sound.
_NOT_CONCLUSIONS = ("OPEN", "SUPERSEDED", "REVERSED")
_MAX_DOUBTS = 3


@dataclass
class Node:
    id: str
    kind: str
    title: str = ""
    state: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)

    @property
    def is_flagged(self) -> bool:
        is_conclusion = self.kind in ("decision", "hypothesis", "evidence", "exclusion")
        return bool(self.doubts) and is_conclusion and self.state not in _NOT_CONCLUSIONS


class Edge(NamedTuple):
    upper: Target
    lower: Target
    relation: str


class Graph:
    def __init__(self, memory: Memory) -> None:
        self.nodes: dict[Target, Node] = {}
        self.below: dict[Target, dict[Target, Edge]] = {}
        self.above: dict[Target, dict[Target, Edge]] = {}
        self._memory = memory
        self._add_registries()
        for status in filter(lambda each: each.task_id, memory.statuses):
            self._add_task(status, memory.records.get(status.task_id))
        for entry in memory.index.entries:
            facts = {"where": f"{entry.path}:{entry.line}", "finding": entry.value("finding")}
            state = entry.status or entry.value("strength").upper()
            self._add("entry", Node(entry.id, ENTRY_KINDS[entry.id[0]], entry.title, state, facts))
        known = memory.index.known | self.nodes.keys()
        for entry in memory.index.entries:
            self._link_entry(entry, known)
        for record in memory.records.values():
            self._link_task(record)
        self._link_artifacts()
        self._spread_doubt()

    def _add(self, namespace: str, node: Node) -> Target:
        node.facts = {name: value for name, value in node.facts.items() if value}
        target = Target.of(namespace, node.id)
        self.nodes.setdefault(target, node)
        return target

    def _connect(self, upper: Target, lower: Target, relation: str) -> None:
        if upper != lower and upper in self.nodes and lower in self.nodes:
            earlier = self.below.setdefault(upper, {}).get(lower)
            # Of two links between the same pair, the one that says more stands.
            if earlier is None or (
                earlier.relation in (*ASIDES, "rests on") and relation not in ASIDES
            ):
                edge = Edge(upper, lower, relation)
                self.below[upper][lower] = self.above.setdefault(lower, {})[upper] = edge

    def _experiment(self, name: str) -> Target:
        return self._add("experiment", Node(name, "experiment"))

    def _add_registries(self) -> None:
        index = self._memory.index
        for name, item in index.sources.by_id.items() if index.sources else ():
            facts = {key: str(item.get(key) or "") for key in ("uri", "revision", "sha256")}
            self._add("source", Node(name, "source", str(item.get("name", "")), facts=facts))
        registered = index.artifacts.by_id.values() if index.artifacts else ()
        for item in registered:
            facts = {key: str(item.get(key) or "") for key in ("location", "sha256")}
            title = str(item.get("description") or item.get("path", ""))
            self._add("artifact", Node(item["artifact_id"], "artifact", title, facts=facts))
        for record in self._memory.records.values():
            for each in record.artifacts:
                facts = {"location": each.location, "sha256": each.sha256 or ""}
                title = each.description or each.path
                self._add("artifact", Node(each.artifact_id, "artifact", title, facts=facts))

    def _add_task(self, status: TaskStatus, record: RunRecord | None) -> None:
        metrics = ", ".join(f"{name} = {value}" for name, value in list(status.metrics.items())[:8])
        state = ", ".join(filter(None, (status.label, status.state)))
        task = self._add(
            "task", Node(status.task_id, "task", status.title, state, {"metrics": metrics})
        )
        if doubt := _doubt(status):
            self.nodes[task].doubts.append(f"{status.task_id} {doubt}")
        if record and status.branch and record.delivery_mode != "DIRECT":
            forge = self._memory.remote_state.project.forge
            facts = {"url": forge.pull_request_link(status.branch) if forge else ""}
            pull = self._add(
                "pull", Node(status.branch, "pull request", state=status.state, facts=facts)
            )
            self._connect(task, pull, "reviewed in")

    def _link_entry(self, entry: Entry, known: set[Target]) -> None:
        writer, is_ledger = Target("entry", entry.id), entry.path == paths.CONTEXT_LEDGER
        context = {
            line.number: f"{section.name} {label.name if (label := parse_label(line)) else ''}"
            for section in entry.sections
            for line in section.prose
        }
        for link in find_links(entry.sections, known, all_evidence=is_ledger):
            if link.target.kind == "experiment" and link.target in known:
                self._experiment(link.text.removeprefix(f"{paths.EXPERIMENTS}/").split("/")[0])
            if link.target not in self.nodes:
                continue
            other, relation = self.nodes[link.target], _relation(entry, context[link.line])
            if other.kind == "question":
                self._connect(link.target, writer, "asks about")
            elif relation not in ASIDES and RANKS[other.kind] > RANKS[self.nodes[writer].kind]:
                self._connect(link.target, writer, relation)
            else:
                self._connect(writer, link.target, relation)
            pull = self.nodes.get(Target.of("pull", paths.work_branch(other.id)))
            if pull and (url := entry.value("pull request")):
                pull.facts["url"] = url

    def _link_task(self, record: RunRecord) -> None:
        task = Target.of("task", record.task_id)
        lower = {
            "retries": ("task", [record.retry_of]),
            "continues": ("task", [record.continues]),
            "depends on": ("task", record.depends_on),
            "used": ("source", record.sources),
            "read": ("artifact", record.inputs),
        }
        for relation, (kind, names) in lower.items():
            for name in filter(None, names):
                self._connect(task, Target.of(kind, name), relation)
        for name in record.hypotheses:
            self._connect(Target("entry", name), task, "tested by")
        for item in record.artifacts:
            self._connect(Target.of("artifact", item.artifact_id), task, "made by")
        if self.nodes.get(task) and self.nodes[task].state.endswith(TaskState.MERGED):
            words = [
                *record.engine.argv,
                *(f.path for f in record.files),
            ]
            folders = re.findall(rf"\b{paths.EXPERIMENTS}/([\w.-]+)/", " ".join(words))
            for name in dict.fromkeys([*record.experiments, *folders]):
                self._connect(self._experiment(name), task, "run by")

    def _link_artifacts(self) -> None:
        registry = self._memory.index.artifacts
        for name, item in registry.by_id.items() if registry else ():
            artifact = Target.of("artifact", name)
            self._connect(artifact, Target.of("task", str(item.get("task_id"))), "made by")
            if experiment := item.get("experiment_id"):
                self._connect(self._experiment(str(experiment)), artifact, "produced")

    def _spread_doubt(self) -> None:
        waiting = deque(
            (target, doubt) for target, node in self.nodes.items() for doubt in node.doubts
        )
        while waiting:
            target, doubt = waiting.popleft()
            for edge in self.above.get(target, {}).values():
                node = self.nodes[edge.upper]
                # An entry in FAILURES.md is meant to cite a failed run.
                is_spared = edge.relation in (*ASIDES, *_NO_DOUBT_THROUGH) or node.kind == "failure"
                if not is_spared and doubt not in node.doubts and len(node.doubts) < _MAX_DOUBTS:
                    node.doubts.append(doubt)
                    waiting.append((edge.upper, doubt))


def _relation(entry: Entry, context: str) -> str:
    if entry.id[0] == "U":
        return "asks about"
    if context.endswith("supersedes"):
        return "supersedes"
    if context.startswith("next "):
        return "plans"
    return next(
        (each for each in ("evidence for", "evidence against") if each in context), "rests on"
    )


def _doubt(status: TaskStatus) -> str | None:
    if status.state == TaskState.REJECTED:
        return "was rejected"
    if status.outcome is None:
        return "has no record"
    if status.outcome != "PASS":
        return (
            f"failed ({status.outcome})"
            if status.outcome == "FAIL"
            else f"did not pass ({status.outcome})"
        )
    if not status.verified:
        return "is unverified: no gate ran"
    return None if status.state == TaskState.MERGED else "is not merged"
