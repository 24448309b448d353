"""A sweep that is killed, cancelled or stopped, and then continued."""

import itertools
import signal
import time
from collections import Counter

from tests.support.faults import KILLED, dying_worker
from tests.support.lab import held
from tests.support.sweeps import GATE, outcomes, started, sweep

PASS, FAIL, NOT_RUN = "PASS", "FAIL", "NOT_RUN"
SECOND_WAITS = f"if [ $k = 2 ]; then {held()}; fi"


def let_go(lab):
    (lab.outside / "go").touch()


def test_recovery_starts_no_trial_and_a_continuation_runs_only_the_rest_on_the_same_code(lab):
    lab.push({".gitignore": "*.bin\n", "version": "old\n"})
    then = f'cat version reports/data.bin > "$HARNESS_TRIAL_DIR/saw"; {SECOND_WAITS}'
    prepare = "echo $RANDOM$RANDOM > reports/data.bin"
    lab.publish("A", **sweep(then, commands=prepare))
    lab.start_engine().kill()

    lab.recover()

    first = lab.record("A")
    assert (first["outcome"], outcomes(first)) == ("BLOCKED", [PASS, NOT_RUN, NOT_RUN, NOT_RUN])
    assert len(started(lab)) == 2

    let_go(lab)
    lab.push({"version": "new\n"})
    lab.harness("retry", "A", "--continue")
    lab.run_worker()

    second = lab.record("A-R1")
    assert lab.launches == ["A"]
    assert [task for task, _, _ in started(lab)] == ["A"] * 2 + ["A-R1"] * 3
    assert [each["seed"] for each in second["trials"]] == [each["seed"] for each in first["trials"]]
    assert second["trials"][0] == first["trials"][0] | {"kept_from": "A"}
    assert second["commits"]["code"] == first["commits"]["code"]
    [saw] = {lab.delivered(each["folder"] + "/saw", "A-R1") for each in second["trials"]}
    assert saw.startswith("old\n")
    assert lab.delivered("version", "A-R1") == "new"
    assert [each["path"] for each in second["artifacts"]] == ["reports/data.bin"]
    lab.harness("accept", "A-R1")

    lab.publish("B", **sweep(then, commands=prepare, Continues="A-R1"))
    assert "every trial has passed already" in lab.run_worker(code=2).said


def test_a_continuation_of_a_failed_engine_starts_the_engine(lab):
    lab.run_task(**sweep(commands="test -e $OUTSIDE/go"), task_id="A", code=1)
    let_go(lab)

    lab.harness("retry", "A", "--continue")
    lab.run_worker()

    assert lab.launches == ["A", "A-R1"]
    assert outcomes(lab.record("A-R1")) == [PASS] * 4


def test_a_gate_that_a_signal_cut_off_is_repeated_and_its_trial_is_not(lab):
    lab.publish("A", **sweep(gate=f"OUTSIDE={lab.outside}; {SECOND_WAITS}; {GATE}"))
    worker = lab.start_engine()

    worker.send_signal(signal.SIGTERM)
    worker.wait(60)
    assert lab.status() == {"A": "interrupted"}
    let_go(lab)
    lab.recover()

    record = lab.record("A")
    assert (record["ended_by"], outcomes(record)) == ("cancel", [PASS, PASS, NOT_RUN, NOT_RUN])
    assert len(started(lab)) == 2


def test_a_cancel_delivers_the_trials_so_far(lab):
    lab.publish("A", **sweep(SECOND_WAITS))
    worker = lab.start_engine()

    lab.harness("cancel", "A")
    worker.wait(60)

    record = lab.record("A")
    assert record["reason"] == "the run was cancelled; 1 of 4 trials passed, 3 did not run"
    assert record["trials"][1]["reason"] == "it was cancelled while it ran"
    assert lab.delivered(record["trials"][1]["folder"] + "/score.json", "A") == '{"score": 2}'


def test_killed_at_every_step_boundary_no_trial_starts_twice_and_none_is_lost(unsandboxed):
    lab = unsandboxed
    gate = f'{GATE}; echo "$HARNESS_TASK_ID $k" >> {lab.outside}/gated'
    (lab.outside / "gated").touch()
    # The boundaries before the claim are the same as for any task.
    for boundary in itertools.count(10, 2):
        name = f"T{boundary}"
        lab.publish(name, **sweep(seeds=1, gate=gate))
        was_killed = lab.call(dying_worker(boundary)).returncode == KILLED
        gated = (lab.outside / "gated").read_text().splitlines()
        lab.run_worker(code=None)

        for trial in lab.record(name)["trials"]:
            if f"{name} {trial['parameters']['k']}" in gated:
                assert trial["outcome"] == PASS, boundary
            if trial["outcome"] == PASS:
                assert "score" in lab.delivered(trial["folder"] + "/score.json", name)
        if not was_killed:
            break

    assert max(Counter(started(lab)).values()) == 1
    assert boundary > 30


def test_the_time_between_a_crash_and_its_recovery_costs_no_finished_trial(lab):
    gate = f"OUTSIDE={lab.outside}; {held()}; {GATE}"
    lab.publish("A", **sweep(k=[1], seeds=1, gate=gate, Wall_seconds=3))
    lab.start_engine().kill()
    time.sleep(3.5)
    let_go(lab)

    lab.recover()

    assert (lab.record("A")["outcome"], len(started(lab))) == (PASS, 1)


def test_a_continuation_keeps_no_trial_of_a_run_with_a_violation(lab):
    lab.set_policy(pass_env=["LAB_KEY"])
    lab.publish("A", **sweep('echo ${LAB_KEY-} > "$HARNESS_TRIAL_DIR/key"', k=[1], seeds=1))
    lab.run_worker(code=1, LAB_KEY="the-labs-own-key")

    lab.harness("retry", "A", "--continue", "--seeds", "2")
    lab.run_worker()

    assert [each.get("kept_from") for each in lab.record("A-R1")["trials"]] == [None, None]
