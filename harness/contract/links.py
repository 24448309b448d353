"""Tells links from prose: "F1" and "H100" are links only where a label lists nothing but IDs."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.contract.ids import entry_id, task_key
from harness.contract.markdown import Label, Section, parse_label, with_subsections
from harness.contract.paths import EXPERIMENTS

LINK_LABELS = {
    *("hypotheses", "evidence", "decisions", "tasks", "experiments", "sources", "artifacts"),
    *("hypothesis", "decision", "task", "experiment", "source", "artifact"),
    *("pointer", "supersedes", "evidence for", "evidence against"),
}

_PREFIXED = {"ART-": "artifact", "SRC-": "source", "EXP-": "experiment", "TASK-": "task"}
_WORD = re.compile(r"\w[\w.-]*")
_NUMBERED_NAME = re.compile(r"[A-Za-z][A-Za-z0-9._-]*[0-9]")
_MARKDOWN_LINK = re.compile(r"\[([^][]{1,200})\]\([^()]{0,2000}\)")


class Target(NamedTuple):
    kind: str  # entry, task, artifact, source or experiment
    key: str

    @staticmethod
    def of(kind: str, name: str) -> "Target":
        return Target(kind, name if kind == "entry" else task_key(name))


class Link(NamedTuple):
    target: Target
    text: str
    line: int


def label_links(label: Label, known: set[Target]) -> list[Link]:
    if label.name not in LINK_LABELS:
        return []
    value = _MARKDOWN_LINK.sub(r"\1", label.value).replace("*", "").rstrip(". ")
    words = [word for word in re.split(r"[\s,;&]+", value) if word not in ("", "and")]
    targets = [_listed_target(word, label.name, known) for word in words]
    links = [Link(t, word, label.line) for t, word in zip(targets, words, strict=True) if t]
    return links if len(links) == len(words) else []


def find_links(
    sections: Sequence[Section], known: set[Target], all_evidence: bool = False
) -> Iterator[Link]:
    evidence = {
        each.line
        for index, section in enumerate(sections)
        if "evidence" in section.name.split()[:2]
        for each in with_subsections(sections, index)
    }
    for section in sections:
        for line in section.prose:
            label = parse_label(line)
            cites = label is not None and label.name.startswith(("evidence", "pointer"))
            if label and (listed := label_links(label, known)):
                yield from listed
            elif all_evidence or cites or section.line in evidence:
                for word in (each.rstrip(".-") for each in _WORD.findall(line.text)):
                    if target := _mentioned_target(word, known):
                        yield Link(target, word, line.number)


def _listed_target(word: str, label: str, known: set[Target]) -> Target | None:
    task, experiment = Target.of("task", word), Target.of("experiment", word.rstrip("/"))
    if label.startswith("task") and (task in known or _NUMBERED_NAME.fullmatch(word)):
        return task
    if label.startswith("experiment") and experiment in known:
        return experiment
    if word.startswith(EXPERIMENTS + "/") and (name := word.split("/")[1]):
        # A file directly in that folder is a path, and no experiment.
        return Target.of("experiment", name) if "." not in name or word.count("/") > 1 else None
    if (entry := entry_id(word)) and (task not in known or Target("entry", entry) in known):
        return Target("entry", entry)
    for prefix, kind in _PREFIXED.items():
        if word.upper().startswith(prefix) and _WORD.fullmatch(word):
            return Target.of(kind, word)
    return task if task in known else None


def _mentioned_target(word: str, known: set[Target]) -> Target | None:
    if word.startswith(("ART-", "SRC-")):
        target = Target.of(_PREFIXED[word[:4]], word)
        # "ART-naive patients" and "SRC-family kinases" are prose.
        is_prose = word[4:].replace("-", "").isalpha() and word[4:].islower()
        return target if target in known or not is_prose else None
    task = Target.of("task", word)
    return task if task in known else None
