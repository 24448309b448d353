"""The little Markdown that the formats use: headings, labels, code blocks and comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

_FENCE = re.compile(r"(\s*)(`{3,}+(?!.*`)|~{3,}+)\s*([\w+-]*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:\s(.*)|$)")
_BULLET = re.compile(r"\s*(?:[-*+]|[0-9]{1,3}[.)])\s+")
_CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--")
_LABEL_NAME = re.compile(r"[a-z][a-z0-9 /]*")
_MAX_LABEL_CHARACTERS = 60


class Line(NamedTuple):
    number: int
    text: str


class Label(NamedTuple):
    name: str
    value: str
    line: int
    bold: bool


class CodeBlock(NamedTuple):
    language: str
    text: str
    line: int


@dataclass
class Section:
    """A heading and what stands under it, up to the next heading of any level."""

    title: str
    level: int
    line: int
    prose: list[Line] = field(default_factory=list)
    blocks: list[CodeBlock] = field(default_factory=list)
    unclosed_line: int | None = None  # Where a fence or comment opens that swallows the rest.

    @property
    def name(self) -> str:
        return fold_name(self.title)

    @property
    def labels(self) -> list[Label]:
        return [label for line in self.prose if (label := parse_label(line))]


def fold_name(name: str) -> str:
    return " ".join(re.sub(r"[`*_:-]", " ", name).casefold().split())


def parse_label(line: Line) -> Label | None:
    """Reads `**Name:** value`, `**Name**: value`, `- Name: value` and `Name: value`."""
    head, colon, value = without_bullet(line.text).strip().partition(":")
    if not colon or len(head) > _MAX_LABEL_CHARACTERS:
        return None
    name = fold_name(head)
    if not _LABEL_NAME.fullmatch(name):
        return None
    bold, value = head.startswith(("**", "__")), value.strip()
    if bold and not head.rstrip().endswith(head[:2]):
        closes_first = value.startswith(head[:2])
        value = value.removeprefix(head[:2]) if closes_first else value.removesuffix(head[:2])
    return Label(name, value.replace("`", "").strip(), line.number, bold)


def without_bullet(text: str) -> str:
    bullet = _BULLET.match(text)
    return text[bullet.end() :] if bullet else text


def parse_sections(text: str) -> list[Section]:
    """The first section, of level 0, holds what comes before any heading."""
    sections = [Section("", 0, 1)]
    lines = (Line(number, each) for number, each in enumerate(text.split("\n"), 1))
    indent_is_code = True
    in_list = False
    for line in lines:
        section = sections[-1]
        indented = line.text.startswith(("    ", "\t"))
        if fence := _FENCE.match(line.text):
            _read_block(fence, line.number, lines, section)
        elif not line.text.strip():
            indent_is_code = not in_list
        elif not (indented and indent_is_code):
            visible = _without_comments(line, lines, section)
            if heading := _HEADING.match(visible.text):
                title = (heading[2] or "").strip().rstrip("#").strip()
                sections.append(Section(title, len(heading[1]), visible.number))
            elif visible.text.strip():
                section.prose.append(visible)
            in_list = bool(_BULLET.match(visible.text)) or (in_list and line.text[0].isspace())
            indent_is_code = False
    return sections


def with_subsections(sections: Sequence[Section], index: int) -> Sequence[Section]:
    end = index + 1
    while end < len(sections) and sections[end].level > sections[index].level:
        end += 1
    return sections[index:end]


def sections_named(sections: Sequence[Section], name: str) -> list[Section]:
    found = {
        each.line: each
        for index, section in enumerate(sections)
        if section.name == name
        for each in with_subsections(sections, index)
    }
    return list(found.values())


def header_of(sections: Sequence[Section], *body_names: str) -> list[Section]:
    """What stands before the body: the opening lines, the title, and a leading list of labels."""
    header = [sections[0]]
    for section in sections[1:]:
        only_labels = len(section.labels) == len(section.prose) and not section.blocks
        is_title = section.level == 1 and len(header) == 1
        labelled_already = any(each.labels for each in header)
        if section.name in body_names or not (is_title or (only_labels and not labelled_already)):
            break
        header.append(section)
    return header


def fenced(text: str, language: str = "") -> str:
    """A code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _read_block(fence: re.Match[str], start: int, lines: Iterator[Line], section: Section) -> None:
    indent, marker, language = fence.groups()
    body: list[str] = []
    for line in lines:
        bare = line.text.strip()
        if bare.startswith(marker) and not bare.strip(marker[0]):
            section.blocks.append(CodeBlock(language.lower(), "\n".join(body), start))
            return
        body.append(line.text.removeprefix(indent))
    section.unclosed_line = start


def _without_comments(line: Line, lines: Iterator[Line], section: Section) -> Line:
    kept: list[str] = []
    text, position = line.text, 0
    while match := _CODE_OR_COMMENT.search(text, position):
        if match[0] != "<!--":
            kept.append(text[position : match.end()])
            position = match.end()
            continue
        kept.append(text[position : match.start()])
        position = match.start() + 2
        while (end := text.find("-->", position)) < 0:
            if (following := next(lines, None)) is None:
                section.unclosed_line = line.number
                return Line(line.number, "".join(kept))
            text, position = following.text, 0
        position = end + 3
    return Line(line.number, "".join(kept) + text[position:])
