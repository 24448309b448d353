"""What a worker checks of a task with trials before it claims it."""

import pytest

from harness.contract.inbox import parse_inbox
from harness.contract.problems import Findings
from harness.contract.trees import DiskTree
from harness.dispatch.programs import calls_in
from harness.engines.agents import prompt_for
from harness.engines.assignment import read_assignment
from harness.run.sources import text_of_task
from tests.support.files import INBOX, TRIGGER, inbox_text, trigger_text, write_files


def test_a_trial_alone_needs_no_engine_whatever_the_policy_and_the_worker_prefer(lab):
    lab.set_policy(default="claude", allowed=["claude"])

    done = lab.harness("try", "--trial", "true", "--dry-run", HARNESS_COMMAND_JSON='["absent"]')

    assert "The task would start" in done.said


@pytest.mark.parametrize(
    ("trial", "cause"),
    [
        ("echo 'open", "the Trial block of HARNESS_INBOX.md"),
        ("no-such-program", 'the Trial block runs "no-such-program"'),
        ("sh absent.sh", "the Trial block runs absent.sh"),
    ],
)
def test_a_trial_that_cannot_start_spends_no_id(lab, trial, cause):
    inbox = inbox_text("T", None, trial=trial)
    lab.push({INBOX: inbox, TRIGGER: trigger_text("T", schema_version=2)})

    assert cause in lab.run_worker(code=None).stderr
    lab.assert_unspent()


@pytest.mark.parametrize("commands", ["echo true > made.sh", None])
def test_an_engine_may_yet_write_the_trial_s_script(commands):
    (call,) = calls_in(commands, None, is_sandboxed=True, trial="sh made.sh")

    assert (call.block, call.command.is_first) == ("Trial", False)


def test_a_gate_may_use_what_an_unsandboxed_trial_installs():
    calls = calls_in("", "scorer", is_sandboxed=False, trial="pip install scorer")

    assert [call.program for call in calls] == ["pip"]


def test_the_scripts_of_a_trial_are_searched_for_sources(tmp_path):
    write_files(tmp_path, {"fit.sh": "cat data/a.csv"})
    inbox = parse_inbox(inbox_text("T", trial="sh fit.sh"), INBOX, Findings(), 2)

    assert "data/a.csv" in text_of_task(inbox, DiskTree(tmp_path))


@pytest.mark.parametrize("version", [1, 2])
def test_an_agent_is_told_of_the_trials_that_follow_it(tmp_path, monkeypatch, version):
    inbox = inbox_text("T", labels={"Seeds": 3}, trial="true", parameters={"k": ["a", "b"]})
    trigger = trigger_text("T", schema_version=version)
    write_files(tmp_path, {INBOX: inbox, TRIGGER: trigger, ".git/HEAD": ""})
    monkeypatch.setenv("HARNESS_INBOX_PATH", str(tmp_path / INBOX))
    monkeypatch.setenv("HARNESS_COST_LIMIT_USD", "1")
    monkeypatch.setenv("HARNESS_WALL_SECONDS", "60")

    prompt = prompt_for(read_assignment())

    for told in ("Trial block 6 times", '- $k: "a", "b"', "- $seed: "):
        assert (told in prompt) == (version == 2)
