"""Rules for canonical state: IDs, vocabulary, links and evidence."""

import re

from harness.contract import paths
from harness.contract.links import Link, Target, find_links
from harness.contract.markdown import Label, header_of, sections_named, without_bullet
from harness.contract.problems import Findings, choice_hint, shorten
from harness.contract.project_files import ProjectFiles
from harness.contract.state import (
    VOCABULARY,
    Entry,
    check_unique_ids,
    first_label,
    lists_every_choice,
    term_of,
)
from harness.contract.text import as_term, is_placeholder, says_nothing
from harness.contract.trees import Tree
from harness.contract.validator.support import check_rejected_support

_DEFINED_BY = {
    "entry": "an entry's heading",
    "task": "the ledger, task.json or a record",
    "source": paths.SOURCES,
    "artifact": paths.ARTIFACTS,
    "experiment": "a folder under experiments/, an artifact or a task",
}
_PROJECT_SECTIONS = ("status", "current status", "project", "project status")
_NEEDED_SECTION = {"SUPPORTED": "evidence for", "REJECTED": "evidence against"}
_EVIDENCE_PREFIXES = ("E", "X", "F")  # Of entries in the context ledger, and of failures.
_NONE_YET = re.compile(
    r"\W*(none|nothing|no evidence|not yet|pending|to do|tbd|todo)"
    r"( (yet|so far|recorded|collected|available|tested))*\W*",
    re.IGNORECASE,
)


def check_memory(project: ProjectFiles, findings: Findings, merged: Tree) -> None:
    _check_project_status(project, findings)
    _check_entries(project, findings)
    ledger_links: list[Link] = []
    for entry in project.entries_in(paths.CONTEXT_LEDGER):
        ledger_links += find_links(entry.sections, project.known, all_evidence=True)
    for path, sections in project.sections.items():
        links = list(find_links(sections, project.known))
        if path == paths.CONTEXT_LEDGER:
            links += ledger_links
        _check_links(project, path, links, findings)
        line = sections[-1].unclosed_line
        if line:
            message = "this code block or comment is never closed, and hides the rest of the file"
            findings.warning("unclosed-block", path, line, message, "close it")
    in_ledger = {link.target for link in ledger_links}
    for entry in project.entries_in(paths.HYPOTHESES):
        if Target("entry", entry.id) not in in_ledger:
            _check_evidence(entry, project.known, findings)
    _check_runs_are_cited(project, merged, in_ledger, findings)
    check_rejected_support(project, findings)


def _check_runs_are_cited(
    project: ProjectFiles, merged: Tree, cited: set[Target], findings: Findings
) -> None:
    # A continued run is cited through its successor, and a rejected one is in FAILURES.md.
    exempt = {run.summary.continues for run in project.runs.values() if run.summary}
    exempt.update(name for name, run in project.runs.items() if run.is_rejected)
    for task_id in merged.folders(paths.RUNS):
        if Target.of("task", task_id) not in cited and task_id not in exempt:
            message = f"no entry of {paths.CONTEXT_LEDGER} cites the merged run {task_id}"
            hint = f"`harness accept {task_id}` drafts one"
            findings.warning("uncited-run", paths.record_path(task_id), 1, message, hint)


def _check_project_status(project: ProjectFiles, findings: Findings) -> None:
    snapshot = project.sections[paths.PROJECT_STATE]
    # Elsewhere in the snapshot, a status is some hypothesis's or task's.
    about_project = [section for section in snapshot if section.name in _PROJECT_SECTIONS]
    for section in (*header_of(snapshot), *about_project):
        _check_term(paths.PROJECT_STATE, first_label([section], "status"), findings)


def _check_entries(project: ProjectFiles, findings: Findings) -> None:
    check_unique_ids(project.entries, findings)
    for entry in project.entries:
        for name in VOCABULARY[entry.path]:
            _check_term(entry.path, entry.label(name), findings)


def _check_term(path: str, label: Label | None, findings: Findings) -> None:
    if label is None:
        return
    choices = VOCABULARY[path][label.name]
    terms = {as_term(choice) for choice in choices}
    if term_of(label) in terms:
        return
    if is_placeholder(label.value) or lists_every_choice(label.value, choices):
        message = f"the {label.name} is still a placeholder"
        findings.warning("placeholder", path, label.line, message, choice_hint("", choices))
    else:
        message = f'"{shorten(label.value)}" is not a {label.name} in this file'
        findings.error("vocabulary", path, label.line, message, choice_hint(label.value, choices))


def _check_links(project: ProjectFiles, path: str, links: list[Link], findings: Findings) -> None:
    for link in links:
        if link.target not in project.known and project.can_judge(link.target):
            message = f"{shorten(link.text)} links to nothing"
            hint = f"correct the ID, or define it in {_DEFINED_BY[link.target.kind]}"
            findings.error("dangling-link", path, link.line, message, hint)


def _check_evidence(entry: Entry, known: set[Target], findings: Findings) -> None:
    label = entry.label("status")
    if label is None:
        return
    status = term_of(label)
    needed = _NEEDED_SECTION.get(status)
    if needed is None or _links_to_evidence(entry, known):
        return
    if all(is_no_evidence(without_bullet(text)) for text in _evidence_texts(entry, needed)):
        message = f"{entry.id} is {status}, but has no evidence"
        hint = f'cite a ledger entry or a task under "{needed.capitalize()}", or set it to OPEN'
        findings.error("no-evidence", entry.path, label.line, message, hint)


def _links_to_evidence(entry: Entry, known: set[Target]) -> bool:
    for link in find_links(entry.sections, known):
        if link.target.kind != "entry" or link.target.key[0] in _EVIDENCE_PREFIXES:
            return True
    return False


def _evidence_texts(entry: Entry, heading: str) -> list[str]:
    """What stands under that heading, or after a label of that name or of "evidence"."""
    texts = []
    for section in sections_named(entry.sections, heading):
        texts += [line.text for line in section.prose]
    for name in (heading, "evidence"):
        label = entry.label(name)
        if label:
            texts.append(label.value)
    return texts


def is_no_evidence(text: str) -> bool:
    return says_nothing(text) or is_placeholder(text) or _NONE_YET.fullmatch(text) is not None
