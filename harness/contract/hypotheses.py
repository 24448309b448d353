"""What a hypothesis claims, apart from its status, its evidence and how it is laid out."""

import re
import zlib
from collections.abc import Iterator
from enum import Enum, auto

from harness.contract import paths
from harness.contract.links import LINK_LABELS
from harness.contract.markdown import Label, Line, Section, parse_label
from harness.contract.problems import shorten
from harness.contract.record import HypothesisText
from harness.contract.state import Entry, read_entries
from harness.contract.trees import Tree

# The names of headings and labels.
_CLAIM = re.compile(r"claim|statement|hypothesis|scope")
_FALSIFICATION = re.compile(r".*\b(falsif|refut).*")
_DISCUSSION = re.compile(r"(rationale|predictions?|evidence|next|notes?|history|comments?)\b.*")
_ONE_LINERS = ("status", "owner", "author", "date", "created", "updated", "priority")

_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014\u2212", "''\"\"---")
_SHOWN = 150
_SHOWN_BEFORE_A_CHANGE = 8  # Words.


class _Role(Enum):
    CLAIM = auto()
    FALSIFICATION = auto()
    FREE = auto()  # It may change at any time.


def read_hypotheses(tree: Tree) -> dict[str, Entry]:
    return read_entries(tree, paths.HYPOTHESES)


def text_of_hypothesis(entry: Entry) -> HypothesisText:
    texts: dict[_Role, list[str]] = {part: [] for part in _Role}
    texts[_Role.CLAIM].append(entry.title)
    for section, part in _sections_with_parts(entry):
        for line_part, text in _lines_with_parts(section, part):
            texts[line_part].append(text)
    return HypothesisText(entry.id, _words(texts[_Role.CLAIM]), _words(texts[_Role.FALSIFICATION]))


def checksum_of(entry: Entry) -> str:
    """It changes when the claim or the falsification condition does."""
    text = text_of_hypothesis(entry)
    pinned = f"{_wording(text.claim)}\n{_wording(text.falsification)}"
    return f"{zlib.crc32(pinned.encode()):08x}"


def changes_to(pinned: HypothesisText, entry: Entry | None) -> list[str]:
    """How a hypothesis differs from the text that was published. `entry` is None if it is gone."""
    if entry is None:
        return [f"{pinned.id} was removed"]
    now = text_of_hypothesis(entry)
    parts = {
        "claim": (pinned.claim, now.claim),
        "falsification condition": (pinned.falsification, now.falsification),
    }
    return [
        f"the {name} of {pinned.id} changed {_from_to(before, after)}"
        for name, (before, after) in parts.items()
        if _wording(before) != _wording(after)
    ]


def _sections_with_parts(entry: Entry) -> Iterator[tuple[Section, _Role]]:
    """A heading that names no part belongs to the one above it, if that is a subsection too."""
    own, *subsections = entry.sections
    yield own, _Role.CLAIM
    above: dict[int, _Role] = {}  # By level.
    for section in subsections:
        above = {level: part for level, part in above.items() if level < section.level}
        inherited = above[max(above)] if above else _Role.FREE
        above[section.level] = _part_named(section.name) or inherited
        yield section, above[section.level]


def _lines_with_parts(section: Section, part: _Role) -> Iterator[tuple[_Role, str]]:
    """A label may start another part. One that names none, as in a list of criteria, is text."""
    blocks = [Line(block.line, block.text) for block in section.blocks]
    for line in sorted([*section.prose, *blocks]):
        label = None if line in blocks else parse_label(line)
        named = _part_named(label.name) if label else None
        if label and _is_one_liner(label):
            continue
        if label and named:
            part = named
            yield part, label.value
        else:
            yield part, line.text


def _part_named(name: str) -> _Role | None:
    if _DISCUSSION.fullmatch(name):
        return _Role.FREE
    if _CLAIM.fullmatch(name):
        return _Role.CLAIM
    return _Role.FALSIFICATION if _FALSIFICATION.fullmatch(name) else None


def _is_one_liner(label: Label) -> bool:
    """Such as a status, or a list of IDs. What follows it goes on from the line before."""
    lists_ids = label.name in LINK_LABELS and not _CLAIM.fullmatch(label.name)
    return label.name in _ONE_LINERS or (lists_ids and bool(label.value))


def _words(texts: list[str]) -> str:
    return " ".join(" ".join(texts).replace("**", "").replace("`", "").split())


def _wording(text: str) -> str:
    """Without what a proofreader would change: capitals, full stops, curly quotes and dashes."""
    return re.sub(r"\.(?= |$)", "", text.translate(_TYPOGRAPHY).casefold())


def _from_to(before: str, after: str) -> str:
    """A long text is shown from just before the first word that differs."""
    old = before.split()
    new = after.split()
    same = 0
    while same < min(len(old), len(new)) and old[same] == new[same]:
        same += 1
    start = 0
    if max(len(before), len(after)) > _SHOWN:
        start = max(0, same - _SHOWN_BEFORE_A_CHANGE)
    cut = "…" if start else ""
    shown = [shorten(cut + " ".join(words[start:]), _SHOWN) for words in (old, new)]
    return f'from "{shown[0]}" to "{shown[1]}"'
