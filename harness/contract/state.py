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
    """One hypothesis, decision or the like: a heading such as "## H3 - Title", and its text."""

    id: str
    path: str
    sections: Sequence[Section]  # The entry's own section, then its subsections.

    @property
    def line(self) -> int:
        return self.sections[0].line

    @property
    def title(self) -> str:
        after_id = _TITLE_START.sub("", self.sections[0].title, count=1)
        return after_id.strip().removesuffix("**")

    @property
    def status(self) -> str:
        return term_of(self.label("status"))

    def value(self, name: str) -> str:
        label = self.label(name)
        return label.value if label else ""

    def label(self, name: str) -> Label | None:
        return first_label(self.sections, name)


def find_entries(path: str, sections: Sequence[Section]) -> list[Entry]:
    prefixes = PREFIXES.get(path, "")
    entries = []
    index = 1
    while index < len(sections):
        short_id = _id_in_heading(sections[index])
        if short_id and short_id[0] in prefixes:
            entry = Entry(short_id, path, with_subsections(sections, index))
            entries.append(entry)
            index += len(entry.sections)
        else:
            index += 1
    return entries


def _id_in_heading(section: Section) -> str | None:
    if section.level <= 1:
        return None
    match = _ENTRY_TITLE.match(section.title.replace("`", "").replace("*", ""))
    return entry_id(match[1]) if match else None


def first_label(sections: Sequence[Section], name: str) -> Label | None:
    """The first section may spell a label any way. Further down, only bold is not prose."""
    for section in sections:
        labels = [label for label in section.labels if label.name == name]
        for label in labels:
            if label.bold:
                return label
        if labels and section is sections[0]:
            return labels[0]
    return None


def term_of(label: Label | None) -> str:
    """A label's word, without a remark such as "(since March)"."""
    if label is None:
        return ""
    before_remark = _REMARK.split(label.value, maxsplit=1)[0]
    return as_term(before_remark)
