"""Rules for canonical state: IDs, vocabulary, links and evidence."""

import re

from harness.contract import paths
from harness.contract.links import Link, Target, find_links
from harness.contract.markdown import Label, header_of, sections_named, without_bullet
from harness.contract.problems import Findings, choice_hint, shorten
from harness.contract.project_files import ProjectFiles
from harness.contract.state import VOCABULARY, Entry, first_label, term_of
from harness.contract.text import as_term, is_placeholder, says_nothing
from harness.contract.trees import Tree

_DEFINED_BY = {
    "entry": "an entry's heading",
    "task": "the ledger, task.json or a record",
    "source": paths.SOURCES,
    "artifact": paths.ARTIFACTS,
    "experiment": "a folder under experiments/, an artifact or a task",
}
_PROJECT_SECTIONS = ("status", "current status", "project", "project status")
_NEEDED_SECTION = {"SUPPORTED": "evidence for", "REJECTED": "evidence against"}
_NONE_YET = re.compile(
    r"\W*(none|nothing|no evidence|not yet|pending|to do|tbd|todo)"
    r"( (yet|so far|recorded|collected|available|tested))*\W*",
    re.IGNORECASE,
)


def check_memory(project: ProjectFiles, findings: Findings, merged: Tree) -> None:
    _check_entries(project, findings)
    cited = {
        entry.line: list(find_links(entry.sections, project.known, all_evidence=True))
        for entry in project.entries_in(paths.CONTEXT_LEDGER)
    }
    ledger_links = [link for links in cited.values() for link in links]
    for path, sections in project.sections.items():
        links = list(find_links(sections, project.known))
        _check_links(project, path, links + ledger_links * (path == paths.CONTEXT_LEDGER), findings)
        if line := sections[-1].unclosed_line:
            message = "this code block or comment is never closed, and hides the rest of the file"
            findings.warning("unclosed-block", path, line, message, "close it")
    in_ledger = {link.target for link in ledger_links}
    for entry in project.entries_in(paths.HYPOTHESES):
        if Target("entry", entry.id) not in in_ledger:
            _check_evidence(entry, project.known, findings)
    _check_runs_are_cited(project, merged, in_ledger, findings)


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


def _check_entries(project: ProjectFiles, findings: Findings) -> None:
    snapshot = project.sections[paths.PROJECT_STATE]
    # Elsewhere in the snapshot, a status is some hypothesis's or task's.
    about_project = [s for s in snapshot if s.name in _PROJECT_SECTIONS]
    for section in (*header_of(snapshot), *about_project):
        _check_term(paths.PROJECT_STATE, first_label([section], "status"), findings)
    first_line: dict[str, int] = {}
    for entry in project.entries:
        if first_line.setdefault(entry.id, entry.line) != entry.line:
            message = f"{entry.id} is already defined on line {first_line[entry.id]}"
            findings.error("duplicate-id", entry.path, entry.line, message, "give it a new number")
        for name in VOCABULARY[entry.path]:
            _check_term(entry.path, entry.label(name), findings)


def _check_term(path: str, label: Label | None, findings: Findings) -> None:
    if label is None:
        return
    choices = VOCABULARY[path][label.name]
    terms = set(map(as_term, choices))
    if term_of(label) in terms:
        return
    if is_placeholder(label.value) or set(map(as_term, re.split("[/|]", label.value))) == terms:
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
    if label is None or (needed := _NEEDED_SECTION.get(term_of(label))) is None:
        return
    targets = (link.target for link in find_links(entry.sections, known))
    if any(target.kind != "entry" or target.key[0] in "EXF" for target in targets):
        return
    prose = [
        *(
            line.text
            for section in sections_named(entry.sections, needed)
            for line in section.prose
        ),
        *(each.value for name in (needed, "evidence") if (each := entry.label(name))),
    ]
    if all(is_no_evidence(without_bullet(text)) for text in prose):
        message = f"{entry.id} is {term_of(label)}, but has no evidence"
        hint = f'cite a ledger entry or a task under "{needed.capitalize()}", or set it to OPEN'
        findings.error("no-evidence", entry.path, label.line, message, hint)


def is_no_evidence(text: str) -> bool:
    return says_nothing(text) or is_placeholder(text) or _NONE_YET.fullmatch(text) is not None
