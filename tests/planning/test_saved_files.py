"""The verbs, on an inbox and a trigger as people really save them."""

import json
import re

import pytest

from harness.planning.spec import parse_request
from tests.support.files import INBOX, TRIGGER, inbox_text, trigger_text, write_files

MINE = (
    "\ufeff# Mine\r\n\r\n- Task ID: none <!-- any -->\r\nEngine: script\n"
    "Autonomy: HUMAN_REVIEW_REQUIRED <!-- costly -->\r\n\r\n## Objective\r\n\r\nCafé  \r\n\r\n"
    "## Commands\r\n```sh\r\ntrue\r\n```"
)


def pushed(lab, path):
    lab.pull()
    return (lab.root / path).read_bytes()


def keys(lab):
    data = json.loads(pushed(lab, TRIGGER))
    return {key: data[key] for key in ("ticket", "team") if key in data}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_every_verb_keeps_the_bytes_that_it_does_not_mean(lab, plan, encoding):
    trigger = "\ufeff" + trigger_text(None, status="IDLE", autonomy="HUMAN_REVIEW_REQUIRED", v=0)
    trigger = trigger.replace('"v": 0', '"v":1.10').replace("\n  ", "\r\n\t")
    write_files(lab.root, {INBOX: MINE.encode(encoding), TRIGGER: trigger.encode(encoding)})

    assert plan("publish_inbox").warnings == ()
    plan("publish", parse_request({"objective": "Another", "commands": "true"}))
    plan("publish_again", "TASK-001")
    expected = MINE.replace("none", "TASK-001")
    assert pushed(lab, INBOX) == expected.encode(encoding)

    plan("approve", "TASK-001")
    expected = expected.replace("HUMAN_REVIEW_REQUIRED", "AUTO_CONTINUE")
    assert pushed(lab, INBOX) == expected.encode(encoding)

    plan("cancel", "TASK-001")
    plan("retry", "TASK-001")
    expected = expected.replace("001 <!-- any -->", "001-R1 <!-- any -->\r\n**Retry of:** TASK-001")
    assert pushed(lab, INBOX).startswith(expected.encode(encoding))
    assert re.match('\ufeff{\r\n\t.*\r\n\t"v":1.10,', pushed(lab, TRIGGER).decode(encoding), re.S)
    assert [each.state for each in plan("status").tasks] == ["queued", "cancelled", "queued"]


def test_each_task_keeps_its_own_keys_through_every_verb(lab, plan):
    lab.publish("ONE", ticket=1, failure_budget=1)
    lab.publish("HELD", ticket=2, autonomy="HUMAN_REVIEW_REQUIRED")
    lab.publish("LAST", ticket=3, team="us")

    assert 'without "team"' in plan("publish_again", "ONE").warnings[0]
    assert keys(lab) == {"ticket": 1}
    write_files(lab.root, {INBOX: inbox_text("HELD", "echo corrected")})
    assert plan("publish_inbox").held and keys(lab) == {"ticket": 2}
    plan("cancel", "ONE")
    plan("repair", "ONE")
    assert keys(lab) == {"ticket": 1}
    plan("approve", "HELD")
    assert keys(lab) == {"ticket": 2}
    plan("publish", parse_request({"task_id": "LAST", "commands": "true"}))
    assert keys(lab) == {"ticket": 3, "team": "us"}

    write_files(lab.root, {INBOX: inbox_text("LAST"), TRIGGER: trigger_text("LAST", ticket=4)})
    plan("publish_inbox")
    assert keys(lab) == {"ticket": 4}


def test_carriage_returns_that_git_added_stay_in_the_checkout(lab, plan):
    lab.git("config", "core.autocrlf", "true")
    saved = inbox_text("MINE").replace("\n", "\r\n").encode()
    write_files(lab.root, {INBOX: saved})

    assert plan("publish_inbox").warnings == ()

    assert lab.remote_git("cat-file", "-s", f"main:{INBOX}") == str(len(inbox_text("MINE")))
    assert ((lab.root / INBOX).read_bytes(), lab.git("status", "--short")) == (saved, "")


def test_catching_up_overwrites_neither_a_later_save_nor_an_ignored_file(
    lab, plan, before_the_push
):
    later = inbox_text("MINE", objective="Saved during the push")
    write_files(lab.root, {INBOX: inbox_text("MINE")})
    before_the_push(lambda: write_files(lab.root, {INBOX: later}))

    assert "left as it is" in plan("publish_inbox").warnings[0]
    assert (lab.root / INBOX).read_text() == later

    lab.git("checkout", "--quiet", INBOX)
    other = lab.clone("other")
    lab.commit({"notes.txt": "theirs"}, cwd=other)
    lab.git("push", "--quiet", cwd=other)
    write_files(lab.root, {".git/info/exclude": "notes.txt\n", "notes.txt": "mine"})

    assert "left as it is" in plan("publish_again", "MINE").warnings[0]
    assert (lab.root / "notes.txt").read_text() == "mine"
