"""Walks the graph from one ID: down for "why do we believe this?", up for "what falls with it?"."""

import re
from typing import NamedTuple

from harness.contract.frozen import frozen
from harness.contract.ids import entry_id
from harness.contract.links import Target
from harness.contract.problems import unknown_id
from harness.memory.graph import ASIDES, Edge, Graph, Node

_NAMESPACES = ("task", "artifact", "source", "experiment", "pull")


class Step(NamedTuple):
    depth: int
    edge: Edge
    target: Target  # The end of the edge that this step reaches.
    is_repeat: bool


@frozen
class Trace:
    start: Target
    down: list[Step]
    up: list[Step]
    nodes: dict[Target, Node]  # The start, then all that the steps reach.

    @property
    def edges(self) -> list[Edge]:
        return list(dict.fromkeys(step.edge for step in self.down + self.up))

    @property
    def rests_on(self) -> list[str]:
        return self._ids_along(self.down)

    @property
    def falls_with_it(self) -> list[str]:
        return self._ids_along(self.up)

    @property
    def flags(self) -> list[str]:
        flagged = (node for node in self.nodes.values() if node.is_flagged)
        flags = [f"{node.id} rests on a doubtful run: {'; '.join(node.doubts)}" for node in flagged]
        for node in self.nodes.values():
            flags += [f"{node.id}: {caution}" for caution in node.cautions]
        return flags

    def _ids_along(self, steps: list[Step]) -> list[str]:
        bearing = (step for step in steps if step.edge.relation not in ASIDES)
        return list(dict.fromkeys(self.nodes[step.target].id for step in bearing))


def trace(name: str, graph: Graph) -> Trace:
    start = _find(name.strip(), graph)
    down = _walk(graph, start, downward=True)
    up = _walk(graph, start, downward=False)
    reached = [start, *(step.target for step in down + up)]
    return Trace(start, down, up, {target: graph[target] for target in reached})


def _find(name: str, graph: Graph) -> Target:
    bare = name.removeprefix("experiments/").rstrip("/")
    candidates = [Target("entry", entry_id(name) or "")]
    candidates += [Target.of(namespace, bare) for namespace in _NAMESPACES]
    for target in candidates:
        if target in graph:
            return target
    pull_endings: tuple[str, ...] = ()
    if re.fullmatch(r"#\d+", name):
        pull_endings = (f"/pull/{name[1:]}", f"/pulls/{name[1:]}")  # GitHub's, and Gitea's.
    for target, node in graph.items():
        if name in [node.facts.get(fact) for fact in ("url", "sha256", "uri")]:
            return target
        if node.facts.get("url", "").endswith(pull_endings):
            return target
    known = (node.id for node in graph.values())
    hint = "push it first, or add --local; `harness context` lists IDs"
    raise unknown_id("ID", name, known, hint)


def _walk(graph: Graph, start: Target, downward: bool) -> list[Step]:
    """Depth first, with a stack of its own: a chain of runs can be thousands long."""

    def onward(target: Target, depth: int) -> list[tuple[int, Target, Edge]]:
        edges = graph[target].below if downward else graph[target].above
        return [(depth, other, edge) for other, edge in reversed(edges.items())]

    steps = []
    seen = {start}
    waiting = onward(start, 1)
    while waiting:
        depth, target, edge = waiting.pop()
        is_aside = edge.relation in ASIDES
        if is_aside and depth > 1 and edge.relation != "reviewed in":
            continue
        steps.append(Step(depth, edge, target, is_repeat=target in seen))
        # A pull request stands for its task, so the walk goes on through it.
        if target not in seen and (not is_aside or start.kind == "pull"):
            seen.add(target)
            waiting += onward(target, depth + 1)
    return steps
