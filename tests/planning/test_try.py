import json
from pathlib import Path

import pytest

from tests.support.files import POLICY, policy_text, write_files
from tests.support.lab import HARNESS
from tests.support.needs import need_program

METRIC = 'echo "{\\"n\\": $(cat reports/n)}" > "$HARNESS_METRICS_PATH"'


def tried(lab, *flags, code=0, **options):
    return json.loads(lab.harness("try", *flags, "--json", code=code, **options).stdout)


def every_file(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_it_runs_on_the_working_tree_and_leaves_no_trace(any_lab):
    lab = any_lab
    lab.push({"edited": "1\n", "deleted": "1000\n", ".gitignore": "ignored\n"})
    lab.commit({"unpushed": "20\n"})
    write_files(lab.root, {"staged": "300\n"})
    lab.git("add", "staged")
    write_files(lab.root, {"edited": "4\n", "deleted": None, "ignored": "1000\n"})
    write_files(lab.root, {"new/sum.sh": "#!/bin/sh\nawk '{n += $1} END {print n}'\n"})
    (lab.root / "new/sum.sh").chmod(0o755)
    before = every_file(lab.root) | every_file(lab.remote)
    command = "git log --oneline; (cat edited deleted unpushed staged ignored || true) | new/sum.sh"

    done = tried(lab, "--command", f"{command} > reports/n", "--gate", METRIC)

    assert (done["outcome"], done["record"]["gate"]["metrics"]) == ("PASS", {"n": 324})
    assert Path(done["files"], "reports/n").read_text() == "324\n"
    assert every_file(lab.root) | every_file(lab.remote) == before
    [mirror] = lab.state.glob("projects/*/mirror.git")
    assert "awk" not in lab.git("cat-file", "--batch-all-objects", "--batch", cwd=mirror)
    assert lab.status() == {}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--command", "exit 3", "--gate", "true"], "FAIL. The engine exited with code 3"),
        (["--command", "echo 1 > n", "--gate", "cat n"], "withheld: n: it is new"),
        (["--command", "echo >> AGENTS.md", "--gate", "true"], "Violation in AGENTS.md"),
        (["--command", "true"], "hint: add --gate"),
        (["--command", "no-such-program"], "the task would not start: the Commands block runs"),
        (["--command", "true", "--frozen", "evl/"], '"evl" is not in the repository'),
    ],
)
def test_it_exits_1_and_says_why_when_the_task_would_not_pass(lab, flags, cause):
    assert cause in lab.harness("try", *flags, code=1).said
    lab.assert_unspent()


def test_it_obeys_the_policy_as_it_stands_in_the_checkout(sandboxed):
    lab = sandboxed
    write_files(lab.folder, {"shared/n": "7\n"})
    flags = ["--command", f"cp {lab.folder}/shared/n reports/n", "--gate", METRIC]
    assert tried(lab, *flags, code=1)["outcome"] == "FAIL"

    write_files(lab.root, {POLICY: policy_text(read_paths=[str(lab.folder / "shared")])})

    assert tried(lab, *flags)["record"]["gate"]["metrics"] == {"n": 7}


def test_it_takes_a_spec_or_the_inbox_and_keeps_only_the_last_files(lab):
    write_files(
        lab.folder, {"task.yaml": "commands: echo 5 > reports/n\ngate: test -s reports/n\n"}
    )
    first = tried(lab, "--spec", lab.folder / "task.yaml")
    assert Path(first["files"], "reports/n").read_text() == "5\n"
    lab.run_task("echo 6 > reports/m", "true")

    second = tried(lab)

    assert sorted(path.name for path in Path(second["files"], "reports").iterdir()) == ["m"]
    assert lab.ledger == ["TASK-1"]
    lab.harness("clean")
    assert not Path(second["files"]).exists()


def test_a_dry_run_only_checks(lab):
    done = lab.harness("try", "--command", f"touch {lab.outside}/ran", "--dry-run")

    assert "would start" in done.said
    assert not (lab.outside / "ran").exists()


def test_its_artifacts_reach_its_gate_and_not_the_store(lab):
    lab.set_policy(file_bytes=2000)
    write_files(lab.root, {"large": "x" * 2001})
    command = "test ! -e large; head -c 3000 /dev/zero > reports/weights"

    done = lab.harness("try", "--command", command, "--gate", "test -s reports/weights")

    assert "stored: reports/weights" in done.said
    assert "large is new, and over file_bytes, so it is left out" in done.said
    assert list(lab.state.glob("artifacts/*")) == []


def test_it_sees_an_edited_lfs_file(lab):
    need_program("git-lfs")
    write_files(lab.root, {".gitattributes": "*.bin filter=lfs -text\n", "data.bin": "8\n"})

    done = tried(lab, "--command", "cp data.bin reports/n", "--gate", METRIC)

    assert done["record"]["gate"]["metrics"] == {"n": 8}


def test_an_interrupt_ends_it_and_leaves_nothing_to_recover(lab):
    command = f"touch {lab.outside}/ready; sleep 60"
    process = lab.start_engine([*HARNESS, "try", "--command", command])

    process.terminate()

    assert process.wait(30) == 1
    assert "The run was cancelled" in process.log.read_text()
    assert list(lab.state.glob("projects/*/trials/*")) == []
    lab.assert_unspent()
