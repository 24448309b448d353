"""Data that git ignores, or that lies outside the repository, and is registered as a source."""

import json
import os

import pytest

from tests.support.files import write_files
from tests.support.lab import held

DECLARED = {"labels": {"Sources": "SRC-RAW"}}


def register(lab, path, files, ignore="data/*\n!data/README\n", name="SRC-RAW"):
    write_files(lab.root, files)
    lab.harness("source", "add", path, "--id", name)
    lab.commit({".gitignore": ignore})
    lab.push({})


def assert_refused(lab, cause, **options):
    assert cause in lab.run_worker(code=2, **options).stderr
    lab.assert_unspent()


@pytest.mark.parametrize("path", ["data/raw/a.csv", "data/raw", "data"])
def test_engine_and_gate_read_it_in_place_and_it_is_not_delivered(any_lab, path):
    lab = any_lab
    register(lab, path, {"data/raw/a.csv": "7\n", "data/README": "Tracked.\n"})

    record = lab.run_task(
        "cat data/*/* > reports/n; git add --all --force", "cmp data/*/* reports/n", **DECLARED
    )

    assert lab.delivered("reports/n") == "7"
    assert [each["path"] for each in record["files"]] == ["reports/n"]
    assert (record["sources"], record["withheld"], record["artifacts"]) == (["SRC-RAW"], [], [])


def test_an_engine_cannot_change_it(any_lab):
    lab = any_lab
    register(lab, "data/a.csv", {"data/a.csv": "7\n"})

    record = lab.run_task("chmod u+w data/a.csv; echo 88 > data/a.csv", "true", code=1, **DECLARED)

    assert record["outcome"] == "FAIL"
    assert record["files"] == []
    assert (lab.root / "data/a.csv").read_text() == "7\n"


def test_a_changed_or_missing_one_spends_no_id(lab):
    register(lab, "data/a.csv", {"data/a.csv": "7\n"})
    lab.publish("TASK-1", "cat data/* > reports/n", "true", **DECLARED)
    lab.harness("try", "--dry-run")  # So that the worker remembers a good checksum.
    before = (lab.root / "data/a.csv").stat()
    write_files(lab.root, {"data/a.csv": "8\n"})
    os.utime(lab.root / "data/a.csv", ns=(before.st_atime_ns, before.st_mtime_ns))

    assert_refused(lab, "the source SRC-RAW has changed since it was registered")
    assert_refused(lab, "is not in git, and not on this machine", cwd=lab.clone("runner"))

    write_files(lab.root, {"data/a.csv": "7\n"})
    lab.run_worker()
    assert lab.delivered("reports/n") == "7"


def test_a_folder_of_which_git_holds_only_the_readme_is_missing_from_a_fresh_clone(lab):
    register(lab, "data", {"data/a.csv": "7\n", "data/README": "Tracked.\n"})
    lab.publish("TASK-1", **DECLARED)

    assert_refused(lab, "git does not hold the source SRC-RAW", cwd=lab.clone("runner"))


def test_a_tracked_folder_comes_from_git_whatever_the_checkout_holds(lab):
    register(lab, "data", {"data/a.csv": "7\n"}, ignore="")
    lab.publish("TASK-1", "cat data/* > reports/n", "true", **DECLARED)
    write_files(lab.root, {"data/a.csv": "8\n", "data/b.csv": "9\n"})

    lab.run_worker()

    assert lab.delivered("reports/n") == "7"


def test_a_change_during_the_run_fails_it(sandboxed):
    lab = sandboxed
    register(lab, "data/a.csv", {"data/a.csv": "7\n"})
    lab.publish("TASK-1", held(), "true", **DECLARED)
    worker = lab.start_engine()

    write_files(lab.root, {"data/a.csv": "8\n"})
    (lab.outside / "go").touch()

    assert worker.wait(60) == 1
    assert "SRC-RAW changed on the worker during the run" in lab.record()["reason"]


def test_a_module_that_names_it_gets_the_pin_that_matches(lab):
    register(lab, "data/a.csv", {"data/a.csv": "7\n"}, name="SRC-OLD")
    register(lab, "data/a.csv", {"data/a.csv": "8\n", "lab/go.py": "print(*open('data/a.csv'))"})

    record = lab.run_task("python3 -m lab.go > reports/n", "true")

    assert lab.delivered("reports/n").strip() == "8"
    assert record["sources"] == ["SRC-RAW"]


def test_a_task_may_write_its_outputs_inside_a_source_folder(sandboxed):
    lab = sandboxed
    register(lab, "data", {"data/raw.csv": "7\n"})
    labels = {"Sources": "SRC-RAW", "Outputs": "data/clean/"}

    record = lab.run_task(
        "cp data/raw.csv data/clean/", "cmp data/raw.csv data/clean/raw.csv", labels=labels
    )

    assert [each["path"] for each in record["artifacts"]] == ["data/clean/raw.csv"]


