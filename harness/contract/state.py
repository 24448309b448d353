"""Canonical state: its entries, and the vocabulary of each file."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from harness.contract import paths
from harness.contract.ids import entry_id
from harness.contract.markdown import Label, Section, parse_sections, with_subsections
from harness.contract.problems import Findings
from harness.contract.text import as_term, read_text
from harness.contract.trees import Tree, lfs_checksum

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


def read_state_text(tree: Tree, path: str, findings: Findings) -> str | None:
    """Any text is valid Markdown, so these faults would otherwise read as a lack of entries."""
    text = read_text(tree, path, findings)
    if text is None:
        return None
    if lfs_checksum(text[:200].encode()):
        hint = f"take it out of LFS in .gitattributes, then run `git add --renormalize {path}`"
        findings.error("missing-file", path, 1, "this is a Git LFS pointer, not the file", hint)
        return None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        message = "this line has NUL bytes: it may be UTF-16, which PowerShell's `>>` appends"
        findings.error("encoding", path, line, message, "remove them, and save the file as UTF-8")
        return None
    return text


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


def read_entries(tree: Tree, path: str) -> dict[str, Entry]:
    """By their IDs. A file that cannot be read has none, and the validator says why."""
    sections = parse_sections(read_text(tree, path, Findings()) or "")
    return {entry.id: entry for entry in find_entries(path, sections)}


def check_unique_ids(entries: Iterable[Entry], findings: Findings) -> None:
    first_lines: dict[str, int] = {}
    for entry in entries:
        first_line = first_lines.setdefault(entry.id, entry.line)
        if first_line != entry.line:
            message = f"{entry.id} is already defined on line {first_line}"
            findings.error("duplicate-id", entry.path, entry.line, message, "give it a new number")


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


def lists_every_choice(value: str, choices: Iterable[str]) -> bool:
    """As a template's "OPEN / SUPPORTED / ..." does."""
    return set(map(as_term, re.split("[/|]", value))) == set(map(as_term, choices))
