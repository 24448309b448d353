"""The provenance graph: what rests on what, and which conclusions rest on something doubtful."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from harness.contract.links import Target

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

_CONCLUSIONS = ("decision", "hypothesis", "evidence", "exclusion")
_NOT_CONCLUDED = ("OPEN", "SUPERSEDED", "REVERSED")


class Edge(NamedTuple):
    upper: Target  # It rests on the lower.
    lower: Target
    relation: str


@dataclass
class Node:
    id: str
    kind: str
    title: str = ""
    state: str = ""
    facts: dict[str, str] = field(default_factory=dict)
    doubts: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)  # Where it says more than was measured.
    below: dict[Target, Edge] = field(default_factory=dict, repr=False)
    above: dict[Target, Edge] = field(default_factory=dict, repr=False)

    @property
    def is_flagged(self) -> bool:
        return bool(self.doubts) and self.kind in _CONCLUSIONS and self.state not in _NOT_CONCLUDED

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.id,
            "kind": self.kind,
            "title": self.title,
            "state": self.state,
            "facts": self.facts,
            "doubts": self.doubts,
            "cautions": self.cautions,
        }


Graph = Mapping[Target, Node]
