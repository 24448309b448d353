"""What the entries of canonical state say about a run, and how a section takes one more line."""

import re
from collections.abc import Sequence

from harness.contract.links import Target, find_links
from harness.contract.markdown import Section, without_bullet
from harness.contract.outcome import Outcome
from harness.contract.state import Entry
from harness.contract.text import is_placeholder
from harness.contract.validator.memory import is_no_evidence
from harness.review.editing import StateFile

# Where a hypothesis of each status cites the evidence for that verdict.
EVIDENCE_HEADINGS = {
    "SUPPORTED": "Evidence for",
    "WEAKENED": "Evidence against",
    "REJECTED": "Evidence against",
}

_RUN_LABELS = ("task", "tasks", "pointer")
_MEASUREMENT = re.compile(rf"({'|'.join(Outcome)})( \(unverified\))?: ")


def entries_about(task_id: str, file: StateFile, prefix: str) -> list[Entry]:
    """Those that name the run as theirs. One that merely mentions it is about something else."""
    task = Target.of("task", task_id)
    found = []
    for entry in file.entries:
        lines = {label.line for label in entry.sections[0].labels if label.name in _RUN_LABELS}
        links = find_links(entry.sections, {task}, all_evidence=True)
        if entry.id[0] == prefix and any(
            link.target == task and link.line in lines for link in links
        ):
            found.append(entry)
    return found


def finding_of(entry: Entry) -> str:
    """Empty if the reviewer gave none, and the label holds only what the run measured."""
    finding = entry.value("finding")
    if _MEASUREMENT.match(finding) and not entry.label("measured"):
        return ""
    return finding


def add_to_section(file: StateFile, part: Sequence[Section], text: str) -> None:
    """At its end; or in place of "None yet", if that is all that the section says."""
    prose = part[0].prose
    if len(prose) == 1 and file.line(prose[0].number) == prose[0].text:
        words = without_bullet(prose[0].text)
        if is_no_evidence(words) and not is_placeholder(words):
            file.replace(prose[0].number, text)
            return
    file.append_to(part, text)
