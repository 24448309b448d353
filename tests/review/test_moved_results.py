"""Results that were open when their project was copied, or its history rewritten."""

import json

import pytest

from tests.support.lab import held, passing
from tests.support.moves import bring_the_refs, full_status, move, publish, squash

ACCEPT = ("accept", "A", "--finding", "It works")


def findings(lab, code):
    return json.loads(lab.harness("review", "A", "--json", code=code).stdout)["findings"]


def test_a_result_whose_branch_came_without_its_refs_is_reviewed_and_never_run_again(lab):
    lab.set_policy(claim="ref")
    lab.run_task(**passing(), task_id="A")
    publish(lab, "B")
    old = move(lab, "bare")

    lab.run_worker()
    task = full_status(lab)["tasks"]["A"]
    assert lab.launches == ["A"]
    assert (task["state"], task["outcome"]) == ("in review", "PASS")
    assert "cannot be verified" in task["reason"]
    assert "=== engine ===" in lab.harness("log", "A").said
    assert "cannot be verified" in lab.harness(*ACCEPT, code=2).said
    for verb in ("log", "review"):
        assert "B may have run" in lab.harness(verb, "B", code=2).said
    doctor = lab.harness("doctor").said
    assert "moved or copied" in doctor and "B is doubtful" in doctor

    bring_the_refs(lab, old)

    assert findings(lab, code=0) == []


def test_without_its_refs_a_branch_is_still_held_to_its_record_and_can_be_accepted(lab):
    lab.run_task(**passing(), task_id="A")
    lab.pull()
    move(lab, "base only")
    lab.git("push", "--quiet", "origin", "refs/remotes/origin/harness/*:refs/heads/harness/*")
    branch = lab.clone("branch", "--branch", "harness/A")
    lab.commit({"reports/out.txt": "improved"}, cwd=branch)
    lab.git("push", "--quiet", cwd=branch)

    assert any("reports/out.txt differs" in each for each in findings(lab, code=1))

    lab.harness(*ACCEPT, "--force")
    assert lab.status() == {"A": "merged"}


@pytest.mark.parametrize("rewrite", ["squash", "rebase"])
def test_a_result_merges_into_a_rewritten_history_and_brings_none_of_the_old_back(lab, rewrite):
    root = lab.git("rev-parse", "HEAD")
    lab.push({"leaked.txt": "to be purged"})
    leak = lab.git("rev-parse", "HEAD")
    lab.run_task(**passing(), task_id="A")
    lab.publish("NEXT", **passing())
    if rewrite == "rebase":  # The branch had a later commit of the old base merged in.
        lab.git("switch", "--quiet", "harness/A")
        lab.git("merge", "--quiet", "--no-edit", "main")
        lab.git("push", "--quiet")
        lab.git("switch", "--quiet", "main")
    lab.publish("LAST", **passing())
    lab.push({"leaked.txt": None})
    if rewrite == "squash":
        squash(lab)
    else:
        lab.git("reset", "--quiet", "--soft", root)
        lab.commit({})
        lab.git("push", "--quiet", "--force")

    assert "conflicts" not in full_status(lab)["tasks"]["A"]["reason"]
    assert findings(lab, code=0) == []
    if rewrite == "squash":
        lab.harness("refresh", "A")
    lab.harness(*ACCEPT)

    assert lab.show("main", "reports/out.txt") == "done"
    assert leak not in lab.remote_git("rev-list", "main")
    assert "leaked.txt" not in lab.remote_git("ls-tree", "main")


def purge(lab, root):
    lab.push({"leaked.txt": None})
    lab.git("reset", "--quiet", "--soft", root)
    lab.commit({})
    lab.git("push", "--quiet", "--force")


def leak_a_file(lab):
    root = lab.git("rev-parse", "HEAD")
    lab.push({"leaked.txt": "to be purged"})
    return root, lab.git("rev-parse", "HEAD")


def test_a_continuation_brings_no_purged_history_back(lab):
    root, leak = leak_a_file(lab)
    lab.run_task("echo 1 > reports/first", "true", task_id="A")
    purge(lab, root)

    lab.run_task("cp reports/first reports/second", "true", task_id="B", labels={"Continues": "A"})
    lab.harness("accept", "B")

    assert lab.show("main", "reports/second") == "1"
    assert leak not in lab.remote_git("rev-list", "main")


def test_a_direct_delivery_brings_no_purged_history_back(lab):
    lab.set_policy(allow_direct=True)
    root, leak = leak_a_file(lab)
    lab.publish("A", f"{held()}; echo 1 > reports/out", "true", delivery_mode="DIRECT")
    worker = lab.start_engine()
    purge(lab, root)

    (lab.outside / "go").touch()

    assert worker.wait(60) == 0
    assert lab.show("main", "reports/out") == "1"
    assert leak not in lab.remote_git("rev-list", "main")


@pytest.mark.parametrize("way_out", [("refresh", "A"), (*ACCEPT, "--force")])
def test_a_purged_commit_that_was_merged_into_a_branch_stays_out(lab, way_out):
    lab.run_task(**passing(), task_id="A")
    lab.pull()
    root, leak = leak_a_file(lab)
    lab.git("switch", "--quiet", "harness/A")
    lab.git("merge", "--quiet", "--no-edit", "main")
    lab.git("push", "--quiet")
    lab.git("switch", "--quiet", "main")
    lab.git("reset", "--quiet", "--hard", root)
    lab.git("push", "--quiet", "--force")

    assert f"the commit {leak[:10]} was merged into" in lab.harness(*ACCEPT, code=None).said
    assert lab.status() == {"A": "in review"}
    lab.harness(*way_out)
    lab.harness(*ACCEPT)

    assert lab.show("main", "reports/out.txt") == "done"
    assert leak not in lab.remote_git("rev-list", "main")
    assert "leaked.txt" not in lab.remote_git("ls-tree", "main")


def test_results_are_still_known_to_conflict_after_a_squash(lab):
    for name in "AB":
        lab.run_task(f"echo {name} > reports/out.txt", "true", task_id=name)
    squash(lab)

    assert "conflicts with B" in full_status(lab)["tasks"]["A"]["reason"]
