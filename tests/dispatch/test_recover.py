import itertools
import json
import os
import random
import shlex
import signal
import sys
import time
from pathlib import Path

import pytest

from tests.support.faults import HEARTBEAT, KILLED, dying_worker, has_flatlined
from tests.support.lab import PACKAGE, WORKER, passing, wait_until
from tests.support.needs import need_working

LONG = f"""echo partial > reports/out.txt; echo so-far
({HEARTBEAT}) &
sleep 0.2; touch $OUTSIDE/ready; wait"""
FINISHES = "echo whole > reports/out.txt; touch $OUTSIDE/finished-$HARNESS_TASK_ID"


def assert_settled(lab, task_id):
    """Whenever the worker died: at most one launch, a record, and a finished engine's output."""
    wait_until(
        lambda: lab.run_worker(code=None) and f"refs/harness/runs/{task_id.lower()}" in lab.refs
    )
    record = lab.record(task_id)
    assert lab.launches.count(task_id) <= 1
    assert (record["outcome"], record["ended_by"]) in [("PASS", "exit"), ("BLOCKED", "crash")]
    if record["outcome"] == "PASS" or (lab.outside / f"finished-{task_id}").exists():
        assert lab.delivered("reports/out.txt", task_id) == "whole"
    return record["outcome"]


@pytest.mark.parametrize("mode", ["ledger", "ref", "direct", "github"])
def test_a_worker_killed_at_every_step_boundary(lab, mode, request):
    github = request.getfixturevalue("github") if mode == "github" else None
    lab.set_policy(claim="ref" if mode == "ref" else "ledger", allow_direct=True)
    delivery = "DIRECT" if mode == "direct" else "PULL_REQUEST"
    outcomes = []
    for boundary in itertools.count(1):
        task_id = f"TASK-{boundary}"
        lab.publish(task_id, FINISHES, "true", delivery_mode=delivery)
        if lab.call(dying_worker(boundary)).returncode != KILLED:
            break
        outcomes.append(assert_settled(lab, task_id))

    assert len(outcomes) > 25
    assert set(outcomes) == {"PASS", "BLOCKED"}
    lab.recover()
    if github:
        heads = sorted(pull["head"]["ref"] for pull in github.pulls)
        assert heads == sorted(f"harness/TASK-{number + 1}" for number in range(boundary))


def test_a_worker_killed_at_random_moments(any_lab):
    any_lab.publish("TIMED", FINISHES, "true")
    started = time.monotonic()
    any_lab.run_worker()
    whole_run, chance = time.monotonic() - started, random.Random(7)
    for number in range(15):
        any_lab.publish(f"TASK-{number}", FINISHES, "true")
        worker = any_lab.start()
        time.sleep(chance.uniform(0.2, 1) * whole_run)
        worker.kill()
        worker.wait()

        assert_settled(any_lab, f"TASK-{number}")


