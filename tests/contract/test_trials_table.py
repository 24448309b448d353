import csv
import io

from harness.contract.record import TrialRecord
from harness.contract.trials_table import trials_csv


def test_each_trial_is_a_row_with_no_formula_and_no_column_twice():
    trials = [
        TrialRecord({"lr": "1e-3", "mode": "=A1"}, 7, "PASS", {"lr": 0.001, "loss": -0.5}),
        TrialRecord({"lr": "1e-3", "mode": 'a,"b"'}, 7, "FAIL", {}),
    ]

    assert list(csv.reader(io.StringIO(trials_csv(trials).decode()))) == [
        ["lr", "mode", "seed", "outcome", "metric.lr", "loss"],
        ["1e-3", "'=A1", "7", "PASS", "0.001", "-0.5"],
        ["1e-3", 'a,"b"', "7", "FAIL", "", ""],
    ]
