import json
import subprocess
import unicodedata
from contextlib import closing

import pytest

from harness import api
from harness.repository.mirror import Mirror
from harness.state.merge import merge
from harness.state.project import open_project
from tests.support.files import write_files
from tests.support.lab import passing

LINES = "".join(f"{n}\n" for n in range(1, 30))


def in_parallel(lab, **commands):
    for task_id, command in commands.items():
        lab.publish(task_id, **passing(command))
    lab.run_worker()


def status(lab):
    tasks = json.loads(lab.harness("status", "--json").stdout)["tasks"]
    return {task["task_id"]: f"{task['reason']} | {task['hint']}" for task in tasks}


def conflicts(tmp_path, old, ours, theirs):
    with closing(Mirror(tmp_path / "mirror")) as mirror:
        fork = mirror.commit("old", [], old | {"keep": b""})
        base, evidence = (mirror.commit("side", [fork], side) for side in (ours, theirs))
        return [str(each) for each in merge(mirror, base, evidence, "merge").conflicts]


@pytest.mark.parametrize(
    ("old", "ours", "theirs", "expected"),
    [
        ({}, {"r/Fig": b"1"}, {"r/fig": b"1"}, "r/fig and r/Fig differ only in letter case"),
        ({}, {"R/a": b""}, {"r/b": b"", "r/c": b""}, "r and R differ only in letter case"),
        ({}, {"Fig": b""}, {"fig/a": b""}, "fig and Fig differ only in letter case"),
        ({}, {"Ä": b""}, {"a\u0308": b""}, "a\u0308 and Ä differ only in letter case"),
        (
            {},
            {unicodedata.normalize("NFD", "é"): b""},
            {"é": b""},
            "the two names é differ only in Unicode normalisation",
        ),
        ({}, {"a": b""}, {"a/b": b""}, "a is a file on one side and a folder on the other"),
        ({}, {"a/b": b""}, {"a": b""}, "a is a file on one side and a folder on the other"),
        (
            {"R/a": b""},
            {"R/b": b""},
            {"R/a": None, "r/a": b""},
            "r and R differ only in letter case",
        ),
        ({"a": b"1"}, {"a": b"2"}, {"a": None}, "both changed a"),
        ({"a": b"1"}, {"a": None, "a/b": b""}, {"a": None}, None),
        ({"Fig": b""}, {"other": b""}, {"Fig": None, "fig": b""}, None),
        ({"a": b""}, {"other": b""}, {"a": None, "a/b": b""}, None),
        ({"a/b": b""}, {"other": b""}, {"a/b": None, "a": b""}, None),
        ({"Fig": b"", "fig": b""}, {"Fig": b"1"}, {"fig": b"2"}, None),
    ],
)
def test_names_that_a_checkout_cannot_keep_apart_do_not_merge(
    tmp_path, old, ours, theirs, expected
):
    assert conflicts(tmp_path, old, ours, theirs) == ([expected] if expected else [])


def test_a_conflict_is_told_before_and_after_an_accept_and_each_way_out_works(lab):
    lab.push({"notes.txt": LINES})
    in_parallel(
        lab,
        A="echo a > reports/out; sed -i 2s/.*/a/ notes.txt",
        B="echo b > reports/out",
        C="echo c > reports/out",
        APART="sed -i 20s/.*/apart/ notes.txt",
    )
    before = status(lab)
    assert "conflicts with B (both changed reports/out), C (" in before["A"]
    assert "conflict" not in before["APART"]
    assert "conflicts with A (both changed reports/out), C (" in lab.harness("review", "B").stdout

    lab.harness("accept", "A")

    after = status(lab)
    assert "conflicts with the base branch: both changed reports/out" in after["B"]
    assert "`harness refresh B --overwrite`" in after["B"] and "`harness retry C`" in after["C"]
    assert "conflict" not in after["APART"]
    assert "FINDING: it conflicts with the base" in lab.harness("review", "B", code=1).stdout
    refs = lab.remote_git("show-ref")
    assert "--overwrite" in lab.harness("retry", "B", "--continue", code=2).said
    assert "ID" in lab.harness("refresh", "--overwrite", code=2).said
    assert lab.remote_git("show-ref") == refs

    lab.harness("refresh", "B", "--overwrite")
    assert "base branch" not in status(lab)["B"]
    lab.harness("accept", "B")
    assert lab.show("main", "reports/out") == "b"

    lab.harness("retry", "C")
    lab.run_worker()
    assert "conflict" not in status(lab)["C-R1"]
    lab.harness("accept", "C-R1")
    lab.harness("reject", "C", "--reason", "Run again as C-R1.")
    assert lab.show("main", "reports/out") == "c"


