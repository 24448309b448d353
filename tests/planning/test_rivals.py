"""Every planner's verb is safe to repeat and to race: the loser is told, and a success is true."""

import json

import pytest

from harness.contract.problems import HarnessError
from harness.planning.spec import parse_request
from harness.repository.remote import Answer, Push, Remote
from tests.support.files import INBOX, TRIGGER, inbox_text

PROPOSALS = "refs/heads/harness-task/"


def task(commands="true", task_id="EXP", **options):
    return parse_request({"objective": "A", "commands": commands, "task_id": task_id, **options})


def proposals(lab):
    return [ref.removeprefix(PROPOSALS)[:-8] for ref in lab.refs if ref.startswith(PROPOSALS)]


def test_replacing_a_different_version_is_said_and_repeating_one_is_not(lab, plan):
    first = plan("publish", task("echo A", autonomy="HUMAN_REVIEW_REQUIRED"))
    assert plan("publish_again", "EXP").warnings == ()
    approved = plan("approve", "EXP")
    assert (first.replaces, approved.replaces, approved.warnings) == (None, None, ())

    said = lab.harness("publish", "A", "--id", "EXP", "--command", "echo B", "--json").stdout

    assert json.loads(said)["replaces"] == approved.commit
    assert 'replaces the waiting EXP, "A", which Test published' in json.loads(said)["warnings"][0]
    assert plan("publish", task("echo B", failure_budget=1)).replaces


def test_the_same_task_under_a_second_id_is_pointed_out(plan):
    assert plan("publish", task(task_id="")).warnings == ()

    assert "TASK-001 is the same task" in plan("publish", task(task_id="")).warnings[0]


def test_a_publish_or_an_approval_that_loses_a_race_replaces_nothing(lab, plan, before_the_push):
    def rival(commands):
        return lambda: plan("publish", task(commands, autonomy="HUMAN_REVIEW_REQUIRED"))

    before_the_push(rival("echo winner"))
    with pytest.raises(HarnessError, match="someone else published EXP"):
        plan("publish", task("echo loser"))
    assert "echo winner" in lab.show("main", INBOX)

    before_the_push(rival("echo unread"))
    with pytest.raises(HarnessError, match="someone else published EXP"):
        plan("approve", "EXP")
    assert [each.state for each in plan("status").tasks] == ["held"]


def test_a_correction_that_a_claim_overtook_is_no_success(lab, plan, before_the_push):
    lab.set_policy(claim="ref")
    plan("publish", task("echo first"))
    before_the_push(lambda: plan("cancel", "EXP"))

    with pytest.raises(HarnessError, match="earlier version of EXP was cancelled first"):
        plan("publish", task("echo second"))


def test_of_two_retries_one_is_published(plan, before_the_push):
    plan("publish", task())
    plan("cancel", "EXP")
    before_the_push(lambda: plan("retry", "EXP"))
    with pytest.raises(HarnessError, match="the retry EXP-R1 has not finished"):
        plan("retry", "EXP")

    plan("cancel", "EXP-R1")
    before_the_push(lambda: plan("cancel", plan("retry", "EXP").task_id))
    with pytest.raises(HarnessError, match="someone else published EXP-R2"):
        plan("retry", "EXP")


def test_on_a_protected_base_no_verb_proposes_twice(lab, github, plan, before_the_push):
    lab.set_policy(claim="ref")
    plan("publish", task())
    plan("cancel", "EXP")
    lab.protect_base()

    before_the_push(lambda: plan("retry", "EXP"), PROPOSALS)
    raced, repeated = plan("retry", "EXP"), plan("retry", "EXP")
    assert raced.url == repeated.url == github.pulls[0]["html_url"]
    assert "EXP-R1 was already proposed" in raced.warnings[0]
    assert repeated.warnings[0].endswith("nothing new was pushed")
    with pytest.raises(HarnessError, match="proposed in the branch harness-task/EXP-R1"):
        plan("cancel", "EXP-R1")

    before_the_push(lambda: plan("publish", task("echo winner", "NEW")), PROPOSALS)
    with pytest.raises(HarnessError, match="someone else published NEW"):
        plan("publish", task("echo loser", "NEW"))
    before_the_push(lambda: plan("publish", task("echo 1", "")), PROPOSALS)
    plan("publish", task("echo 2", ""))
    assert proposals(lab) == ["EXP-R1", "NEW", "TASK-001", "TASK-002"]

    github.pulls[0]["state"] = "closed"
    assert plan("retry", "EXP", note="Anew.").warnings == ()


def test_a_push_that_may_have_landed_is_not_called_a_plain_failure(lab, plan, monkeypatch):
    push = Remote.push

    def cut_off(remote, *updates):
        push(remote, *updates)
        lab.remote.rename(lab.folder / "away")
        return Push(Answer.UNCLEAR, "the connection broke")

    monkeypatch.setattr(Remote, "push", cut_off)
    with pytest.raises(HarnessError) as raised:
        plan("publish", task())

    assert "the push may have landed" in raised.value.hint


def test_a_pushed_draft_is_not_replaced_in_silence(lab, plan):
    lab.push({INBOX: inbox_text("LATER", objective="Half an idea")})

    assert 'never published, "Half an idea"' in plan("publish", task()).warnings[0]

    lab.push({TRIGGER: "{"})
    with pytest.raises(HarnessError, match="broken JSON"):
        plan("publish", task())


def test_a_proposal_that_can_no_longer_be_merged_is_made_anew(plan):
    first = plan("publish", task(), as_pr=True)
    assert plan("publish", task(), as_pr=True).branch == first.branch
    plan("publish", task("echo other", "OTHER"))

    anew = plan("publish", task(), as_pr=True)

    assert anew.branch != first.branch and first.branch in anew.warnings[0]
