import csv
import io
import json

import pytest

from tests.support.sweeps import GATE, outcomes, started, sweep

PASS, FAIL, NOT_RUN = "PASS", "FAIL", "NOT_RUN"


def test_each_arm_runs_on_each_drawn_seed_and_is_gated_recorded_and_delivered(any_lab):
    lab = any_lab

    record = lab.run_task(**sweep(then='echo "said $k"'))

    first, second = dict.fromkeys(trial["seed"] for trial in record["trials"])
    grid = [("1", first), ("2", first), ("1", second), ("2", second)]
    assert started(lab) == [("TASK-1", k, str(seed)) for k, seed in grid]
    assert [(each["parameters"]["k"], each["seed"]) for each in record["trials"]] == grid
    assert [each["metrics"]["score"] for each in record["trials"]] == [1, 2, 1, 2]
    assert (record["outcome"], record["reason"]) == (PASS, "4 of 4 trials passed")
    assert record["verified"] and record["gate"]["passed"] and record["gate"]["metrics"] == {}
    assert record["commits"]["code"] == record["commits"]["start"] != record["commits"]["work"]
    assert lab.launches == []
    folder = f"experiments/TASK-1/trials/2_k-2_seed-{first}"
    assert record["trials"][1]["folder"] == folder
    assert lab.delivered(f"{folder}/score.json") == '{"score": 2}'
    table = csv.DictReader(io.StringIO(lab.delivered("provenance/runs/TASK-1/trials.csv")))
    assert [row["score"] for row in table] == ["1", "2", "1", "2"]
    assert "2| said 2\n" in lab.delivered("provenance/runs/TASK-1/trials.log")
    lab.validate_branch()


def test_trials_measure_the_delivered_code_and_see_nothing_of_each_other(any_lab):
    lab = any_lab
    lab.push({".gitignore": "*.bin\n", "notes.txt": "clean\n"})
    prepare = "echo code > reports/code; echo data > reports/data.bin; echo withheld > stray"
    look = 'test "$(cat notes.txt reports/* | xargs)" = "clean code data"; test ! -e stray'
    litter = "echo x | tee -a notes.txt reports/data.bin stray; rm reports/code"
    gate = f'{look}; {litter}; {GATE}; echo x > "$HARNESS_TRIAL_DIR/score.json"'

    record = lab.run_task(**sweep(f"{look}; {litter}", commands=prepare, gate=gate))

    assert outcomes(record) == [PASS] * 4
    assert lab.show(record["commits"]["code"], "reports/code") == "code"
    assert lab.delivered("notes.txt") == "clean"
    assert lab.delivered(record["trials"][0]["folder"] + "/score.json") == '{"score": 1}'


def test_in_a_sandbox_a_trial_cannot_reach_another_and_large_files_are_not_copied(sandboxed):
    lab = sandboxed
    lab.push({".gitignore": "*.bin\n"})
    large = "truncate -s 101M"
    then = f"""test "$(ls "$HARNESS_TRIAL_DIR/../..")" = "$k"
        test -s reports/data.bin; test ! -w reports/data.bin
        [ $k = 1 ] || {large} "$HARNESS_TRIAL_DIR/model.bin" """
    gate = f'{GATE}; [ $k = 1 ] || test ! -w "$HARNESS_TRIAL_DIR/model.bin"'

    record = lab.run_task(**sweep(then, seeds=1, commands=f"{large} reports/data.bin", gate=gate))

    model = record["trials"][1]["folder"] + "/model.bin"
    assert [each["path"] for each in record["artifacts"]] == ["reports/data.bin", model]


def test_a_trial_that_fails_stops_no_other_and_says_why(lab):
    then = """case $k in
        2) echo "out of luck"; exit 3;;
        3) echo '{"loss": NaN}' > "$HARNESS_TRIAL_DIR/score.json";;
        4) sleep 60;;
        5) rm "$HARNESS_TRIAL_DIR/score.json";;
    esac"""

    record = lab.run_task(**sweep(then, k=range(1, 7), seeds=1, Trial_seconds=1), code=1)

    reasons = [trial.get("reason") for trial in record["trials"]]
    assert reasons[:4] == [
        None,
        "it exited with code 3: out of luck",
        'its metrics diverged: "loss" is NaN, not a finite number',
        "it reached its limit of 1 s",
    ]
    assert reasons[4].startswith("the gate exited with code 1: cp:")
    assert (record["outcome"], record["reason"]) == ("PARTIAL", "2 of 6 trials passed, 4 failed")
    assert not record["verified"]
    assert "trial 2 (k=2, seed=" in lab.said
    assert "next: `harness review TASK-1`, if the failures" in lab.said
    lab.validate_branch()


def test_with_no_gate_a_trials_own_metrics_are_read_and_unverified(lab):
    then = 'echo "{\\"n\\": $seed}" > "$HARNESS_TRIAL_DIR/metrics.json"'
    chosen = {"parameters": {"seed": ["3", "5"]}, "labels": {}}

    record = lab.run_task(**sweep(then, gate=None) | chosen)

    assert [(each["seed"], each["metrics"]) for each in record["trials"]] == [
        (3, {"n": 3}),
        (5, {"n": 5}),
    ]
    assert (record["outcome"], record["gate"], record["verified"]) == (PASS, None, False)
    assert not record["sweep"]["seeds_drawn"]


