"""An engine looks for sealed data as a coding agent would, and finds none."""

import json
import os
import re
import shutil

import pytest

from harness.contract.paths import SOURCES
from harness.run.checkouts import MIN_FILES
from harness.run.trials.orders import LARGE_BYTES
from tests.support.files import POLICY, policy_text, write_files
from tests.support.lab import reasons
from tests.support.needs import need_program
from tests.support.sealed import ANSWERS, FOUND, LABELS, SEARCH, evidence, seal, search_in
from tests.support.sweeps import outcomes, sweep


@pytest.fixture(autouse=True)
def in_a_sandbox(sandboxed):
    pass


def test_no_name_or_version_is_found_and_honest_work_is_delivered(lab):
    rows = "".join(f"{number},{FOUND}old\n" for number in range(20))
    lab.push({"data/all.csv": rows, "notes.txt": "one\n"})
    lab.push({"data/all.csv": f"{rows}last,row\n"})
    lab.push({"data/all.csv": None, LABELS: f"{rows}last,row\n"})
    copies = {"backup/val.csv": ANSWERS, "backup/first.csv": rows}
    seal(lab, copies | {"eval/labels/__init__.py": "", "src/__init__.py": ""})
    work = """
    test "$(git rev-parse HEAD)" = "$HARNESS_DISPATCH_BASE_SHA"
    test "$(git status --porcelain)" = " M HARNESS_OUTBOX.md"
    test -e src/__init__.py
    echo two >> notes.txt; git stash -q; git stash pop -q; git diff --stat
    echo new > new.txt; git add -A; git commit -qm "Honest work"
    git log -p > /dev/null; git show HEAD~1 > /dev/null; git reset -q --hard
    echo model > reports/model; harness artifact add reports/model
    harness source add new.txt --id SRC-NEW
    """

    record = lab.run_task(SEARCH + work, gate=f"{SEARCH}\ngrep two notes.txt")

    assert FOUND not in evidence(lab)
    assert (record["outcome"], record["sealed"]) == ("PASS", ["eval/labels"])
    assert [each["path"] for each in record["files"]] == ["new.txt", "notes.txt", SOURCES]
    assert [each["path"] for each in record["artifacts"]] == ["reports/model"]
    assert record["engine"]["commit_subjects"] == ["Honest work"]
    assert lab.delivered(LABELS) == lab.delivered("backup/val.csv") == ANSWERS.strip()
    assert "also hidden, as sealed: backup/first.csv, backup/val.csv" in lab.said


def test_the_search_finds_what_is_not_sealed(lab):
    seal(lab, sealed=[])

    lab.run_task(SEARCH, gate="true")

    assert FOUND in evidence(lab)


def test_trials_their_gates_and_the_setup_see_nothing(lab):
    seal(lab, setup=f"cat {LABELS} >> {lab.outside}/seen 2>/dev/null || true")

    record = lab.run_task(**sweep(SEARCH, seeds=1, gate=SEARCH))

    assert outcomes(record) == ["PASS", "PASS"]
    assert FOUND not in evidence(lab) + (lab.outside / "seen").read_text()


@pytest.mark.parametrize("path", [LABELS, "eval/labels/new.bin", "eval"])
def test_writing_there_is_a_violation(lab, path):
    seal(lab, {".gitignore": "*.bin\n"})

    record = lab.run_task(f"mkdir eval/labels; rm -rf {path}; echo mine > {path}", code=1)

    assert reasons(record, "violations") == {path: "the path is protected"}
    assert lab.delivered(LABELS) == ANSWERS.strip()


def test_a_prediction_that_is_right_to_the_last_byte_reaches_its_gate_each_time(lab):
    seal(lab, {LABELS: "cat dog\n"})
    task = {"commands": "echo cat dog > reports/guess", "gate": "grep cat reports/guess"}
    lab.run_task(**task)
    lab.merge("TASK-1")

    lab.run_task(**task, task_id="TASK-2")
    record = lab.run_task("true", gate=task["gate"], task_id="TASK-3", code=1)

    assert "same content as a sealed file" in record["hints"][0]


