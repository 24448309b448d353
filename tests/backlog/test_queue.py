import json
import time

import pytest

from tests.support.files import INBOX, TRIGGER, inbox_text, trigger_text
from tests.support.lab import passing

IDLE = {TRIGGER: trigger_text(None, status="IDLE")}


def displace_by_pull(lab, *steps):
    """Someone with an older clone and a commit of their own pulls, merges and pushes."""
    other = lab.clone("other")
    lab.commit({"notes.txt": "mine"}, cwd=other)
    for step in steps:
        step()
    lab.git("pull", "--quiet", "--no-rebase", "--no-edit", cwd=other)
    lab.git("push", "--quiet", cwd=other)


def test_three_tasks_published_first_all_run_in_order_each_with_its_own_inbox(lab):
    for name in ("B", "C", "A"):
        lab.publish(
            name, **passing(f'echo {name} > reports/out; cp "$HARNESS_INBOX_PATH" reports/')
        )

    lab.run_worker()

    assert lab.launches == lab.ledger == ["B", "C", "A"]
    for name in "ABC":
        assert lab.delivered("reports/out", name) == name
        assert f"**Task ID:** {name}" in lab.delivered(f"reports/{INBOX}", name)


def test_a_task_runs_at_its_publishing_commit(lab):
    lab.push({"value.txt": "old"})
    lab.publish("TASK-1", **passing("cp value.txt reports/"))
    lab.push({"value.txt": "new"})

    lab.run_worker()

    assert lab.delivered("reports/value.txt") == "old"


def test_the_latest_version_of_an_id_wins(lab):
    lab.publish("TASK-1", **passing("echo first > reports/out"))
    lab.publish("TASK-1", **passing("echo second > reports/out"))

    lab.run_worker()

    assert lab.launches == ["TASK-1"]
    assert lab.delivered("reports/out") == "second"


@pytest.mark.parametrize(
    "withdrawal",
    [IDLE, {TRIGGER: None}, {TRIGGER: '{"status": "idle",}'}],
    ids=["idle", "deleted", "idle and broken"],
)
def test_idle_withdraws_everything_before_it(lab, withdrawal):
    lab.publish("TASK-1")
    lab.publish("TASK-2")
    lab.push(withdrawal)
    lab.publish("TASK-3", **passing())

    lab.run_worker()

    assert lab.launches == ["TASK-3"]
    assert lab.status() == {"TASK-1": "withdrawn", "TASK-2": "withdrawn", "TASK-3": "in review"}


def test_a_revert_withdraws_only_what_came_after(lab):
    lab.publish("TASK-1", **passing())
    lab.publish("TASK-2")
    lab.revert("Publish TASK-2")

    lab.run_worker()

    assert lab.launches == ["TASK-1"]


def test_reverting_a_withdrawal_revives_nothing_until_it_is_published_again(lab):
    lab.publish("TASK-1", **passing())
    lab.push(IDLE, "Withdraw")
    lab.revert("Withdraw")

    assert "publish --again TASK-1" in lab.run_worker().said
    lab.assert_unspent()

    lab.harness("publish", "--again", "TASK-1")
    lab.run_worker()
    assert lab.launches == ["TASK-1"]


def test_reverting_to_a_task_that_ran_is_no_refusal(lab):
    lab.run_task(**passing())
    lab.publish("TASK-2")
    lab.revert("Publish TASK-2")

    lab.run_worker(code=0)

    assert lab.launches == ["TASK-1"]


@pytest.mark.parametrize("seen_before", [False, True])
def test_tasks_displaced_by_a_pull_are_stranded(lab, seen_before):
    steps = [lambda name=name: lab.publish(name, **passing()) for name in ("T1", "T2", "T3")]
    displace_by_pull(lab, *steps, *([lab.status] if seen_before else []))

    said = lab.run_worker().said

    assert lab.launches == ["T3"]
    assert "T1: stranded" in said
    assert lab.status() == {"T1": "stranded", "T2": "stranded", "T3": "in review"}
    lab.harness("publish", "--again", "T1")
    lab.run_worker()
    assert lab.launches == ["T3", "T1"]


@pytest.mark.parametrize("how", ["idle", "revert"])
def test_a_withdrawal_displaced_by_a_pull_still_holds(lab, how):
    lab.publish("T1")
    withdraw = (lambda: lab.push(IDLE)) if how == "idle" else (lambda: lab.revert("Publish T1"))
    displace_by_pull(lab, withdraw, lambda: lab.publish("T2", **passing()))

    lab.run_worker()

    assert lab.launches == ["T2"]


def test_a_draft_that_a_merged_pull_request_passed_through_never_runs(lab):
    lab.git("switch", "--quiet", "-c", "proposal")
    lab.commit(lab.task_files("DRAFT"))
    lab.commit(lab.task_files("FINAL", **passing()))
    lab.git("switch", "--quiet", "main")
    lab.git("merge", "--quiet", "--no-ff", "--no-edit", "proposal")
    lab.git("push", "--quiet")

    lab.run_worker()

    assert lab.status() == {"DRAFT": "stranded", "FINAL": "in review"}


