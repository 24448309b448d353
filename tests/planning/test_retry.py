"""What a retry is called, what it counts against, and what it runs."""

import pytest

from harness.contract.problems import HarnessError
from harness.planning.spec import parse_request
from tests.support.files import INBOX


@pytest.fixture
def spend(plan):
    def spend(task_id, **options):
        plan("publish", parse_request({"task_id": task_id, "commands": "true", **options}))
        plan("cancel", task_id)

    return spend


def test_an_id_that_looks_like_a_retrys_is_a_task_of_its_own(plan, spend):
    spend("TRAIN", autonomy="HUMAN_REVIEW_REQUIRED")
    spend("TRAIN-R50", failure_budget=2)
    spend("TRAIN-R1")

    for expected in ("TRAIN-R50-R1", "TRAIN-R50-R2"):
        assert plan("repair", "TRAIN-R50").task_id == expected
        plan("cancel", expected)
    with pytest.raises(HarnessError, match="repair 3 passes the failure_budget of TRAIN-R50, 2"):
        plan("repair", "TRAIN-R50")
    assert plan("retry", "TRAIN-R50-R1", parse_request({"autonomy": "AUTO_CONTINUE"})).task_id == (
        "TRAIN-R50-R3"
    )
    assert plan("retry", "TRAIN").task_id == "TRAIN-R2"


def test_a_repair_without_its_retry_line_still_has_a_budget(spend):
    spend("NET-R50", autonomy="AUTO_REPAIR")
    spend("FIT")

    with pytest.raises(HarnessError, match="repair 1 passes the failure_budget of FIT, 0"):
        spend("FIT-R1", autonomy="AUTO_REPAIR")


def test_a_plain_retry_starts_afresh_on_the_code_of_today(lab, plan):
    lab.push({"go.sh": "echo old >> reports/out; false"})
    lab.run_task("sh go.sh", "true", code=1)
    plan("retry", "TASK-1", resume=True, note="Use less memory.")
    plan("cancel", "TASK-1-R1")
    lab.pull()
    lab.commit({"go.sh": "echo fixed >> reports/out"})
    with pytest.raises(HarnessError, match="commits that origin lacks"):
        plan("retry", "TASK-1-R1")
    lab.git("push", "--quiet")

    done = plan("retry", "TASK-1-R1")
    lab.run_worker()

    record = lab.record("TASK-1-R2")
    assert (record["continues"], record["commits"]["task"]) == (None, done.commit)
    assert lab.delivered("reports/out", "TASK-1-R2") == "fixed"
    assert "Use less memory." in lab.show("main", INBOX)
