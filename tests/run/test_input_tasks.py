"""`--input TASK` and `artifact get`: nobody needs to know an artifact's ID."""

import json
import os

import pytest

from harness import api
from harness.contract.problems import HarnessError
from harness.contract.request import TaskRequest
from harness.provenance.content import local_file
from harness.provenance.task_artifacts import artifacts_of
from tests.support.files import write_files
from tests.support.lab import passing

PREPARE = """
mkdir -p experiments/{a,b}; echo 1 > experiments/a/w.pt; echo 2 > experiments/b/w.pt
chmod +x experiments/b/w.pt
"""


@pytest.fixture
def project(lab):
    lab.push({".gitignore": "*.pt\n"})
    with api.open_project(lab.root) as project:
        yield project


def publish(project, *inputs, commands="true"):
    request = TaskRequest(objective="Train", commands=commands, gate="true", inputs=inputs)
    return api.publish(project, request)


def refusal(project, name):
    with pytest.raises(HarnessError) as caught:
        publish(project, name)
    return f"{caught.value.message}; {caught.value.hint}"


def test_a_task_reads_all_that_a_merged_task_stored(lab, project):
    prepared = lab.run_task(**passing(PREPARE), task_id="PREP")
    assert "`--input PREP` gives it to a task" in lab.said
    assert "PREP is not merged; run `harness accept PREP`" in refusal(project, "PREP")
    assert 'no task "PERP" to take as an input; did you mean PREP?' in refusal(project, "PERP")
    api.accept(project, "PREP")
    write_files(lab.outside, {"extra/notes": "3\n"})
    api.add_artifact(lab.root, str(lab.outside / "extra"), task_id="PREP")
    lab.push({})
    files = "PREP/experiments/a/w.pt prep/experiments/b/w.pt PREP/extra/notes"
    read = f"(cd $HARNESS_INPUTS_DIR; cat {files}; stat -c %a {files}) > reports/seen"

    task_id = publish(project, "prep", commands=read).task_id
    lab.run_worker()

    assert lab.delivered("reports/seen", task_id).split() == ["1", "2", "3", "444", "555", "444"]
    record = lab.record(task_id)
    assert record["input_tasks"] == ["PREP"]
    assert record["inputs"][:2] == [each["artifact_id"] for each in prepared["artifacts"]]
    assert "PREP" in api.trace(project, task_id).rests_on
    assert api.reproduce(api.new_worker(project), task_id).differences == []
    api.accept(project, task_id)
    assert "its files, such as reports/seen, are in git" in refusal(project, task_id)


def test_merging_its_input_launches_no_waiting_task(lab, project):
    lab.run_task(**passing(PREPARE), task_id="PREP")
    lab.publish("TRAIN", labels={"Inputs": "PREP"})

    lab.merge("PREP")

    assert "was not merged when this was published" in lab.run_worker(code=2).said
    assert lab.ledger == ["PREP"]


def test_a_task_that_passed_only_as_its_retry_names_that_retry(lab, project):
    lab.run_task(f"{PREPARE}\nexit 1", task_id="PREP", code=1)
    assert "--input" not in lab.said
    lab.run_task(**passing(), labels={"Continues": "PREP"}, task_id="PREP-R1")
    assert "it passed as PREP-R1: accept it, give `--input PREP-R1`" in refusal(project, "PREP")

    api.accept(project, "PREP-R1")

    [warning] = publish(project, "PREP").warnings
    assert warning.startswith("the input PREP is FAIL; it passed as PREP-R1: give")
    assert publish(project, "PREP-R1").warnings == ()


def test_a_desk_fetches_from_a_run_in_review_or_rejected(lab, project):
    first, second = lab.run_task(**passing(PREPARE), task_id="PREP")["artifacts"]

    done = json.loads(lab.harness("artifact", "get", "prep", "--json").stdout)

    folder = lab.root / "artifacts/PREP"
    assert done["folder"] == str(folder)
    assert [(folder / each["path"]).read_text() for each in done["artifacts"]] == ["1\n", "2\n"]
    assert os.access(folder / "experiments/b/w.pt", os.X_OK)
    assert lab.git("status", "--short") == ""

    write_files(folder, {"experiments/a/w.pt": None, "experiments/b/w.pt": "mine"})
    with pytest.raises(HarnessError, match=r"b/w\.pt differs"):
        api.get_artifacts(project, "PREP")
    assert [path.read_text() for path in folder.rglob("*.pt")] == ["mine"]
    api.get_artifacts(project, "PREP", force=True)
    assert (folder / "experiments/b/w.pt").read_text() == "2\n"

    api.reject(project, "PREP", "It used the test set")
    assert "PREP was rejected" in refusal(project, "PREP")
    api.get_artifacts(project, first["artifact_id"], output=lab.outside / "one")
    assert (lab.outside / "one/w.pt").read_text() == "1\n"

    stored = local_file(second["location"])
    stored.unlink()
    stored.write_text("other")
    with pytest.raises(HarnessError, match="has changed"):
        api.get_artifacts(project, "PREP", output=lab.outside / "all")
    assert os.listdir(lab.outside / "all") == []


def test_entries_that_share_a_path_or_cannot_be_supplied_are_not_lost():
    entry = {"task_id": "t1", "location": "/store/w.pt", "sha256": "0" * 64}
    registry = {
        "ART-old": entry | {"artifact_id": "ART-old"},
        "ART-new": entry | {"artifact_id": "ART-new", "path": "../w.pt"},
        "ART-ice": entry | {"artifact_id": "ART-ice", "location": "the freezer"},
        "ART-other": entry | {"artifact_id": "ART-other", "task_id": "T2"},
    }

    found = artifacts_of("T1", None, registry)

    assert [each.path for each in found.stored] == ["w.pt", "ART-old/w.pt"]
    assert found.not_stored == ("ART-ice",)


def test_a_continuation_whose_checkpoint_has_no_place_spends_no_id(lab, project):
    lab.run_task(f"{PREPARE}\nexit 1", code=1)
    (lab.root / "experiments").mkdir()
    (lab.root / "experiments/a").symlink_to("b")
    lab.publish("TASK-2", labels={"Continues": "TASK-1"})

    assert "experiments/a/w.pt cannot be restored" in lab.run_worker(code=2).said
