"""Canonical state: its entries, and the vocabulary of each file."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.contract import paths
from harness.contract.ids import entry_id
from harness.contract.markdown import Label, Section, with_subsections
from harness.contract.text import as_term

PREFIXES = {
    paths.HYPOTHESES: "H",
    paths.DECISIONS: "D",
    paths.FAILURES: "F",
    paths.UNRESOLVED: "U",
    paths.CONTEXT_LEDGER: "EX",
}
VOCABULARY: dict[str, dict[str, tuple[str, ...]]] = {
    paths.PROJECT_STATE: {"status": ("ACTIVE", "BLOCKED", "COMPLETE")},
    paths.HYPOTHESES: {"status": ("OPEN", "SUPPORTED", "WEAKENED", "REJECTED", "SUPERSEDED")},
    paths.DECISIONS: {"status": ("ACTIVE", "REVISED", "REVERSED")},
    paths.FAILURES: {"status": ("FAILED", "RULED_OUT", "BLOCKED")},
    paths.UNRESOLVED: {
        "priority": ("HIGH", "MEDIUM", "LOW"),
        "status": ("OPEN", "PARTIALLY RESOLVED", "RESOLVED"),
    },
    paths.CONTEXT_LEDGER: {"strength": ("STRONG", "MODERATE", "WEAK")},
}

_ENTRY_TITLE = re.compile(r"([A-Za-z][-\u2010-\u2013]?[0-9]+)\s*(?:[-:\u2010-\u2015\u2212]|$)")
_TITLE_START = re.compile(r"\D*\d+[`*\s]*[-:\u2010-\u2015\u2212]*(?:\*\*(?=\s))?")
_REMARK = re.compile(r"[(,;.:\u2013\u2014]| - ")


class Entry(NamedTuple):
    id: str
    path: str
    sections: Sequence[Section]  # The entry's own section, then its subsections.

    @property
    def line(self) -> int:
        return self.sections[0].line

    @property
    def title(self) -> str:
        return _TITLE_START.sub("", self.sections[0].title, count=1).strip().removesuffix("**")

    @property
    def status(self) -> str:
        return term_of(self.label("status"))

    def value(self, name: str) -> str:
        return label.value if (label := self.label(name)) else ""

    def label(self, name: str) -> Label | None:
        return first_label(self.sections, name)


def find_entries(path: str, sections: Sequence[Section]) -> list[Entry]:
    entries, index = [], 1
    while index < len(sections):
        match = _ENTRY_TITLE.match(sections[index].title.replace("`", "").replace("*", ""))
        found = entry_id(match[1]) if match and sections[index].level > 1 else None
        if found and found[0] in PREFIXES.get(path, ""):
            entries.append(Entry(found, path, with_subsections(sections, index)))
            index += len(entries[-1].sections)
        else:
            index += 1
    return entries


def first_label(sections: Sequence[Section], name: str) -> Label | None:
    """The first section may spell a label any way. Further down, only bold is not prose."""
    for section in sections:
        labels = [label for label in section.labels if label.name == name]
        if found := [label for label in labels if label.bold] or (
            section is sections[0] and labels
        ):
            return found[0]
    return None


def term_of(label: Label | None) -> str:
    """A label's word, without a remark such as "(since March)"."""
    return as_term(_REMARK.split(label.value, maxsplit=1)[0]) if label else ""
