"""On a real Slurm."""

import re
import signal

import pytest

from tests.support.faults import flaky
from tests.support.lab import HARNESS, held, passing, wait_until
from tests.support.needs import need_bubblewrap

WATCH = [*HARNESS, "watch", "--jobs", "3"]
SUBMITTING = '[[ "$*" == *--parsable* ]]'


def test_engine_and_gate_are_two_jobs_with_what_was_asked_and_no_credentials(lab, slurm):
    need_bubblewrap()
    lab.set_policy(
        isolation="required", partitions=["short", "main"], pass_env=["LAB_KEY"], gpu_hours=1
    )
    labels = {"CPUs": 2, "Memory": "1.5 GB", "GPUs": 1, "Wall seconds": 100}
    lab.publish(
        "TASK-1",
        "env | grep -v LAB_KEY > reports/env; echo $LAB_KEY",
        "test -s reports/env",
        labels,
    )

    lab.run_worker(
        GH_TOKEN="the-repositorys-token",
        LAB_KEY="the-labs-own-key",
        CUDA_VISIBLE_DEVICES="7",
        **flaky(lab, "sbatch", f"env > {lab.outside}/exported"),
    )

    record, seen = lab.record(), lab.delivered("reports/env").split("\n")
    assert [record[part]["job"]["id"] for part in ("engine", "gate")] == slurm.jobs(lab)
    assert slurm.jobs(lab, form="%P %C %m %l %T") == ["short 2 1.50G 3:00 COMPLETED"] * 2
    assert "Requeue=0" in slurm.ask("scontrol", "show", "job", record["engine"]["job"]["id"])
    assert "CUDA_VISIBLE_DEVICES=0" in seen and not [line for line in seen if "GH_TOKEN" in line]
    assert not re.search("GH_TOKEN|LAB_KEY", (lab.outside / "exported").read_text())
    assert "[REDACTED]" in lab.delivered("provenance/runs/TASK-1/run.log")
    assert f"Slurm job of the engine: {slurm.jobs(lab)[0]}, COMPLETED" in lab.delivered(
        "HARNESS_OUTBOX.md"
    )
    lab.validate_branch()


def test_six_tasks_run_once_each_although_the_watcher_is_killed_and_a_seventh_is_cancelled(
    lab, slurm
):
    names = [f"T{number}" for number in range(1, 7)]
    for name in names:
        lab.publish(name, **passing(f"{held()}; echo $SLURM_JOB_ID > reports/job"))
    watcher = lab.start(WATCH)
    wait_until(lambda: len(lab.begun) == 3)
    first = slurm.jobs(lab)

    watcher.kill()
    wait_until(lambda: list(lab.status().values()).count("interrupted") == 3)
    assert slurm.jobs(lab, "RUNNING") == first and len(first) == 3
    watcher = lab.start(WATCH)
    wait_until(lambda: list(lab.status().values()).count("running") == 3)
    assert slurm.jobs(lab) == first
    (lab.outside / "go").touch()
    lab.wait_for(*names)
    lab.publish("T7", f"trap 'echo saved > reports/checkpoint; exit' TERM; {held('never')}", "true")
    wait_until(lambda: "T7" in lab.begun)
    lab.harness("cancel", "T7")
    lab.wait_for("T7")

    assert sorted(lab.launches) == [*names, "T7"] and len(slurm.jobs(lab)) == 6 * 2 + 1
    for name in names:
        assert lab.record(name)["outcome"] == "PASS"
        assert lab.record(name)["engine"]["job"]["id"] == lab.delivered("reports/job", name)
    cancelled = lab.record("T7")
    assert (cancelled["outcome"], cancelled["ended_by"]) == ("BLOCKED", "cancel")
    assert cancelled["engine"]["job"]["id"] == slurm.jobs(lab)[-1]
    assert lab.delivered("reports/checkpoint", "T7") == "saved" and slurm.jobs(lab, "RUNNING") == []
    watcher.terminate()
    assert watcher.wait() == 0


def test_a_stopped_watcher_leaves_a_gate_running_and_recovery_takes_its_verdict(lab, slurm):
    lab.publish("TASK-1", gate=f"OUTSIDE={lab.outside}; {held()}")
    watcher = lab.start_engine(WATCH)

    watcher.terminate()
    assert watcher.wait() == 0 and len(slurm.jobs(lab, "RUNNING")) == 1
    (lab.outside / "go").touch()
    lab.recover()

    assert (lab.record()["outcome"], len(slurm.jobs(lab))) == ("PASS", 2)


def test_a_lost_connection_leaves_the_job_and_ctrl_c_on_a_worker_ends_it(lab, slurm):
    lab.publish("TASK-1", held())
    worker = lab.start_engine()

    def stop(process, number):
        wait_until(lambda: "is running" in process.log.read_text())
        process.send_signal(number)
        return process.wait(), len(slurm.jobs(lab, "RUNNING"))

    assert stop(worker, signal.SIGHUP) == (3, 1)
    assert stop(lab.start([*HARNESS, "recover"]), signal.SIGINT) == (3, 1)
    assert stop(lab.start(), signal.SIGINT) == (1, 0)
    assert lab.record()["ended_by"] == "cancel"


def test_the_queue_does_not_count_against_the_time_limit(lab, slurm):
    lab.publish("TASK-1", "sleep 0.5; echo ran; sleep 900", labels={"Wall seconds": 2})

    lab.run_worker(code=1, **flaky(lab, "sbatch", 'set -- --begin=now+3 "$@"'))

    engine = lab.record()["engine"]
    assert (lab.record()["ended_by"], engine["job"]["id"]) == ("timeout", *slurm.jobs(lab))
    assert engine["job"]["queued_seconds"] > 2 and engine["seconds"] >= 2
    assert "ran" in lab.delivered("provenance/runs/TASK-1/run.log")


