import json

import pytest

from tests.support.files import LEDGER, POLICY, TRIGGER
from tests.support.lab import passing

SOURCE = {"source_id": "SRC-1", "kind": "k", "name": "n", "uri": "u", "revision": "v1"}


def errors(lab, **variables):
    done = lab.harness("validate", "--base", "origin/main", "--json", code=None, **variables)
    found = json.loads(done.stdout)["problems"]
    return [(each["code"], each["path"]) for each in found if each["severity"] == "error"]


def sources(*items):
    return {"provenance/sources.json": json.dumps({"schema_version": 1, "sources": items})}


@pytest.mark.parametrize(
    ("files", "code"),
    [
        ({LEDGER: '{"schema_version": 1, "completed_task_ids": []}'}, "ledger-shrank"),
        ({"DECISIONS.md": "# Decisions\n"}, "entry-deleted"),
        (sources(), "entry-deleted"),
        ({"provenance/runs/TASK-1/run.log": "tidied"}, "record-altered"),
        ({"provenance/runs/TASK-1/run.log": None}, "record-altered"),
    ],
)
def test_memory_only_grows(lab, files, code):
    lab.run_task(**passing())
    lab.merge("TASK-1")
    lab.push({"DECISIONS.md": "## D1 — kept\n"} | sources(SOURCE))
    lab.git("switch", "--quiet", "-c", "tidy")
    lab.commit(files)

    assert errors(lab) == [(code, *files)]


@pytest.mark.parametrize("path", [".github/workflows/x.yml", "AGENTS.md", "eval/new.py"])
@pytest.mark.parametrize("checkout", [["harness/TASK-1"], ["--detach", "origin/harness/TASK-1"]])
def test_an_evidence_branch_may_touch_no_protected_path(lab, path, checkout):
    lab.push({"eval/score.py": ""})
    lab.run_task(**passing(), labels={"Frozen": "eval"})
    lab.pull()
    lab.git("switch", "--quiet", *checkout)
    assert errors(lab) == []

    lab.commit({path: "pushed afterwards"})

    assert errors(lab) == [("protected-path", path)]


def test_an_evidence_branch_is_known_by_name_even_without_its_record(lab):
    lab.git("switch", "--quiet", "--detach")
    lab.commit({"AGENTS.md": "changed"})

    assert errors(lab, GITHUB_HEAD_REF="harness/TASK-1") == [("protected-path", "AGENTS.md")]


def test_a_branch_is_compared_from_the_merge_base_and_people_may_change_the_policy(lab):
    lab.git("branch", "older")
    lab.run_task(**passing())
    lab.push({"DECISIONS.md": "## D1 — newer than the branch\n"})
    lab.git("switch", "--quiet", "older")
    lab.commit({name: (lab.root / name).read_text() + "\n" for name in (POLICY, TRIGGER)})

    assert errors(lab) == []
