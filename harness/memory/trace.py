"""Walks the graph from one ID: down for "why do we believe this?", up for "what falls with it?"."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from harness.contract.ids import entry_id
from harness.contract.links import Target
from harness.contract.problems import shorten, unknown_id
from harness.memory.graph import ASIDES, Edge, Graph, Node
from harness.system.escaping import one_line

_MAX_INDENT = 12
_NAMESPACES = ("task", "artifact", "source", "experiment", "pull")


@dataclass(frozen=True)
class Step:
    depth: int
    edge: Edge
    node: Node
    is_repeat: bool


@dataclass(frozen=True)
class Trace:
    graph: Graph
    start: Node
    down: list[Step]
    up: list[Step]

    @property
    def nodes(self) -> list[Node]:
        reached = [self.start, *(step.node for step in (*self.down, *self.up))]
        return list({id(node): node for node in reached}.values())

    @property
    def edges(self) -> list[Edge]:
        return list(dict.fromkeys(step.edge for step in (*self.down, *self.up)))

    @property
    def flags(self) -> list[str]:
        flagged = (node for node in self.nodes if node.is_flagged)
        return [f"{node.id} rests on a doubtful run: {'; '.join(node.doubts)}" for node in flagged]


def trace(name: str, graph: Graph) -> Trace:
    start = _find(name.strip(), graph)
    return Trace(
        graph, graph.nodes[start], list(_walk(graph, start, True)), list(_walk(graph, start, False))
    )


def _find(name: str, graph: Graph) -> Target:
    plain = name.removeprefix("experiments/").rstrip("/")
    candidates = [
        Target("entry", entry_id(name) or ""),
        *(Target.of(kind, plain) for kind in _NAMESPACES),
    ]
    if found := next((each for each in candidates if each in graph.nodes), None):
        return found
    ending = f"/pull/{name[1:]}" if re.fullmatch(r"#\d+", name) else None
    for target, node in graph.nodes.items():
        url = node.facts.get("url", "")
        aliases = (node.facts.get(fact) for fact in ("url", "sha256", "uri"))
        if name in aliases or (ending and url.endswith(ending)):
            return target
    known = (node.id for node in graph.nodes.values())
    raise unknown_id(
        "ID", name, known, "push it first, or add --local; `harness context` lists IDs"
    )


def _walk(graph: Graph, start: Target, downward: bool) -> Iterator[Step]:
    """Depth first, with a stack of its own: a chain of runs can be thousands long."""
    links, seen = graph.below if downward else graph.above, {start}
    waiting = [(1, edge) for edge in reversed(links.get(start, {}).values())]
    while waiting:
        depth, edge = waiting.pop()
        target = edge.lower if downward else edge.upper
        is_aside = edge.relation in ASIDES
        if is_aside and depth > 1 and edge.relation != "reviewed in":
            continue
        yield Step(depth, edge, graph.nodes[target], target in seen)
        # A pull request stands for its task, so the walk goes on through it.
        if target not in seen and (not is_aside or start.kind == "pull"):
            seen.add(target)
            waiting += [(depth + 1, each) for each in reversed(links.get(target, {}).values())]


def as_text(traced: Trace) -> str:
    lines = [_describe(traced.start), *(f"  {line}" for line in _facts(traced.start))]
    for title, steps in (("Why we believe it", traced.down), ("What falls with it", traced.up)):
        lines += ["", f"{title}:", *([] if steps else ["  nothing is linked"])]
        for step in steps:
            indent = "  " * min(step.depth, _MAX_INDENT)
            relation = "" if step.edge.relation == "rests on" else f"({step.edge.relation}) "
            text = f"{step.node.id}, as above" if step.is_repeat else _describe(step.node)
            lines.append(f"{indent}- {relation}{text}")
            lines += [] if step.is_repeat else [f"{indent}    {line}" for line in _facts(step.node)]
    return "\n".join(
        [*lines, *([""] if traced.flags else []), *(f"FLAG: {each}" for each in traced.flags)]
    )


def as_json(traced: Trace) -> dict[str, object]:
    def reached(steps: list[Step]) -> list[str]:
        return list(dict.fromkeys(s.node.id for s in steps if s.edge.relation not in ASIDES))

    nodes = traced.graph.nodes
    return {
        "id": traced.start.id,
        "rests_on": reached(traced.down),
        "falls_with_it": reached(traced.up),
        "flags": traced.flags,
        "nodes": [vars(node) for node in traced.nodes],
        "edges": [
            {"from": nodes[edge.upper].id, "to": nodes[edge.lower].id, "relation": edge.relation}
            for edge in traced.edges
        ],
    }


def as_mermaid(traced: Trace) -> str:
    names, lines = (
        {id(node): f"n{number}" for number, node in enumerate(traced.nodes)},
        ["flowchart LR"],
    )
    for node in traced.nodes:
        label = re.sub(r"[^\w .,-]", lambda m: f"#{ord(m[0])};", shorten(_describe(node)))
        lines.append(f'  {names[id(node)]}["{label}"]{":::flagged" if node.is_flagged else ""}')
    for edge in traced.edges:
        upper, lower = (names[id(traced.graph.nodes[end])] for end in (edge.upper, edge.lower))
        lines.append(
            f"  {upper} {'-.->' if edge.relation in ASIDES else '-->'}|{edge.relation}| {lower}"
        )
    return "\n".join([*lines, "  classDef flagged stroke:#c00,stroke-width:3px"])


def _describe(node: Node) -> str:
    state, title = f" [{node.state}]" if node.state else "", f": {node.title}" if node.title else ""
    return one_line(f"{node.id} {node.kind}{state}{shorten(title, 120)}")


def _facts(node: Node) -> list[str]:
    return [
        one_line(f"{name}: {shorten(text, 300)}")
        for name, text in node.facts.items()
        if name != "where"
    ]