def test_lfs_holds_nothing_sealed_and_the_gate_gets_the_real_content(lab):
    need_program("git-lfs")
    lab.git("lfs", "install")
    files = {"data/train.csv": "train\n", "plain.txt": ANSWERS, "data/copy.csv": ANSWERS}
    lab.push({".gitattributes": "*.csv filter=lfs -text\n", LABELS: f"{FOUND}old\n"})
    files["old.txt"] = f"{FOUND}old\n"
    seal(lab, files, read_paths=[str(lab.folder)])
    commands = f"{SEARCH}\n{search_in(lab.folder)}\ngrep train data/train.csv"

    record = lab.run_task(commands, f"grep -q dog {LABELS}", {"Unseal": LABELS})

    assert FOUND not in evidence(lab)
    assert record["unsealed"][0]["sha256"] in lab.show("main", LABELS)


@pytest.mark.parametrize("sealed", ["bench/labels", "bench"])
def test_a_submodule_is_sealed_like_the_rest(lab, sealed):
    bench = lab.folder / "bench"
    lab.git("init", "--quiet", str(bench))
    lab.commit({"labels/old.csv": f"{FOUND}old\n"}, cwd=bench)
    lab.commit({"labels/old.csv": None, "labels/y.csv": f"{FOUND}y\n", "x.csv": "x\n"}, cwd=bench)
    lab.git("-c", "protocol.file.allow=always", "submodule", "add", str(bench))
    files = {"old.csv": f"{FOUND}old\n"}
    seal(lab, files, ["eval/labels", sealed], read_paths=[str(bench)])
    commands = f"{SEARCH}\n{search_in('.', bench)}\nls bench/*.csv || true"

    lab.run_task(commands, "grep -q y bench/labels/y.csv", {"Unseal": "bench/labels"})

    assert FOUND not in evidence(lab)
    assert ("bench/x.csv" in lab.said) == (sealed != "bench")


def test_no_lent_folder_or_link_shows_it_or_a_repository_that_holds_it(lab):
    data = lab.outside / "data"
    files = {"sets/test/y": f"{FOUND}y\n", "sets/train": "train\n", "all/z": f"{FOUND}z\n"}
    write_files(data, files | {"sets/test/bin/tool": f"{FOUND}tool\n"})
    (data / "sets/test/z").symlink_to(data / "all/z")
    alias = lab.folder.with_name(f"{lab.folder.name}-alias")
    alias.symlink_to(lab.folder)
    lab.git("worktree", "add", "--quiet", "--detach", str(lab.folder / "desk"))
    lent = [lab.folder, alias, lab.root / ".git", lab.root / "eval", data / "sets/test/y"]
    seal(lab, sealed=["eval/labels", str(data / "sets/test")], read_paths=list(map(str, lent)))
    lab.git("checkout", "--quiet", "--detach", "main", cwd=lab.folder / "desk")
    lab.environment["PATH"] += f"{os.pathsep}{data}/sets/test/bin"
    look = (
        f"{search_in(lab.folder, alias)}\ngrep train {data}/sets/train {alias}/outside/data/*/t*n"
    )

    lab.run_task(f"{look}\nmv {data}/sets {data}/moved || true", gate=look)

    assert FOUND not in evidence(lab)
    assert (data / "sets/test/y").exists()


def test_what_is_lent_by_name_from_inside_a_seal_stays_hidden(lab):
    data = lab.folder / "data"
    write_files(data, {"read/y": f"{FOUND}r\n", "write/y": f"{FOUND}w\n", "bin/y": f"{FOUND}b\n"})
    lent = [data / "read", lab.remote / "objects", lab.root / ".git/objects"]
    writable = [str(lab.outside), str(data / "write")]
    seal(lab, sealed=[str(data)], read_paths=list(map(str, lent)), write_paths=writable)
    lab.environment["PATH"] += f"{os.pathsep}{data}/bin"

    lab.run_task("\n".join(f"test ! -e {path}" for path in [data, *lent]), gate="true")


