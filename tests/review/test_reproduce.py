import json

from harness.provenance.content import local_file
from tests.support.lab import passing

SCORE = """echo "{\\"score\\": $(cat reports/score)}" > "$HARNESS_METRICS_PATH" """


def reproduce(lab, code, *options, task_id="TASK-1", **variables):
    return json.loads(
        lab.harness("reproduce", task_id, "--json", *options, code=code, **variables).stdout
    )


def test_a_seeded_run_reproduces_and_nothing_is_spent_or_left(any_lab):
    lab = any_lab
    lab.push({".gitignore": "*.pt\n"})
    lab.run_task("echo 0.5 > reports/score; echo w > reports/m.pt", SCORE)
    refs = lab.remote_git("show-ref")

    done = reproduce(lab, 0)

    assert (done["gate_only"], done["differences"], done["environment"]) == (False, [], [])
    assert lab.remote_git("show-ref") == refs
    assert list(lab.state.glob("projects/*/*/TASK-1*")) == []


def test_an_unseeded_run_fails_and_each_difference_is_named(lab):
    lab.run_task("python -c 'import random; print(random.random())' > reports/score", SCORE)
    lab.environment["TZ"] = "UTC"

    done = reproduce(lab, 1)

    file, metric = done["differences"]
    assert file.startswith(
        f'reports/score differs, first on line 1: "{lab.delivered("reports/score")}"'
    )
    assert metric.startswith("the metric score was 0.")
    assert done["environment"] == ["variables: none -> TZ"]


def test_metrics_are_compared_within_the_tolerance(lab):
    (lab.outside / "noise").write_text('{"score": 100}')
    lab.run_task("true", f'cp {lab.outside}/noise "$HARNESS_METRICS_PATH"')
    (lab.outside / "noise").write_text('{"score": 100.5}')

    assert reproduce(lab, 1)["differences"] == ["the metric score was 100, and is 100.5"]
    reproduce(lab, 0, "--tolerance", "0.01")


def test_a_changed_python_package_is_named(lab):
    venv = lab.folder / "env"
    lab.expect(["python", "-m", "venv", "--without-pip", str(venv)], 0)
    packages = next(venv.glob("lib/*/site-packages"))
    (packages / "numpy-1.26.dist-info").mkdir()
    lab.set_policy(setup=f"source {venv}/bin/activate")
    lab.run_task(**passing())
    (packages / "numpy-1.26.dist-info").rename(packages / "numpy-2.0.dist-info")

    assert reproduce(lab, 0)["environment"] == ["python_packages: numpy-1.26 -> numpy-2.0"]


def test_an_agent_is_never_started_and_that_is_said(lab):
    agent = json.dumps(
        ["sh", "-c", f"echo agent >> {lab.outside}/launches; echo 1 > reports/score"]
    )
    lab.environment["HARNESS_COMMAND_JSON"] = agent
    lab.run_task("true", SCORE)

    assert "Only the gate was repeated" in lab.harness("reproduce", "TASK-1").stdout
    assert lab.launches == ["agent"]


def test_a_continuation_reproduces_from_the_same_checkpoint(lab):
    lab.push({".gitignore": "*.pt\n"})
    lab.run_task(
        "echo 1 > reports/m.pt; touch $OUTSIDE/x; sleep 900", labels={"Wall seconds": "1"}, code=1
    )
    lab.run_task("cp reports/m.pt reports/score", SCORE, {"Continues": "TASK-1"}, task_id="TASK-2")

    reproduce(lab, 0, task_id="TASK-2")
    assert "did not finish" in lab.harness("reproduce", "TASK-1", code=2).said


def test_what_could_not_run_is_told_from_what_differs(lab):
    for name in ("commands", "gate"):
        (lab.outside / name).write_text("true")
    lab.run_task("source $OUTSIDE/commands", f"source {lab.outside}/gate")

    (lab.outside / "gate").write_text("false")
    done = reproduce(lab, 1)
    assert done["verdict"] == "differs" and "the gate had passed" in done["differences"][0]

    (lab.outside / "gate").write_text("python -m not_installed")
    done = reproduce(lab, 2)
    assert (done["ok"], done["verdict"], done["differences"]) == (False, "could not run", [])
    assert "No module named not_installed" in done["log"][-1]

    (lab.outside / "commands").write_text("touch reports/new")
    file, gate = reproduce(lab, 1)["differences"]
    assert file.startswith("reports/new was changed") and gate.startswith("the gate could not run")

    (lab.outside / "commands").write_text("echo last words; exit 3")
    said = lab.harness("reproduce", "TASK-1", code=2).stderr
    assert "TASK-1 could not run here: the commands exited with code 3" in said
    assert "| last words" in said and "differs" not in said


def test_a_missing_input_could_not_run(lab):
    lab.set_policy(file_bytes=10)
    (artifact,) = lab.run_task(**passing("seq 100 > reports/big"))["artifacts"]
    lab.merge("TASK-1")
    lab.run_task(**passing(), labels={"Inputs": artifact["artifact_id"]}, task_id="TASK-2")
    local_file(artifact["location"]).unlink()

    done = reproduce(lab, 2, task_id="TASK-2")

    assert (done["verdict"], done["error"]["code"]) == ("could not run", "artifact-missing")


def test_timestamps_are_no_failure_and_the_rest_can_be_ignored(lab):
    lab.push({".gitignore": "*.gz\nmodel/\n"})
    commands = """
N=$(cat $OUTSIDE/n); mkdir reports/logs reports/model
printf '%%PDF-1.4 /CreationDate (D:%s)' $N | tee reports/a.pdf > reports/model/b.pdf
printf '%%PDF-1.4 /CreationDate (D:%s) %s' $N $N > reports/real.pdf
echo 1 > reports/t; touch -d @$N reports/t; gzip reports/t
echo $N | tee reports/logs/run.txt > reports/model/took; echo same > reports/model/weights
harness artifact add reports/model
"""
    (lab.outside / "n").write_text("1")
    gate = """echo "{\\"train_seconds\\": $(cat reports/logs/run.txt)}" > $HARNESS_METRICS_PATH"""
    stored = {each["path"] for each in lab.run_task(commands, gate)["artifacts"]}
    assert stored == {"reports/model", "reports/t.gz"}
    (lab.outside / "n").write_text("22")
    patterns = ["reports/logs/", "*_seconds", "*/took", "*/weights", "report/typo"]
    ignore = [f"--ignore={pattern}" for pattern in patterns]

    done = reproduce(lab, 1, *ignore)

    assert done["differences"] == ["reports/real.pdf differs"]
    assert done["only_timestamps"] == ["reports/a.pdf", "reports/model/b.pdf", "reports/t.gz"]
    assert len(done["ignored"]) == 3 and done["unmatched"] == ["report/typo"]
    said = lab.harness("reproduce", "TASK-1", *ignore, "--ignore", "reports/real.pdf").said
    assert "ignored: the metric train_seconds was 1, and is 22" in said
    assert '"report/typo" matches no file or metric' in said
    assert "but for the timestamps in 3, 4 differences ignored" in said