@pytest.mark.parametrize("how", ["cancel", "queue_seconds"])
def test_a_job_that_never_leaves_the_queue_is_withdrawn(lab, slurm, how):
    lab.set_policy(queue_seconds=1 if how == "queue_seconds" else None)
    lab.publish("TASK-1")
    worker = lab.start(**flaky(lab, "sbatch", 'set -- --hold "$@"'))
    wait_until(lambda: slurm.jobs(lab))

    if how == "cancel":
        lab.harness("cancel", "TASK-1")
    worker.wait()

    assert (lab.record()["outcome"], lab.launches) == ("BLOCKED", [])
    assert how in lab.record()["reason"] and f"job {slurm.jobs(lab)[0]} " in lab.record()["reason"]
    assert slurm.jobs(lab, form="%T") == ["CANCELLED"]


@pytest.mark.parametrize(
    ("sbatch", "launches", "jobs", "reason"),
    [
        ('"$SBATCH" "$@" >/dev/null; echo Socket timed out >&2; exit 1', 1, 1, "exited 0"),
        (
            'script=$(cat); for _ in 1 2; do "$SBATCH" "$@" <<<"$script"; done; exit',
            1,
            2,
            "exited 0",
        ),
        ("echo Socket timed out >&2; exit 1", 0, 0, "never reached the queue"),
        ("echo Invalid account >&2; exit 1", 0, 0, "was refused: Invalid account"),
    ],
    ids=["its reply is lost", "it arrives twice", "it never arrives", "it is rejected"],
)
def test_a_submission_is_sent_once_and_runs_at_most_once(
    lab, slurm, sbatch, launches, jobs, reason
):
    lab.publish("TASK-1")
    wrapper = flaky(
        lab, "sbatch", f"if {SUBMITTING}; then echo >> {lab.outside}/sent; {sbatch}; fi"
    )

    lab.run_worker(code=1, HARNESS_NETWORK_TIMEOUT_SECONDS="3", **wrapper)

    assert (lab.outside / "sent").read_text() == "\n" and reason in lab.record()["reason"]
    assert (len(lab.launches), len(slurm.jobs(lab))) == (launches, jobs)


@pytest.mark.parametrize(
    ("mishap", "ending"),
    [
        ("memory", ("FAIL", "budget", "ran out of memory")),
        ("scancel", ("BLOCKED", "cancel", "was cancelled")),
        ("node", ("BLOCKED", "crash", "lost its node")),
    ],
)
def test_what_the_cluster_does_to_a_job_is_recorded_truthfully(lab, slurm, mishap, ending):
    hog = "python3 -c 'import time; hog = b\"x\" * 400_000_000; time.sleep(900)'"
    work = f"trap 'exit 0' TERM; echo half > reports/half; {held()}; {hog}"
    lab.publish("TASK-1", work, "true", {"Memory": "200M"})
    worker = lab.start_engine()
    [job] = slurm.jobs(lab)

    if mishap == "memory":
        (lab.outside / "go").touch()
    elif mishap == "scancel":
        slurm.ask("scancel", job)
    else:
        for state in ("DOWN", "RESUME"):
            slurm.ask(
                "scontrol", "update", f"NodeName={slurm.host}", f"State={state}", "Reason=test"
            )
    worker.wait()

    record = lab.record()
    assert (record["outcome"], record["ended_by"], record["reason"]) == (
        *ending[:2],
        f"Slurm job {job} {ending[2]}",
    )
    assert lab.delivered("reports/half") == "half" and lab.launches == ["TASK-1"]
    lab.validate_branch()
    slurm.wait_until_idle()


def test_a_job_keeps_its_budget_with_no_worker_and_is_recovered_after_slurm_forgot_it(lab, slurm):
    spend = """echo '{"cost_usd": 9}' >> "$HARNESS_USAGE_PATH"; sleep 900"""
    lab.publish("TASK-1", f"{held()}; {spend}")
    lab.start_engine().kill()
    (lab.outside / "go").touch()
    wait_until(lambda: slurm.jobs(lab, "FAILED"))

    lab.recover(**flaky(lab, "squeue", "exit 0"))

    record = lab.record()
    assert (record["ended_by"], record["cost"]["usd"], record["engine"]["job"]["id"]) == (
        "budget",
        9,
        *slurm.jobs(lab),
    )


@pytest.mark.parametrize(
    ("labels", "policy", "named"),
    [
        ({"Partition": "shrot"}, {}, "did you mean short"),
        ({"Partition": "short"}, {"wall_seconds": 3600}, 'the partition "short" allows 10:00'),
        (
            {"Partition": "main"},
            {"partitions": ["short"]},
            "the policy does not allow the partition",
        ),
        ({"CPUs": 4}, {"cpus": 2}, "passes the policy's cpus"),
        ({"Memory": "900G"}, {}, "Slurm would not take the job"),
    ],
)
def test_a_job_that_cannot_run_keeps_its_id(lab, slurm, labels, policy, named):
    lab.set_policy(**policy)
    lab.publish("TASK-1", labels=labels)

    assert named in lab.run_worker(code=2).said
    lab.assert_unspent()


def test_doctor_names_a_wrong_partition_and_a_silent_controller(lab, slurm):
    assert "Slurm takes jobs" in lab.harness("doctor").stdout
    lab.set_policy(partitions=["main", "gpu"])

    assert 'no partition "gpu"' in lab.harness("doctor", code=1).stdout
    assert (
        "Slurm does not answer"
        in lab.harness("doctor", code=1, **flaky(lab, "sinfo", "exit 1")).stdout
    )
