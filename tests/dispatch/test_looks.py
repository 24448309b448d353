"""Looks at sealed data are counted with the claim, and limited."""

import pytest

from tests.support.lab import held

TEST = "eval/labels/test.csv"
LOOKS = "refs/harness/looks/"


@pytest.fixture(autouse=True)
def _labels(sandboxed):
    sandboxed.push({TEST: "cat\ndog\n", "eval/labels/val.csv": "dog\ndog\n"})
    sandboxed.set_policy(sealed=["eval/labels/"], sealed_looks={TEST: 2})


def looking_at(path, **labels):
    return {"gate": "true", "labels": {"Unseal": path, **labels}}


def refusal(lab, path):
    return lab.harness(
        "publish", "Look", "--command", "true", "--gate", "true", "--unseal", path, code=2
    ).said


def test_a_rejected_and_a_lost_run_count_and_the_next_is_refused_unspent(lab):
    lab.run_task(**looking_at(TEST))
    lab.harness("reject", "TASK-1", "--reason", "Too low")
    lab.publish("TASK-2", held(), **looking_at("eval/labels/"))
    lab.start_engine(HARNESS_STATE_DIR=str(lab.folder / "lost-disk")).kill()

    assert "has had 2 looks of 2 allowed, by TASK-2, TASK-1" in refusal(lab, TEST)
    lab.run_task(task_id="TASK-3", **looking_at("eval/labels/val.csv"))
    lab.publish("TASK-4", **looking_at(TEST))
    assert "The task ID is still unused" in lab.run_worker(code=2).said

    assert lab.launches == ["TASK-1", "TASK-2", "TASK-3"]
    lab.harness("report", "--output", "../report.html")
    for text in (lab.harness("context").stdout, (lab.folder / "report.html").read_text()):
        assert "2 looks of 2 allowed, by TASK-2, TASK-1" in text
        assert "2 looks, by TASK-3, TASK-2" in text


def test_neither_a_rename_nor_an_edit_nor_both_reset_the_count(lab):
    renamed = "eval/labels/final.csv"
    lab.run_task(**looking_at(TEST))
    lab.push({TEST: None, renamed: "cat\ndog\n"})
    lab.set_policy(sealed_looks={renamed: 2})
    lab.run_task(task_id="TASK-2", **looking_at(renamed))

    lab.push({renamed: "cat\ndog\ncat\n"})

    assert "by TASK-2, TASK-1" in refusal(lab, renamed)
    assert TEST not in lab.harness("context").stdout


def test_a_copy_in_another_sealed_folder_is_the_same_data(lab):
    lab.set_policy(sealed_looks={TEST: 0})
    lab.push({"eval/labels/copies/mine.csv": "cat\ndog\n"})

    assert "0 looks of 0 allowed" in refusal(lab, "eval/labels/copies/mine.csv")
    lab.publish("TASK-1", **looking_at("eval/labels/copies"))
    assert "0 looks of 0 allowed" in lab.run_worker(code=2).said
    lab.assert_unspent()


def test_data_outside_the_repository_is_known_by_its_checksum_too(lab):
    data = lab.folder / "data"
    data.mkdir()
    (data / "a.csv").write_text("cat\ncat\n")
    lab.set_policy(sealed=[str(data)], sealed_looks={str(data / "a.csv"): 1})
    lab.run_task(**looking_at(data / "a.csv"))
    (data / "a.csv").rename(data / "b.csv")

    lab.publish("TASK-2", **looking_at(data / "b.csv"))

    assert "1 look of 1 allowed" in lab.run_worker(code=2).said
    assert lab.launches == ["TASK-1"]


def test_racing_workers_cannot_pass_the_limit(lab):
    lab.set_policy(claim="ref")  # No commit on the base branch makes them take turns.
    for number in range(4):
        lab.commit(
            lab.task_files(f"TASK-{number}", **looking_at(TEST, **{"Runs on": f"w{number}"}))
        )
    lab.git("push", "--quiet")
    # No claim lands until every worker has checked the limit.
    arrive = f"touch {lab.outside}/at-$$; until [ $(ls {lab.outside}/at-* | wc -l) -ge 4 ]"
    lab.hook("pre-receive", f"{arrive}; do sleep 0.1; done")

    workers = [
        lab.start(
            HARNESS_LABELS=f"w{number}", HARNESS_STATE_DIR=str(lab.folder / f"state-{number}")
        )
        for number in range(4)
    ]
    for worker in workers:
        worker.wait()

    assert len(lab.launches) == 2
    assert [ref for ref in lab.refs if ref.startswith(LOOKS)] == [f"{LOOKS}1", f"{LOOKS}2"]


def test_a_task_that_unseals_never_goes_directly(lab):
    lab.set_policy(allow_direct=True)

    record = lab.run_task(delivery_mode="DIRECT", **looking_at(TEST))

    assert "always comes for review" in record["not_direct"]


def test_the_validator_protects_a_sealed_path_on_an_evidence_branch(lab):
    lab.run_task(gate="true")
    clone = lab.clone("editor", "--branch", "harness/TASK-1")
    lab.commit({TEST: "cat\ncat\n"}, cwd=clone)

    said = lab.harness("validate", "--base", "origin/main", cwd=clone, code=1).said

    assert f"{TEST}:1: error: the evidence branch of TASK-1 changes this protected path" in said
