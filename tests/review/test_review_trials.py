import json

import pytest

from harness.contract.outcome import EndedBy, Outcome, TrialOutcome
from harness.contract.record import EngineRecord, RunRecord, SweepRecord, TrialRecord
from harness.review.trial_checks import validity_questions
from tests.support.sweeps import GATE, sweep

RECORD = "provenance/runs/%s/run.json"


def findings(lab, task_id="TASK-1", code=1):
    return json.loads(lab.harness("review", task_id, "--json", code=code).stdout)["findings"]


def edit_branch(lab, task_id, files):
    lab.git("fetch", "--quiet")
    lab.git("checkout", "--quiet", f"harness/{task_id}")
    lab.commit(files)
    lab.git("push", "--quiet")
    lab.git("checkout", "--quiet", "main")


def rewrite_record(lab, task_id, record):
    """As a worker with a fault would have delivered it."""
    edit_branch(lab, task_id, {RECORD % task_id: json.dumps(record, indent=2)})
    lab.remote_git("update-ref", f"refs/harness/runs/{task_id.lower()}", f"harness/{task_id}")


def questions_about(score, seeds=(1, 2), drawn=True):
    trials = [
        TrialRecord({"a": a, "b": b}, seed, TrialOutcome.PASS, {"score": score(a, b, seed)})
        for seed in seeds
        for a in "12"
        for b in "12"
    ]
    record = RunRecord(
        task_id="A",
        attempt_id="",
        outcome=Outcome.PASS,
        ended_by=EndedBy.EXIT,
        engine=EngineRecord(exit_code=0),
        gate=None,
        withheld=(),
        sweep=SweepRecord(seeds_drawn=drawn),
        trials=tuple(trials),
    )
    return list(validity_questions(record))


def every_setting(a, b, seed):
    return int(f"{a}{b}{seed}")


@pytest.mark.parametrize(
    ("options", "asked"),
    [
        ({"score": every_setting}, []),
        ({"score": lambda a, b, seed: int(a + b)}, ["Changing seed never changes score"]),
        ({"score": lambda a, b, seed: int(a) + seed}, ["Changing b never changes score"]),
        ({"score": lambda a, b, seed: seed * (a + b == "22")}, []),
        ({"score": every_setting, "drawn": False}, ["Its seeds were chosen, and not drawn"]),
        ({"score": every_setting, "seeds": [1]}, ["It has results for one seed"]),
    ],
)
def test_seeds_and_settings_that_prove_little_are_asked_about(options, asked):
    questions = questions_about(**options)

    assert len(questions) == len(asked)
    assert all(map(str.startswith, questions, asked))


def test_a_sound_sweep_has_no_finding_until_its_branch_is_edited(lab):
    record = lab.run_task(**sweep())

    said = lab.harness("review", "TASK-1").said

    assert "no engine ran" in said
    assert "the gate passed for 4 of 4 trials" in said
    assert "the engine" not in said
    edited = ["provenance/runs/TASK-1/trials.csv", record["trials"][0]["folder"] + "/score.json"]
    edit_branch(lab, "TASK-1", dict.fromkeys(edited, "9\n"))
    for path in edited:
        assert any(each.startswith(f"{path} differs from the record") for each in findings(lab))


def test_failed_trials_are_named_and_not_blamed_on_the_gate(lab):
    record = lab.run_task(**sweep("test $k = 1", seeds=7), code=None)

    found = findings(lab)

    assert f"trial 2 (k=2, seed={record['trials'][1]['seed']}) failed: it exited" in found[1]
    assert found[-1].startswith("2 more failed")


def test_an_engine_that_changed_the_gates_script_is_found_in_a_continuation_too(lab):
    lab.push({"reports/score.sh": "exit 1\n"})
    commands = f"echo '{GATE}' > reports/score.sh; echo 1 > reports/data.csv"
    lab.run_task(**sweep(commands=commands, gate="sh reports/score.sh reports/data.csv", seeds=1))
    lab.harness("retry", "TASK-1", "--continue", "--seeds", 2)
    lab.run_worker()

    for task_id in ("TASK-1", "TASK-1-R1"):
        expected = "the gate ran reports/score.sh, which an engine wrote or changed"
        assert findings(lab, task_id) == [expected]


def test_a_record_that_is_not_of_what_was_published_or_kept_is_found(lab):
    first = lab.run_task(**sweep(seeds=1), task_id="A")
    edit_branch(lab, "A", {first["trials"][0]["folder"] + "/score.json": "9\n"})
    lab.harness("retry", "A", "--continue", "--seeds", 2)
    lab.run_worker()
    [found] = findings(lab, "A-R1")
    assert found.startswith("what A delivered of its trials was changed since")

    record = lab.record("A-R1")
    record["sweep"]["script"] = record["gate"]["script"] = "true"
    record["trials"][0]["metrics"]["score"] = 9
    record["commits"]["code"] = record["commits"]["work"]
    del record["trials"][3]
    rewrite_record(lab, "A-R1", record)
    first["commits"]["work"] = lab.remote_git("rev-parse", "harness/A-R1")
    first["trials"] += [each | {"seed": each["seed"] ^ 1} for each in first["trials"]]

    found = "\n".join(findings(lab, "A-R1"))
    assert "the recorded trial script is not the published one" in found
    assert "the recorded gate is not the published one" in found
    assert "not the published arms" in found
    assert "which measured other code" in found
    assert "the record of A has something else for trial 1" in found
    assert "trials.csv does not hold the record's trials" in found
    rewrite_record(lab, "A", first)
    found = "\n".join(findings(lab, "A"))
    assert "the recorded seeds are not those that the task asked for" in found
    assert "the trials did not run on what was delivered" in found
