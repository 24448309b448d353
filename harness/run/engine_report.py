"""The engine's own report of its run: the prose and the verdict that it left in the outbox."""

import re

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.markdown import Label, Section, header_of, parse_sections, sections_named
from harness.contract.outcome import Outcome
from harness.contract.state import term_of
from harness.contract.text import clean_text, is_placeholder, says_nothing
from harness.system.redaction import Secrets
from harness.system.screen import last_state
from harness.system.settings import TEMPLATE_FOLDER

MAX_REPORT_BYTES = 500_000
RECORDED_MARK = "<!-- Written by the dispatcher. Only the quoted text is the engine's. -->"
DISPATCHER_LABELS = ("Task ID", "Completed", "Stage", "Status", "Delivery mode", "Work branch")

_DISPATCHER_NAMES = {name.lower() for name in DISPATCHER_LABELS}


@frozen
class EngineReport:
    verdict: Outcome | None = None
    prose: str = ""
    confidence: str = ""


def blank_outbox(task_id: str) -> str:
    template = clean_text((TEMPLATE_FOLDER / paths.OUTBOX).read_bytes())
    return template.replace("**Task ID:** none", f"**Task ID:** {task_id}")


def as_shown(data: bytes, secrets: Secrets) -> bytes:
    """Redacted. If a program's output was sent there, with the last state of its progress bars."""
    is_output = b"\n" in data and b"\0" not in data  # Neither a Mac's line ends, nor UTF-16.
    # One that was not read to its end may end in half a secret, which must stay past the limit.
    if is_output and len(data) < 2 * MAX_REPORT_BYTES and re.search(rb"\r[^\n]|[\b\x1b]", data):
        return last_state(data, secrets)
    return secrets.redact(data)


def read_engine_report(data: bytes, task_id: str, earlier: bytes) -> EngineReport:
    """`data` is the outbox as the engine left it, and `earlier` as the starting commit has it."""
    text = _without_guidance(data, task_id)
    sections = parse_sections(text)
    header = _labels(header_of(sections))
    other_tasks = _other_tasks(header, task_id)
    # An engine that ran `git checkout .` has restored an earlier run's text, which is no verdict.
    is_earlier = data == earlier or any(other.encode() in earlier for other in other_tasks)
    if is_earlier or RECORDED_MARK in text:
        return EngineReport()

    verdict = None
    if not other_tasks:
        verdict = _worst_verdict(header) or _worst_verdict(_labels(sections))

    dropped_lines = {label.line for label in header if label.name in _DISPATCHER_NAMES}
    on_confidence = {each.line for each in sections_named(sections, "interpretation confidence")}
    prose = []
    confidence = []
    for section, body in _section_texts(text, sections, dropped_lines):
        if section.line in on_confidence:
            confidence.append(body)
        elif section.level > 1:
            prose.append(f"**{section.title}**\n\n{body}")
        else:
            prose.append(body)
    return EngineReport(verdict, prose="\n\n".join(prose), confidence="\n\n".join(confidence))


def _without_guidance(data: bytes, task_id: str) -> str:
    """The outbox's text, up to the limit, without the comments that the blank one came with."""
    text = clean_text(data[:MAX_REPORT_BYTES], errors="replace")
    if len(data) > MAX_REPORT_BYTES:
        text += f"\n\n[Cut short at {MAX_REPORT_BYTES:,} bytes.]"
    for guidance in re.findall(r"(?s)<!--.*?-->", blank_outbox(task_id)):
        text = text.replace(guidance, "")
    return text


def _labels(sections: list[Section]) -> list[Label]:
    return [label for section in sections for label in section.labels]


def _other_tasks(header: list[Label], task_id: str) -> list[str]:
    """The values of the "Task ID" labels that name some other task."""
    values = [label.value for label in header if label.name == "task id"]
    return [each for each in values if not _is_blank(each) and task_id.lower() not in _words(each)]


def _worst_verdict(labels: list[Label]) -> Outcome | None:
    terms = {term_of(label) for label in labels if label.name == "status"}
    for outcome in Outcome:  # The worst comes first.
        if outcome in terms:
            return outcome
    return None


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9._-]*[a-z0-9_-]", text.lower())


def _section_texts(
    text: str, sections: list[Section], dropped_lines: set[int]
) -> list[tuple[Section, str]]:
    """Each section that says something, with its text as written, without its heading."""
    lines = text.split("\n")
    ends = [section.line for section in sections[1:]] + [len(lines) + 1]
    parts = []
    for section, end in zip(sections, ends, strict=True):
        has_heading = section.level > 0
        start = section.line + 1 if has_heading else section.line
        kept = [lines[number - 1] for number in range(start, end) if number not in dropped_lines]
        body = "\n".join(kept).strip("\n ")
        if body:
            parts.append((section, body))
    return parts


def _is_blank(value: str) -> bool:
    return says_nothing(value) or is_placeholder(value)
