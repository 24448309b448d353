import json

import pytest

from tests.support.faults import flaky_git
from tests.support.files import INBOX, POLICY, TEMPLATE, TRIGGER, inbox_text, write_files
from tests.support.lab import HARNESS, passing

TASK = ["Count things", "--command", "echo 1 > reports/out", "--gate", "test -s reports/out"]
SPEC = """\
Objective: |
  Count things.
  Then stop.
id: 1.10
commands:
  - echo no > reports/out
  - echo yes >> reports/out
gate: test -s reports/out
outputs: [reports/]
Wall-Seconds: 30
depends_on: null
"""


def test_flags_become_one_commit_with_inbox_and_trigger(lab):
    lab.harness("publish", *TASK, "--frozen", "docs", "--cost-usd", "1.5")

    assert lab.remote_git("show", "--name-only", "--format=", "main").split() == [TRIGGER, INBOX]
    assert "$schema" in json.loads(lab.show("main", TRIGGER))
    assert lab.git("status", "--short", "--branch") == "## main...origin/main"
    lab.run_worker()
    record = lab.record("TASK-001")
    assert (record["title"], record["frozen"], record["limits"]["cost_usd"]) == (
        "Count things",
        ["docs"],
        1.5,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_spec_reads_as_it_was_typed(lab, encoding):
    (lab.outside / "task.yaml").write_bytes(SPEC.replace("\n", "\r\n").encode(encoding))

    lab.harness("publish", lab.outside / "task.yaml", "--wall-seconds", "20")
    lab.run_worker()

    assert lab.delivered("reports/out", "1.10") == "no\nyes"
    assert lab.record("1.10")["limits"]["wall_seconds"] == 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("objective: a\ngaet: b", 'task.yaml:2: "gaet" is not a key\n  hint: did you mean gate?'),
        ("objective: a\nobjective: b", "task.yaml:2: objective is given twice"),
        ("objective: a: b", "task.yaml:1: broken YAML"),
        ("commands:\n  - echo a: b", "task.yaml:2: this is nested"),
        ("objective: " + "[" * 5000, "this is nested"),
        ("- a list", "keys and values"),
        ("", "keys and values"),
        ("gate: 'true'", "no objective"),
    ],
)
def test_a_bad_spec_is_named_by_line(lab, text, cause):
    (lab.outside / "task.yaml").write_text(text)

    assert cause in lab.harness("publish", "--spec", lab.outside / "task.yaml", code=2).stderr


def test_the_templates_inbox_edited_by_hand_is_given_the_next_id(lab):
    lab.run_task(**passing(), task_id="TASK-007")
    edited = (
        (TEMPLATE / INBOX).read_text().replace("## Gate", "```sh\ntouch reports/x\n```\n## Gate")
    )
    write_files(lab.root, {INBOX: "\ufeff" + edited.replace("\n", "\r\n"), "notes.txt": "mine"})

    assert "uncommitted changes to notes.txt" in lab.harness("publish").stderr

    assert lab.git("status", "--short") == "?? notes.txt"
    lab.run_worker(code=1)
    assert "reports/x" in lab.files("TASK-008")


def test_a_trigger_edited_along_with_the_inbox_is_honoured(lab):
    write_files(lab.root, lab.task_files("MINE", autonomy="HUMAN_REVIEW_REQUIRED"))

    lab.harness("publish")

    assert (lab.status(), lab.git("status", "--short")) == ({"MINE": "held"}, "")


