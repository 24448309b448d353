"""Version 0.2.0 listed stored files under `withheld`. They are shown as stored all the same."""

from harness.contract.plain_data import revive
from harness.contract.record import RunRecord
from harness.delivery.outbox import files_text
from harness.delivery.pull_request import evidence_request
from tests.contract.test_record import SMALLEST

STORED = [
    {"path": "model.pt", "reason": "it is stored as ART-TASK-1-0a"},
    {"path": "…", "reason": "7 more are not listed"},
]


def released_record(withheld):
    artifact = {"artifact_id": "ART-TASK-1-0a", "path": "model.pt", "sha256": None, "size_bytes": 1}
    return revive(SMALLEST | {"artifacts": [artifact], "withheld": withheld}, RunRecord)


def test_a_stored_file_raises_no_alarm_in_the_pull_request():
    body = evidence_request(released_record(STORED), "", "", []).body

    assert "Stored as artifacts" in body
    assert "Withheld" not in body and "Not everything" not in body


def test_a_file_that_was_withheld_beside_it_is_still_shown():
    record = released_record([{"path": "scratch.txt", "reason": "it is new"}, *STORED])

    assert [each.path for each in record.left_on_worker] == ["scratch.txt"]
    assert "`scratch.txt`: it is new" in files_text(record)
