"""What `publish` refuses, warns of and says about predictions."""

import json

import pytest

from harness.contract.inbox import parse_inbox
from harness.contract.problems import Findings
from tests.support.files import INBOX, TRIGGER, inbox_text, trigger_text, write_files
from tests.support.predictions import HOLDS, HYPOTHESES, predicting, with_hypotheses

TRIAL = ["--trial", 'echo "$kernel $c $seed accuracy"', "--param", "kernel=linear,rbf"]
TRIAL += ["--param", "c=0.1,1"]
SOUND = [*TRIAL, "--seeds", "3", "--gate", "true"]
GOOD = "H1: accuracy[kernel=rbf, c=1] > accuracy[kernel=linear, c=1.0] + 0.01"


@pytest.fixture
def lab(lab):
    with_hypotheses(lab)
    return lab


def test_what_cannot_be_decided_is_refused_with_its_line_and_the_nearest_name(lab):
    slips = {
        "H9: accuracy[kernel=rbf, c=1] > 0": ("H9 is not in HYPOTHESES.md", "H1, H2, H3"),
        "H1: accuracy[kernel=rfb, c=1] > 0": ('kernel is never "rfb"', "linear, rbf"),
        "H1: accuracy[kernel=linaer, c=1] > 0": ("matches no arm", "did you mean linear?"),
        "H1: accuracy[kernal=rbf, c=1] > 0": ("no parameter", "did you mean kernel?"),
        "H1: accuracy[kernel=rbf, c=2] > 0": ("matches no arm", "the nearest is 1"),
        "H1: accuracy[kernel=rbf] > 0": ("matches 2 arms", "kernel=rbf,c=0.1"),
        "H1: accuracy > 0": ("names no arm", "accuracy[kernel=linear, c=0.1]"),
        "H1: accuracy[rbf] > 0": ("no parameter's name", "accuracy[kernel=linear, c=0.1]"),
        "H1: a[kernel=rbf, c=1] > a[c=1.0, kernel=rbf]": ("the same arm", "another arm"),
        "H1: accuracy[kernel=rbf, c=1] = 0.9": ("never be shown to be equal", "+- 0.005"),
        "H1: accuracy[kernel=rbf, c=1] > 90%": ("at character 35", "is 0.01"),
    }
    for text, expected in slips.items():
        done = lab.harness(
            "publish", "Which?", *SOUND, "--predict", GOOD, "--predict", text, code=2
        )

        assert all(each in done.said for each in (text, *expected)), done.said
    lab.assert_unspent()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([*TRIAL, "--seeds", "3"], "no gate"),
        ([*TRIAL, "--seeds", "2", "--gate", "true"], "fewer than 3 seeds"),
        ([*TRIAL, "--param", "seed=1,2,3", "--gate", "true"], "chooses its seeds"),
        ([*TRIAL, "--param", "seed=7", "--exact", "--gate", "true"], "chooses its seeds"),
    ],
)
def test_a_design_that_could_mislead_is_refused(lab, flags, complaint):
    assert complaint in lab.harness("publish", "Which?", *flags, "--predict", GOOD, code=2).said


def test_a_worker_refuses_the_same_in_a_task_that_was_pushed_by_hand(lab):
    lab.publish("TASK-1", **predicting(HOLDS, "H9: score[k=1] > 0"))
    line = (lab.root / INBOX).read_text().split("\n").index("H9: score[k=1] > 0") + 1

    assert f"{INBOX}:{line}: in " in lab.run_worker(code=2).said
    assert f"{INBOX}:{line}: " in lab.harness("validate", code=None).said
    lab.assert_unspent()


def test_a_metric_that_nothing_mentions_gets_a_warning(lab):
    def said(metric):
        predict = ["--predict", GOOD.replace("accuracy", metric)]
        return lab.harness("publish", "Which?", *SOUND, *predict, "--dry-run").said

    assert "did you mean accuracy?" in said("acuracy")
    assert "warning" not in said("accuracy")
    assert "It is test 1 of H1, decided by a 95% interval." in said("accuracy")


def test_flags_a_spec_and_an_inbox_by_hand_publish_the_same_exact_prediction(lab):
    spec = "objective: Small?\ncommand: 'true'\ngate: echo loss\nexact: true\n"
    spec += "predictions:\n  - H1: loss < 0.3\n"
    inbox = inbox_text("", "true", "echo loss", {"Exact": "Yes"}, predictions=["H1: loss < 0.3"])
    write_files(lab.folder, {"task.yaml": spec, "inbox.md": inbox.replace("\n", "\r\n")})
    flags = ["Small?", "--command", "true", "--gate", "echo loss", "--predict", "H1: loss < 0.3"]

    for way in ([*flags, "--exact"], ["../task.yaml"], ["--inbox", "../inbox.md"]):
        done = json.loads(lab.harness("publish", *way, "--dry-run", "--json").stdout)

        assert "```predict\nH1: loss < 0.3\n```" in done["inbox"]
        assert json.loads(done["trigger"])["schema_version"] == 2
        assert (done["attempts"], done["is_exact"], done["warnings"]) == ({"H1": 1}, True, [])
    assert "Exact, but no prediction" in lab.harness("publish", *flags[:5], "--exact", code=2).said
    assert "or --exact, if nothing in it is random" in lab.harness("publish", *flags, code=2).said


def test_under_version_1_a_prediction_is_prose_and_a_warning_says_so(lab):
    inbox = inbox_text("TASK-1", "true", "true", {"Exact": "match"}, predictions=["It works"])
    lab.push({INBOX: inbox, TRIGGER: trigger_text("TASK-1"), HYPOTHESES: "# HYPOTHESES\n"})

    assert "none will be decided" in lab.harness("validate").said
    lab.run_worker()

    assert "predictions" not in lab.record()


@pytest.mark.parametrize(
    "stray",
    [
        "## Prediction\n\n```predict\nH2: a > 1\n```",
        "## Predictions\n\n- `H2: a[k=1] > 1`",
        "**Predict:** H2: a - b > 1",
        None,
    ],
)
def test_a_prediction_that_would_be_taken_for_prose_gets_a_warning(stray):
    inbox = inbox_text("TASK-1", predictions=["H1: a > 1"])
    findings = Findings()

    parse_inbox(f"{inbox}\nH1: a > 1\n\nH1: we hope for > 1.\n\n{stray}\n", INBOX, findings, 2)

    assert [each.code for each in findings.problems] == (["not-predicted"] if stray else [])