@pytest.mark.parametrize("victim", ["worker", "its process group"])
def test_the_engine_dies_with_its_worker_and_its_partial_work_is_delivered(any_lab, victim):
    any_lab.publish(
        "TASK-1", f"export OUTSIDE; setsid bash -c {shlex.quote(HEARTBEAT)} &\n{LONG}", "true"
    )
    worker = any_lab.start_engine()

    (os.kill if victim == "worker" else os.killpg)(worker.pid, signal.SIGKILL)
    worker.wait()

    wait_until(lambda: has_flatlined(any_lab))
    assert any_lab.status() == {"TASK-1": "interrupted"}
    any_lab.recover(code=0)
    assert (any_lab.record()["outcome"], any_lab.record()["ended_by"]) == ("BLOCKED", "crash")
    assert any_lab.delivered("reports/out.txt") == "partial"
    assert "so-far" in any_lab.delivered("provenance/runs/TASK-1/run.log")
    assert any_lab.launches == ["TASK-1"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
@pytest.mark.parametrize("worker_too", [False, True])
def test_the_engine_ends_even_if_its_supervisor_is_killed(unsandboxed, worker_too):
    lab = unsandboxed
    lab.publish("TASK-1", f"echo $PPID > $OUTSIDE/supervisor; {LONG}")
    worker = lab.start_engine()
    supervisor = int((lab.outside / "supervisor").read_text())
    # In a sandbox that number would be another process's.
    assert b"supervisor.py" in Path(f"/proc/{supervisor}/cmdline").read_bytes()

    if worker_too:
        worker.send_signal(signal.SIGSTOP)
    os.kill(supervisor, signal.SIGKILL)
    if worker_too:
        worker.kill()
    worker.wait()
    lab.recover()

    assert has_flatlined(lab)
    assert lab.record()["ended_by"] == "crash"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_job_ends_its_tree_delivers_and_takes_no_further_task(any_lab, number):
    any_lab.publish("TASK-1", f"trap 'echo saved > reports/checkpoint; exit 1' TERM; {LONG}")
    any_lab.publish("TASK-2")
    worker = any_lab.start_engine()

    os.killpg(worker.pid, number)

    assert worker.wait() == 1
    assert has_flatlined(any_lab)
    assert (any_lab.record()["outcome"], any_lab.record()["ended_by"]) == ("BLOCKED", "cancel")
    assert any_lab.delivered("reports/checkpoint") == "saved"
    assert any_lab.ledger == ["TASK-1"]


def test_a_job_cancelled_during_the_gate_keeps_its_result(lab):
    gate = f"if mkdir {lab.outside}/first; then touch {lab.outside}/ready; sleep 600; fi"
    lab.publish("TASK-1", "true", gate)
    worker = lab.start_engine()

    worker.terminate()

    assert worker.wait() == 3
    lab.recover()
    assert (lab.record()["outcome"], lab.launches) == ("PASS", ["TASK-1"])


def test_recovery_never_touches_a_live_run(lab):
    lab.publish("TASK-1", LONG)
    lab.start_engine()

    assert "Nothing to recover" in lab.recover().said
    lab.run_worker()
    lab.harness("clean")

    assert not has_flatlined(lab)
    assert lab.status() == {"TASK-1": "running"}
    assert "so-far" in lab.harness("log", "TASK-1").stdout


def test_two_recoveries_at_once_deliver_once(lab):
    lab.publish("TASK-1", LONG)
    lab.start_engine().kill()

    both = [lab.start([sys.executable, str(PACKAGE / "record_state.py")]) for _ in range(2)]

    assert [process.wait() for process in both] == [0, 0]
    assert lab.remote_git("log", "--all", "--format=%s").count("harness: record") == 1


def test_a_damaged_journal_is_reported_kept_and_blocks_no_other_task(lab):
    lab.publish("TASK-1", LONG)
    lab.start_engine().kill()
    (claim,) = lab.state.glob("projects/*/runs/*/claim.json")
    claim.write_text("{")
    lab.publish("TASK-2", **passing())

    assert "is damaged" in lab.run_worker(code=3).said

    assert lab.record("TASK-2")["outcome"] == "PASS"
    assert (claim.parent / "clone/reports/out.txt").exists()


def test_a_full_disk_is_exit_3_and_loses_nothing(unsandboxed):
    lab = unsandboxed
    need_working("unshare", "--map-root-user", "--mount", "true")
    lab.state.mkdir()
    fill = f"cat /dev/zero > {lab.state}/filler || true"
    lab.publish("TASK-1", **passing(f"echo whole > reports/out.txt; {fill}"))
    script = f"""
mount -t tmpfs -o size=120m none {lab.state}
{shlex.join(WORKER)}; echo "worker: $?"
rm {lab.state}/filler
{sys.executable} {PACKAGE / "record_state.py"}
"""
    done = lab.expect(["unshare", "--map-root-user", "--mount", "bash", "-c", script], 0)

    assert "worker: 3" in done.stdout and "No space left" in done.stderr
    assert (lab.record()["outcome"], lab.delivered("reports/out.txt")) == ("PASS", "whole")


def test_a_lost_task_is_given_up_elsewhere_and_its_late_work_still_arrives(lab):
    lab.publish("TASK-1", LONG, labels={"Wall seconds": "60"})
    lab.start_engine().kill()
    there = {"cwd": lab.clone("laptop"), "HARNESS_STATE_DIR": str(lab.folder / "laptop-state")}
    assert lab.status(**there) == {"TASK-1": "running"}
    an_hour_on = (
        "import runpy, sys, time; now = time.gmtime(time.time() + 3600); "
        "time.gmtime = lambda _=None: now; sys.argv[1:] = ['status', '--json']; "
        f"runpy.run_path({str(PACKAGE / '__main__.py')!r}, run_name='__main__')"
    )
    (task,) = json.loads(lab.expect([sys.executable, "-c", an_hour_on], 0, **there).stdout)["tasks"]
    assert task["state"] == "lost" and "harness cancel TASK-1" in task["hint"]

    lab.harness("retry", "TASK-1", code=2, **there)
    lab.harness("cancel", "TASK-1", **there)
    lab.harness("retry", "TASK-1", **there)
    assert lab.status(**there) == {"TASK-1": "cancelled", "TASK-1-R1": "queued"}

    lab.recover()
    assert lab.delivered("reports/out.txt") == "partial"
    assert lab.status(**there)["TASK-1"] == "in review"
