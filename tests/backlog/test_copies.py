"""A copy of a project's remote that lacks refs/harness/*."""

import json
import shlex

import pytest

from harness.state.receipts import receipt_in
from tests.support.files import TRIGGER
from tests.support.lab import held, passing
from tests.support.moves import REFSPECS, bring_the_refs, full_status, move, publish, squash


@pytest.mark.parametrize(
    ("named", "task_id", "own"),
    [
        ("task-1-0123abcd", "TASK-1", True),
        ("task-1-0123abcd", "TASK-2", False),
        ("task-1-r1-0123abcd", "TASK-1", False),
        ("task-1-mine", "TASK-1", False),
        (None, "TASK-1", False),
    ],
)
def test_a_receipt_counts_only_for_the_task_that_it_names(named, task_id, own):
    trigger = json.dumps(
        {"harness_receipt": named, "notes": '"harness_receipt": "task-1-00000000"'}
    )

    assert receipt_in(trigger.encode(), task_id) == (named if own else "")


def test_a_copy_runs_nothing_until_its_refs_arrive_and_then_only_what_waited(lab):
    lab.set_policy(claim="ref")
    publish(lab, "RAN")
    lab.run_worker()
    publish(lab, "CANCELLED")
    lab.harness("cancel", "CANCELLED")
    publish(lab, "WAITING")
    old = move(lab, "base only")

    said = lab.run_worker().said
    status = full_status(lab)

    assert lab.launches == ["RAN"]
    assert "warning: this project was moved or copied" in said
    assert shlex.join(REFSPECS) in status["moved"]["hint"]
    assert status["states"] == dict.fromkeys(["RAN", "CANCELLED", "WAITING"], "doubtful")
    assert "--again" not in said and "retry" not in said
    assert "may have run" in lab.harness("retry", "RAN", code=2).said
    assert "may have run" in lab.harness("publish", code=2).said

    bring_the_refs(lab, old)

    assert "moved" not in lab.run_worker().said
    assert lab.launches == ["RAN", "WAITING"]
    assert lab.status() == {"RAN": "in review", "CANCELLED": "cancelled", "WAITING": "in review"}
    assert [ref for ref in lab.refs if "/queued/" in ref or "harness-claimed" in ref] == []


def test_with_the_old_remote_gone_each_doubtful_task_is_settled_by_name(lab):
    lab.set_policy(claim="ref")
    publish(lab, "A")
    publish(lab, "B")
    lab.publish("BY-HAND", **passing())
    move(lab, "bare")

    assert "may have run" in lab.harness("cancel", "A").said
    assert "warning: B may have run" in lab.harness("publish", "--again", "B").said
    lab.publish("LATER", **passing())
    lab.run_worker()

    assert lab.launches == ["B", "LATER"]
    status = full_status(lab)
    assert "moved" not in status
    assert status["states"]["BY-HAND"] == "doubtful"
    assert "may have run" in status["tasks"]["A"]["reason"]
    assert status["tasks"]["A"]["hint"] == ""


def test_a_copy_of_a_project_that_only_publishes_by_hand_is_noticed_by_its_witness(lab):
    lab.set_policy(claim="ref")
    for name in ("A", "B"):
        lab.publish(name, **passing())
        lab.harness("cancel", name)
    assert [ref for ref in lab.refs if "claimed" in ref] == ["refs/heads/harness-claimed/a"]
    move(lab, "bare")

    assert "B: doubtful" in lab.run_worker().said
    assert lab.launches == []


def test_a_deleted_claim_frees_no_id_and_a_withdrawal_invites_no_second_run(lab):
    lab.set_policy(claim="ref")
    publish(lab, "A")
    lab.harness("cancel", "A")
    lab.remote_git("update-ref", "-d", "refs/harness/claims/a")
    assert "A: doubtful" in lab.run_worker().said

    lab.revert("harness: publish A")

    task = full_status(lab)["tasks"]["A"]
    assert task["state"] == "withdrawn"
    assert "may have run" in task["reason"] and "--again" not in task["hint"]


def test_an_id_that_only_the_ledger_shows_is_retried_only_once_it_is_given_up(lab):
    publish(lab, "A")
    lab.harness("cancel", "A")
    lab.publish("BY-HAND", **passing())
    move(lab, "bare")

    assert "may have run" in lab.harness("retry", "A", code=2).said
    lab.harness("cancel", "A")
    lab.harness("retry", "A")
    lab.run_worker()

    assert lab.launches == ["BY-HAND", "A"]
    assert lab.ledger == ["A", "BY-HAND", "A-R1"]


@pytest.mark.parametrize("publisher", [publish, lambda lab, name: lab.publish(name, **passing())])
def test_a_template_copy_of_a_used_project_does_not_refuse_its_last_task(lab, publisher):
    publisher(lab, "A")
    lab.harness("cancel", "A")
    move(lab, "base only")
    squash(lab)

    assert "retry" not in lab.run_worker(code=0).said


def test_hand_edits_reverts_and_dry_runs_raise_no_alarm(lab):
    lab.set_policy(claim="ref")
    publish(lab, "A")
    lab.harness("publish", "--again", "A")
    lab.revert("harness: publish A")
    receipt = json.loads((lab.root / TRIGGER).read_text())["harness_receipt"]
    lab.publish("B", **passing(), harness_receipt=receipt)
    shown = json.loads(publish(lab, "C", "--dry-run", "--json").stdout)
    lab.push({TRIGGER: shown["trigger"], "HARNESS_INBOX.md": shown["inbox"]})

    status = full_status(lab)

    assert "moved" not in status
    assert status["states"] == dict.fromkeys("ABC", "queued")


def test_an_edit_to_a_finished_tasks_trigger_and_a_folder_of_notes_raise_no_alarm(lab):
    publish(lab, "A")
    lab.run_worker()
    lab.pull()
    trigger = json.loads((lab.root / TRIGGER).read_text()) | {"notes": "It ran well."}
    lab.push({TRIGGER: json.dumps(trigger), "provenance/runs/notes/README.md": "Ours.\n"})

    assert "moved" not in lab.harness("status").said


def test_a_move_with_all_refs_raises_no_alarm_and_its_interrupted_run_is_recovered(lab):
    lab.publish("A", **passing("echo begun > reports/out; " + held()))
    worker = lab.start_engine()
    publish(lab, "B")
    worker.kill()
    worker.wait()
    move(lab, "mirror")

    said = lab.run_worker().said
    assert "A was interrupted on this machine" in said and "moved" not in said
    assert lab.status() == {"A": "interrupted", "B": "in review"}

    assert "A: it began under another address" in lab.recover().said

    assert lab.delivered("reports/out", "A") == "begun"
    assert lab.launches == ["A", "B"]


def test_a_shallow_remote_is_named_and_works_once_it_is_whole(lab):
    publish(lab, "A")
    publish(lab, "B")
    old = lab.remote
    lab.remote = lab.clone("shallow.git", "--bare", "--depth=1")
    lab.git("remote", "set-url", "origin", str(lab.remote))

    assert "origin is a shallow copy" in lab.run_worker(code=2).said

    lab.remote_git("fetch", "--quiet", "--unshallow", str(old), "refs/*:refs/*")
    assert lab.status() == {"A": "queued", "B": "queued"}