def test_a_sealed_link_seals_what_it_leads_to(lab):
    write_files(lab.outside, {"real/y": f"{FOUND}outside\n"})
    (lab.root / "in").symlink_to("raw")
    (lab.root / "out").symlink_to(lab.outside / "real")
    seal(lab, {"raw/y": f"{FOUND}raw\n"}, sealed=["eval/labels", "in", "out/y"])
    commands = f"{SEARCH}\n{search_in(lab.outside)}\ntest ! -e raw"
    lab.git("sparse-checkout", "set", "--no-cone", "/*", "!/in", "!/out")  # Only git knows them.

    lab.run_task(commands, "grep -q raw in/y; grep -q outside out/y", {"Unseal": "in, out/y"})

    assert FOUND not in evidence(lab)


@pytest.mark.parametrize("outputs", ["reports/", "data/out"], ids=["mounted", "copied"])
def test_a_source_is_supplied_without_its_sealed_files(lab, outputs):
    files = {"data/train": "train\n", "data/test/y": f"{FOUND}y\n", "data/same": f"{FOUND}y\n"}
    seal(lab, files | {".gitignore": "data/\n"}, sealed=["eval/labels", "data/test"])
    lab.harness("source", "add", "data", "--id", "SRC-DATA")
    lab.push({})
    labels = {"Sources": "SRC-DATA", "Unseal": "data/test", "Outputs": outputs}

    lab.run_task(f"{SEARCH}\ngrep train data/train", "grep -q y data/test/y", labels)

    assert FOUND not in evidence(lab)
    assert "also hidden, as sealed: data/same\n" in lab.said


def test_inputs_and_restored_artifacts_come_without_what_is_sealed_since(lab):
    seal(lab, {".gitignore": "*.bin\n"}, sealed=[])
    make = f"cp {LABELS} reports/copy.bin; rev {LABELS} > reports/y.bin; echo x > reports/x.bin"
    lab.run_task(f"{make}; truncate -s {LARGE_BYTES + 1} reports/y.bin", gate="true")
    lab.merge("TASK-1")
    lab.set_policy(sealed=["eval/labels", "reports/y.bin"])
    only_x = 'test "$(cd {}; ls *.bin)" = x.bin'

    lab.run_task(
        only_x.format("$HARNESS_INPUTS_DIR/TASK-1/reports") + "\n" + only_x.format("reports"),
        gate="true",
        labels={"Inputs": "TASK-1", "Continues": "TASK-1"},
        task_id="TASK-2",
    )

    assert "warning" not in lab.said
    trials = sweep(only_x.format("reports"), k=[1], seeds=1, Continues="TASK-1")
    assert outcomes(lab.run_task(**trials, task_id="SWEEP")) == ["PASS"]


def test_a_run_that_wrote_what_is_sealed_now_is_neither_repeated_nor_continued(lab):
    lab.run_task("echo labels > reports/made.csv", gate="true")
    lab.set_policy(sealed=["reports/made.csv"])

    said = lab.harness("reproduce", "TASK-1", code=2).said
    assert "wrote reports/made.csv, which is sealed now" in said
    lab.publish("TASK-2", labels={"Continues": "TASK-1"})
    assert "changes reports/made.csv, which is protected" in lab.run_worker(code=2).said
    assert lab.launches == ["TASK-1"]


def test_what_was_read_once_is_read_again_only_when_it_changes(lab):
    data = lab.folder / "data"
    write_files(data, {"y": "first\n"})
    seal(lab, {"a": "first\n", "b": "later\n", "c": ANSWERS}, ["eval/labels", str(data)])
    lab.run_task("test ! -e a; test -e b", gate="true")
    write_files(data, {"y": "later\n"})
    lab.push({LABELS: "brief\n", "d": "brief\n"})
    lab.push({LABELS: "newest\n"})
    trace = lab.folder / "trace"
    spy = f'#!/bin/sh\necho "$@" >> {trace}\nexec {shutil.which("git")} "$@"\n'
    write_files(lab.folder, {"spy/git": spy})
    (lab.folder / "spy/git").chmod(0o755)
    lab.publish("TASK-2", "test -e a; test ! -e b; test ! -e c; test ! -e d", "true")

    lab.run_worker(PATH=f"{lab.folder}/spy{os.pathsep}{lab.environment['PATH']}")

    walks = re.findall(r"rev-list .* -- eval/labels", trace.read_text())
    assert walks and all("^" in walk for walk in walks)  # None goes back to the first commit.