def test_a_dry_run_shows_both_files_and_changes_nothing(lab):
    before = lab.remote_git("rev-parse", "main")

    shown = json.loads(lab.harness("publish", *TASK, "--dry-run", "--json").stdout)

    assert "**Task ID:** TASK-001" in shown["inbox"] and '"READY"' in shown["trigger"]
    assert (lab.remote_git("rev-parse", "main"), lab.git("status", "--short")) == (before, "")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "holds no task"),
        (["An objective alone", "--engine", "script"], "no commands"),
        ([*TASK, "--id", "a..b"], '".."'),
        ([*TASK, "--id", "x.lock"], '".lock"'),
        ([*TASK, "--engine", "scirpt"], "did you mean script?"),
        ([*TASK, "--autonomy", "sometimes"], "must be one of AUTO_CONTINUE"),
        ([*TASK, "--failure-budget", "two"], "a whole number"),
        ([*TASK, "--hypothesis", "H1"], "not in HYPOTHESES.md"),
        ([*TASK, "--depends-on", "TASK-9"], "no merged record"),
        ([*TASK, "--command", "fi"], "syntax error"),
        ([*TASK, "--notes", "ghp_" + "a" * 36], "looks like a secret"),
        ([*TASK, "--again", "TASK-1"], "two ways"),
        (["--spec", "none.yaml"], "cannot read none.yaml"),
        (["--again", "TASK-9"], "there is no task"),
    ],
)
def test_a_bad_task_is_not_pushed(lab, arguments, cause):
    done = lab.harness("publish", *arguments, "--json", code=2)

    assert cause in done.stderr and json.loads(done.stdout)["error"]["hint"]
    assert lab.remote_git("rev-list", "--count", "main") == "1"


def test_unset_limits_are_named(lab):
    lab.push({POLICY: (TEMPLATE / POLICY).read_text()})

    said = lab.harness("publish", *TASK, code=2).stderr

    assert "wall_seconds is not set" in said and "cost_usd is not set" in said


def test_a_task_is_not_published_ahead_of_its_code(lab):
    lab.commit({"experiments/run.py": ""})

    assert "git push" in lab.harness("publish", *TASK, code=2).stderr


def test_a_spent_id_left_in_the_inbox_is_refused_with_the_next_one(lab):
    lab.run_task(**passing())
    write_files(lab.root, {INBOX: inbox_text("TASK-1", "echo new")})

    assert "--id TASK-002" in lab.harness("publish", code=2).stderr

    lab.harness("publish", "--id", "TASK-002")


def test_planners_who_publish_together_each_get_an_id(lab):
    clones = [lab.clone(f"planner-{number}") for number in range(4)]

    planners = [lab.start([*HARNESS, "publish", *TASK], cwd=clone) for clone in clones]

    assert [planner.wait() for planner in planners] == [0] * 4
    assert lab.status() == {f"TASK-00{number}": "queued" for number in range(1, 5)}


def test_a_publish_whose_reply_is_lost_happens_once(lab):
    lost = 'if [[ " $* " == *" push "* ]]; then "$GIT" "$@" >/dev/null 2>&1; exit 128; fi'

    lab.harness("publish", *TASK, **flaky_git(lab, lost))

    assert lab.status() == {"TASK-001": "queued"}


def test_on_a_protected_base_a_task_is_published_through_a_pull_request(lab, github):
    lab.set_policy(claim="ref")
    protection = lab.protect_base()

    assert "Proposed TASK-001" in lab.harness("publish", *TASK).stdout
    assert "TASK-002" in lab.harness("publish", *TASK, "--dry-run").stdout
    assert "Nothing to run" in lab.run_worker().said

    protection.unlink()
    lab.pull()
    lab.git("merge", "--quiet", "--no-ff", "--no-edit", f"origin/{github.pulls[0]['head']['ref']}")
    lab.git("push", "--quiet")
    lab.protect_base()
    lab.run_worker()
    assert [pull["title"][:16] for pull in github.pulls] == ["Publish TASK-001", "TASK-001: PASS —"]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({TRIGGER: "{"}, "broken JSON"),
        ({INBOX: inbox_text("OTHER")}, "the inbox is for OTHER"),
        (
            {INBOX: inbox_text("MINE", labels={"Autonomy decision": "AUTO_CONTINUE"})},
            "in task.json",
        ),
    ],
)
def test_a_hand_edited_trigger_is_never_silently_overruled(lab, files, cause):
    write_files(lab.root, lab.task_files("MINE", autonomy="HUMAN_REVIEW_REQUIRED") | files)

    assert cause in lab.harness("publish", code=2).stderr


def test_overwriting_a_waiting_task_is_pointed_out(lab):
    lab.harness("publish", *TASK)
    write_files(lab.root, {INBOX: inbox_text("TASK-001", objective="Something else")})

    assert 'replaces the waiting TASK-001, "Count things"' in lab.harness("publish").stderr
