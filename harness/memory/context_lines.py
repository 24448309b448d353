"""Every line that a planner's context could hold, in the order of its importance."""

from collections.abc import Iterable
from typing import NamedTuple

from harness.backlog.states import TaskState, TaskStatus
from harness.contract import paths
from harness.contract.ids import next_task_id
from harness.contract.markdown import parse_label, sections_named
from harness.contract.outcome import Outcome
from harness.contract.problems import listed, shorten
from harness.contract.state import Entry
from harness.memory.indexed_graph import read_graph
from harness.memory.project_state import read_project_state
from harness.memory.recall import Memory
from harness.system.escaping import one_line

_PRIORITIES = ("HIGH", "MEDIUM", "LOW", "")
_LIMITS = ("wall_seconds", "cost_usd", "total_cost_usd", "gpu_hours", "repair_attempts")
_METRICS_SHOWN = 6


class ContextLine(NamedTuple):
    section: str
    id: str | None
    text: str


def essential_lines(memory: Memory, goal_bytes: int) -> list[ContextLine]:
    project = read_project_state(memory.files)
    goal = one_line(project.goal)
    if len(goal.encode()) > goal_bytes:
        goal = goal.encode()[: goal_bytes - len("…".encode())].decode(errors="ignore") + "…"
    state = f"Status {shorten(project.status, 20) or 'not stated'}."
    if memory.files.policy and memory.files.policy.paused:
        state += " The project is paused."
    state += f" The next task ID is {next_task_id(memory.remote_state.taken_ids)}."
    return [
        ContextLine("Goal", None, goal or "Not stated yet."),
        ContextLine("State", None, state),
        ContextLine("Limits", None, _limits(memory)),
    ]


def listed_lines(memory: Memory) -> list[list[ContextLine]]:
    """A list for each section."""

    def newest(path: str, *statuses: str) -> list[Entry]:
        found = reversed(memory.files.entries_in(path))
        return [entry for entry in found if not statuses or entry.status in statuses]

    ledger = newest(paths.CONTEXT_LEDGER)
    ruled_out = newest(paths.HYPOTHESES, "REJECTED")
    ruled_out += [entry for entry in ledger if entry.id[0] == "X"]
    ruled_out += newest(paths.FAILURES)
    questions = [entry for entry in newest(paths.UNRESOLVED) if entry.status != "RESOLVED"]
    questions.sort(key=lambda entry: _PRIORITIES.index(_priority(entry)))
    tasks = memory.backlog.tasks
    in_review = [task for task in tasks if task.state == TaskState.IN_REVIEW]
    unfinished = [t for t in tasks if not t.state.is_settled and t.state != TaskState.IN_REVIEW]
    judged = [task for task in tasks if task.state in (TaskState.MERGED, TaskState.REJECTED)]
    return [
        _project_state(memory),
        _entries("Live hypotheses", newest(paths.HYPOTHESES, "OPEN", "SUPPORTED", "WEAKENED", "")),
        _entries("Ruled out", ruled_out),
        _entries("Open questions", questions),
        _tasks("Pending reviews", in_review, memory),
        _tasks("Unfinished tasks", reversed(unfinished), memory),
        _tasks("Recent results", reversed(judged), memory),
        _entries("Decisions", newest(paths.DECISIONS, "ACTIVE", "REVISED", "")),
        _doubts(memory),
        _entries("Evidence", [entry for entry in ledger if entry.id[0] == "E"]),
    ]


def _limits(memory: Memory) -> str:
    policy = memory.files.policy
    if policy is None or policy.unset:
        return f"{paths.POLICY} is broken or its limits are unset, so nothing runs."
    values = {name: getattr(policy, name) for name in _LIMITS}
    limits = ", ".join(f"{name} {value:g}" for name, value in values.items() if value is not None)
    return f"{limits}. Reported or reserved so far: ${memory.remote_state.spent_usd:g}."


def _project_state(memory: Memory) -> list[ContextLine]:
    lines = []
    for part in read_project_state(memory.files).parts:
        prefix = f"{part.title}: " if part.title else ""
        for text in part.items:
            lines.append(ContextLine("State", None, f"- {prefix}{shorten(one_line(text), 400)}"))
    return lines


def _doubts(memory: Memory) -> list[ContextLine]:
    flagged = [node for node in read_graph(memory).values() if node.is_flagged]
    return [
        ContextLine("Doubtful conclusions", node.id, f"- {node.id}: {_first_doubt(node.doubts)}")
        for node in reversed(flagged)
    ]


def _first_doubt(doubts: list[str]) -> str:
    first, *others = doubts
    return f"{first}; and others" if others else first


def _entries(section: str, entries: Iterable[Entry]) -> list[ContextLine]:
    return [ContextLine(section, entry.id, _entry_line(entry)) for entry in entries]


def _tasks(section: str, tasks: Iterable[TaskStatus], memory: Memory) -> list[ContextLine]:
    return [ContextLine(section, task.task_id or None, _task_line(task, memory)) for task in tasks]


def _priority(entry: Entry) -> str:
    priority = entry.value("priority").upper()
    return priority if priority in _PRIORITIES else ""


def _entry_line(entry: Entry) -> str:
    line = f"- {entry.id}"
    tags = [tag for tag in (entry.status, _priority(entry), entry.value("strength").upper()) if tag]
    if tags:
        line += f" [{shorten(', '.join(tags), 40)}]"
    line += f" {shorten(entry.title, 200)}"
    detail = _entry_detail(entry)
    if detail:
        line += f" | {shorten(detail, 300)}"
    return one_line(line)


def _entry_detail(entry: Entry) -> str:
    conditions = sections_named(entry.sections, "falsification condition")
    refuted_by = [line.text for section in conditions for line in section.prose]
    if refuted_by and entry.status != "REJECTED":
        return f"Refuted if: {' '.join(refuted_by)}"
    prose = [line.text.lstrip("> ") for line in entry.sections[0].prose if not parse_label(line)]
    return entry.value("finding") or " ".join(prose)


def _task_line(task: TaskStatus, memory: Memory) -> str:
    line = f"- {task.task_id} [{task.label_and_state}] {shorten(task.title, 120)}"
    detail = task.reason
    run = memory.runs.get(task.task_id)
    if run and run.sweep and task.reason == run.reason and run.sweep.startswith(run.reason):
        detail = run.sweep  # It opens with the reason, and goes on to the means.
    elif task.outcome == Outcome.PASS and not (run and run.sweep):
        metrics = [f"{name}={value:g}" for name, value in task.metrics.items()]
        detail = listed(metrics, _METRICS_SHOWN)
    if detail:
        line += f" | {shorten(detail, 200)}"
    return one_line(line)
