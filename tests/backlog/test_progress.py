"""How far a sweep is, as `status` tells it on its worker's machine and on another."""

import json
import time

import pytest

from harness.repository.remote import Snapshot
from harness.run.trials.progress import read_counts
from harness.run.trials.tally import Tally
from tests.support.faults import flaky_git
from tests.support.lab import held, wait_until
from tests.support.sweeps import sweep

REF = "refs/harness/progress/a"
THIRD_WAITS = sweep(f"[ $k != 2 ]; if [ $k = 3 ]; then {held()}; fi", k=(1, 2, 3), seeds=1)


def laptop(lab):
    return {"HARNESS_STATE_DIR": str(lab.folder / "laptop-state")}


def counts(lab, **options):
    [task] = json.loads(lab.harness("status", "--json", **options).stdout)["tasks"]
    return task.get("trials", {})


def test_counts_show_on_both_machines_are_pushed_only_when_new_and_go_with_recovery(lab):
    lab.publish("A", **THIRD_WAITS)
    worker = lab.start_engine()
    wait_until(lambda: counts(lab, **laptop(lab)).get("done") == 2)
    published = lab.remote_git("rev-parse", REF)

    here = counts(lab)
    assert (here["total"], here["done"], here["failed"], here["age_seconds"]) == (3, 2, 1, None)
    there = lab.harness("status", **laptop(lab)).stdout
    assert "    2 of 3 trials done, 1 failed" in there and " s ago)\n" in there
    time.sleep(2)  # Two more turns to push.
    assert lab.remote_git("rev-parse", REF) == published

    lab.run_worker(**laptop(lab))
    assert REF in lab.refs
    worker.kill()
    worker.wait()
    assert "interrupted" in lab.harness("status").stdout
    assert "    2 of 3 trials done, 1 failed\n" in lab.harness("status").stdout
    assert "A was interrupted" in lab.harness("doctor", code=None).said
    assert "Deleted 0 workspaces" in lab.harness("clean").stdout

    lab.remote_git("update-ref", REF, "main")  # It holds no counts.
    assert counts(lab, **laptop(lab)) == {}
    lab.recover()
    assert REF not in lab.refs
    assert counts(lab) == {}

    lab.remote_git("update-ref", REF, published)  # A dead worker's push arrives late.
    lab.run_worker()
    assert REF not in lab.refs


@pytest.mark.parametrize("answer", ["exit 1", "until [ -e $O/done ]; do sleep 0.1; done; exit 1"])
def test_a_remote_that_refuses_the_counts_or_hangs_costs_the_run_nothing(lab, answer):
    lab.publish("A", **sweep(held(), k=(1,), seeds=1))
    lab.hook("pre-receive", f"O={lab.outside}; if grep -q {REF}; then touch $O/go; {answer}; fi")

    try:
        assert lab.start().wait(60) == 0
    finally:
        (lab.outside / "done").touch()
        wait_until(lambda: not lab.has_processes_in_state())  # Or the hook outlives that file.

    assert lab.record("A")["outcome"] == "PASS"


def test_a_rehearsal_publishes_no_counts(lab):
    pushed = lab.folder / "pushed"
    noting = flaky_git(lab, f'if [[ "$*" == *refs/harness/progress/* ]]; then touch {pushed}; fi')

    lab.harness("try", "Wait", "--trial", "sleep 1", "--gate", "true", **noting)

    assert not pushed.exists()


def test_progress_does_not_outdate_the_index():
    def fingerprint(*refs):
        listing = "".join(f"{'1' * 40}\t{ref}\n" for ref in ("refs/heads/main", *refs))
        return Snapshot("main", "1" * 40, listing).fingerprint

    assert fingerprint(REF) == fingerprint() != fingerprint("refs/harness/stops/a")


@pytest.mark.parametrize(("now", "left"), [(100, 300), (160, 240), (900, 200)])
def test_the_time_left_does_not_grow_while_a_trial_runs(tmp_path, monkeypatch, now, left):
    with Tally(tmp_path).changing() as totals:
        totals.began = 0
        totals.last_done = 100
        totals.to_run = 4
        totals.passed = 1
    monkeypatch.setattr(time, "time", lambda: now)

    assert read_counts(tmp_path).seconds_left == left
