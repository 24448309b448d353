import hashlib
import json

import pytest

from harness.provenance.content import local_file
from tests.support.lab import passing

CHECKPOINT = passing("echo weights > experiments/model.pt")


@pytest.fixture(autouse=True)
def ignoring_checkpoints(lab):
    lab.push({".gitignore": "*.pt\n"})


def test_large_and_ignored_outputs_are_stored_registered_and_seen_by_the_gate(any_lab):
    lab = any_lab
    lab.set_policy(file_bytes=1000)
    commands = f"{CHECKPOINT['commands']}; seq 9999 > big.txt; git add -A; echo small > reports/out"

    record = lab.run_task(commands, gate="grep -q weights experiments/model.pt && test -s big.txt")

    assert [each["path"] for each in record["artifacts"]] == ["big.txt", "experiments/model.pt"]
    assert "stored: big.txt" in lab.said
    assert record["withheld"] == []
    assert "withheld" not in (lab.said + lab.delivered("HARNESS_OUTBOX.md")).lower()
    assert {"big.txt", "experiments/model.pt"}.isdisjoint(lab.files())
    registered = json.loads(lab.delivered("provenance/artifacts.json"))["artifacts"]
    assert len(registered) == 2
    for item in registered:
        data = local_file(item["location"]).read_bytes()
        assert (item["sha256"], item["size_bytes"]) == (hashlib.sha256(data).hexdigest(), len(data))
    assert list(lab.state.glob("projects/*/kept/*")) == []
    lab.validate_branch()


def test_a_later_task_reads_an_artifact_and_cannot_spoil_it(any_lab):
    (artifact,) = any_lab.run_task(**CHECKPOINT)["artifacts"]
    any_lab.merge("TASK-1")
    file = f"$HARNESS_INPUTS_DIR/{artifact['artifact_id']}/model.pt"
    commands = f"cat {file} > reports/seen; (chmod +w {file}; echo spoilt > {file}) || true"

    any_lab.run_task(
        **passing(commands), labels={"Inputs": artifact["artifact_id"]}, task_id="TASK-2"
    )

    assert any_lab.delivered("reports/seen", "TASK-2") == "weights"
    assert local_file(artifact["location"]).read_text() == "weights\n"


@pytest.mark.parametrize("harm", ["changed", "missing"])
def test_a_harmed_input_is_refused_before_the_claim(lab, harm):
    (artifact,) = lab.run_task(**CHECKPOINT)["artifacts"]
    lab.merge("TASK-1")
    stored = local_file(artifact["location"])
    stored.unlink()
    if harm == "changed":
        stored.write_text("other")
    lab.publish("TASK-2", labels={"Inputs": artifact["artifact_id"]})

    assert ("has changed" if harm == "changed" else "not on this machine") in lab.run_worker(
        code=2
    ).said
    assert lab.ledger == ["TASK-1"]


def test_continuing_joins_the_earlier_work_with_what_landed_since(lab):
    lab.run_task("echo first > reports/out; echo weights > experiments/model.pt; exit 1", code=1)
    lab.run_task(**passing("echo other > experiments/other.pt"), task_id="OTHER")
    lab.merge("OTHER")
    resume = "cat experiments/model.pt >> reports/out; echo more >> experiments/model.pt"

    record = lab.run_task(**passing(resume), labels={"Continues": "TASK-1"}, task_id="TASK-2")

    assert lab.delivered("reports/out", "TASK-2") == "first\nweights"
    registered = json.loads(lab.delivered("provenance/artifacts.json", "TASK-2"))["artifacts"]
    assert [item["task_id"] for item in registered] == ["OTHER", "TASK-1", "TASK-2"]
    assert local_file(registered[1]["location"]).read_text() == "weights\n"
    assert record["continues"] == "TASK-1"
    lab.validate_branch("TASK-2")
    assert lab.status()["TASK-1"] == "closed"


def test_continuing_over_a_real_conflict_spends_no_id(lab):
    lab.run_task(**passing("echo engine > reports/out"))
    lab.push({"reports/out": "a person"})
    lab.publish("TASK-2", labels={"Continues": "TASK-1"})

    assert "both changed reports/out" in lab.run_worker(code=2).said


def test_continuing_brings_in_no_change_to_a_newly_frozen_path(lab):
    lab.push({"eval/score.py": "strict"})
    lab.run_task(**passing("echo lax > eval/score.py"))
    lab.publish("TASK-2", labels={"Continues": "TASK-1", "Frozen": "eval"})

    assert "protected for this task" in lab.run_worker(code=2).said
