import json
import os
import signal
from pathlib import Path

import pytest

from tests.support.files import write_files
from tests.support.lab import HARNESS
from tests.support.sweeps import GATE, outcomes

SCRIPT = 'echo "{\\"score\\": $((k * $(cat n)))}" > "$HARNESS_TRIAL_DIR/score.json"\n'


@pytest.mark.parametrize("engine", [[], ["--command", "echo 10 > n", "--output", "n"]])
def test_a_sweep_runs_on_uncommitted_files_and_its_folders_stay(lab, engine):
    write_files(lab.root, {"score.sh": SCRIPT, "n": "1\n" if engine else "10\n"})
    flags = ["--param", "k=1,2", "--trial", "sh score.sh", "--gate", GATE, *engine]

    done = json.loads(lab.harness("try", *flags, "--json").stdout)

    trials = done["record"]["trials"]
    assert [each["metrics"] for each in trials] == [{"score": 10}, {"score": 20}]
    assert Path(done["files"], trials[1]["folder"], "score.json").read_text() == '{"score": 20}\n'
    lab.assert_unspent()


def test_a_failed_trial_exits_1_and_its_log_can_be_read(lab):
    trial = 'echo "k is $k, seed $seed"; test $k = 1'

    said = lab.harness("try", "--param", "k=1,2", "--seeds", 5, "--trial", trial, code=1).said

    assert "5 of 10 trials passed" in said
    assert "`--seeds 1`" in said
    assert "add --gate" not in said
    command = said.partition("trial 2 failed; for its log: ")[2].splitlines()[0]
    log = lab.call(["sh", "-c", command]).stdout
    assert "k is 2" in log
    assert "k is 1" not in log


@pytest.mark.parametrize("waiting", ["--trial", "--gate"])
def test_ctrl_c_ends_it_and_leaves_nothing_to_recover(lab, waiting):
    scripts = {"--trial": "true", "--gate": "true"}
    scripts[waiting] = f"if [ $k = 2 ]; then touch {lab.outside}/ready; sleep 60; fi"
    flags = [word for pair in scripts.items() for word in pair]
    process = lab.start_engine([*HARNESS, "try", "--param", "k=1,2,3", *flags, "--json"])

    os.killpg(process.pid, signal.SIGINT)

    assert process.wait(30) == 1
    said = process.log.read_text()
    record = json.loads(said[said.index("{") :])["record"]
    assert (record["ended_by"], outcomes(record)) == ("cancel", ["PASS", "NOT_RUN", "NOT_RUN"])
    assert list(lab.state.glob("projects/*/trials/*")) == []
    assert not lab.has_processes_in_state()
    lab.assert_unspent()
