"""Small, careful edits to the state files. Everything else stays as its authors wrote it."""

import re
from collections.abc import Callable, Sequence

from harness.contract.markdown import Section, parse_sections, with_subsections
from harness.contract.state import Entry, find_entries
from harness.contract.text import clean_text, saved_like
from harness.contract.trees import Tree
from harness.system.escaping import one_line


class StateFile:
    """A file's lines, to be edited in place. A "part" is a section with its subsections."""

    def __init__(self, tree: Tree, path: str) -> None:
        self.path = path
        self._original = tree.read(path) or b""
        self.lines = clean_text(self._original, "replace").rstrip("\n").split("\n")

    @property
    def data(self) -> bytes:
        return saved_like(self._original, "\n".join(self.lines).rstrip("\n") + "\n")

    @property
    def sections(self) -> list[Section]:
        return parse_sections("\n".join(self.lines))

    @property
    def entries(self) -> list[Entry]:
        return find_entries(self.path, self.sections)

    def next_id(self, prefix: str) -> str:
        numbers = (int(entry.id[1:]) for entry in self.entries if entry.id[0] == prefix)
        return f"{prefix}{max(numbers, default=0) + 1}"

    def find(self, wanted: Callable[[Section], bool]) -> Sequence[Section]:
        """The first such section, with its subsections; or nothing."""
        sections = self.sections
        for index, section in enumerate(sections):
            if wanted(section):
                return with_subsections(sections, index)
        return ()

    def end_of(self, part: Sequence[Section]) -> int:
        """The index after its last line that is not blank. With no part, the file's end."""
        end = len(self.lines)
        if part:
            following = [each for each in self.sections if each.line > part[-1].line]
            if following:
                end = following[0].line - 1
        while end and not self.lines[end - 1].strip():
            end -= 1
        return end

    def append_to(self, part: Sequence[Section], text: str) -> None:
        end = self.end_of(part)
        self.lines[end:end] = ["", *text.split("\n")]

    def drop_lines(self, part: Sequence[Section], unwanted: Callable[[str], bool]) -> None:
        prose = [line for section in part for line in section.prose]
        for line in reversed(prose):  # So that the numbers of those still to come stay right.
            if not unwanted(line.text):
                continue
            start = line.number - 1
            if not self.lines[start - 1].strip():  # The blank line above goes with it.
                start -= 1
            del self.lines[start : line.number]


def opening_no_comment(text: str) -> str:
    """An open comment would hide the entries that follow it."""
    return text.replace("<!--", "<! --")


def as_value(text: str) -> str:
    """The reviewer's words, fit to follow a label."""
    return opening_no_comment(one_line(text))


def as_quoted_value(text: str) -> str:
    """The same for words that are not the reviewer's, which must not become links either."""
    return re.sub(r"\b(ART|SRC)-", "\\1\u2011", as_value(text))


def entry_text(heading: str, labels: dict[str, str], *paragraphs: str) -> str:
    lines = (f"**{name}:** {value}" for name, value in labels.items() if value)
    return "\n\n".join([heading, "\n".join(lines), *paragraphs])
