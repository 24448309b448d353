"""Changes one label, block or section of an inbox. Every other line stays as it was typed."""

from harness.contract.inbox import label_lines
from harness.contract.markdown import (
    CodeBlock,
    fenced,
    fold_name,
    parse_sections,
    sections_named,
    with_subsections,
)
from harness.contract.option import InboxSection


def set_label(inbox: str, name: str, value: str) -> str:
    """Replaces the label's line, or adds one under the Task ID."""
    line = f"**{name}:** {' '.join(value.split())}"
    lines = inbox.split("\n")
    existing = label_lines(inbox, name)
    task_id_lines = label_lines(inbox, "Task ID")
    if existing:
        for number in existing:
            lines[number - 1] = line
    elif task_id_lines:
        lines.insert(task_id_lines[0], line)
    elif lines[0].startswith("# ") and lines[1:2] == [""]:
        lines.insert(2, line + "\n")  # Under the title.
    else:
        lines.insert(0, line + "\n")
    return "\n".join(lines)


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
    return "\n".join(lines[1:]).strip()


def set_section(inbox: str, heading: str, text: str) -> str:
    """Replaces all that stands under the heading."""
    spans = _spans(inbox, heading)
    if not spans:
        return with_section(inbox, heading, text)
    lines = inbox.split("\n")
    for span in reversed(spans[1:]):
        del lines[span]
    body = ["", text, ""] if text else [""]
    lines[spans[0].start + 1 : spans[0].stop] = body
    return "\n".join(lines)


def with_section(inbox: str, heading: str, text: str) -> str:
    """Adds a section at the end."""
    return f"{inbox.rstrip()}\n\n## {heading}\n\n{text}\n"


def without_section(inbox: str, heading: str) -> str:
    lines = inbox.split("\n")
    for span in reversed(_spans(inbox, heading)):
        del lines[span]
    return "\n".join(lines)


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
