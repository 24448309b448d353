import json
import shutil

from tests.support.sweeps import GATE, started, sweep

WRITE = 'echo "{\\"score\\": $(cat $OUTSIDE/score), \\"n\\": 1}" > "$HARNESS_TRIAL_DIR/%s.json"'
SEES_NO_TRIAL = "test -z $(find experiments -path '*/trials/*')"


def reproduce(lab, code, *options, task_id="TASK-1"):
    return json.loads(lab.harness("reproduce", task_id, "--json", *options, code=code).stdout)


def set_score(lab, score):
    (lab.outside / "score").write_text(str(score))


def test_commands_and_trials_run_again_and_the_trials_files_are_no_difference(lab):
    lab.push({".gitignore": "*.bin\n"})
    noise = 'echo $RANDOM | tee "$HARNESS_TRIAL_DIR/a.bin" > "$HARNESS_TRIAL_DIR/a.txt"'
    then = f"{SEES_NO_TRIAL}; test -s reports/d.bin; test -s reports/made; {noise}"
    set_score(lab, 1)
    lab.run_task(**sweep(then, commands="echo d > reports/d.bin; cp $OUTSIDE/score reports/made"))
    first = started(lab)
    refs = lab.remote_git("show-ref")

    said = lab.harness("reproduce", "TASK-1").said

    assert "Of 4 trials, 4 ran again" in said
    assert started(lab) == first * 2
    assert lab.launches == ["TASK-1"] * 2
    assert lab.remote_git("show-ref") == refs
    assert list(lab.state.glob("projects/*/*/TASK-1*")) == []

    set_score(lab, 2)
    [difference] = reproduce(lab, 1, "--seeds", 1)["differences"]
    assert difference.startswith("reports/made differs")


def test_with_no_engine_and_no_gate_each_trial_that_differs_is_named(lab):
    set_score(lab, 1)
    record = lab.run_task(**sweep(WRITE % "metrics", seeds=11, gate=None))
    set_score(lab, 1.01)

    said = lab.harness("reproduce", "TASK-1", code=1).said

    seed = record["trials"][1]["seed"]
    assert f"differs: trial 2 (k=2, seed={seed}): the metric score was 1, and is 1.01" in said
    assert "and 2 more" in said
    assert "22 differences" in said
    said = lab.harness("reproduce", "TASK-1", "--seeds", 1, "--tolerance", 0.1).said
    assert "on only the first 1 of 11 seeds" in said
    assert len(started(lab)) == 22 + 22 + 2
    assert len(reproduce(lab, 0, "--seeds", 1, "--ignore", "sc*")["ignored"]) == 2


def test_an_outcome_that_changed_differs_and_a_trial_that_lacks_something_could_not_run(lab):
    script = lab.outside / "then.sh"
    script.write_text("test $k = 1")
    lab.run_task(**sweep(". $OUTSIDE/then.sh", seeds=1), code=None)
    assert reproduce(lab, 0)["trials"]["numbers"] == [1, 2]

    script.write_text("test $k = 2")
    passed, failed = reproduce(lab, 1)["differences"]
    assert passed.endswith("it had passed, and now it exited with code 1")
    assert failed.endswith("it had failed, and now passes")

    script.write_text("python -m not_installed")
    done = reproduce(lab, 2)
    assert (done["verdict"], done["differences"]) == ("could not run", [])
    assert "trial 1 (k=1" in done["error"]["message"]
    assert "1 more gave no result" in done["error"]["message"]
    assert "not_installed" in done["log"][-1]


def test_an_agent_is_never_started_and_its_code_is_measured(lab):
    agent = f"echo agent >> {lab.outside}/launches; echo 'exit 0' > reports/made.sh"
    lab.publish("TASK-1", **sweep("sh reports/made.sh", seeds=1, Engine="command"))
    command = {"HARNESS_COMMAND_JSON": json.dumps(["sh", "-c", agent])}
    lab.run_worker(**command)

    lab.harness("reproduce", "TASK-1", **command)

    assert (lab.launches, len(started(lab))) == (["agent"], 4)


def test_a_sweep_that_was_cut_short_and_its_continuation_repeat_what_each_recorded(lab):
    lab.push({".gitignore": "*.bin\n", "version": "old\n"})
    waits = "if [ $k = 2 -a ! -e $OUTSIDE/go ]; then touch $OUTSIDE/ready; sleep 60; fi"
    then = f'{SEES_NO_TRIAL}; grep old version; echo w > "$HARNESS_TRIAL_DIR/w.bin"; {waits}'
    lab.publish("A", **sweep(then, gate=GATE))
    worker = lab.start_engine()
    lab.harness("cancel", "A")
    worker.wait(60)

    assert "1 ran again on the recorded code. The record has no result for 3" in (
        lab.harness("reproduce", "A").said
    )

    (lab.outside / "go").touch()
    lab.push({"version": "new\n"})
    lab.harness("retry", "A", "--continue")
    lab.run_worker()
    lab.harness("accept", "A-R1")
    shutil.rmtree(lab.state / "artifacts")  # Only trials' files were stored, and none is needed.

    assert "4 ran again on the code of A." in lab.harness("reproduce", "A-R1").said


def test_a_task_with_no_trials_has_no_seeds_to_choose_from(lab):
    lab.run_task(gate="true")

    assert "has no trials" in lab.harness("reproduce", "TASK-1", "--seeds", 1, code=2).said


def test_trials_take_turns_where_there_is_no_room_for_them_all_at_once(lab):
    lab.run_task(**sweep(seeds=1, Parallel=2))
    lab.set_policy(cpus=1)

    assert "so they take turns" in lab.harness("reproduce", "TASK-1").said
    assert len(started(lab)) == 4