@pytest.mark.parametrize("layout", ["outside", "linked", "absolute link in", "relative link in"])
def test_data_on_another_disk_is_reached_and_nothing_beside_it(sandboxed, layout):
    lab = sandboxed
    disk = lab.folder / "disk"
    write_files(disk, {"raw/a.csv": "7\n", "private.txt": ""})
    folder = "data/raw"
    (lab.root / "data").mkdir()
    if layout == "outside":
        folder = str(disk / "raw")
    else:
        target = "../../disk/raw" if layout.startswith("relative") else disk / "raw"
        (lab.root / "data/raw").symlink_to(target)
    register(lab, "data" if layout.endswith(" in") else folder, {})

    commands = f"cat {folder}/a.csv > reports/n; test ! -e {disk}/private.txt"
    lab.run_task(commands, f"test -s {folder}/a.csv", **DECLARED)

    assert lab.delivered("reports/n") == "7"


def test_one_with_no_checksum_is_not_supplied(lab):
    entry = {"source_id": "SRC-RAW", "kind": "dataset", "name": "a", "uri": "a", "revision": "v1"}
    registry = {"schema_version": 1, "sources": [entry | {"local_path": "data/a.csv"}]}
    files = {".gitignore": "data/\n", "data/a.csv": "7\n"}
    lab.push(files | {"provenance/sources.json": json.dumps(registry)})
    lab.publish("TASK-1", **DECLARED)

    assert_refused(lab, "the source SRC-RAW has no sha256")


def test_a_rehearsal_that_lacks_it_is_told_the_flag(lab):
    register(lab, "data/raw", {"data/raw/a.csv": "7\n"})
    hidden = ["--command", 'folder=data; cat "$folder"/raw/a.csv', "--gate", "true"]

    assert "add `--source SRC-RAW`" in lab.harness("try", *hidden, code=1).said
    lab.harness("try", *hidden, "--source", "SRC-RAW")


def test_a_changed_folder_with_a_plain_name_is_refused_and_never_recorded(lab):
    register(lab, "data", {"data/a.csv": "7\n"}, name="SRC-OLD")
    write_files(lab.root, {"data/a.csv": "8\n"})
    lab.publish("TASK-1", "cat data/a.csv > reports/n", "true")

    assert_refused(lab, "the source SRC-OLD has changed")

    lab.harness("cancel", "TASK-1")
    lab.publish("TASK-2", "echo no data today > reports/n", "true")
    lab.run_worker()
    assert lab.record("TASK-2")["sources"] == []


def test_a_tracked_script_in_a_supplied_folder_runs_only_as_it_was_committed(any_lab):
    lab = any_lab
    lab.push({"data/README": "echo committed\n"})
    write_files(lab.root, {"data/README": "echo uncommitted\n", "data/a.csv": "7\n"})
    lab.harness("source", "add", "data", "--id", "SRC-RAW")
    lab.git("add", "provenance")
    lab.git("commit", "--message", "Register the data")
    lab.git("push")
    lab.harness("publish", "--id", "TASK-1", "--command", "sh data/README", "--source", "SRC-RAW")

    assert_refused(lab, "holds data/README otherwise than the task's commit does")


@pytest.mark.parametrize("is_outside", [False, True])
def test_the_git_folder_of_a_cloned_data_set_is_not_shown(sandboxed, is_outside):
    lab = sandboxed
    folder = lab.folder / "disk" if is_outside else "data"
    write_files(lab.root / folder, {"a.csv": "7\n", "part/.git/config": "a login"})
    register(lab, str(folder), {})

    lab.run_task(f"find {folder} -type f -printf %f > reports/n", "true", **DECLARED)

    assert lab.delivered("reports/n") == "a.csv"


def test_more_links_than_a_sandbox_follows_are_refused_until_their_folder_is_lent(sandboxed):
    lab = sandboxed
    blobs, snapshot = lab.folder / "cache/blobs", lab.folder / "cache/snapshot"
    write_files(blobs, {str(number): "x" for number in range(1001)})
    snapshot.mkdir()
    for blob in blobs.iterdir():
        (snapshot / blob.name).symlink_to(f"../blobs/{blob.name}")
    register(lab, str(snapshot), {})
    commands = f"cat {snapshot}/* | wc -c > reports/n"
    lab.publish("TASK-1", commands, "true", **DECLARED)

    assert_refused(lab, f"add {blobs} to read_paths")

    lab.set_policy(read_paths=[str(blobs)])
    lab.run_task(commands, "true", **DECLARED)
    assert lab.delivered("reports/n") == "1001"


def test_a_task_that_fetches_a_source_again_is_told_the_flag(sandboxed):
    lab = sandboxed
    register(lab, "data/a.csv", {"data/a.csv": "7\n"})
    fetch = ["--command", "echo 7 > data/a.csv", "--gate", "true", "--output"]

    assert "add `--output data/a.csv`" in lab.harness("try", *fetch, "data", code=1).said
    lab.harness("try", *fetch, "data/a.csv")
