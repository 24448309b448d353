"""The ten safety properties, one test each."""

import pytest

from tests.support.files import INBOX, POLICY, TEMPLATE, TRIGGER, trigger_text
from tests.support.lab import passing


def test_1_only_the_trigger_on_the_base_branch_starts_a_run(lab):
    files = lab.task_files("TASK-1")
    lab.push({INBOX: files[INBOX], "code.py": ""})
    lab.git("switch", "--quiet", "-c", "feature")
    lab.commit(files)
    lab.git("push", "--quiet", "origin", "feature")

    assert lab.run_worker().said == "Nothing to run.\n"

    lab.assert_unspent()


def test_2_nothing_runs_without_a_claim_and_nothing_is_replayed(lab):
    lab.publish("TASK-1", **passing())
    refusal = lab.hook("pre-receive", "exit 1")
    lab.run_worker(code=2)
    assert lab.launches == []

    refusal.unlink()
    lab.run_worker()
    lab.run_worker(cwd=lab.clone("rerun"), HARNESS_STATE_DIR=str(lab.folder / "another-runner"))

    assert lab.launches == ["TASK-1"]


def test_3_results_and_their_merge_start_nothing(lab):
    lab.run_task(**passing())
    lab.publish("TASK-2", **passing(), depends_on="TASK-1")
    lab.merge("TASK-1")

    lab.run_worker(code=2)

    assert lab.launches == ["TASK-1"]


def test_4_a_retry_needs_a_new_id(lab):
    lab.run_task("false", code=1)
    lab.publish("TASK-1", **passing())

    assert "harness retry TASK-1" in lab.run_worker(code=2).said
    assert lab.launches == ["TASK-1"]


def test_5_a_task_for_human_review_never_starts_by_itself(lab):
    lab.publish("TASK-1", autonomy="HUMAN_REVIEW_REQUIRED")

    assert "harness approve TASK-1" in lab.run_worker(code=0).said
    lab.assert_unspent()


def test_6_an_engine_cannot_publish_its_next_task(lab):
    lab.push({"next.json": trigger_text("NEXT")})
    publish = f"cp next.json {TRIGGER}; sed -i s/TASK-1/NEXT/ {INBOX}; git commit -qam next"
    assert lab.run_task(**passing(publish), code=1)["outcome"] == "FAIL"
    lab.merge("TASK-1")

    lab.run_worker()

    assert lab.launches == ["TASK-1"]


def test_7_evidence_reaches_the_base_only_through_review(lab):
    lab.set_policy(allow_direct=True)

    lab.run_task(**passing())

    assert lab.remote_git("diff", "--name-only", "main~", "main") == ".harness/completed.json"


def test_8_no_file_is_staged_blindly(lab):
    lab.run_task(**passing("echo private > notes.txt"))

    assert "notes.txt" not in lab.files()


def test_9_large_files_stay_out_of_git(lab):
    record = lab.run_task(**passing("head -c 10000001 /dev/zero > reports/big; git add -A"))

    assert "reports/big" not in lab.files()
    assert record["artifacts"][0]["size_bytes"] == 10_000_001


@pytest.mark.parametrize("when", ["at the publishing commit", "at the tip"])
def test_10_nothing_runs_until_the_limits_are_set(lab, when):
    unset = {POLICY: (TEMPLATE / POLICY).read_text()}
    lab.push(lab.task_files("TASK-1") | (unset if when != "at the tip" else {}))
    lab.push(unset) if when == "at the tip" else lab.set_policy()

    assert "is not set" in lab.run_worker(code=2).said
    lab.assert_unspent()
