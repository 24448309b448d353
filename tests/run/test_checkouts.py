import os
import stat
from contextlib import closing

import pytest

from harness.repository.clone import Content, make_clone
from harness.repository.mirror import Mirror
from harness.run.checkouts import MIN_FILES
from tests.support.lab import passing

ATTRIBUTES = "* text=auto\n*.bat eol=crlf\n"
FILES = {
    "eval/score.py": "print(1)\n",
    "eval/deep/labels.csv": "a,b\n1,2\n",
    "run.bat": "one\ntwo\n",
    "same.txt": "untouched\n",
    "empty": "",
}
DAMAGE = {
    "an edit that keeps size and times": (
        "cp -p eval/score.py ../was; echo 'print(2)' > eval/score.py; touch -r ../was eval/score.py"
    ),
    "an emptied and a filled file": ": > eval/score.py; echo x > empty",
    "line endings": r"sed -i 's/$/\r/' eval/deep/labels.csv; printf 'one\ntwo\n' > run.bat",
    "new and deleted files": "rm eval/score.py; mkdir -p new/a; touch new/a/b eval/shadow.py",
    "modes": "chmod +x eval/score.py; chmod 400 run.bat; chmod 500 eval/deep; chmod g+s eval",
    "links": "mv eval ../away; ln -s ../away eval; rm empty; ln -s run.bat empty",
    "a second name": "ln eval/score.py ../second",
    "a folder for a file, and a pipe": "rm empty run.bat; mkdir empty; mkfifo run.bat",
    "its repository and attributes": (
        "git config core.fsmonitor 'touch ../ran'; git update-index --assume-unchanged run.bat; "
        "echo x > run.bat; echo '* eol=crlf' > eval/.gitattributes; git init -q eval"
    ),
}


def contents(folder):
    found = {}
    for path in folder.rglob("*"):
        name = path.relative_to(folder)
        if name.parts[0] != ".git":
            info = path.lstat()
            is_file = stat.S_ISREG(info.st_mode)
            found[str(name)] = (info.st_mode, is_file and (info.st_nlink, path.read_bytes()))
    return found


@pytest.mark.parametrize("attributes", [False, True])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_used_checkout_becomes_the_same_as_a_new_one(tmp_path, shell, damage, attributes):
    files = FILES | ({".gitattributes": ATTRIBUTES} if attributes else {})
    used, new = tmp_path / "used", tmp_path / "new"
    with closing(Mirror(tmp_path / "mirror.git")) as mirror:
        commit = mirror.commit("Files", [], {name: text.encode() for name, text in files.items()})
        content = Content(commit)
        make_clone(mirror, content, "work", new)
        make_clone(mirror, content, "work", used)
        shell(DAMAGE[damage], used)
        (tmp_path / "ran").unlink(missing_ok=True)
        untouched = os.open(used / "same.txt", os.O_RDONLY)

        make_clone(mirror, content, "work", used, is_used=True)

    assert contents(used) == contents(new)
    assert len({(used / name).stat().st_mtime for name in files}) == 1
    assert os.fstat(untouched).st_nlink == 1, "it was written again"
    os.close(untouched)
    shell("git diff-index --quiet HEAD", used)
    assert not (tmp_path / "ran").exists()


def test_a_large_project_reuses_checkouts_and_nothing_of_their_last_jobs(sandboxed):
    lab = sandboxed
    lab.push({f"data/{n}": "true\n" for n in range(MIN_FILES)} | {".gitignore": "__pycache__/\n"})
    litter = "mkdir __pycache__; touch __pycache__/left"
    lab.run_task(f"{litter}; git commit -q --allow-empty -m Own", f"{litter}; echo false > data/1")
    (spares,) = lab.state.glob("projects/*/spare")
    assert len(list(spares.iterdir())) == 2
    assert not [*spares.glob("*/__pycache__"), *spares.glob("*/.git")]
    inodes = {path.stat().st_ino for path in spares.glob("*/data/2")}

    check = 'sh data/1; test -z "$(git status --porcelain data)"; stat -c %i data/2'
    gate = f"""echo "{{\\"inode\\": $({check})}}" > "$HARNESS_METRICS_PATH"; sh data/1"""
    record = lab.run_task(check, gate, task_id="TASK-2")

    assert record["gate"]["metrics"]["inode"] in inodes
    assert record["files"] == record["withheld"] == []
    assert str(spares) in lab.harness("clean", "--dry-run").said
    assert spares.exists()
    lab.harness("clean")
    assert not spares.exists()


def test_a_workspace_with_withheld_files_is_kept_and_not_reused(lab):
    lab.push({f"data/{n}": "" for n in range(MIN_FILES)})

    lab.run_task(**passing("echo mine > notes.txt"))

    (kept,) = lab.state.glob("projects/*/kept/*/clone")
    assert (kept / "notes.txt").read_text() == "mine\n"
    assert (kept / "data/1").exists()


def test_without_a_sandbox_no_checkout_is_reused(unsandboxed):
    unsandboxed.push({f"data/{n}": "" for n in range(MIN_FILES)})

    assert unsandboxed.run_task(**passing())["outcome"] == "PASS"
    assert not list(unsandboxed.state.glob("projects/*/spare/*"))
