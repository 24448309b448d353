"""Changes one label, block or section of an inbox. Every other line stays as it was typed."""

import re

from harness.contract.documents import SCHEMA_VERSION
from harness.contract.inbox import lines_setting, parse_inbox
from harness.contract.markdown import (
    CodeBlock,
    fenced,
    fold_name,
    parse_sections,
    sections_named,
    with_subsections,
)
from harness.contract.option import InboxSection
from harness.contract.problems import Findings
from harness.contract.request import INBOX_OPTIONS

_CODE_OR_COMMENT = re.compile(r"`[^`]*`|(<!(?=--).*?(?:-->|$))")
_HIDDEN = "\0"  # Stands for each character of a comment.
_BODY_NAMES = [fold_name(each.section.heading) for each in INBOX_OPTIONS.values() if each.section]


def set_label(inbox: str, name: str, value: str | None, version: int = SCHEMA_VERSION) -> str:
    """Replaces the label's value, or adds its line. With None, the label sets nothing."""
    setting = lines_setting(inbox, name, version)
    if not setting:
        return inbox if value is None else _with_label(inbox, f"**{name}:** {value}")
    lines = inbox.split("\n")
    for number in reversed(setting):
        for item in reversed(setting[number]):
            lines[item - 1 : item] = _only_comments(lines[item - 1])
        line = lines[number - 1]
        if value is None and not _comments(line):
            del lines[number - 1]
        else:
            lines[number - 1] = _with_value(line, value or "none")
    return "\n".join(lines)


def _with_label(inbox: str, line: str) -> str:
    """Under the Task ID, which itself goes above the other labels."""
    lines = inbox.split("\n")
    task_id_line = min(lines_setting(inbox, "Task ID"), default=0)
    labels = parse_inbox(inbox, "", Findings()).labels.values()
    if task_id_line and _ends_in_comment(lines[task_id_line - 1]):
        lines.insert(task_id_line - 1, line)
    elif task_id_line:
        lines.insert(task_id_line, line)
    elif labels:
        lines.insert(min(label.line for label in labels) - 1, line)
    elif lines[0].startswith("# ") and lines[1:2] == [""]:
        lines.insert(2, line + "\n")  # Under the title.
    else:
        lines.insert(0, line + "\n")
    return "\n".join(lines)


def _with_value(line: str, value: str) -> str:
    """The label keeps its bullet, its spelling and its comments."""
    visible = _CODE_OR_COMMENT.sub(_hidden_if_comment, line)
    head, colon, rest = visible.partition(":")
    if not colon:  # A comment of several lines stands inside its name.
        return line
    start = len(head) + 1
    end = len(visible.rstrip(f" \t{_HIDDEN}"))
    for marker in ("**", "__"):
        if head.count(marker) != 1:
            continue
        if rest.lstrip().startswith(marker):  # **Name:** value
            start = visible.index(marker, start) + len(marker)
        elif visible[start:end].endswith(marker):  # **Name: value**
            end -= len(marker)
    old = visible[start:end].lstrip(f" \t{_HIDDEN}")
    if not old:
        return f"{line[:start]} {value}{line[start:]}"
    start = end - len(old)
    return line[:start] + " ".join([value, *_comments(line[start:end])]) + line[end:]


def _hidden_if_comment(match: re.Match[str]) -> str:
    return _HIDDEN * len(match[0]) if match[1] else match[0]


def _comments(line: str) -> list[str]:
    return [comment for comment in _CODE_OR_COMMENT.findall(line) if comment]


def _only_comments(line: str) -> list[str]:
    """As a line, or as no line."""
    comments = _comments(line)
    return [" ".join(comments)] if comments else []


def _ends_in_comment(line: str) -> bool:
    return any(not comment.endswith("-->") for comment in _comments(line))


def set_block(inbox: str, section: InboxSection, code: str | None) -> str:
    """Puts one code block in the place of the section's own. With None, it only removes them."""
    found = sections_named(parse_sections(inbox), fold_name(section.heading))
    old = [block for each in found for block in each.blocks if block.language in section.languages]
    lines = inbox.split("\n")
    for block in reversed(old):
        del lines[block.line - 1 : _closing_line(block, lines)]
    if code is None:
        return "\n".join(lines)
    new = fenced(code, section.languages[0])
    if old:
        lines.insert(old[0].line - 1, new)
    elif found:
        lines.insert(found[0].line, "\n" + new)
    else:
        return with_section(inbox, section.heading, new)
    return "\n".join(lines)


def section_text(inbox: str, heading: str) -> str:
    """What stands under the last such heading."""
    spans = _spans(inbox, heading)
    if not spans:
        return ""
    lines = inbox.split("\n")[spans[-1]]
    return "\n".join(lines[1:]).strip("\n")


def set_section(inbox: str, heading: str, text: str) -> str:
    """Replaces all that stands under the heading."""
    lines = inbox.split("\n")
    for span in reversed(_spans(inbox, heading)[:-1]):
        del lines[span]
    return set_last_section("\n".join(lines), heading, text)


def set_last_section(inbox: str, heading: str, text: str) -> str:
    """Replaces what `section_text` gives."""
    spans = _spans(inbox, heading)
    if not spans:
        return with_section(inbox, heading, text)
    lines = inbox.split("\n")
    body = ["", text, ""] if text else [""]
    lines[spans[-1].start + 1 : spans[-1].stop] = body
    return "\n".join(lines)


def with_section(inbox: str, heading: str, text: str) -> str:
    """Adds a section at the end. It must not become a part of "# Objective" or "# Gate"."""
    top_names = [section.name for section in parse_sections(inbox) if section.level == 1]
    marks = "#" if top_names and top_names[-1] in _BODY_NAMES else "##"
    while not inbox.endswith("\n\n"):
        inbox += "\n"
    return f"{inbox}{marks} {heading}\n\n{text}\n"


def _spans(inbox: str, heading: str) -> list[slice]:
    """The lines of each section with this heading, from the heading through its subsections."""
    sections = parse_sections(inbox)
    starts = [section.line - 1 for section in sections]
    starts.append(inbox.count("\n") + 1)  # Where a further section would start.
    spans = []
    index = 0
    while index < len(sections):
        following = index + 1
        if sections[index].name == fold_name(heading):
            following = index + len(with_subsections(sections, index))
            spans.append(slice(starts[index], starts[following]))
        index = following
    return spans


def _closing_line(block: CodeBlock, lines: list[str]) -> int:
    # An empty text may be one blank line, or no line at all.
    line_after_opening = lines[block.line]
    if not block.text and line_after_opening.strip():
        return block.line + 1
    return block.line + block.text.count("\n") + 2
