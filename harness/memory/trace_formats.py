"""A trace as text, as JSON and as a Mermaid diagram."""

import re

from harness.contract.problems import shorten
from harness.memory.graph import ASIDES, Node
from harness.memory.trace import Step, Trace
from harness.system.escaping import one_line

_MAX_INDENT = 12


def as_text(traced: Trace) -> str:
    start = traced.nodes[traced.start]
    lines = [_describe(start)]
    lines += [f"  {fact}" for fact in _facts(start)]
    for title, steps in (("Why we believe it", traced.down), ("What falls with it", traced.up)):
        lines += ["", f"{title}:"]
        if not steps:
            lines.append("  nothing is linked")
        for step in steps:
            lines += _step_lines(step, traced.nodes[step.target])
    if traced.flags:
        lines.append("")
        lines += [f"FLAG: {flag}" for flag in traced.flags]
    return "\n".join(lines)


def as_json(traced: Trace) -> dict[str, object]:
    nodes = traced.nodes
    return {
        "id": nodes[traced.start].id,
        "rests_on": traced.rests_on,
        "falls_with_it": traced.falls_with_it,
        "flags": traced.flags,
        "nodes": [node.as_json() for node in nodes.values()],
        "edges": [
            {"from": nodes[edge.upper].id, "to": nodes[edge.lower].id, "relation": edge.relation}
            for edge in traced.edges
        ],
    }


def as_mermaid(traced: Trace) -> str:
    names = {target: f"n{number}" for number, target in enumerate(traced.nodes)}
    lines = ["flowchart LR"]
    for target, node in traced.nodes.items():
        label = re.sub(r"[^\w .,-]", lambda match: f"#{ord(match[0])};", shorten(_describe(node)))
        style = ":::flagged" if node.is_flagged else ""
        lines.append(f'  {names[target]}["{label}"]{style}')
    for edge in traced.edges:
        arrow = "-.->" if edge.relation in ASIDES else "-->"
        lines.append(f"  {names[edge.upper]} {arrow}|{edge.relation}| {names[edge.lower]}")
    lines.append("  classDef flagged stroke:#c00,stroke-width:3px")
    return "\n".join(lines)


def _step_lines(step: Step, node: Node) -> list[str]:
    indent = "  " * min(step.depth, _MAX_INDENT)
    bullet = f"{indent}- "
    if step.edge.relation != "rests on":
        bullet += f"({step.edge.relation}) "
    if step.is_repeat:
        return [f"{bullet}{node.id}, as above"]
    return [bullet + _describe(node), *(f"{indent}    {fact}" for fact in _facts(node))]


def _describe(node: Node) -> str:
    kind = node.kind
    if kind == "pull request" and "url" not in node.facts:  # A plain git remote has none.
        kind = "branch"
    text = f"{node.id} {kind}"
    if node.state:
        text += f" [{node.state}]"
    if node.title:
        text += shorten(f": {node.title}", 120)
    return one_line(text)


def _facts(node: Node) -> list[str]:
    shown = {name: text for name, text in node.facts.items() if name != "where"}
    return [one_line(f"{name}: {shorten(text, 300)}") for name, text in shown.items()]
