"""A task as flags or a YAML file give it, and the inbox that it becomes."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.contract.inbox import label_lines
from harness.contract.markdown import fenced, fold_name, parse_sections
from harness.contract.problems import HarnessError, choice_hint, shorten
from harness.system.escaping import quoted
from harness.system.user_files import YamlFile

LABEL_KEYS = {
    "engine": "Engine",
    "model": "Engine model",
    "toolkit": "Toolkit",
    "corpus": "Corpus",
    "stage": "Project stage",
    "hypotheses": "Hypotheses",
    "sources": "Sources",
    "outputs": "Outputs",
    "frozen": "Frozen",
    "inputs": "Inputs",
    "continues": "Continues",
    "wall_seconds": "Wall seconds",
    "cost_usd": "Cost USD",
    "gpus": "GPUs",
    "cpus": "CPUs",
    "memory": "Memory",
    "partition": "Partition",
    "runs_on": "Runs on",
}
TRIGGER_KEYS = ("autonomy", "delivery_mode", "depends_on", "failure_budget", "notes")
BODY_KEYS = ("objective", "commands", "gate")
KEYS = ("task_id", *BODY_KEYS, *LABEL_KEYS, *TRIGGER_KEYS)

_ALIASES = {
    "id": "task_id",
    "command": "commands",
    "delivery": "delivery_mode",
    "hypothesis": "hypotheses",
    "output": "outputs",
    "input": "inputs",
    "source": "sources",
    "project_stage": "stage",
}
_MAX_NESTING = 2

Spec = Mapping[str, str]


@dataclass(frozen=True)
class Draft:
    """A task that is not yet published."""

    inbox: str
    task_id: str | None = None  # None takes the next free one.
    trigger: Mapping[str, Any] = field(default_factory=dict)
    edited_files: tuple[str, ...] = ()  # The checkout's files that this was read from.


def read_spec(path: Path) -> Spec:
    import yaml

    shape = "give each key a text, or a list of texts"
    file = YamlFile(path, "bad-spec", shape)
    fault, root = file.fault, file.compose(_MAX_NESTING)
    if not isinstance(root, yaml.MappingNode):
        raise fault(None, "a spec is a list of keys and values", "start with `objective: ...`")
    spec: dict[str, str] = {}
    for key_node, node in root.value:
        key = fold_name(str(key_node.value)).replace(" ", "_")
        key = _ALIASES.get(key, key)
        if key not in KEYS:
            raise fault(
                key_node.start_mark, f'"{shorten(key)}" is not a key', choice_hint(key, KEYS)
            )
        if key in spec or isinstance(node, yaml.MappingNode):
            raise fault(key_node.start_mark, f"{key} is given twice, or has keys of its own", shape)
        is_null = isinstance(node, yaml.ScalarNode) and node.value in ("~", "null")
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        spec[key] = "" if is_null else _join_values(key, [item.value for item in items])
    return {key: value for key, value in spec.items() if value.strip()}


def make_spec(**values: str | float | list[str] | None) -> Spec:
    return {
        key: _join_values(key, value) if isinstance(value, list) else str(value)
        for key, value in values.items()
        if value not in (None, "", [])
    }


def _join_values(key: str, values: list[str]) -> str:
    return ("\n" if key in BODY_KEYS else ", ").join(values)


def draft_from_spec(spec: Spec) -> Draft:
    if not spec.keys() & {"objective", "commands"}:
        raise HarnessError(
            "no-objective", "the task has no objective", "say what it should find out"
        )
    parts = [
        "# HARNESS_INBOX",
        "**Task ID:**",
        "## Objective",
        _as_prose(spec.get("objective", "")),
    ]
    for key in ("commands", "gate"):
        parts += [f"## {key.title()}", fenced(spec[key], "sh")] if key in spec else []
    engine = {"engine": "script"} if "commands" in spec else {}
    return amended(Draft("\n\n".join(filter(None, parts)) + "\n"), {**engine, **spec})


def amended(draft: Draft, spec: Spec) -> Draft:
    inbox, trigger = draft.inbox, dict(draft.trigger)
    for key, name in reversed(LABEL_KEYS.items()):
        inbox = set_label(inbox, name, spec[key]) if key in spec else inbox
    trigger |= {key: spec[key] for key in TRIGGER_KEYS if key in spec}
    if "depends_on" in spec:
        trigger["depends_on"] = re.findall(r"[^\s,]+", spec["depends_on"])
    if re.fullmatch("[0-9]{1,9}", spec.get("failure_budget", "").strip()):
        trigger["failure_budget"] = int(spec["failure_budget"])
    return Draft(
        inbox, spec.get("task_id", "").strip() or draft.task_id, trigger, draft.edited_files
    )


def set_label(inbox: str, name: str, value: str) -> str:
    """Replaces the label's line, or adds one under the Task ID. The rest stays as it was typed."""
    lines, line = inbox.split("\n"), f"**{name}:** {' '.join(value.split())}"
    if existing := label_lines(inbox, name):
        for number in existing:
            lines[number - 1] = line
    elif anchor := label_lines(inbox, "Task ID"):
        lines.insert(anchor[0], line)
    else:
        lines.insert(2 if lines[0].startswith("# ") and lines[1:2] == [""] else 0, line + "\n")
    return "\n".join(lines)


def _as_prose(text: str) -> str:
    """Text that would add a section or set a label is quoted, so that it stays text."""
    sections = parse_sections(text)
    has_structure = len(sections) > 1 or sections[0].unclosed_line
    if has_structure or any(label.bold for label in sections[0].labels):
        return quoted(text).replace("<!--", "<! --")
    return text.strip()