def test_an_idle_on_a_side_line_cannot_withdraw_what_its_author_never_saw(lab):
    lab.git("switch", "--quiet", "-c", "side")
    lab.commit({TRIGGER: trigger_text(None, status="IDLE", notes="tidied")})
    lab.git("switch", "--quiet", "main")
    lab.publish("TASK-1", **passing())
    lab.git("merge", "--quiet", "--no-edit", "-X", "ours", "side")
    lab.git("push", "--quiet")

    lab.run_worker()

    assert lab.launches == ["TASK-1"]


@pytest.mark.parametrize("then", ["nothing", "undone", "next task"])
def test_a_task_whose_inbox_was_edited_runs_neither_text(lab, then):
    lab.publish("TASK-1")
    lab.push({INBOX: lab.task_files("TASK-1", "echo corrected")[INBOX]}, "Correct it")
    if then == "undone":
        lab.revert("Correct it")
    if then == "next task":
        lab.publish("TASK-2", **passing())

    said = lab.run_worker(code=0 if then == "next task" else 2).said

    assert "its inbox was edited" in said
    assert "TASK-1" not in lab.launches


def test_the_corrected_inbox_runs_once_it_is_published(lab):
    lab.publish("TASK-1")
    lab.push({INBOX: lab.task_files("TASK-1", **passing("echo new > reports/out"))[INBOX]})

    lab.harness("publish")
    lab.run_worker()

    assert lab.delivered("reports/out") == "new"


def test_saving_the_inbox_with_other_line_ends_is_no_edit(lab):
    lab.publish("TASK-1", **passing())
    lab.push({INBOX: (lab.root / INBOX).read_text().replace("\n", "\r\n")})

    lab.run_worker()

    assert lab.launches == ["TASK-1"]


def test_writing_the_next_inbox_first_leaves_a_queued_task_alone(lab):
    lab.publish("TASK-1", **passing())
    lab.push({INBOX: inbox_text("TASK-2")})

    lab.run_worker()

    assert lab.launches == ["TASK-1"]


def test_merging_evidence_never_launches_a_task_that_depends_on_it(lab):
    lab.run_task("false", code=1)
    lab.publish("TASK-2", **passing(), depends_on="TASK-1")
    lab.merge("TASK-1")

    assert "not merged when this was published" in lab.run_worker(code=2).said

    lab.harness("publish", "--again", "TASK-2")
    lab.run_worker()
    assert lab.launches == ["TASK-1", "TASK-2"]


def test_a_ledger_entry_from_before_the_harness_is_spent_and_satisfies_a_dependency(lab):
    lab.publish("OLD")
    lab.push(
        {
            ".harness/completed.json": json.dumps(
                {"schema_version": 1, "completed_task_ids": ["OLD"]}
            )
        }
    )
    lab.run_worker(code=0)
    lab.publish("NEW", **passing(), depends_on=["old"])

    lab.run_worker()

    assert lab.launches == ["NEW"]


def test_age_counts_from_the_publishing_commit(lab):
    eight_days_ago = f"{int(time.time()) - 8 * 86_400} +0000"
    lab.push(lab.task_files("OLD"), GIT_COMMITTER_DATE=eight_days_ago)
    lab.publish("NEW", **passing(), issued_at="1999-01-01T00:00:00Z")

    assert "OLD: expired" in lab.run_worker().said
    assert lab.launches == ["NEW"]


def test_only_the_newest_refusal_turns_the_worker_red(lab):
    lab.publish("BAD", labels={"Engine": "scrip"})
    assert "error: BAD was not started" in lab.run_worker(code=2).said

    lab.publish("GOOD", **passing())

    assert "warning: BAD was not started" in lab.run_worker(code=0).said


@pytest.mark.parametrize("first_has_run", [True, False])
def test_an_id_in_another_letter_case_is_refused(lab, first_has_run):
    lab.publish("TASK-7", **passing())
    if first_has_run:
        lab.run_worker()
    lab.publish("task-7")

    assert "task-7 was not started" in lab.run_worker(code=2).said
    assert lab.launches == ["TASK-7"]


def test_pausing_holds_the_queue_and_only_the_tip_counts(lab):
    lab.publish("TASK-1", **passing())
    lab.set_policy(paused=True)
    lab.publish("TASK-2", **passing())

    assert "paused" in lab.run_worker(code=0).said
    assert lab.status() == {"TASK-1": "held", "TASK-2": "held"}

    lab.set_policy(paused=False)
    lab.run_worker()
    assert lab.launches == ["TASK-1", "TASK-2"]


@pytest.mark.parametrize(("before", "after"), [(30, 90), (90, 30)])
def test_the_stricter_of_the_two_policies_wins(lab, before, after):
    lab.set_policy(wall_seconds=before)
    lab.publish("TASK-1", **passing(), labels={"Wall seconds": "9999"})
    lab.set_policy(wall_seconds=after)

    lab.run_worker()

    assert lab.record()["limits"]["wall_seconds"] == 30


def test_a_damaged_history_cache_is_rebuilt(lab):
    lab.publish("TASK-1", **passing())
    lab.status()
    (cache,) = lab.state.glob("projects/*/index/history")
    cache.write_text("[1, 2")

    lab.run_worker()

    assert lab.launches == ["TASK-1"]
