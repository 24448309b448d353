"""One HTML file that shows the whole project, and loads nothing from anywhere."""

import base64
import hashlib
import itertools
from collections import Counter
from pathlib import Path

from harness.backlog.states import TaskState
from harness.backlog.status import TaskStatus
from harness.contract import paths
from harness.contract.links import Target
from harness.memory import charts
from harness.memory.graph import ASIDES, RANKS, Graph, Node
from harness.memory.recall import Memory

MAX_CHARTS = 200
MAX_ROWS = 300

_PAGE = Path(__file__).with_name("page")
_TONES = {
    **dict.fromkeys(("PASS", "SUPPORTED", "ACTIVE", "COMPLETE"), "good"),
    **dict.fromkeys(("FAIL", "REJECTED", "REVERSED", "FAILED", "RULED_OUT"), "bad"),
    **dict.fromkeys(("BLOCKED", "PARTIAL", "WEAKENED", "REVISED", "PASS (unverified)"), "warn"),
}


def render_report(memory: Memory) -> str:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["tone"] = _tone
    style, script = (
        (_PAGE / name).read_text(encoding="utf-8") for name in ("report.css", "graph.js")
    )
    graph, policy, tasks = Graph(memory), memory.index.policy, memory.statuses
    nodes = list(graph.nodes.values())
    metrics = _metrics(tasks)
    page = environment.get_template("report.html").render(
        name=memory.snapshot_label("project") or memory.remote_state.project.checkout.root.name,
        status=memory.snapshot_label("status"),
        goal=memory.goal,
        snapshot=memory.snapshot,
        commit=memory.remote_state.snapshot.tip[:10],
        base=memory.remote_state.snapshot.base_branch,
        tasks=[(task, _task_tone(task), memory.records.get(task.task_id)) for task in tasks],
        outcomes=Counter(task.label for task in tasks if task.label).most_common(),
        waiting=[task for task in tasks if not task.state.is_settled],
        in_review=sum(task.state == TaskState.IN_REVIEW for task in tasks),
        merged=sum(task.state == TaskState.MERGED for task in tasks),
        flagged=[node for node in nodes if node.is_flagged],
        hypotheses=[(n, _evidence(n, graph)) for n in nodes if n.kind == "hypothesis"],
        decisions=[(n, _evidence(n, graph)) for n in nodes if n.kind == "decision"],
        charts=[charts.chart(name, points) for name, points in metrics[:MAX_CHARTS]],
        more_charts=len(metrics[MAX_CHARTS:]),
        **_spending(memory, policy.total_cost_usd if policy else None),
        graph=_graph_data(graph),
        size=charts,
        rows=MAX_ROWS,
        style=style,
        script=script,
        policy="default-src 'none'; img-src data:; "
        f"style-src {_hash(style)}; script-src {_hash(script)}",
    )
    return memory.remote_state.project.secrets.redact_text(page)


def _tone(word: str) -> str:
    return _TONES.get(word, "plain")


def _task_tone(task: TaskStatus) -> str:
    return "bad" if task.state == TaskState.REJECTED else _tone(task.label)


def _evidence(node: Node, graph: Graph) -> list[tuple[str, Node]]:
    edges = graph.below.get(Target("entry", node.id), {}).values()
    return [
        (edge.relation, graph.nodes[edge.lower]) for edge in edges if edge.relation not in ASIDES
    ]


def _metrics(tasks: list[TaskStatus]) -> list[tuple[str, list[charts.Point]]]:
    series: dict[str, list[charts.Point]] = {}
    for task in tasks:
        for name, value in task.metrics.items():
            series.setdefault(name, []).append(charts.Point(task.task_id, value, _task_tone(task)))
    return sorted(series.items(), key=lambda item: -len(item[1]))


def _spending(memory: Memory, budget: float | None) -> dict[str, object]:
    runs = [memory.records[t.task_id] for t in memory.statuses if t.task_id in memory.records]
    costs = {run.task_id: run.cost.usd for run in runs}
    reported = {task_id: cost for task_id, cost in costs.items() if cost is not None}
    totals = zip(reported, itertools.accumulate(reported.values()), strict=True)
    points = [charts.Point(task_id, round(total, 6), "plain") for task_id, total in totals]
    return {
        "budget": budget,
        "spent": points[-1].value if points else None,
        "reserved": memory.remote_state.spent_usd - sum(reported.values()),
        "unreported": len(memory.records.keys() - reported.keys()),
        "spending": charts.chart("US dollars, summed", points, budget, from_zero=True)
        if points
        else None,
    }


def _graph_data(graph: Graph) -> dict[str, object]:
    shown = [target for target, node in graph.nodes.items() if node.kind != "pull request"]
    numbers = {target: number for number, target in enumerate(shown)}
    nodes = []
    for target in shown:
        node = graph.nodes[target]
        pull = graph.nodes.get(Target.of("pull", paths.work_branch(node.id)))
        facts = node.facts | ({"reviewed in": pull.facts.get("url", pull.id)} if pull else {})
        tone = (
            "bad"
            if node.state.endswith(TaskState.REJECTED)
            else _tone(node.state.partition(",")[0])
        )
        nodes.append(
            vars(node)
            | {"facts": facts, "column": RANKS[node.kind], "tone": tone, "flagged": node.is_flagged}
        )
    edges = [
        [numbers[edge.upper], numbers[edge.lower], edge.relation in ASIDES]
        for below in graph.below.values()
        for edge in below.values()
        if edge.lower in numbers
    ]
    return {"nodes": nodes, "edges": edges}


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
