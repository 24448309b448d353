"""A squash, a rebase or a force-push of the base branch, while tasks wait."""

import time

from tests.support.files import TRIGGER, trigger_text
from tests.support.lab import passing
from tests.support.moves import fresh_machine, full_status, publish, squash


def test_a_squash_drops_no_task_in_silence(lab):
    for name in "ABC":
        publish(lab, name)
    lab.harness("publish", "--again", "A", "--wall-seconds", "77")
    publish(lab, "LAST")
    squash(lab)
    fresh_machine(lab)

    assert "A: dropped" in lab.run_worker().said
    assert lab.launches == ["LAST"]

    lab.harness("publish", "--again", "A")
    lab.harness("cancel", "B")
    lab.run_worker()
    assert lab.launches == ["LAST", "A"]
    assert lab.record("A")["limits"]["wall_seconds"] == 77
    assert lab.status() == {"A": "in review", "B": "cancelled", "C": "dropped", "LAST": "in review"}

    lab.push({TRIGGER: trigger_text(None, status="IDLE")})
    assert lab.status()["C"] == "withdrawn"


def test_a_task_does_not_run_on_files_that_a_squash_gave_it(lab):
    publish(lab, "A")
    lab.push({"later.txt": "not what A was published with"})
    squash(lab)
    fresh_machine(lab)

    assert "A: dropped" in lab.run_worker().said
    assert lab.launches == []


def test_a_squash_makes_no_task_younger(lab):
    lab.set_policy(task_age_days=0.5)
    publish(lab, "A")
    fresh_machine(lab)

    # A receipt as `publish` would have left it a day ago.
    yesterday = f"{int(time.time()) - 86_400} +0000"
    old = lab.git("commit-tree", "-m", "Publish", "HEAD^{tree}", GIT_COMMITTER_DATE=yesterday)
    (receipt,) = (ref for ref in lab.refs if "/queued/" in ref)
    lab.git("push", "--quiet", "--force", "origin", f"{old}:{receipt}")
    squash(lab)

    assert lab.status() == {"A": "expired"}


def test_a_machine_that_saw_tasks_published_by_hand_names_them_and_keeps_their_age(lab):
    lab.publish("A", **passing())
    long_ago = f"{int(time.time()) - 8 * 86_400} +0000"
    lab.push(lab.task_files("B", **passing()), GIT_COMMITTER_DATE=long_ago)
    lab.status()
    squash(lab)

    assert lab.status() == {"A": "dropped", "B": "expired"}

    lab.harness("publish", "--again", "A")
    lab.run_worker()
    assert lab.launches == ["A"]


def test_a_squashed_pull_request_publishes_its_last_task_and_shows_the_other(lab):
    first, last = (
        publish(lab, name, "--pr").said.split("branch ")[1].split(".")[0] for name in "AB"
    )
    assert lab.status() == {}
    lab.git("fetch", "--quiet")
    lab.git("merge", "--quiet", "--squash", f"origin/{last}")
    lab.commit({"notes.txt": "more than the proposal"})
    lab.git("push", "--quiet", "origin", "main", f":{first}", f":{last}")

    lab.run_worker()

    assert lab.launches == ["B"]
    task = full_status(lab)["tasks"]["A"]
    assert task["state"] == "withdrawn" and "squashed" in task["reason"]


def test_the_queue_of_another_base_branch_is_not_dropped_and_a_renamed_one_is_named(lab):
    lab.git("push", "--quiet", "origin", "main:other")
    publish(lab, "A")
    assert lab.status(HARNESS_BASE_BRANCH="other") == {}

    lab.remote_git("branch", "--move", "main", "trunk")

    assert "renamed, run `harness publish --again A`" in lab.run_worker(code=2).said
    lab.harness("publish", "--again", "A")
    lab.run_worker()
    assert lab.launches == ["A"]


def test_a_real_forge_takes_a_receipt_and_lets_the_claim_delete_it(lab, gitea):
    def receipts():
        return lab.git("ls-remote", "origin", "refs/harness/queued/*")

    publish(lab, "A")
    assert receipts()

    lab.run_worker()

    assert lab.launches == ["A"]
    assert not receipts()


def test_after_a_squash_runs_keep_their_order_and_a_retried_one_names_its_retry(lab):
    lab.run_task(**passing("sleep 1"), task_id="Z")
    lab.run_task(**passing(), task_id="A")
    lab.harness("retry", "Z")
    lab.run_worker()
    squash(lab)

    tasks = full_status(lab)["tasks"]

    assert list(tasks) == ["Z", "A", "Z-R1"]
    assert tasks["Z"]["hint"].endswith("it was retried as Z-R1")