def test_two_entries_under_one_id_are_never_overwritten_and_merge_by_hand(lab):
    in_parallel(lab, **{name: f'echo "## U1 — {name}" >> UNRESOLVED.md' for name in "AB"})
    assert "conflicts with A (both changed UNRESOLVED.md)" in status(lab)["B"]
    lab.harness("accept", "A")

    said = lab.harness("refresh", "B", "--overwrite", code=1).said

    assert "by hand and push, then `harness accept B --force`" in said
    clone = lab.clone("reviewer", "--branch", "harness/B")
    lab.git("merge", "--quiet", "--no-edit", "-X", "theirs", "origin/main", cwd=clone)
    both = (clone / "UNRESOLVED.md").read_text() + "\n## U2 — B\n"
    lab.commit({"UNRESOLVED.md": both}, cwd=clone)
    lab.git("push", "--quiet", cwd=clone)
    assert "conflict" not in status(lab)["B"]
    lab.harness("accept", "B", "--force")
    assert lab.show("main", "UNRESOLVED.md").endswith("## U1 — A\n\n## U2 — B")


def test_files_that_differ_only_in_letter_case_do_not_both_merge(lab):
    lab.set_policy(allow_direct=True)
    lab.publish("A", **passing("echo 1 > reports/Fig"), delivery_mode="DIRECT")
    lab.publish("B", **passing("echo 1 > reports/fig"), delivery_mode="DIRECT")
    lab.publish("C", **passing("mkdir reports/FIG; echo 1 > reports/FIG/a"))
    lab.run_worker()

    clash = "reports/fig and reports/Fig differ only in letter case"
    assert clash in lab.record("B")["not_direct"]
    told = status(lab)
    assert clash in told["B"] and "conflicts with B (reports/FIG and reports/fig" in told["C"]
    assert clash in lab.harness("accept", "B", "--force", code=2).said
    assert clash in lab.harness("refresh", "B", "--overwrite", code=1).said
    assert clash in lab.harness("retry", "B", "--continue", code=2).said
    assert clash in lab.validate_branch("B", code=1).said

    clone = lab.clone("reviewer", "--branch", "harness/B")
    lab.commit({"reports/fig": None, "reports/fig-b": "1"}, cwd=clone)
    lab.git("push", "--quiet", cwd=clone)
    lab.harness("accept", "B", "--force")
    lab.harness("reject", "C", "--reason", "Its folder's name is taken.")
    merged = lab.remote_git("ls-tree", "--name-only", "main:reports").split()
    assert [name for name in merged if "ig" in name.lower()] == ["Fig", "fig-b"]


def test_status_asks_git_no_more_often_for_many_open_results_than_for_few(lab, monkeypatch):
    record = lab.run_task(**passing())
    fork = lab.remote_git("rev-parse", "main")
    lab.push({"reports/out.txt": "the base's"})
    started = []
    popen = subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(a) or popen(*a, **k))

    def git_calls_after_adding(numbers):
        with closing(Mirror(lab.remote)) as remote:
            for name in (f"OPEN-{number}" for number in numbers):
                stored = json.dumps(record | {"task_id": name}).encode()
                files = {f"provenance/runs/{name}/run.json": stored, "reports/out.txt": stored}
                commit = remote.commit(name, [fork], files)
                for ref in (f"heads/harness/{name}", f"harness/runs/{name.lower()}"):
                    write_files(lab.remote, {f"refs/{ref}": f"{commit}\n"})
        with open_project(lab.root) as project:
            started.clear()
            tasks = api.status(project).tasks
        assert all("the base branch" in each.reason and "also in" in each.reason for each in tasks)
        return len(started)

    assert git_calls_after_adding(range(2)) >= git_calls_after_adding(range(2, 40))
