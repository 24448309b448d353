"""The engine's own account of its run: the prose and the verdict that it left in the outbox."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.contract import paths
from harness.contract.markdown import Label, Section, header_of, parse_sections, sections_named
from harness.contract.outcome import Outcome
from harness.contract.state import term_of
from harness.contract.text import clean_text, is_placeholder, says_nothing
from harness.system.settings import TEMPLATE_FOLDER

MAX_REPORT_BYTES = 500_000
RECORDED_MARK = "<!-- Written by the dispatcher. Only the quoted text is the engine's. -->"
DISPATCHER_LABELS = ("Task ID", "Completed", "Stage", "Status", "Delivery mode", "Work branch")

_DISPATCHER_NAMES = {name.lower() for name in DISPATCHER_LABELS}


@dataclass(frozen=True)
class EngineReport:
    verdict: Outcome | None = None
    prose: str = ""
    confidence: str = ""


def blank_outbox(task_id: str) -> str:
    template = clean_text((TEMPLATE_FOLDER / paths.OUTBOX).read_bytes())
    return template.replace("**Task ID:** none", f"**Task ID:** {task_id}")


def read_engine_report(data: bytes, task_id: str, earlier: bytes) -> EngineReport:
    text = clean_text(data[:MAX_REPORT_BYTES], errors="replace")
    if len(data) > MAX_REPORT_BYTES:
        text += f"\n\n[Cut short at {MAX_REPORT_BYTES:,} bytes.]"
    for guidance in re.findall(r"(?s)<!--.*?-->", blank_outbox(task_id)):
        text = text.replace(guidance, "")
    sections = parse_sections(text)
    header = [label for section in header_of(sections) for label in section.labels]
    owners = [label.value for label in header if label.name == "task id"]
    others = [o for o in owners if not _is_blank(o) and task_id.lower() not in _words(o)]
    # An engine that ran `git checkout .` has restored an earlier run's text, which is no verdict.
    is_earlier = data == earlier or any(other.encode() in earlier for other in others)
    if is_earlier or RECORDED_MARK in text:
        return EngineReport()
    stated = _verdicts(header) or _verdicts(label for each in sections for label in each.labels)
    dropped = {label.line for label in header if label.name in _DISPATCHER_NAMES}
    confidence = {section.line for section in sections_named(sections, "interpretation confidence")}
    parts = _section_texts(text, sections, dropped)
    return EngineReport(
        verdict=stated[0] if stated and not others else None,
        prose="\n\n".join(
            f"{_heading(section)}{body}"
            for section, body in parts
            if section.line not in confidence
        ),
        confidence="\n\n".join(body for section, body in parts if section.line in confidence),
    )


def _verdicts(labels: Iterable[Label]) -> list[Outcome]:
    """The worst first."""
    terms = {term_of(label) for label in labels if label.name == "status"}
    return [outcome for outcome in Outcome if outcome in terms]


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9._-]*[a-z0-9_-]", text.lower())


def _section_texts(
    text: str, sections: list[Section], dropped: set[int]
) -> list[tuple[Section, str]]:
    lines = text.split("\n")
    ends = [section.line for section in sections[1:]] + [len(lines) + 1]
    parts = []
    for section, end in zip(sections, ends, strict=True):
        numbers = range(section.line + bool(section.level), end)
        if body := "\n".join(lines[n - 1] for n in numbers if n not in dropped).strip("\n "):
            parts.append((section, body))
    return parts


def _heading(section: Section) -> str:
    return f"**{section.title}**\n\n" if section.level > 1 else ""


def _is_blank(value: str) -> bool:
    return says_nothing(value) or is_placeholder(value)
