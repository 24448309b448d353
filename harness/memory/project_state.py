"""What `PROJECT_STATE.md` says: the project's name, status and goal, and the rest of its text."""

from typing import NamedTuple

from harness.contract import paths
from harness.contract.markdown import (
    Label,
    Section,
    header_of,
    parse_label,
    sections_named,
    without_bullet,
)
from harness.contract.project_files import ProjectFiles
from harness.contract.state import first_label, term_of

_HEADER_LABELS = ("project", "status", "goal")


class Part(NamedTuple):
    title: str  # Empty for what stands under the file's own title.
    items: list[str]  # Its paragraphs and bullets.


class ProjectState(NamedTuple):
    name: str
    status: str
    goal: str
    parts: list[Part]


def read_project_state(files: ProjectFiles) -> ProjectState:
    sections = files.sections[paths.PROJECT_STATE]
    name = _header_label(sections, "project")
    return ProjectState(
        name=name.value if name else "",
        status=term_of(_header_label(sections, "status")),
        goal=_goal(files),
        parts=_parts(sections),
    )


def _header_label(sections: list[Section], name: str) -> Label | None:
    for section in header_of(sections):
        label = first_label([section], name)
        if label:
            return label
    return None


def _goal(files: ProjectFiles) -> str:
    for path, title in ((paths.PROJECT_STATE, "goal"), (paths.RESEARCH_TASK, "question")):
        sections = sections_named(files.sections[path], title)
        text = " ".join(line.text.strip() for section in sections for line in section.prose)
        if text:
            return text
    label = _header_label(files.sections[paths.PROJECT_STATE], "goal")
    return label.value if label else ""


def _parts(sections: list[Section]) -> list[Part]:
    parts = []
    for section in sections:
        items = _items(section)
        if items and section.name != "goal":
            parts.append(Part(section.title if section.level > 1 else "", items))
    return parts


def _items(section: Section) -> list[str]:
    items: list[str] = []
    previous_number = -1
    for line in section.prose:
        label = parse_label(line)
        if section.level < 2 and label and label.name in _HEADER_LABELS:
            continue
        is_bullet = without_bullet(line.text) != line.text
        if items and line.number == previous_number + 1 and not is_bullet:
            items[-1] += f" {line.text.strip()}"
        else:
            items.append(without_bullet(line.text).strip())
        previous_number = line.number
    return items
