import json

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
