"""Drafts a rejection's entry in `FAILURES.md`."""

from collections.abc import Sequence

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.record import RunRecord
from harness.contract.state import Entry
from harness.contract.trees import Tree
from harness.review.editing import (
    StateFile,
    as_quoted_value,
    changed_files,
    encodable,
    entry_text,
    opening_no_comment,
)
from harness.review.entries import entries_about
from harness.system.escaping import quoted


@frozen
class Objection:
    """The reviewer's own words."""

    reason: str
    ruled_out: bool = False  # The whole approach, and not only this run.

    @property
    def quotation(self) -> str:
        return quoted(encodable(self.reason))


@frozen
class FailureDraft:
    failure_id: str
    files: dict[str, bytes]  # Empty if the entry says all of it already.


def record_rejection(
    tree: Tree, record: RunRecord, objection: Objection, task_ids: Sequence[str]
) -> FailureDraft:
    """Each different reason gets an entry of its own. `task_ids` are the runs that fall."""
    failures = StateFile(tree, paths.FAILURES)
    quotation = opening_no_comment(objection.quotation)
    for entry in entries_about(record.task_id, failures, "F"):
        if _quotation_in(entry) == quotation:
            if objection.ruled_out:
                failures.set_word(entry.id, "Status", "RULED_OUT")
            return FailureDraft(entry.id, changed_files(failures))

    labels = {
        "Status": "RULED_OUT" if objection.ruled_out else "FAILED",
        "Tasks": ", ".join(task_ids),
        "Review": f"rejected; the run itself was {record.label}",
    }
    title = f"Rejected: {as_quoted_value(record.title or record.task_id)}"
    failure_id = failures.add_entry("F", entry_text(title, labels, quotation), part=(), level=2)
    return FailureDraft(failure_id, changed_files(failures))


def _quotation_in(entry: Entry) -> str:
    lines = (line.text.rstrip() for line in entry.sections[0].prose)
    return "\n".join(line for line in lines if line.startswith(">"))
