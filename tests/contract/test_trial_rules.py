from dataclasses import replace

import pytest

from harness.contract.outcome import Outcome
from harness.contract.plain_data import to_json
from harness.contract.record import GateRecord
from harness.contract.run_folder import read_run_folder
from harness.contract.trees import DiskTree
from harness.contract.trials_table import trials_csv
from tests.support.files import write_files
from tests.support.records import FAILED, sweep_record

SWEEP = sweep_record({"a": [1, 2], "b\r\nc": [3, FAILED]})
TABLE = trials_csv(SWEEP.trials)


def one_arm(**metrics):
    return sweep_record({"a": [0.1, 0.2]}, gate=GateRecord(passed=True, metrics=metrics))


def with_trials(*trials):
    return replace(SWEEP, trials=trials)


def problems(folder, record, table=None):
    files = {"run.json": to_json(record), "trials.csv": table or trials_csv(record.trials)}
    write_files(folder / "provenance/runs/TASK-1", files)
    return [str(each) for each in read_run_folder(DiskTree(folder), "TASK-1").problems]


def test_a_true_record_passes_however_git_ends_its_lines(tmp_path):
    crlf = TABLE.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")

    assert problems(tmp_path, SWEEP) == problems(tmp_path, SWEEP, crlf) == []
    assert problems(tmp_path, one_arm(accuracy=0.15)) == []


@pytest.mark.parametrize(
    ("record", "said"),
    [
        (replace(SWEEP, outcome=Outcome.PASS), "the outcome is PASS, but 3 of 4"),
        (replace(SWEEP, gate=GateRecord(True, {})), "marked as passed, but 3 of 4"),
        (replace(SWEEP, gate=GateRecord(False, {"accuracy": 3})), "several arms"),
        (one_arm(accuracy=0.2), "not the means"),
        (one_arm(), "not the means"),
        (with_trials(*SWEEP.trials[:3]), "a trial is missing"),
        (with_trials(*SWEEP.trials, SWEEP.trials[0]), "trial 5 has the parameters"),
        (with_trials(replace(SWEEP.trials[0], outcome=FAILED)), "is FAIL, but has metrics"),
    ],
)
def test_a_record_is_held_to_its_trials(tmp_path, record, said):
    (problem,) = problems(tmp_path, record)

    assert said in problem


def test_the_table_is_held_to_them_too(tmp_path):
    (edited,) = problems(tmp_path, SWEEP, TABLE.replace(b"PASS,1", b"PASS,9"))
    (longer,) = problems(tmp_path, SWEEP, TABLE + b"d,0,PASS,9\n")

    assert "trials.csv:2: this differs" in edited and "trials.csv:8:" in longer