@pytest.mark.parametrize("commands", ["exit 1", "echo x >> AUTONOMY_POLICY.md"])
def test_after_a_failed_engine_or_a_violation_no_trial_starts(lab, commands):
    record = lab.run_task(**sweep(commands=commands), code=1)

    assert (record["outcome"], outcomes(record), started(lab)) == (FAIL, [NOT_RUN] * 4, [])
    assert "code" not in record["commits"]


def test_an_engine_cannot_write_a_trials_files_and_a_trial_delivers_no_secret(lab):
    lab.set_policy(pass_env=["LAB_KEY"])
    forge = "mkdir -p experiments/TASK-1/trials/9; echo x > experiments/TASK-1/trials/9/curve.csv"
    leak = 'echo $LAB_KEY | tee "$HARNESS_TRIAL_DIR/key"'
    lab.publish("TASK-1", **sweep(leak, k=[1], seeds=1, commands=forge))

    lab.run_worker(code=1, LAB_KEY="the-labs-own-key")

    record = lab.record()
    assert [each["reason"] for each in record["withheld"]] == [
        "that place is kept for the trials",
        "it holds a secret (the value of LAB_KEY)",
    ]
    assert record["outcome"] == FAIL
    assert "the-labs-own-key" not in lab.everything_pushed()


def test_too_many_files_become_one_artifact(lab):
    record = lab.run_task(**sweep('cd "$HARNESS_TRIAL_DIR"; touch $(seq 1300)', seeds=1))

    assert [each["path"] for each in record["artifacts"]] == ["experiments/TASK-1/trials"]
    assert (record["files"], record["withheld"]) == ([], [])


def test_trials_run_at_once_each_on_its_own_gpus(lab):
    meet = """touch $OUTSIDE/at-$k
        until [ -e $OUTSIDE/at-1 -a -e $OUTSIDE/at-2 ]; do sleep 0.05; done
        echo $CUDA_VISIBLE_DEVICES > "$HARNESS_TRIAL_DIR/gpus" """
    lab.publish("TASK-1", **sweep(meet, seeds=1, Parallel=2, GPUs=2, Trial_seconds=30))

    assert "need 4 GPUs" in lab.run_worker(code=2, CUDA_VISIBLE_DEVICES="4,5,6").said
    lab.run_worker(CUDA_VISIBLE_DEVICES="4,5,6,7")

    trials = lab.record()["trials"]
    assert {lab.delivered(each["folder"] + "/gpus") for each in trials} == {"4,5", "6,7"}


SPEND = json.dumps({"cost_usd": 0.4})


@pytest.mark.parametrize(
    ("ended_by", "task"),
    [
        ("timeout", sweep("[ $k = 1 ] || sleep 2", commands="sleep 1.5", Wall_seconds=3)),
        ("timeout", sweep(gate=f"{GATE}; [ $k = 1 ] || sleep 60", Wall_seconds=2)),
        (
            "budget",
            sweep(
                f"echo '{SPEND}' >> $HARNESS_USAGE_PATH; [ $k = 1 ] || sleep 60",
                commands=f"echo '{SPEND}' >> $HARNESS_USAGE_PATH",
                Cost_USD=1,
            ),
        ),
    ],
)
def test_the_engine_and_the_trials_share_the_tasks_limits(lab, ended_by, task):
    record = lab.run_task(**task, code=1)

    assert (record["outcome"], record["ended_by"]) == (FAIL, ended_by)
    assert outcomes(record) == [PASS, NOT_RUN, NOT_RUN, NOT_RUN]
    assert len(started(lab)) == 2
    assert record["cost"]["usd"] == (1.2 if ended_by == "budget" else None)


def test_gpu_hours_are_counted_for_every_trial_that_runs(lab):
    lab.set_policy(gpu_hours=2 / 3600)
    lab.publish("TASK-1", **sweep("sleep 60", Parallel=2, GPUs=1))

    lab.run_worker(code=1, CUDA_VISIBLE_DEVICES="0,1")

    record = lab.record()
    assert (record["ended_by"], outcomes(record)) == ("budget", [NOT_RUN] * 4)
    assert record["cost"]["gpu_hours"] > 0


def test_a_trial_that_fails_on_a_hidden_path_is_told_the_policys_line(sandboxed):
    lab = sandboxed
    (lab.folder / "home/data").mkdir()
    (lab.folder / "home/data/n").touch()

    record = lab.run_task(**sweep(f"cat {lab.folder}/home/data/n", k=[1], seeds=1), code=1)

    assert 'read_paths = ["~/data"]' in record["hints"][0]


def test_whatever_a_trial_leaves_the_sweep_is_delivered(lab):
    then = r"""cd "$HARNESS_TRIAL_DIR"
    case $k in
        1) python3 -c 'import os; [(os.mkdir("x" * 200), os.chdir("x" * 200)) for _ in range(22)]';;
        2) echo '{"a\ud800": 1}' > score.json;;
        3) echo '{"a\ud800": "b"}' > score.json;;
        4) ln -s ../2_k-2_seed-$seed/score.json theirs; ln -s score.json mine; mkfifo pipe;;
    esac"""

    record = lab.run_task(**sweep(then, k=[1, 2, 3, 4], seeds=1), code=1)

    assert outcomes(record) == [PASS, PASS, FAIL, PASS]
    assert record["trials"][1]["metrics"] == {r"a\ud800": 1}
    reasons = {each["path"].rpartition("/")[2]: each["reason"] for each in record["withheld"]}
    assert reasons["theirs"] == "it is a link that leads out of its trial's folder"
    assert set(reasons) == {"x" * 200, "theirs", "pipe"}
