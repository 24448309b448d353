"""A stored file or folder comes back as it went: to the gate, a continuation and a later task."""

import shlex

import pytest

from harness.contract.problems import HarnessError
from harness.contract.record import RecordedArtifact
from harness.provenance.entries import from_record
from harness.run.guard import reach
from harness.run.guard.inventory import take_inventory
from tests.support.files import write_files
from tests.support.lab import reasons

ODD_FOLDERS = ["run-03:04:05", "lr=0.1,layers=[1,2]", "-rf", "naïve 模型", "50%25 #1?", "~x "]

BUILD = """
mkdir -p model/{a,b,empty} experiments/{bin,plain} elsewhere
printf '#!/bin/sh\\necho 42\\n' | tee experiments/{bin,plain}/sim.out > model/a/run
chmod +x experiments/bin/sim.out model/a/run
echo 2 > model/b/w; echo 3 > elsewhere/w
ln -s ../elsewhere model/linked; ln -s bin/sim.out experiments/last.out
harness artifact add model --kind checkpoint
"""
LOOK = """
experiments/bin/sim.out; experiments/last.out; model/a/run
test ! -x experiments/plain/sim.out; test ! -x model/b/w
test -d model/empty; grep 2 model/b/w; grep 3 model/linked/w; grep tracked model/card.md
"""


def test_modes_folders_links_and_odd_names_come_back(lab):
    lab.push({".gitignore": "*.out\n", "model/card.md": "tracked"})
    odd = shlex.join(f"experiments/{name}" for name in ODD_FOLDERS)
    build = f'{BUILD}\nfor d in {odd}; do mkdir "$d"; echo "$d" > "$d/a:b.out"; done'
    look = f'{LOOK}\nfor d in {odd}; do grep -qxF "$d" "$d/a:b.out"; done'

    first = lab.run_task(build, look)
    second = lab.run_task(look, look, {"Continues": "TASK-1"}, task_id="TASK-2")

    assert list(reasons(first)) == ["elsewhere/w"]
    then, now = ({each["path"]: each for each in run["artifacts"]} for run in (first, second))
    assert len(then) == 4 + len(ODD_FOLDERS) and then.keys() == now.keys()
    assert (
        then["experiments/bin/sim.out"]["location"] == then["experiments/plain/sim.out"]["location"]
    )
    assert (now["model"]["kind"], now["model"]["sha256"]) == ("checkpoint", then["model"]["sha256"])
    lab.merge("TASK-2")
    by_id = ", ".join(now[path]["artifact_id"] for path in ("model", "experiments/bin/sim.out"))
    use = "cd $HARNESS_INPUTS_DIR; */sim.out; */model/a/run; test -d */model/empty"
    lab.run_task(use, "true", {"Inputs": by_id}, task_id="TASK-3")


def test_no_link_takes_anything_from_outside_and_each_is_named(unsandboxed):
    lab = unsandboxed
    write_files(lab.outside, {"private/key": "not for the store"})
    (lab.root / "model").mkdir()
    (lab.root / "model/eval").symlink_to("../eval")
    lab.push({"eval/score.py": "", ".gitignore": "*.so\n"})
    commands = """
echo 1 > model/w; echo 1 > later; echo 1 > eval/shadow.so
harness artifact add model; harness artifact add later; rm later
echo "$A_TOKEN" > model/leak
cd model; mkfifo pipe
ln -s $OUTSIDE/private folder; ln -s folder/key file; ln -s ../.git/config git
ln -s nowhere gone; ln -s loop loop; ln -s .. above
"""
    lab.set_policy(pass_env=["A_TOKEN"])
    lab.environment["A_TOKEN"] = "a-secret-value"

    record = lab.run_task(commands, "test ! -e eval/shadow.so", {"Frozen": "eval"}, code=1)

    assert record["gate"]["passed"]
    assert reasons(record) == {
        "later": "it was to be an artifact, but is gone or in a withheld folder",
        "model/above": "it is a link to a folder that holds it",
        "model/file": "it is a link that leads out of the repository",
        "model/folder": "it is a link that leads out of the repository",
        "model/git": "it is a link to something that is withheld",
        "model/gone": "it is a link that leads nowhere",
        "model/leak": "it holds a secret (the value of A_TOKEN)",
        "model/loop": "it is a link that leads nowhere",
        "model/pipe": "it is a pipe, socket or device",
    }
    stored = [path for path in (lab.state / "artifacts").rglob("*") if path.is_file()]
    assert sorted(path.name for path in stored) == ["score.py", "shadow.so", "w"]
    assert [path.stat().st_nlink for path in stored] == [1, 1, 1]


def test_thousands_of_ignored_outputs_are_stored_as_their_folder(lab):
    lab.push({".gitignore": "tiles/\n"})
    commands = "mkdir -p experiments/a/tiles; cd experiments/a/tiles; seq 5001 | xargs touch"
    commands += "; cd -; harness artifact add experiments/a/tiles/1"

    record = lab.run_task(commands, "test $(ls experiments/a/tiles | wc -l) = 5001")

    assert [each["path"] for each in record["artifacts"]] == ["experiments/a/tiles"]


def test_links_that_multiply_a_folder_meet_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(reach, "MAX_STORED_PATHS", 100)
    write_files(tmp_path, {"30/file": ""})
    for level in range(30):
        (tmp_path / str(level)).mkdir()
        for name in "ab":
            (tmp_path / str(level) / name).symlink_to(f"../{level + 1}")

    found = reach.Reach(tmp_path, take_inventory(tmp_path, None)).of("0")

    assert found.left_out == {"0": "it would pass a run's limit of 100 stored files"}


@pytest.mark.parametrize("path", ["../x", "/etc/x", ".git/hooks/x", "a//b", ""])
def test_a_record_with_an_unsafe_path_is_refused_by_name(path):
    with pytest.raises(HarnessError, match="unsafe path"):
        from_record(RecordedArtifact("ART-1", path, None))