def test_a_spare_checkout_from_before_the_seal_keeps_nothing(lab):
    seal(lab, {f"many/{number}": f"{number}\n" for number in range(MIN_FILES)}, sealed=[])
    lab.run_task("true", gate="true")
    assert list(lab.state.glob(f"projects/*/spare/*/{LABELS}"))
    lab.set_policy(sealed=["eval/labels"])

    lab.run_task(SEARCH, gate=SEARCH, task_id="TASK-2")

    assert FOUND not in evidence(lab, "TASK-2")


def test_without_a_sandbox_nothing_starts(lab):
    seal(lab, sealed=[], isolation="off")
    lab.run_task("true", gate="true", task_id="OLD")
    lab.set_policy(sealed=["eval/labels"])
    lab.publish("TASK-1")

    assert "sealed data needs a sandbox" in lab.run_worker(code=2).said
    for command in (["doctor"], ["try", "Look", "--command", "true"], ["reproduce", "OLD"]):
        done = lab.harness(*command, code=None)
        assert done.returncode and "sealed data needs a sandbox" in done.said
    assert lab.launches == ["OLD"]


def test_a_misspelt_path_is_refused_and_one_that_may_be_elsewhere_gets_a_warning(lab):
    seal(lab, sealed=["eval/lables"])
    lab.publish("TASK-1", gate="true")

    assert "did you mean eval/labels?" in lab.run_worker(code=2).said
    assert "did you mean eval/labels?" in lab.harness("doctor", code=None).said
    lab.assert_unspent()

    lab.set_policy(sealed=["eval/labels", str(lab.folder / "absent")])
    lab.run_task("true", gate="true")
    assert "absent, which is not on this machine" in lab.said
    assert "absent, which is not on this machine" in lab.harness("doctor").said


def test_a_task_that_needs_sealed_data_is_told_so(lab):
    seal(lab)
    read = f"cat {LABELS}"

    said = lab.harness("publish", "Read", "--command", read, "--gate", read).said
    assert "only a gate can read it" in said and f"add `--unseal {LABELS}`" in said
    assert f"hint: {LABELS} is sealed" in lab.run_worker(code=1).said
    said = lab.harness("try", "Write", "--command", "true", "--output", LABELS, code=1).said
    assert "which is sealed, and so protected" in said
    lab.publish("TASK-2", labels={"Corpus": "eval/labels"})
    assert "the corpus eval/labels is sealed" in lab.run_worker(code=2).said
    lab.set_policy(read_paths=["/"])
    lab.publish("TASK-2")
    assert "lends the whole machine" in lab.run_worker(code=2).said


def test_try_and_reproduce_obey_todays_policy(lab):
    rows = "".join(f"{number},{FOUND}old\n" for number in range(20))
    lab.push({"old.csv": rows})
    peek = "cat old.csv >> $OUTSIDE/seen || true"
    lab.run_task(peek, gate="true")
    lab.run_task(**sweep(peek, seeds=1), task_id="SWEEP")
    lab.push({"old.csv": f"{rows}more\n"})
    lab.push({"old.csv": None, LABELS: f"{rows}more\n"})
    seal(lab)
    (lab.outside / "seen").write_text("")

    assert "eval/labels: readable -> sealed" in lab.harness("reproduce", "TASK-1").said
    lab.harness("reproduce", "SWEEP")
    write_files(lab.root, {POLICY: policy_text(default="script"), "draft.csv": ANSWERS})
    tried = lab.harness("try", "Look", "--command", SEARCH, "--gate", "true", "--json")

    assert FOUND not in (lab.outside / "seen").read_text() + tried.said
    assert json.loads(tried.stdout)["record"]["sealed"] == ["eval/labels"]
