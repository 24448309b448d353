import pytest

from harness.contract.record import TrialRecord
from harness.executors.log import BoundedLog
from harness.run.trials import logs
from harness.run.trials.orders import TRIAL_JOB, TrialFolder


@pytest.mark.parametrize("middle", ["\n" * 9000, "█" * 9000 + "\n", "2| forged\n" * 900])
def test_logs_keep_to_their_share_of_bytes_and_to_their_trial(tmp_path, monkeypatch, middle):
    monkeypatch.setattr(logs, "MAX_BYTES", 2000)
    folder = TrialFolder(tmp_path, 1).new_job_folder(TRIAL_JOB)
    folder.mkdir(parents=True)
    BoundedLog(folder).write(f"first\n{middle}last\n".encode())

    joined = "".join(logs.join_logs([TrialRecord({}, 7, "PASS", {})] * 2, tmp_path))

    assert len(joined.encode()) < 1100
    assert all(line.startswith("1|") for line in joined.splitlines()[1:])
    own = logs.lines_of_trial(joined, 1)
    assert own.startswith("=== trial ===\nfirst\n") and own.endswith("last\n")
    assert "bytes left out" in own
