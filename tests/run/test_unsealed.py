"""A gate that may read sealed data, from which nothing leaves but metrics."""

import hashlib
import json

import pytest

from harness.run.checkouts import MIN_FILES
from tests.support.files import write_files
from tests.support.lab import held, reasons, wait_until
from tests.support.sealed import ANSWERS, FOUND, LABELS, SEARCH, evidence, gate_log, seal
from tests.support.sweeps import outcomes, sweep

UNSEAL = {"Unseal": LABELS}
SCORE = f'cat {LABELS}; echo "{{\\"rows\\": $(wc -l < {LABELS})}}" > "$HARNESS_METRICS_PATH"'


@pytest.fixture(autouse=True)
def in_a_sandbox(sandboxed):
    pass


def checksum(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_the_gate_reads_only_what_is_named_and_only_its_metrics_leave(lab, serve):
    server = serve()
    seal(lab, {"eval/labels/test.csv": f"{FOUND}test\n"})
    gate = f"""{SCORE}
    test ! -e eval/labels/test.csv
    if echo more >> {LABELS}; then exit 3; fi
    if cp {LABELS} {lab.outside}/copy; then exit 4; fi
    test -e {lab.outside}/launches
    if (: > /dev/tcp/127.0.0.1/{server.url.rpartition(":")[2]}); then exit 5; fi"""

    record = lab.run_task(SEARCH, gate, UNSEAL)

    assert record["gate"]["metrics"] == {"rows": 3}
    assert record["unsealed"] == [{"path": LABELS, "sha256": checksum(ANSWERS)}]
    assert FOUND not in evidence(lab)
    assert FOUND in gate_log(lab).read_text()
    shown = lab.harness("log", "TASK-1").said
    assert str(gate_log(lab)) in shown and FOUND not in shown


@pytest.mark.parametrize(
    "then",
    [
        f'echo "No space left on device: $(tail -1 {LABELS})"; exit 1',
        f'echo "{{\\"$(tail -1 {LABELS})\\": null}}" > "$HARNESS_METRICS_PATH"',
        f'echo "{{\\"$(cat {LABELS} {LABELS} | xargs)\\": 1}}" > "$HARNESS_METRICS_PATH"',
    ],
    ids=["last words", "bad metrics", "long name"],
)
@pytest.mark.parametrize("has_trials", [False, True])
def test_a_failure_tells_nothing_to_the_record_or_to_a_retry(lab, then, has_trials):
    seal(lab)
    task = {"commands": "true", "gate": f"{SCORE}\n{then}", "labels": UNSEAL}
    if has_trials:
        task = sweep(k=[1], seeds=1, gate=task["gate"], Unseal=LABELS)

    record = lab.run_task(**task, code=1)
    lab.harness("retry", "TASK-1")

    assert record["outcome"] == "FAIL"
    assert FOUND not in evidence(lab) + lab.show("main", "HARNESS_INBOX.md")
    assert FOUND in gate_log(lab).read_text()


def test_no_trial_or_later_engine_sees_what_a_gate_read_or_wrote(lab):
    seal(lab, {f"many/{number}": f"{number}\n" for number in range(MIN_FILES)})
    places = 'left many/1 .git/left "$HARNESS_TRIAL_DIR/left" /tmp/left'
    gate = f'{SCORE}; for place in {places}; do cp {LABELS} "$place"; done'
    look = f"{SEARCH}\ntest ! -e eval/labels; test ! -e /tmp/left"

    record = lab.run_task(**sweep(look, seeds=1, gate=gate, Unseal="eval/labels/"))
    lab.run_task("true", f"cp {LABELS} many/1", UNSEAL, task_id="TASK-2")

    assert [each["metrics"] for each in record["trials"]] == [{"rows": 3}] * 2
    assert record["unsealed"][0]["files"] == [checksum(ANSWERS)]
    assert FOUND not in evidence(lab)
    assert "=== gate of trial 2 ===" in gate_log(lab).read_text()
    assert not [file for file in lab.state.glob("*/*/spare/*/many/1") if FOUND in file.read_text()]
    assert "reproduces" in lab.harness("reproduce", "TASK-1").said

    assert str(gate_log(lab)) in lab.harness("clean", "--dry-run").said
    assert "and 2 gate logs" in lab.harness("clean", "TASK-1").said  # One is the reproduction's.
    assert list(lab.state.glob("*/*/gate-logs/*")) == [gate_log(lab, "TASK-2")]


def test_a_score_for_each_example_is_too_many_metrics(lab):
    seal(lab)
    gate = 'echo "{$(seq -s, -f \'"row%g": 1\' $k)}" > "$HARNESS_METRICS_PATH"'

    record = lab.run_task(**sweep(k=[100, 101], seeds=1, gate=gate, Unseal=LABELS), code=None)

    assert [len(each["metrics"]) for each in record["trials"]] == [100, 0]
    assert "100 names of 64 characters" in record["trials"][1]["reason"]


def test_a_link_to_the_answers_is_not_scored(lab):
    seal(lab)
    link = f"ln -s ../{LABELS} reports/guess"
    record = lab.run_task(link, f"cmp reports/guess {LABELS}", UNSEAL, code=1)
    assert reasons(record) == {"reports/guess": "it is a link that leads to sealed data"}

    trial = f"""cd "$HARNESS_TRIAL_DIR"; ln -s "$PWD/score.json" own
    if [ $k = 2 ]; then ln -s /proc/self/cwd/{LABELS} guess; fi"""
    task = sweep(trial, seeds=1, gate="true", Unseal=LABELS)
    record = lab.run_task(**task, task_id="SWEEP", code=None)

    assert outcomes(record) == ["PASS", "FAIL"]
    assert "it left guess, a link out of its folder" in record["trials"][1]["reason"]


def test_outside_data_must_be_there_and_stay_as_it_was(lab):
    data = lab.folder / "data"
    seal(lab, sealed=[str(data)])
    task = {"gate": f"grep -q one {data}/y", "labels": {"Unseal": str(data / "y")}}
    lab.publish("TASK-1", **task)
    assert "no such file is on this machine" in lab.run_worker(code=2).said
    lab.assert_unspent()

    write_files(data, {"y": "one\n"})
    assert lab.run_task("true", **task)["unsealed"][0]["sha256"] == checksum("one\n")
    lab.publish("TASK-2", held(), **task)
    worker = lab.start_engine()
    write_files(lab.folder, {"data/y": "one more\n", "outside/go": ""})
    worker.wait()

    assert "changed on the worker during the run" in lab.record("TASK-2")["gate"]["failure"]
    assert "would be a new look" in lab.harness("reproduce", "TASK-1", code=None).said


def test_a_folder_whose_data_git_ignores_is_unsealed_whole(lab):
    seal(lab, {".gitignore": "*.npy\n", "eval/labels/y.npy": "ignored\n"})

    record = lab.run_task("true", f"cat {LABELS} eval/labels/y.npy", {"Unseal": "eval/labels"})

    assert record["unsealed"][0]["files"] == [checksum(ANSWERS), checksum("ignored\n")]


def test_recovery_repeats_the_gate_and_still_keeps_its_log(lab):
    seal(lab)
    waiting = f"{SCORE}; until [ -e {lab.outside}/go ]; do sleep 0.1; done"
    lab.publish("TASK-1", "true", waiting, UNSEAL)
    worker = lab.start()
    wait_until(lambda: list(lab.state.glob("*/*/runs/*/gate-*/exchange/metrics.json")))
    worker.kill()
    worker.wait()
    assert FOUND not in lab.harness("log", "TASK-1").said
    (lab.outside / "go").touch()

    lab.said = lab.recover().said

    assert lab.record()["gate"]["metrics"] == {"rows": 3}
    assert FOUND not in evidence(lab) + worker.log.read_text()
    assert FOUND in gate_log(lab).read_text()
    again = lab.harness("reproduce", "TASK-1").said
    assert "reproduces" in again and "its log is in" in again and FOUND not in again


def test_a_try_may_look_only_where_looks_are_not_limited(lab):
    seal(lab, {"eval/labels/test.csv": "test\n"}, sealed_looks={"eval/labels/test.csv": 3})
    task = ["try", "Score", "--command", "true", "--gate", SCORE, "--unseal"]

    done = lab.harness(*task, LABELS, "--json")

    assert "a try's look is not counted" in done.said and FOUND not in done.said
    assert FOUND in (lab.folder / json.loads(done.stdout)["gate_log"]).read_text()
    assert "cannot be counted" in lab.harness(*task, "eval/labels", code=1).said
    write_files(lab.root, {LABELS: "test\n"})
    assert "holds the data of eval/labels/test.csv" in lab.harness(*task, LABELS, code=1).said


def test_on_a_cluster_a_gate_and_an_array_keep_the_seal(lab, slurm):
    seal(lab)

    plain = lab.run_task(SEARCH, SCORE, UNSEAL)
    assert FOUND not in evidence(lab)
    swept = lab.run_task(**sweep(SEARCH, seeds=1, gate=SCORE, Unseal=LABELS), task_id="SWEEP")

    assert plain["gate"]["job"] and plain["gate"]["metrics"] == {"rows": 3}
    assert swept["sweep"]["jobs"] and outcomes(swept) == ["PASS", "PASS"]
    assert FOUND not in evidence(lab, "SWEEP")
    assert FOUND in gate_log(lab).read_text() and FOUND in gate_log(lab, "SWEEP").read_text()
