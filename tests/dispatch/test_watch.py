import json

from tests.support.faults import HEARTBEAT, flaky_git, has_flatlined
from tests.support.lab import HARNESS, held, passing, wait_until

WATCH = [*HARNESS, "watch"]


def said(process):
    return process.log.read_text()


def test_tasks_run_side_by_side_on_disjoint_gpus(lab):
    for name, gpus in {"A": 2, "B": 2, "C": 1, "D": "none"}.items():
        note = 'echo "[$CUDA_VISIBLE_DEVICES]" > reports/gpus'
        lab.publish(name, **passing(f"{note}; {held(name)}"), labels={"GPUs": gpus})
    watcher = lab.start([*WATCH, "--jobs=4", "--json"], CUDA_VISIBLE_DEVICES="4,5,6")

    # B must wait for A's. C, which would fit, does not jump the queue.
    wait_until(lambda: lab.begun == ["A", "D"])
    (lab.outside / "A").touch()
    wait_until(lambda: len(lab.begun) == 4)
    for name in "BCD":
        (lab.outside / name).touch()
    lab.wait_for(*"ABCD")
    watcher.terminate()

    assert [lab.delivered("reports/gpus", name) for name in "ABCD"] == [
        "[4,5]",
        "[4,5]",
        "[6]",
        "[]",
    ]
    assert watcher.wait() == 0 and sorted(lab.launches) == list("ABCD")
    results = [json.loads(line) for line in said(watcher).splitlines() if line.startswith("{")]
    assert [each["outcome"] for each in results] == ["PASS"] * 4


def test_a_task_goes_to_the_worker_with_its_labels(lab):
    lab.publish("SCANS", **passing(), labels={"Runs on": "GPU, scans"})
    lab.publish("ANY", **passing())

    assert "it runs on scans" in lab.run_worker(HARNESS_LABELS="gpu").said
    assert lab.status() == {"SCANS": "queued", "ANY": "in review"}
    lab.start(WATCH, HARNESS_LABELS="scans, other,gpu", HARNESS_WORKER_NAME="scanner")
    lab.wait_for("SCANS")

    assert lab.record("SCANS")["worker"] == "scanner"


def test_an_idle_poll_is_one_call_and_a_refusal_is_told_once(lab):
    lab.publish("BAD", labels={"Engine": "none-such"})
    calls = lab.outside / "calls"
    watcher = lab.start([*WATCH, "--interval=0.1"], **flaky_git(lab, f'echo "$3 $4" >> {calls}'))

    wait_until(lambda: calls.exists() and calls.read_text().count("--heads") >= 45)

    idle = calls.read_text().partition("ls-remote --heads\n")[2].splitlines()
    assert idle[:30] == ["ls-remote --heads"] * 30
    assert said(watcher).count("BAD was not started") == 1


def test_it_backs_off_through_an_outage(lab):
    away = lab.remote.rename(lab.folder / "away.git")
    watcher = lab.start(WATCH)
    wait_until(lambda: "Next try in 1.6 s" in said(watcher))

    away.rename(lab.remote)
    lab.publish("TASK-1", **passing())
    lab.wait_for("TASK-1")

    assert "Next try in 0.4 s" in said(watcher) and "answers again" in said(watcher)


def test_a_failed_delivery_and_a_refusal_here_are_tried_again(lab):
    hook = lab.hook("pre-receive", "! grep -q refs/harness/runs/")
    lab.publish("LATE", **passing())
    watcher = lab.start(WATCH)
    wait_until(lambda: "LATE is not delivered yet" in said(watcher))
    hook.unlink()
    lab.wait_for("LATE")
    lab.set_policy(read_paths=[str(lab.folder / "data")])
    lab.publish("NEEDY", **passing())
    wait_until(lambda: "NEEDY was not started" in said(watcher))

    (lab.folder / "data").mkdir()
    lab.wait_for("NEEDY")

    assert lab.launches == ["LATE", "NEEDY"]


def test_it_recovers_on_start_and_stops_cleanly(lab):
    for name in ("DEAD", "LIVE", "NEXT"):
        lab.publish(name, f"echo half > reports/half; {held()}")
    lab.start_engine().kill()
    watcher = lab.start_engine(WATCH)

    watcher.terminate()

    assert watcher.wait() == 0 and lab.status()["NEXT"] == "queued"
    assert [lab.record(name)["ended_by"] for name in ("DEAD", "LIVE")] == ["crash", "cancel"]
    assert lab.delivered("reports/half", "LIVE") == "half"


def test_a_local_engine_ends_with_its_killed_watcher_and_is_still_delivered(lab):
    lab.publish("TASK-1", f"touch $OUTSIDE/heartbeat $OUTSIDE/ready; {HEARTBEAT}")

    lab.start_engine(WATCH).kill()
    lab.wait_for("TASK-1")

    assert lab.record()["ended_by"] == "crash" and has_flatlined(lab)
