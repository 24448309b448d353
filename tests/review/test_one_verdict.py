"""Reviewers who repeat themselves, disagree, and race."""

import json
import shlex

from tests.support.faults import flaky_git
from tests.support.lab import HARNESS, passing

LEDGER, FAILURES = "CONTEXT_LEDGER.md", "FAILURES.md"
HYPOTHESES = {"HYPOTHESES.md": "## H1 — One\n\n**Status:** OPEN\n"}


def deliver(lab, *names):
    for name in names:
        lab.publish(name, **passing(f"echo {name} > reports/{name}"))
    lab.run_worker()


def at_first_push(lab, *verb):
    """Variables under which another reviewer's verb runs just before this one's first push."""
    settings = [f"{name}={value}" for name, value in lab.environment.items()]
    rival = shlex.join(["env", "-i", "-C", str(lab.clone("other")), *settings, *HARNESS, *verb])
    return flaky_git(lab, f'if [[ " $* " == *" push "* ]] && once push; then {rival} >&2; fi')


def work_on_base(lab):
    names = lab.remote_git("ls-tree", "--name-only", "main", "reports/").split()
    return [name.removeprefix("reports/") for name in names]


def proposals(lab):
    return [ref.removeprefix("refs/heads/") for ref in lab.refs if "/harness-task/" in ref]


def test_a_second_reason_is_kept_and_a_repeat_adds_nothing(lab):
    lab.run_task(**passing())
    lab.harness("reject", "TASK-1", "--reason", "Too few seeds.")
    second = ["reject", "TASK-1", "--reason", "It leaks.", "--ruled-out"]

    said = lab.harness(*second).stdout
    before = lab.remote_git("show-ref")

    assert said == "TASK-1 was already rejected. Your verdict is added to FAILURES.md, as F2.\n"
    assert "Nothing was added" in lab.harness(*second).stdout
    assert lab.remote_git("show-ref") == before
    _, first, last = lab.show("main", FAILURES).rsplit("\n## F", 2)
    assert "FAILED" in first and "> Too few seeds." in first
    assert "RULED_OUT" in last and "> It leaks." in last


def test_a_verdict_on_a_hypothesis_does_not_replace_one_that_overtook_it(lab):
    lab.push(HYPOTHESES)
    lab.run_task(**passing())
    racing = at_first_push(lab, "accept", "TASK-1", "--verdict", "H1=REJECTED")

    said = lab.harness("accept", "TASK-1", "--verdict", "H1=SUPPORTED", code=2, **racing).said

    assert "someone else has just set H1 to REJECTED" in said
    assert "SUPPORTED" not in lab.show("main", "HYPOTHESES.md")


def test_a_forge_merges_no_run_that_was_rejected_meanwhile(lab, github):
    deliver(lab, "A")
    racing = at_first_push(lab, "reject", "A", "--reason", "It leaks.")

    assert "A was rejected" in lab.harness("accept", "A", code=2, **racing).said
    assert work_on_base(lab) == [] and github.pulls[0]["merged_at"] is None


def test_no_rejection_lands_while_the_forge_merges_and_a_failed_merge_frees_the_run(lab, github):
    deliver(lab, "A")
    other = lab.clone("other")
    told = []

    def refuse(*_):
        github.lock.release()
        told.append(lab.harness("reject", "A", "--reason", "No.", code=None, cwd=other))
        github.lock.acquire()
        return 405, {"message": "At least 1 approving review is required"}

    github.merge = refuse
    assert "approving review" in lab.harness("accept", "A", code=2).said

    assert told[0].returncode == 2 and "another reviewer is accepting A" in told[0].said
    assert "Rejected A" in lab.harness("reject", "A", "--reason", "No.", cwd=other).stdout


def test_on_a_protected_base_verdicts_wait_together_and_never_contradict(lab):
    deliver(lab, "A", "B")
    protection = lab.protect_base()
    racing = at_first_push(lab, "reject", "A", "--reason", "It leaks.")

    said = lab.harness("accept", "A", "--finding", "It works.", code=2, **racing).said
    [branch] = proposals(lab)
    assert f"a proposal to reject A waits in {branch}" in said

    assert "Proposed to accept B.\nThe base is protected" in lab.harness("accept", "B").stdout
    assert "a proposal to accept B waits" in lab.harness("reject", "B", "--reason=x", code=2).said
    assert "Proposed to reject A" in lab.harness("reject", "A", "--reason", "Too few.").stdout
    assert "It is already proposed to accept B" in lab.harness("accept", "B").stdout
    assert proposals(lab) == [branch] and work_on_base(lab) == []

    protection.unlink()
    lab.git("pull", "--quiet", "--no-rebase", "--squash", "origin", branch)
    lab.push({})
    assert lab.status() == {"A": "rejected", "B": "merged"} and work_on_base(lab) == ["B"]
    assert all(reason in lab.show("main", FAILURES) for reason in ("It leaks.", "Too few."))
    assert lab.harness("accept", "B").stdout == "B is already accepted. Nothing was added.\n"

    lab.push({FAILURES: lab.show("main", FAILURES).replace("It leaks.", "It leaked.") + "\n"})
    assert "B is already accepted" in lab.harness("accept", "B").stdout


