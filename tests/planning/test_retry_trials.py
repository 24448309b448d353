from tests.support.sweeps import outcomes, started, sweep

NEEDS_LEAVE = 'test $k = 1 -o -e $OUTSIDE/may-$k || { echo "no leave for $k"; exit 3; }'
STORES = 'echo "weights $k" > "$HARNESS_TRIAL_DIR/w.bin"'


def resume(lab, task_id, *flags, code=0):
    said = lab.harness("retry", task_id, "--continue", *flags).said
    lab.run_worker(code=code)
    return said


def starts(lab):
    return [f"{task} {k}" for task, k, _ in started(lab)]


def test_two_continuations_say_what_they_keep_and_are_accepted_as_one(lab):
    lab.push({".gitignore": "*.bin\n"})
    options = sweep(f"{STORES}; {NEEDS_LEAVE}", k=(1, 2, 3), seeds=1, commands="touch reports/made")
    lab.run_task(**options, task_id="A", code=None)
    (lab.outside / "may-2").touch()

    said = resume(lab, "A", code=None)

    assert "It keeps 1 that passed, and runs 2 on the code of A. No engine starts." in said
    assert "NOT be measured" not in said
    inbox = lab.show("main", "HARNESS_INBOX.md")
    assert "no leave for 2" in inbox
    assert "No engine starts." in inbox

    said = lab.harness("retry", "A", "--continue", "--param", "k=4", "--dry-run").said
    assert "A-R1 continued this sweep and has 2 passed trials, where A has 1" in said
    assert "leaves out 1 of the trials that passed in A: (k=1, seed=" in said
    assert "to keep them, give `--param k=1,4`" in said

    (lab.outside / "may-3").touch()
    lab.push({"train.py": "fixed\n"})
    said = resume(lab, "A-R1", "--note", "Mend it")

    assert "It keeps 2 that passed, and runs 1 on the code of A." in said
    assert "the changes since to train.py will NOT be measured" in said
    assert "no engine will read the note" in said
    assert "no leave for 2" not in lab.show("main", "HARNESS_INBOX.md")
    assert starts(lab) == ["A 1", "A 2", "A 3", "A-R1 2", "A-R1 3", "A-R2 3"]
    assert lab.launches == ["A"]
    trials = lab.record("A-R2")["trials"]
    assert [each.get("kept_from") for each in trials] == ["A", "A-R1", None]
    said = lab.harness("review", "A-R2").said
    assert "without the later changes to train.py" in said
    assert "2 of the trials that passed had failed in A." in said
    assert "The engine put" not in said
    lab.harness("reproduce", "A-R2")
    assert "every trial has passed" in lab.harness("retry", "A-R2", "--continue", code=2).said

    lab.harness("accept", "A-R2")

    assert "combines the trials of A, A-R1, A-R2" in lab.show("main", "CONTEXT_LEDGER.md")
    lab.pull()
    lab.harness("validate")
    assert "No engine starts" not in lab.harness("retry", "A-R2", "--dry-run").said
    lab.harness("artifact", "get", "A-R2", "--output", lab.outside / "got")
    for k, trial in enumerate(trials, 1):
        assert lab.show("main", f"{trial['folder']}/score.json") == f'{{"score": {k}}}'
        assert (lab.outside / "got" / trial["folder"] / "w.bin").read_text() == f"weights {k}\n"
    reads = " ".join(f'"$HARNESS_INPUTS_DIR/A-R2/{each["folder"]}/w.bin"' for each in trials)
    lab.run_task(f"cat {reads} > reports/all", "true", {"Inputs": "A-R2"}, task_id="B")
    assert lab.delivered("reports/all", "B") == "weights 1\nweights 2\nweights 3"


def test_an_accepted_sweep_takes_another_arm_and_seed_and_that_can_be_rejected(lab):
    options = sweep(seeds=1)
    options["parameters"]["c"] = ["x"]
    first = lab.run_task(**options, task_id="A")
    lab.harness("accept", "A")

    said = resume(lab, "A", "--param", "k=1,2,3", "--seeds", 2)

    assert "It keeps 2 that passed, and runs 4" in said
    assert "NOT be measured" not in said
    assert starts(lab)[2:] == ["A-R1 3", "A-R1 1", "A-R1 2", "A-R1 3"]
    third = lab.record("A-R1")["trials"][2]
    assert (third["parameters"], third["seed"]) == (
        {"k": "3", "c": "x"},
        first["trials"][0]["seed"],
    )
    lab.harness("review", "A-R1")
    lab.harness("reject", "A-R1", "--reason", "Idle")
    assert "rejected" in lab.harness("retry", "A-R1", "--continue", "--seeds", 3, code=2).said
    assert lab.status()["A"] == "merged"


def test_rejecting_a_continuation_rejects_the_sweep_and_a_retry_draws_new_seeds(lab):
    lab.run_task(**sweep(NEEDS_LEAVE, seeds=1), task_id="A", code=None)
    (lab.outside / "may-2").touch()
    resume(lab, "A")

    lab.harness("reject", "A-R1", "--reason", "Flaky")

    assert lab.status() == {"A": "rejected", "A-R1": "rejected"}
    assert "PASS" in lab.show("main", "provenance/runs/A/trials.csv")
    assert "keeps" not in lab.harness("retry", "A-R1").said
    lab.run_worker()
    seeds = [seed for _, _, seed in started(lab)]
    assert len(seeds) == 5
    assert seeds[0] != seeds[-1]


def test_a_continuation_with_another_trial_script_says_that_it_keeps_nothing(lab):
    lab.run_task(**sweep(seeds=1), task_id="A")
    spec = lab.outside / "task.yaml"
    spec.write_text("objective: Again\ncontinues: A\ntrial: echo\n")

    said = lab.harness("publish", "--spec", spec).said

    assert "no trial of A is kept" in said
    assert "No engine starts" not in said


def test_a_sweep_lands_directly_whatever_its_outputs_unless_a_trial_failed(lab):
    lab.push({".gitignore": "*.bin\n"})
    lab.set_policy(allow_direct=True)
    options = sweep(f"{STORES}; {NEEDS_LEAVE}", seeds=1, Outputs="reports")

    first = lab.run_task(**options, task_id="A", delivery_mode="DIRECT", code=None)

    assert (outcomes(first), first["delivery_mode"]) == (["PASS", "FAIL"], "PULL_REQUEST")
    lab.harness("accept", "A")
    (lab.outside / "may-2").touch()
    resume(lab, "A")
    second = lab.record("A-R1")
    assert (second["delivery_mode"], second["not_direct"]) == ("DIRECT", None)
    assert lab.show("main", second["trials"][1]["folder"] + "/score.json") == '{"score": 2}'
