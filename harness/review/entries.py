"""What the entries of canonical state say about a run, and how a section takes one more line."""

from collections.abc import Sequence

from harness.contract.evidence import runs_named_by
from harness.contract.links import Target
from harness.contract.markdown import Section, without_bullet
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


def entries_about(task_id: str, file: StateFile, prefix: str) -> list[Entry]:
    task = Target.of("task", task_id)
    of_that_kind = [entry for entry in file.entries if entry.id[0] == prefix]
    return [entry for entry in of_that_kind if task in runs_named_by(entry, {task})]


def add_to_section(file: StateFile, part: Sequence[Section], text: str) -> None:
    """At its end; or in place of "None yet", if that is all that the section says."""
    prose = part[0].prose
    if len(prose) == 1 and file.line(prose[0].number) == prose[0].text:
        words = without_bullet(prose[0].text)
        if is_no_evidence(words) and not is_placeholder(words):
            file.replace(prose[0].number, text)
            return
    file.append_to(part, text)
