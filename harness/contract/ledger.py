"""`.harness/completed.json`: every task ID claimed in ledger mode."""

import functools

from harness.contract import paths
from harness.contract.documents import JsonDocument, parse_document
from harness.contract.ids import task_key
from harness.contract.json_edits import with_items
from harness.contract.problems import Findings
from harness.contract.text import read_text
from harness.contract.trees import Tree

IDS_KEY = "completed_task_ids"


class Ledger:
    def __init__(self, document: JsonDocument, saved: bytes) -> None:
        self.document = document
        self._saved = saved
        self.task_ids: list[str] = [each.strip() for each in document.data[IDS_KEY]]

    @functools.cached_property
    def keys(self) -> frozenset[str]:
        return frozenset(map(task_key, self.task_ids))

    def with_task(self, task_id: str) -> bytes:
        return with_items(self._saved, IDS_KEY, [task_id])


def read_ledger(tree: Tree, findings: Findings) -> Ledger | None:
    errors_before = findings.error_count
    text = read_text(tree, paths.LEDGER, findings)
    if text is None:
        return None
    document = parse_document(text, paths.LEDGER, "completed", findings)
    if document is None or findings.error_count != errors_before:
        return None
    return Ledger(document, tree.read(paths.LEDGER) or b"")
