"""Each way to ask for a sweep."""

import json

import pytest

from harness.contract.inbox import parse_inbox
from harness.contract.problems import Findings, HarnessError
from harness.contract.sweep import Parameter
from harness.contract.trees import DiskTree
from harness.planning.own_copy import require_copy_runs_experiments
from harness.planning.spec import parse_request, read_spec
from harness.planning.trial_warnings import (
    likely_slips,
    split_values,
    unread_variables,
    unset_variables,
)
from harness.scaffold import packing
from tests.support.files import INBOX, TRIGGER, inbox_text, write_files
from tests.support.needs import ROOT

SCHEMA = "harness/contract/schemas/task.schema.json"
TYPED = (Parameter("lr", ("1e-3", "0.10", "007")), Parameter("k", ("no", "a,b")))
FLAGS = ["lr=1e-3, 0.10,007", r"k=no,a\,b"]


def version(done):
    return json.loads(done.trigger)["schema_version"]


def read(text):
    return parse_inbox(text, INBOX, Findings(), 2)


def test_values_stay_as_typed_through_flags_again_and_retry(lab, plan):
    flags = ["--param", FLAGS[0], "--param", FLAGS[1], "--seeds", 2, "--id", "T"]

    said = lab.harness("publish", "--trial", "echo $lr $k $seed", *flags).said
    again = plan("publish_again", "T", parse_request({"seeds": "3"}))
    plan("cancel", "T")
    retried = plan("retry", "T")
    plain = plan("publish", parse_request({"commands": "true"}))

    assert "It has 12 trials (6 arms, 2 seeds)." in said and "warning" not in said
    for done in (again, retried):
        assert (read(done.inbox).parameters, done.trials, version(done)) == (TYPED, 18, 2)
    assert (plain.trials, version(plain)) == (0, 1)


@pytest.mark.parametrize(
    "spec",
    [
        'parameters:\n  lr: [1e-3, 0.10, 007]\n  k:\n  - no\n  - "a,b"',
        '{"parameters": {"lr": [1e-3, 0.10, "007"], "k": ["no", "a,b"]}}',
        f"parameters:\n- {FLAGS[0]}\n- {FLAGS[1]}",
    ],
)
def test_values_stay_as_typed_in_a_spec(tmp_path, spec):
    (tmp_path / "task.yaml").write_text(spec)

    assert read_spec(tmp_path / "task.yaml").parameters == TYPED


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("parameters:\n  k: a,b", ":2: k may be one value or several"),
        ("parameters:\n  k: {a: b}", ":2: this is nested"),
        ("gate: [[a]]", ":1: this is nested"),
        ("seeds: [42]", ":1: seeds is how many to draw"),
    ],
)
def test_a_spec_that_could_be_misread_is_refused(tmp_path, spec, cause):
    (tmp_path / "task.yaml").write_text(spec)

    with pytest.raises(HarnessError, match=cause):
        read_spec(tmp_path / "task.yaml")


def test_an_inbox_by_hand_gets_version_2_only_if_it_clearly_asks_for_trials(lab, plan):
    def publish(changes=None, **parts):
        file = lab.folder / "inbox.md"
        file.write_text(inbox_text("T", **parts))
        done = plan("publish_inbox", file, parse_request(changes or {}), dry_run=True)
        assert changes or done.inbox == file.read_text()
        return version(done), done.trials, "taken for prose" in str(done.warnings)

    seeds = {"Seeds": 5}
    assert publish(labels=seeds) == (1, 0, False)
    assert publish(labels=seeds, trial="date") == (1, 0, True)
    assert publish({"parallel": "2"}, labels=seeds, trial="date") == (2, 5, False)
    assert publish(labels=seeds, trial="echo $seed") == (2, 5, False)
    assert publish(labels=seeds, trial="date", commands=None) == (2, 5, False)
    assert publish(trial="date > $HARNESS_TRIAL_DIR/now") == (2, 1, False)
    assert publish(trial="echo $k", parameters={"k": [1, 2]}) == (2, 2, False)


@pytest.mark.parametrize(
    ("written", "slip"), [("## Trial", "## Trials"), ("```sh\necho $k", "```\necho $k")]
)
def test_a_sweep_by_hand_whose_trial_is_not_found_gets_a_warning(lab, plan, written, slip):
    text = inbox_text("T", labels={"Seeds": 5}, trial="echo $k", parameters={"k": [1, 2]})
    file = lab.folder / "inbox.md"
    file.write_text(text.replace(written, slip))

    done = plan("publish_inbox", file, parse_request({}), dry_run=True)

    assert version(done) == 1 and "no trial will run" in str(done.warnings)


def test_curly_quotes_around_a_value_get_a_warning(lab, plan):
    request = parse_request({"trial": "echo $k", "parameters": ["k=a“b”c,“rbf”"]})

    [warning] = plan("publish", request, dry_run=True).warnings

    assert "“rbf”" in warning and "curly quotes" in warning


