"""`.harness/completed.json`: every task ID claimed in ledger mode."""

from harness.contract import paths
from harness.contract.documents import Document, dump_json, parse_document
from harness.contract.ids import task_key
from harness.contract.problems import Findings
from harness.contract.text import read_text
from harness.contract.trees import Tree

IDS_KEY = "completed_task_ids"


class Ledger:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.task_ids: list[str] = [each.strip() for each in document.data[IDS_KEY]]
        self.keys = frozenset(map(task_key, self.task_ids))

    def with_task(self, task_id: str) -> bytes:
        return dump_json(self.document.data | {IDS_KEY: [*self.task_ids, task_id]})


def read_ledger(tree: Tree, findings: Findings) -> Ledger | None:
    errors_before = findings.error_count
    if (text := read_text(tree, paths.LEDGER, findings)) is None:
        return None
    document = parse_document(text, paths.LEDGER, "completed", findings)
    return Ledger(document) if document and findings.error_count == errors_before else None
