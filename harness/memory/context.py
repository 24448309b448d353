"""What a planner with no chat history needs, most important first, within a budget of tokens."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from harness.backlog.states import TaskState
from harness.backlog.status import TaskStatus
from harness.contract import paths
from harness.contract.ids import next_task_id
from harness.contract.markdown import parse_label, sections_named
from harness.contract.problems import HarnessError, shorten
from harness.contract.state import Entry
from harness.memory.graph import Graph
from harness.memory.recall import Memory
from harness.system.escaping import one_line

DEFAULT_BUDGET = 4000
MIN_BUDGET = 100
BYTES_A_TOKEN = 3  # Fewer than English needs, since IDs and numbers take more.

_A_ROUND = 3
_PRIORITIES = ("HIGH", "MEDIUM", "LOW")


class ContextLine(NamedTuple):
    section: str
    id: str | None
    text: str


@dataclass(frozen=True)
class Context:
    text: str
    tokens: int
    budget: int
    included: list[str]
    omitted: list[str]


def build_context(memory: Memory, budget: int) -> Context:
    if budget < MIN_BUDGET:
        raise HarnessError(
            "usage", f"a budget of {budget} tokens is too small", f"give {MIN_BUDGET} or more"
        )
    room = budget * BYTES_A_TOKEN - 1
    essentials, lists = list(_essentials(memory, room)), _lists(memory)
    # A few from each list in turn, so that a thousand hypotheses cannot crowd out a pending review.
    turns = (
        (n // _A_ROUND, order, n, item)
        for order, each in enumerate(lists)
        for n, item in enumerate(each)
    )
    ranked = [*essentials, *(item for *_, item in sorted(turns))]
    sections = list(dict.fromkeys(item.section for item in itertools.chain(essentials, *lists)))
    count = _fitting(ranked, room)
    if count < len(ranked):
        count = _fitting(
            ranked, room - min(room // 4, len(_left_out(_ids(ranked), room).encode()) + 100)
        )
    chosen = ranked[:count]
    included = _ids(chosen)
    omitted = _ids(ranked)[len(included) :]
    text = "".join(
        f"## {title}\n" + "".join(f"{item.text}\n" for item in items) + "\n"
        for title in sections
        if (items := [item for item in chosen if item.section == title])
    )
    if count < len(ranked):
        text += _left_out(omitted, room - len(text.encode()))
    text = text.rstrip()
    return Context(text, -(-len(text.encode()) // BYTES_A_TOKEN), budget, included, omitted)


def _fitting(ranked: list[ContextLine], room: int) -> int:
    titles: set[str] = set()
    for count, item in enumerate(ranked):
        room -= len(item.text.encode()) + 1 + (len(item.section) + 5) * (item.section not in titles)
        titles.add(item.section)
        if room < 0:
            return count
    return len(ranked)


def _ids(items: Iterable[ContextLine]) -> list[str]:
    return list(dict.fromkeys(item.id for item in items if item.id))


def _left_out(names: list[str], room: int) -> str:
    """Runs of numbered IDs are joined, as in H4..H90."""
    parsed = (
        (m[1], int(m[2]), n) if (m := re.fullmatch(r"(.*?)(\d{1,9})", n)) else (n, -1, n)
        for n in names
    )
    runs: list[list[tuple[str, int, str]]] = []
    for each in sorted(parsed):
        if runs and runs[-1][-1][:2] == (each[0], each[1] - 1):
            runs[-1].append(each)
        else:
            runs.append([each])
    text, left = "## Left out\n", len(names)
    for run in runs:
        word = f"{run[0][2]}..{run[-1][2]}, " if run[1:] else f"{run[0][2]}, "
        if len(text) + len(word) + len(f"and {left} more; see --json") > room:
            return f"{text}and {left} more; see --json"
        text, left = text + word, left - len(run)
    return text.removesuffix(", ") if names else f"{text}Part of {paths.PROJECT_STATE}"


def _essentials(memory: Memory, room: int) -> Iterator[ContextLine]:
    remote_state, policy = memory.remote_state, memory.index.policy
    goal = one_line(memory.goal).encode()[: room // 3].decode(errors="ignore")
    yield ContextLine("Goal", None, goal or "Not stated yet.")
    paused = " The project is paused." if policy and policy.paused else ""
    status = shorten(memory.snapshot_label("status"), 20) or "not stated"
    yield ContextLine(
        "State",
        None,
        f"Status {status}.{paused} The next task ID is {next_task_id(remote_state.taken_ids)}.",
    )
    if policy is None or policy.unset:
        yield ContextLine(
            "Limits", None, f"{paths.POLICY} is broken or its limits are unset, so nothing runs."
        )
        return
    names = ("wall_seconds", "cost_usd", "total_cost_usd", "gpu_hours", "repair_attempts")
    limits = ", ".join(f"{n} {value:g}" for n in names if (value := getattr(policy, n)) is not None)
    yield ContextLine(
        "Limits", None, f"{limits}. Reported or reserved so far: ${remote_state.spent_usd:g}."
    )


def _lists(memory: Memory) -> list[list[ContextLine]]:
    def entries(path: str, *statuses: str) -> list[Entry]:
        found = reversed(memory.index.entries_in(path))
        return [entry for entry in found if not statuses or entry.status in statuses]

    def tasks(section: str, wanted: Iterable[TaskStatus]) -> list[ContextLine]:
        return [ContextLine(section, each.task_id or None, _task_line(each)) for each in wanted]

    def listed(section: str, wanted: Iterable[Entry]) -> list[ContextLine]:
        return [ContextLine(section, entry.id, _entry_line(entry)) for entry in wanted]

    newest, ledger = memory.statuses[::-1], entries(paths.CONTEXT_LEDGER)
    questions = [each for each in entries(paths.UNRESOLVED) if each.status != "RESOLVED"]
    questions.sort(key=lambda each: (*_PRIORITIES, "").index(_priority(each)))
    exclusions = [entry for entry in ledger if entry.id[0] == "X"]
    flagged = [node for node in Graph(memory).nodes.values() if node.is_flagged]
    return [
        [
            ContextLine("State", None, f"- {title}{title and ': '}{shorten(one_line(text), 400)}")
            for title, texts in memory.snapshot
            for text in texts
        ],
        listed("Live hypotheses", entries(paths.HYPOTHESES, "OPEN", "SUPPORTED", "WEAKENED", "")),
        listed(
            "Ruled out",
            [*entries(paths.HYPOTHESES, "REJECTED"), *exclusions, *entries(paths.FAILURES)],
        ),
        listed("Open questions", questions),
        tasks(
            "Pending reviews",
            (each for each in memory.statuses if each.state == TaskState.IN_REVIEW),
        ),
        tasks(
            "Unfinished tasks",
            (
                each
                for each in newest
                if not each.state.is_settled and each.state != TaskState.IN_REVIEW
            ),
        ),
        tasks(
            "Recent results",
            (each for each in newest if each.state in (TaskState.MERGED, TaskState.REJECTED)),
        ),
        listed("Decisions", entries(paths.DECISIONS, "ACTIVE", "REVISED", "")),
        [
            ContextLine("Doubtful conclusions", n.id, f"- {n.id}: {n.doubts[0]}")
            for n in reversed(flagged)
        ],
        listed("Evidence", (entry for entry in ledger if entry.id[0] == "E")),
    ]


def _priority(entry: Entry) -> str:
    return priority if (priority := entry.value("priority").upper()) in _PRIORITIES else ""


def _entry_line(entry: Entry) -> str:
    refuted_by = [
        line.text
        for s in sections_named(entry.sections, "falsification condition")
        for line in s.prose
    ]
    prose = [line.text.lstrip("> ") for line in entry.sections[0].prose if not parse_label(line)]
    detail = entry.value("finding") or " ".join(prose)
    if refuted_by and entry.status != "REJECTED":
        detail = f"Refuted if: {' '.join(refuted_by)}"
    tags = ", ".join(
        filter(None, (entry.status, _priority(entry), entry.value("strength").upper()))
    )
    line = f"- {entry.id}{f' [{shorten(tags, 40)}]' if tags else ''} {shorten(entry.title, 200)}"
    return one_line(f"{line}{' | ' if detail else ''}{shorten(detail, 300)}")


def _task_line(task: TaskStatus) -> str:
    metrics = ", ".join(f"{name}={value:g}" for name, value in list(task.metrics.items())[:6])
    state = ", ".join(filter(None, (task.label, task.state)))
    detail = metrics if task.outcome == "PASS" else task.reason
    line = f"- {task.task_id} [{state}] {shorten(task.title, 120)}"
    return one_line(f"{line}{detail and ' | '}{shorten(detail, 200)}")
