"""What a hypothesis claims, apart from its status, its evidence and how it is laid out."""

from collections.abc import Iterable, Iterator, Sequence

from harness.contract import paths
from harness.contract.links import LINK_LABELS
from harness.contract.markdown import Label, Section, parse_label, parse_sections, sections_named
from harness.contract.problems import Findings, shorten
from harness.contract.record import HypothesisText
from harness.contract.state import Entry, find_entries
from harness.contract.text import read_text
from harness.contract.trees import Tree

_CLAIM = ("claim", "statement", "hypothesis")
_FALSIFICATION = ("falsification condition", "falsification", "falsified if", "refuted if")
_SHOWN = 150
_SHOWN_BEFORE_A_CHANGE = 8  # Words.


def read_hypotheses(tree: Tree) -> dict[str, Entry]:
    sections = parse_sections(read_text(tree, paths.HYPOTHESES, Findings()) or "")
    return {entry.id: entry for entry in find_entries(paths.HYPOTHESES, sections)}


def text_of_hypothesis(entry: Entry) -> HypothesisText:
    claim = [entry.title, *_after_label(entry.sections[0], ""), *_part(entry, _CLAIM)]
    return HypothesisText(entry.id, _words(claim), _words(_part(entry, _FALSIFICATION)))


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
        if before != after
    ]


def _part(entry: Entry, names: Sequence[str]) -> Iterator[str]:
    """What stands after a label of one of these names, or under such a heading."""
    for name in names:
        for section in entry.sections:
            yield from _after_label(section, name)
        for section in sections_named(entry.sections, name):
            yield from (line.text for line in section.prose)
            yield from (block.text for block in section.blocks)


def _after_label(section: Section, name: str) -> Iterator[str]:
    """Up to the next label. With no name, the prose that belongs to no label."""
    current = ""
    for line in section.prose:
        label = parse_label(line)
        if label and _is_field(label):
            # A status or a list of IDs takes one line, so what follows it belongs to nothing.
            current = "" if label.name == "status" or _lists_ids(label) else label.name
            if label.name == name:
                yield label.value
        elif current == name:
            yield line.text
    if not name:
        yield from (block.text for block in section.blocks)


def _is_field(label: Label) -> bool:
    """A sentence may have a colon too."""
    return label.bold or label.name in ("status", *_CLAIM, *_FALSIFICATION, *LINK_LABELS)


def _lists_ids(label: Label) -> bool:
    return label.name in LINK_LABELS and label.name not in _CLAIM and bool(label.value)


def _words(texts: Iterable[str]) -> str:
    return " ".join(" ".join(texts).replace("**", "").replace("`", "").split())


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