def test_an_edited_sweep_keeps_version_2_until_its_trials_are_gone(lab, plan):
    plan("publish", parse_request({"trial": "date", "task_id": "T"}))

    write_files(lab.root, {INBOX: inbox_text("NEXT", None, trial="date -u")})
    assert version(plan("publish_inbox", dry_run=True)) == 2
    write_files(lab.root, {INBOX: inbox_text("T")})
    assert version(plan("publish_inbox", dry_run=True)) == 1


def test_the_retry_of_a_version_1_task_keeps_its_prose(lab, plan):
    lab.publish("T", labels={"Seeds": 5}, trial="echo $seed", schema_version=1)
    plan("cancel", "T")

    done = plan("retry", "T")

    assert (version(done), done.trials, done.warnings) == (1, 0, ())
    assert "**Seeds:** 5" in done.inbox and "echo $seed" in done.inbox


def old_schema():
    return (ROOT / SCHEMA).read_bytes().replace(b'"maximum": 2', b'"maximum": 1')


def test_trials_wait_for_an_upgrade_of_the_project_s_own_harness(lab, plan):
    lab.push({SCHEMA: old_schema()})
    before = lab.show("main", TRIGGER)

    with pytest.raises(HarnessError) as refusal:
        plan("publish", parse_request({"trial": "true"}))

    assert "`harness upgrade`" in refusal.value.hint and lab.show("main", TRIGGER) == before
    assert plan("publish", parse_request({"commands": "true"})).commit


def test_a_packed_copy_is_judged_by_what_its_archive_holds(tmp_path):
    entry_points = dict.fromkeys(packing.ENTRY_POINTS, b"")
    write_files(tmp_path, packing.pack(entry_points | {SCHEMA: (ROOT / SCHEMA).read_bytes()}))
    require_copy_runs_experiments(DiskTree(tmp_path))

    write_files(tmp_path, packing.pack(entry_points | {SCHEMA: old_schema()}))
    with pytest.raises(HarnessError, match="cannot run trials"):
        require_copy_runs_experiments(DiskTree(tmp_path))


@pytest.mark.parametrize(
    ("trial", "unread"),
    [
        ('fit "$k" ${seed}', None),
        ("echo $((1 + k * seed))", None),
        ("python train.py $seed", None),
        ("python train.py", "$seed"),
        ("fit --k 3 $kernel $seed", "$k"),
        ("true", "$k, $seed"),
    ],
)
def test_a_variable_that_no_script_reads_gets_a_warning(tmp_path, trial, unread):
    write_files(tmp_path, {"train.py": 'os.environ["k"]'})
    inbox = read(inbox_text("T", labels={"Seeds": 2}, trial=trial, parameters={"k": [1, 2]}))

    warnings = "".join(unread_variables(inbox, DiskTree(tmp_path)))

    assert f"mentions {unread}, so" in warnings if unread else not warnings


def test_a_value_that_a_comma_cut_in_two_gets_a_warning():
    def warnings(flag):
        return list(split_values(parse_request({"parameters": flag})))

    assert '"[1"' in warnings("shape=[1,2]")[0]
    assert warnings('layers="64,64",128')
    assert warnings(r"shape=[1\,2]") == []


def test_publishing_foresees_what_would_stop_or_waste_a_trial(plan):
    request = parse_request({"trial": "sh absent.sh", "parameters": "k=1,2"})

    warnings = str(plan("publish", request, dry_run=True).warnings)

    assert "the Trial block runs absent.sh" in warnings and "mentions $k" in warnings


@pytest.mark.parametrize(
    ("flag", "advice"),
    [
        ("lr=0.05 0.1", "commas"),
        ("lr=0.1;0.2", "commas"),
        ("lr=1..5", "range"),
        ("lr=0.1,0.2,wd=0,1", "if wd is another parameter"),
        ("seeds=1,2,3", "--seeds"),
        ("override=a=1,b=2", None),
        ("text=two words,../up,1.5,--depth=2", None),
    ],
)
def test_a_likely_slip_in_a_parameter_gets_a_warning(flag, advice):
    warnings = "".join(likely_slips(parse_request({"parameters": flag})))

    assert advice in warnings if advice else not warnings


@pytest.mark.parametrize(
    ("trial", "is_unset"),
    [
        ("train --model=$model", True),
        ("train model=$model", True),
        ("echo \"it's ${model}\" 'x'", True),
        ("echo $k $seed $HOME $data ${model:-a} \\$model # $model", False),
        ("model=a; echo $model", False),
        ("for model in a b; do echo $model; done", False),
        ("awk '{print $model}'", False),
        (". ./settings.sh; echo $model", False),
    ],
)
def test_a_variable_that_nothing_sets_gets_a_warning(trial, is_unset):
    request = parse_request({"trial": trial, "parameters": "k=1,2"})

    warnings = "".join(unset_variables(request, "export data=/data"))

    assert "uses $model, which" in warnings if is_unset else not warnings