def test_on_a_protected_forge_closing_the_pull_request_withdraws_its_verdicts(lab, gitea):
    deliver(lab, "A", "B")
    gitea.call("POST", "/branch_protections", rule_name="main", enable_push=False)

    lab.harness("reject", "A", "--reason", "It leaks.")
    url = gitea.pulls[2]["html_url"]
    assert f"close {url} first" in lab.harness("accept", "A", code=2).said
    gitea.call("PATCH", "/pulls/3", state="closed")
    lab.harness("accept", "A", "B", "--finding", "Both work.")

    assert [pull["state"] for pull in gitea.pulls] == ["closed"] * 3 + ["open"]
    assert "- Accept A\n- Accept B" in gitea.comments[-1]["body"]
    gitea.merge(4)
    assert work_on_base(lab) == ["A", "B"] and "It leaks." not in lab.show("main", FAILURES)
    assert "Both work. (E1, E2)" in lab.show("main", "PROJECT_STATE.md")


def test_a_continuation_does_not_bring_in_rejected_work_unasked(lab):
    deliver(lab, "A")
    lab.run_task(**passing("true"), labels={"Continues": "A"}, task_id="B")
    lab.harness("reject", "A", "--reason", "It leaks.")

    assert "B holds the work of A, which was rejected" in lab.harness("accept", "B", code=2).said
    assert work_on_base(lab) == []
    lab.harness("accept", "B", "--force")
    assert lab.status() == {"A": "rejected", "B": "merged"}


def test_several_runs_are_all_checked_first_and_each_reported(lab):
    lab.push(HYPOTHESES)
    lab.publish("X", **passing("echo other > reports/A"))
    deliver(lab, "A", "B", "C")
    before = lab.remote_git("show-ref")

    reply = json.loads(lab.harness("accept", "a", "X", "Z", "--json", code=2).stdout)

    codes = {each["task_id"]: each["error"]["code"] for each in reply["results"]}
    assert codes == {"A": "not-tried", "X": "conflict", "Z": "unknown-id"} and not reply["ok"]
    assert reply["results"][1]["error"]["message"].startswith("after A, X conflicts")
    assert lab.remote_git("show-ref") == before

    racing = at_first_push(lab, "reject", "B", "--reason", "No.")
    words = ["--finding", "It works.", "--verdict", "H1=SUPPORTED", "--pin"]
    said = lab.harness("accept", "A", "B", "C", *words, code=2, **racing).said

    assert "Accepted A.\nC was left as it is, since B failed.\n" in said
    assert "error: B: B was rejected" in said and work_on_base(lab) == ["A"]
    assert "It works. (E1)\n<!-- harness accept rewrites" in lab.show("main", "PROJECT_STATE.md")

    reply = json.loads(lab.harness("reject", "C", "X", "c", "--reason=No.", "--json").stdout)
    alone = json.loads(lab.harness("reject", "C", "--reason=No.", "--json").stdout)
    assert reply["ok"] and [bool(each["commit"]) for each in reply["results"]] == [True, True]
    assert alone == {"ok": True, "task_id": "C", "commit": None, "branch": None, "url": None}


def test_an_accept_that_stops_half_way_says_so_and_is_no_dead_end(lab, github):
    deliver(lab, "A", "B")
    other = lab.clone("other")
    merge = github.merge

    def die(*_):
        accepting.kill()
        return 405, {"message": "Not now"}

    github.merge = die
    accepting = lab.start([*HARNESS, "accept", "A"])
    accepting.wait()
    assert "close its pull request" in lab.harness("reject", "A", "--reason=No.", code=2).said
    github.pulls[0]["state"] = "closed"
    lab.harness("reject", "A", "--reason=No.")

    def merge_and_spoil(*arguments):
        reply = merge(*arguments)
        lab.git("pull", "--quiet", cwd=other)
        lab.commit({LEDGER: "```\n"}, cwd=other)
        lab.git("push", "--quiet", cwd=other)
        return reply

    github.merge = merge_and_spoil
    said = lab.harness("accept", "B", code=2).said
    assert f"the pull request of B is merged, but {LEDGER}:1:" in said
    lab.push({LEDGER: "# Mended\n"})
    assert lab.harness("accept", "B").stdout.endswith("Accepted B.\n")
