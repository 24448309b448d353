import json
import re
import time

import pytest

from tests.support.files import OUTBOX
from tests.support.github_fake import LOST_REPLY, TOKEN
from tests.support.lab import passing

ACCOUNT = f"printf '## Summary\\n\\nIt went well.\\n' >> {OUTBOX}"
METRICS = """echo '{"accuracy": 0.91}' > "$HARNESS_METRICS_PATH" """


def test_the_pull_request_leads_with_what_was_measured(lab, github):
    summary = lab.folder / "summary.md"
    lab.environment["GITHUB_STEP_SUMMARY"] = str(summary)

    lab.run_task(f"echo 1 > reports/out; touch stray; echo >> DECISIONS.md; {ACCOUNT}", METRICS)

    (pull,) = github.pulls
    assert (pull["title"], pull["draft"]) == ("TASK-1: PASS — Find something out", False)
    assert (pull["head"]["ref"], pull["base"]["ref"]) == ("harness/TASK-1", "main")
    order = ["TASK-1: PASS", "`stray`", "canonical state", "`accuracy`: 0.91", "It went well."]
    places = [
        pull["body"].index(text) for text in [*order, "`reports/out`", "Reviewer's checklist"]
    ]
    assert places == sorted(places)
    assert pull["body"].count("- [ ] ") == 6
    assert [(s["sha"], s["state"]) for s in github.statuses] == [(pull["head"]["sha"], "success")]
    assert pull["html_url"] in lab.said and "`accuracy`: 0.91" in summary.read_text()
    assert lab.status() == {"TASK-1": "in review"}


@pytest.mark.parametrize("drafts", [True, False])
def test_anything_but_pass_is_a_draft_where_there_are_drafts(lab, github, drafts):
    github.allows_drafts = drafts

    lab.run_task("false", code=1)

    assert [(pull["title"][:12], pull["draft"]) for pull in github.pulls] == [
        ("TASK-1: FAIL", drafts)
    ]


def test_the_setting_that_every_new_user_misses_is_named_and_any_worker_can_finish(lab, github):
    github.allows_actions_to_open = False
    lab.run_task(**passing(), code=3)
    assert "Allow GitHub Actions to create and approve pull requests" in lab.said
    assert f"{github.clone_url}/compare/main...harness/TASK-1" in lab.said
    assert lab.status() == {"TASK-1": "undelivered"}
    assert "TASK-1: unfinished" in lab.run_worker("--dry-run").said

    github.allows_actions_to_open = True
    lab.recover(HARNESS_STATE_DIR=str(lab.folder / "another-machine"))
    lab.run_worker()

    assert (len(github.pulls), lab.launches) == (1, ["TASK-1"])
    assert "Nothing to run" in lab.run_worker("--dry-run").said


def test_merging_by_hand_settles_a_missing_pull_request(lab, github):
    github.allows_actions_to_open = False
    lab.run_task(**passing(), code=3)
    lab.merge("TASK-1")

    lab.recover(code=0)

    assert not any("pending" in ref for ref in lab.refs)


@pytest.mark.parametrize(
    "mishap",
    [
        LOST_REPLY,
        (502, {"message": "Bad Gateway"}, {}),
        (403, {"message": "You have exceeded a secondary rate limit."}, {"Retry-After": "1"}),
    ],
)
def test_a_passing_fault_ends_in_exactly_one_pull_request(lab, github, mishap):
    github.mishaps = [mishap]

    lab.run_task(**passing())

    assert len(github.pulls) == 1


def test_a_long_rate_limit_is_not_waited_out_or_hammered(lab, github):
    headers = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": int(time.time()) + 3000}
    github.mishaps = [(403, {"message": "API rate limit exceeded"}, headers)] * 2

    lab.run_task(**passing(), code=3)

    assert len(github.mishaps) == 1 and "try again in" in lab.said


def test_a_long_outbox_is_shortened_with_a_link_to_the_whole(lab, github):
    many = "for n in $(seq 300); do touch reports/$(printf 'é%.0s' $(seq 100))$n; done"
    lab.run_task(**passing(f"{many}; seq -f 'é @line %g' 30000 >> {OUTBOX}"))

    body = github.pulls[0]["body"]
    assert f"/provenance/runs/TASK-1/{OUTBOX})" in body and "Shortened" in body
    assert body.count("- [ ] ") == 6
    assert "@line 30000" in lab.delivered(OUTBOX)


def test_text_stays_text_in_the_pull_request_and_the_workflow_log(lab, github):
    text = "::error::x $(touch pwned) ${{ secrets.X }} <script> @all Closes #1 ##[error] ![i](u)"
    lab.push({"text": f"{text}\nfixes https://github.com/a/b/issues/2 &#64;all\r::warning::y\n"})
    commands = f"cat text | tee -a {OUTBOX}; touch 'reports/`@all #1`'"
    lab.harness("publish", text, "--command", commands, "--notes", text, "--gate", "true")

    said = (
        lab.run_worker(GITHUB_ACTIONS="true").said
        + lab.harness("status", GITHUB_ACTIONS="true").said
    )

    (pull,) = github.pulls
    assert not re.search(r"<script|@all|#1|issues/2|&#64|!\[", pull["title"] + pull["body"])
    assert text in pull["body"].replace("\u200b", "")
    assert not re.search(r"(?m)^\s*::|##\[", said)
    assert "pwned" not in str(lab.record("TASK-001")["withheld"])


def test_under_actions_git_uses_the_token_and_nothing_stores_it(lab, github):
    lab.publish("TASK-1", **passing("touch stray; env; cat .git/config"))
    lab.git("remote", "set-url", "origin", github.clone_url)

    said = lab.run_worker("--json", GITHUB_ACTIONS="true")

    assert json.loads(said.stdout)["results"][0]["url"] == github.pulls[0]["html_url"]
    stored = b"".join(path.read_bytes() for path in lab.state.rglob("*") if path.is_file())
    assert TOKEN not in said.said + lab.everything_pushed() + stored.decode(errors="replace")


def test_a_user_who_may_only_read_spends_no_id(lab, github):
    github.settings["permissions"] = {"admin": False, "pull": True, "push": False}
    lab.publish("TASK-1")

    assert "may not write" in lab.run_worker(code=2).said
    lab.assert_unspent()
