"""`HARNESS_INBOX.md`: the task, for people and agents."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from harness.contract import paths
from harness.contract.ids import entry_id
from harness.contract.markdown import (
    Label,
    Section,
    fold_name,
    header_of,
    parse_sections,
    sections_named,
    without_bullet,
)
from harness.contract.problems import Findings, nearest, shorten
from harness.contract.resources import MAX_WORKER_LABELS, NAME, Resources, megabytes
from harness.contract.text import check_conflict_markers, is_placeholder, says_nothing

MAX_INBOX_BYTES = 1_000_000
MAX_SCRIPT_BYTES = 100_000  # Linux passes at most 128 KiB in one argument.
DEFAULT_OUTPUTS = ("reports", "experiments")
ENGINE_LABELS = ("Engine model", "Toolkit", "Corpus")
LABELS = (
    *("Task ID", "Issued", "Project stage", "Autonomy decision", "Delivery mode", "Engine"),
    *(
        "Hypotheses",
        "Experiments",
        "Sources",
        "Outputs",
        "Frozen",
        "Inputs",
        "Retry of",
        "Continues",
    ),
    *("Wall seconds", "Cost USD", "GPUs", "CPUs", "Memory", "Partition", "Runs on", *ENGINE_LABELS),
)

_SPELLINGS = {fold_name(name): name for name in LABELS} | {
    "hypothesis": "Hypotheses",
    "experiment": "Experiments",
    "output": "Outputs",
    "input": "Inputs",
    "gpu": "GPUs",
    "cpu": "CPUs",
    "autonomy": "Autonomy decision",
}
# A task for another engine may use an engine's label as a word of its own.
_DESCRIPTIVE = ("Issued", "Project stage", "Hypotheses", "Experiments", "Sources", *ENGINE_LABELS)
_NUMBER = re.compile(
    r"\$?\s*([1-9][0-9]{0,2}(?:[_ ][0-9]{3})+|[0-9]{1,12})(\.[0-9]+)?\s*(?:s|usd)?"
)


@dataclass(frozen=True)
class Inbox:
    path: str
    labels: dict[str, Label]
    title: str
    objective: str
    experiments: tuple[str, ...]
    outputs: tuple[str, ...]
    frozen: tuple[str, ...]
    wall_seconds: float | None
    cost_usd: float | None
    resources: Resources
    runs_on: tuple[str, ...]
    commands: str | None
    gate: str | None

    @property
    def task_id(self) -> str:
        return self.value("Task ID") or ""

    @property
    def hypotheses(self) -> tuple[str, ...]:
        ids = [entry_id(item.rstrip(".")) for item in self.items("Hypotheses")]
        return tuple(filter(None, ids)) if all(ids) else ()

    def value(self, name: str) -> str | None:
        return self.labels[name].value if name in self.labels else None

    def items(self, name: str) -> tuple[str, ...]:
        return split_items(self.value(name) or "")

    def line_of(self, name: str) -> int:
        return self.labels[name].line if name in self.labels else 1


def split_items(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,;]+", text.replace(" and ", ",")))


def parse_inbox(text: str, path: str, findings: Findings) -> Inbox:
    reader = _Reader(parse_sections(text), path, findings)
    check_conflict_markers(text, path, findings)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        reader.error(line, "this line holds a NUL character", "save the file as UTF-8 text")
    if line := reader.sections[-1].unclosed_line or 0:
        reader.error(line, "this code block or comment is never closed", "close it")
    return Inbox(
        path=path,
        labels=reader.labels,
        title=reader.title(),
        objective=reader.objective(),
        experiments=reader.experiments(),
        outputs=reader.paths("Outputs") or DEFAULT_OUTPUTS,
        frozen=reader.paths("Frozen"),
        wall_seconds=reader.number("Wall seconds", minimum=1),
        cost_usd=reader.number("Cost USD", minimum=0),
        resources=Resources(
            cpus=int(reader.number("CPUs", minimum=1, whole=True) or 0) or None,
            memory_mb=reader.memory(),
            gpus=int(reader.number("GPUs", minimum=0, whole=True) or 0),
            partition=next(iter(reader.names("Partition", 1)), None),
        ),
        runs_on=tuple(
            sorted({name.lower() for name in reader.names("Runs on", MAX_WORKER_LABELS)})
        ),
        commands=reader.script("Commands"),
        gate=reader.script("Gate"),
    )


def label_lines(text: str, name: str) -> list[int]:
    """Every line that sets a label, blank ones included."""
    found = _task_labels(parse_sections(text))
    return [label.line for label in found if _SPELLINGS.get(label.name) == name]


def _task_labels(sections: Sequence[Section]) -> list[Label]:
    header = header_of(sections, "objective", "commands", "gate")
    # Further down, "- Outputs: a table" is prose. Only bold sets a label there.
    body = (label for section in sections[len(header) :] for label in section.labels)
    return [
        *(label for section in header for label in section.labels),
        *(label for label in body if label.bold and label.name in _SPELLINGS),
    ]


class _Reader:
    def __init__(self, sections: list[Section], path: str, findings: Findings) -> None:
        self.sections, self._path, self._findings = sections, path, findings
        self._lines = {line.number: line.text for each in sections for line in each.prose}
        self.labels: dict[str, Label] = {}
        for label in _task_labels(sections):
            self._add(label)

    def error(self, line: int, message: str, hint: str) -> None:
        self._findings.error("inbox", self._path, line, message, hint)

    def _add(self, label: Label) -> None:
        name = _SPELLINGS.get(label.name)
        if name is None:
            # A misspelt "Frozen" would protect nothing, and say nothing.
            guess = nearest(label.name, LABELS, cutoff=0.82)
            if guess and guess not in _DESCRIPTIVE:
                self.error(label.line, f'"{label.name}" is not a label', f"did you mean {guess}?")
            return
        label = label._replace(value=label.value or self._list_under(label.line))
        if says_nothing(label.value) or (name in _DESCRIPTIVE and is_placeholder(label.value)):
            return
        first = self.labels.setdefault(name, label)
        if first.value != label.value and name not in _DESCRIPTIVE:
            message = f"{name} is set again, to another value than on line {first.line}"
            self.error(label.line, message, "keep one of the two lines")

    def _list_under(self, line: int) -> str:
        items: list[str] = []
        line += line + 1 not in self._lines  # One blank line may stand before the list.
        while (text := self._lines.get(line := line + 1, "")) != without_bullet(text):
            if ":" in text:
                break
            items.append(without_bullet(text).replace("`", "").strip())
        return ", ".join(items)

    def title(self) -> str:
        prose = [line for s in sections_named(self.sections, "objective") for line in s.prose]
        return shorten(without_bullet(prose[0].text).strip(), 200) if prose else ""

    def objective(self) -> str:
        """Its prose and code blocks in their order, without the task's own labels."""
        labels = {label.line for label in self.labels.values()}
        parts = [
            part
            for section in sections_named(self.sections, "objective")
            for part in (*section.prose, *((block.line, block.text) for block in section.blocks))
        ]
        return "\n".join(text for line, text in sorted(parts) if line not in labels).strip()

    def experiments(self) -> tuple[str, ...]:
        named = re.findall(r"\bEXP-[\w.-]*\w", "\n".join(self._lines.values()))
        return tuple(dict.fromkeys(named))

    def paths(self, name: str) -> tuple[str, ...]:
        if (label := self.labels.get(name)) is None:
            return ()
        found = []
        for item in filter(None, map(str.strip, re.split("[,;]", label.value))):
            path = paths.normalize(re.sub(r"/\*{1,2}$", "", item))
            if path is None or re.search(r"[*?]|/ ", path):
                message = f'{name} lists "{shorten(item)}", which is no path in the repository'
                self.error(label.line, message, "list files or folders, with commas, as in eval/")
            else:
                found.append(path)
        return tuple(dict.fromkeys(found))

    def number(self, name: str, minimum: float, whole: bool = False) -> float | None:
        if (label := self.labels.get(name)) is None:
            return None
        match = _NUMBER.fullmatch(label.value.lower())
        number = float(re.sub("[_ ]", "", match[1]) + (match[2] or "")) if match else -1.0
        if number >= minimum and (number.is_integer() or not whole):
            return number
        kind = "a whole number" if whole else "a number"
        message = f'{name} is "{shorten(label.value)}", but must be {kind} of at least {minimum}'
        self.error(label.line, message, "write digits, with a point for decimals and no comma")
        return None

    def memory(self) -> int | None:
        if (label := self.labels.get("Memory")) is None:
            return None
        if (amount := megabytes(label.value)) is None:
            message = f'Memory is "{shorten(label.value)}", but must be an amount with its unit'
            self.error(label.line, message, "write it as in 500M, 16G or 1.5T")
        return amount

    def names(self, name: str, most: int) -> tuple[str, ...]:
        if (label := self.labels.get(name)) is None:
            return ()
        items = split_items(label.value.strip("[]").replace('"', ""))
        if len(items) <= most and all(map(NAME.fullmatch, items)):
            return items
        wanted = "one name" if most == 1 else f"up to {most} names, with commas"
        message = f'{name} is "{shorten(label.value)}", but must be {wanted}'
        self.error(label.line, message, "a name has letters, digits, and . _ or -")
        return ()

    def script(self, name: str) -> str | None:
        blocks = [b for s in sections_named(self.sections, name.lower()) for b in s.blocks]
        runnable = [block for block in blocks if block.language in ("sh", "bash")]
        if blocks and not runnable:
            message = f"the block under {name} is not marked sh or bash, so it will not run"
            hint = "open it with ```sh if it should"
            self._findings.warning("block-not-run", self._path, blocks[0].line, message, hint)
        script = "\n".join(block.text for block in runnable)
        if len(script.encode()) > MAX_SCRIPT_BYTES:
            message = f"{name} is over the limit of {MAX_SCRIPT_BYTES:,} bytes"
            self.error(runnable[0].line, message, "commit it as a script, and call that")
        return script if script.strip() else None
