"""`harness log` of a sweep, and of one of its trials."""

import json

import pytest

from harness.contract.problems import HarnessError
from harness.planning.trial_log import NumberedTrial, choose_trial
from tests.support.lab import held
from tests.support.sweeps import sweep

SAYS = 'echo "k is $k in $HARNESS_TASK_ID"'
TRIALS = [
    NumberedTrial(1, {"c": "0.10"}, 12, None, {}),
    NumberedTrial(2, {"c": "1"}, 12, None, {}),
    NumberedTrial(3, {"c": "0.10"}, 7, None, {}),
]


def test_a_trial_is_read_while_it_runs_once_delivered_and_from_the_task_that_kept_it(lab):
    then = f"{SAYS}; [ $k != 1 ] || [ $HARNESS_TASK_ID != A ]; if [ $k = 3 ]; then {held()}; fi"
    lab.publish("A", **sweep(then, k=(1, 2, 3, 4), seeds=1))
    assert "no log on this machine" in lab.harness("log", "A", "--trial", 1, code=2).said
    worker = lab.start_engine()

    def log(task_id, which):
        return lab.harness("log", task_id, "--trial", which).stdout

    listing = lab.harness("log", "a").stdout
    assert "1 of 4 trials failed:\n  1  k=1, seed=" in listing
    assert listing.endswith("`harness log A --trial 1`\n")
    assert "  FAIL: " in log("A", 1) and "k is 1 in A" in log("A", 1)
    assert "it has no result yet\n=== trial ===\nk is 3 in A\n" in log("A", "k=3")
    assert "it has not started" in log("A", 4)

    (lab.outside / "go").touch()
    worker.wait(60)
    assert "1 of 4 trials failed:\n  1  k=1, seed=" in lab.harness("log", "A").stdout
    found = json.loads(lab.harness("log", "A", "--trial", 2, "--json").stdout)
    assert (found["trial"]["outcome"], found["trial"]["metrics"]) == ("PASS", {"score": 2})
    assert found["log"] == "=== trial ===\nk is 2 in A\n"

    for said in (worker.log.read_text(), lab.harness("status").stdout):
        assert "--continue` runs only the trials that did not pass, on the same code" in said

    lab.publish("B", **sweep(then, k=(4, 1), seeds=1, Continues="A"))
    lab.run_worker()
    assert "it ran in A\n" in log("B", 1) and log("B", 1).endswith("k is 4 in A\n")
    assert log("B", 2).endswith("k is 1 in B\n")


def test_a_trial_needs_a_task_that_has_some(lab):
    lab.run_task(gate="true", task_id="A")

    assert "A has no trials" in lab.harness("log", "A", "--trial", 1, code=2).said
    assert "needs the ID" in lab.harness("log", "--trial", 1, code=2).said
    assert "--trial" not in lab.harness("log", "A").said


def test_the_withheld_files_of_a_sweep_with_no_engine_are_found_and_cleaned(lab):
    lab.run_task(
        **sweep('ln -s /nowhere "$HARNESS_TRIAL_DIR/link"', seeds=1), task_id="A", code=None
    )
    assert "Its workspace is still in" in lab.harness("log", "A").stdout

    assert "Deleted 1 workspace" in lab.harness("clean", "A").stdout

    assert not list(lab.state.rglob("sweep"))
    assert "PASS" in lab.harness("log", "A", "--trial", 1).stdout


@pytest.mark.parametrize(("which", "number"), [(" 03 ", 3), ("c=1.0", 2), ("C=.1, seed=7", 3)])
def test_a_trial_is_chosen_by_its_number_or_its_settings(which, number):
    assert choose_trial("A", TRIALS, which).number == number


@pytest.mark.parametrize(
    ("which", "said"),
    [
        ("0", "from 1 to 3"),
        ("-1", "from 1 to 3"),
        ("4", "from 1 to 3"),
        ("", "is empty"),
        ("c=0.1", "matches 2 trials"),
        ("seed=8", "the nearest is 7"),
        ("k=1", "no parameter"),
    ],
)
def test_a_choice_that_names_no_single_trial_says_so(which, said):
    with pytest.raises(HarnessError) as raised:
        choose_trial("A", TRIALS, which)

    assert said in f"{raised.value.message} {raised.value.hint}"
