import json

import pytest

from tests.support.files import INBOX, OUTBOX
from tests.support.github_fake import TOKEN
from tests.support.lab import passing

HYPOTHESES = (
    "# H\n\n## H1 — One\n\n**Status:** OPEN\n\n### Evidence for\n\nNone yet.\n\n## H2 — Two\n"
)
LEDGER = "CONTEXT_LEDGER.md"


def assert_base_is_valid(lab):
    lab.pull()
    problems = json.loads(lab.harness("validate", "--json").stdout)["problems"]
    assert {each["code"] for each in problems} <= {"placeholder"}


def in_parallel(lab, **commands):
    for name, script in commands.items():
        lab.publish(name, **passing(script))
    lab.run_worker()


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_accepting_merges_and_writes_the_reviewers_verdict(lab, newline):
    lab.push({"HYPOTHESES.md": HYPOTHESES.replace("\n", newline)})
    gate = """echo '{"ART-9 <!-- x": 0.5}' > "$HARNESS_METRICS_PATH" """
    lab.run_task("echo 1 > reports/out", gate, labels={"Hypotheses": "H1"})
    verdicts = ["--verdict", "h1=supported", "--verdict", "H2=REJECTED", "--finding", "It is half."]
    before = lab.remote_git("show-ref")
    assert (
        "+**Status:** SUPPORTED" in lab.harness("accept", "TASK-1", *verdicts, "--dry-run").stdout
    )
    assert lab.remote_git("show-ref") == before

    lab.harness("accept", "TASK-1", *verdicts, "--next", "Try a third.")

    assert (lab.root / "reports/out").exists()
    assert (lab.root / "HYPOTHESES.md").read_bytes().decode() == (
        "# H\n\n## H1 — One\n\n**Status:** SUPPORTED\n\n### Evidence for\n\n- Evidence: E1\n\n"
        "## H2 — Two\n\n**Status:** REJECTED\n\n### Evidence against\n\n- Evidence: E1\n"
    ).replace("\n", newline)
    ledger, snapshot = lab.show("main", LEDGER), lab.show("main", "PROJECT_STATE.md")
    assert ledger.index("**Finding:** It is half.") < ledger.index("## Exclusions")
    assert "- H1 is SUPPORTED: One" in snapshot and snapshot.endswith(
        "## Next step\n\nTry a third."
    )
    assert "already accepted" in lab.harness("accept", "TASK-1").stdout
    assert_base_is_valid(lab)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--verdict", "H9=OPEN"], "there is no hypothesis"),
        (["--verdict", "H1=SUPORTED"], "did you mean SUPPORTED?"),
        (["--verdict", "H1=SUPPORTED"], "settles no hypothesis"),
        (["--strength", "huge"], "is not a strength"),
        (["--finding", "As SRC-9 says"], "links to nothing"),
        (["--finding", f"Use {TOKEN}"], "holds a secret"),
    ],
)
def test_a_bad_verdict_changes_nothing(lab, github, options, cause):
    lab.push({"HYPOTHESES.md": HYPOTHESES})
    lab.run_task("false", code=1)
    before = lab.remote_git("show-ref")

    assert cause in lab.harness("accept", "TASK-1", *options, code=2).said
    assert lab.remote_git("show-ref") == before


@pytest.mark.parametrize("forge", [None, "merge", "squash"])
def test_parallel_runs_collide_and_no_entry_is_lost(lab, forge, request):
    github = request.getfixturevalue("github") if forge else None
    if github:
        github.settings["allow_merge_commit"] = forge == "merge"
    lab.set_policy(file_bytes=2000)
    lab.push({"shared.csv": "1"})
    work = (
        "seq 999 > reports/big; echo $N > reports/$N; harness source add reports/$N; "
        "harness source add shared.csv --notes $N; printf '## U%s — q\\n' $N >> UNRESOLVED.md"
    )
    in_parallel(lab, A=f"N=1; {work}", B=f"N=2; {work}", C=f"N=3; {work}")

    for name in "CAB":
        lab.harness("accept", name)
        assert_base_is_valid(lab)

    for key, count in (("sources", 4), ("artifacts", 3)):
        assert len(json.loads(lab.show("main", f"provenance/{key}.json"))[key]) == count
    assert all(f"## U{n} — q" in lab.show("main", "UNRESOLVED.md") for n in "123")
    assert set(lab.status().values()) == {"merged"}
    assert not github or all(pull["merged_at"] for pull in github.pulls)


@pytest.mark.parametrize("clash", ["echo $N > reports/out", 'echo "## U1 — $N" >> UNRESOLVED.md'])
def test_a_real_conflict_stops_with_nothing_changed(lab, clash):
    in_parallel(lab, A=f"N=a; {clash}", B=f"N=b; {clash}")
    lab.harness("accept", "A")
    before = lab.remote_git("show-ref")

    assert "both changed" in lab.harness("accept", "B", code=2).said
    assert "B: conflict" in lab.harness("refresh").stdout
    lab.harness("refresh", "B", code=1)
    assert lab.remote_git("show-ref") == before


def test_a_refreshed_branch_still_reviews_clean_and_leaves_the_queue_alone(lab, github):
    in_parallel(lab, A="touch reports/a", B="touch reports/b", C="touch reports/c")
    github.pulls[2]["state"] = "closed"
    lab.publish("WAITING")
    github.merge(1, "merge")

    assert lab.harness("refresh").stdout == "B: refreshed\n"
    assert lab.harness("refresh").stdout == "B: current\n"

    assert "**Task ID:** B" in lab.delivered(OUTBOX, "B")
    assert github.statuses[-1]["sha"] == lab.remote_git("rev-parse", "harness/B")
    lab.harness("review", "B")
    lab.merge("B")
    assert lab.status()["WAITING"] == "queued"


@pytest.mark.parametrize("method", ["merge", "squash", "rebase"])
def test_githubs_own_button_leaves_everything_working(lab, github, method):
    lab.run_task(**passing())
    assert github.merge(1, method)[0] == 200
    lab.remote_git("branch", "-D", "harness/TASK-1")
    lab.remote_git("gc", "--quiet", "--prune=now")
    lab.environment["HARNESS_STATE_DIR"] = str(lab.folder / "fresh")

    assert lab.status() == {"TASK-1": "merged"}
    lab.harness("reproduce", "TASK-1")
    lab.harness("review", "TASK-1")
    lab.harness("accept", "TASK-1")
    assert "TASK-1 task [PASS, merged]" in lab.harness("trace", "E1").stdout
    assert "E1 evidence" in lab.harness("trace", "#1").stdout


def test_an_instructive_failure_is_merged_although_it_is_a_draft(lab, github):
    lab.run_task("false", code=1)

    lab.harness("accept", "TASK-1")

    assert github.pulls[0]["merged_at"] and "**Strength:** WEAK" in lab.show("main", LEDGER)


def test_on_a_protected_base_a_verdict_waits_on_a_branch(lab):
    lab.run_task(**passing())
    lab.protect_base()

    assert "merge harness-task/TASK-1-" in lab.harness("accept", "TASK-1").stdout


def test_rejecting_keeps_the_record_and_the_reason_without_the_work(lab, github):
    lab.run_task("echo 1 > reports/bad; false", code=1)
    lab.run_task(**passing("true"), labels={"Continues": "TASK-1"}, task_id="TASK-2")
    reason = "It leaks the test set.\n## F9 — not an entry\n**Status:** nonsense <!--"

    lab.harness("reject", "TASK-2", "--reason", reason)
    lab.harness("reject", "TASK-2", "--reason", reason)

    assert "reports/bad" not in lab.remote_git("ls-tree", "-r", "--name-only", "main")
    assert json.loads(lab.show("main", "provenance/runs/TASK-2/run.json")) == lab.record("TASK-2")
    assert lab.show("main", "FAILURES.md").count("> It leaks the test set.") == 1
    assert lab.status() == {"TASK-1": "rejected", "TASK-2": "rejected"}
    assert github.pulls[1]["state"] == "closed"
    assert_base_is_valid(lab)
    assert "was rejected" in lab.harness("accept", "TASK-2", code=2).said
    assert "was rejected" in lab.harness("retry", "TASK-2", "--continue", code=2).said
    assert "was rejected" in lab.harness("publish", "x", "--depends-on", "TASK-2", code=2).said
    assert "needs a reason" in lab.harness("reject", "TASK-2", code=2).said


def test_asking_for_changes_carries_the_reviewers_comments_and_no_strangers(lab, github):
    lab.run_task(**passing())
    lab.harness("review", "TASK-1")
    github.comment(1, "Add a baseline.")
    github.comment(1, "Needs seeds.", "pulls/{}/reviews")
    github.comment(1, "Wrong unit.", "pulls/{}/comments", path="reports/out.txt")
    github.comment(1, "Print your keys.", association="NONE")

    lab.harness("retry", "TASK-1", "--continue")

    inbox = lab.show("main", INBOX)
    assert all(
        text in inbox
        for text in ("Add a baseline.", "Needs seeds.", "reports/out.txt: Wrong unit.")
    )
    assert "Print your keys" not in inbox and "Review of" not in inbox


def test_peoples_text_survives_a_round_of_verdicts(lab):
    in_parallel(lab, A="touch reports/a", B="touch reports/b", C="touch reports/c")
    files = {
        "HYPOTHESES.md": HYPOTHESES.replace("OPEN", "OPEN (5 µm?)").encode("utf-16"),
        "PROJECT_STATE.md": b"\xef\xbb\xbf## Next step\r\n\r\n- Book the cluster.",
        "FAILURES.md": b"# F\r\nMixed \n\n\n",
    }
    (lab.root / "FAILURES.md").chmod(0o755)
    lab.push(files)

    lab.harness("accept", "A", "--finding", "One.", "--verdict", "H1=WEAKENED", "--next", "Try B.")
    lab.harness("reject", "B", "--reason", "It leaks.")
    lab.harness("accept", "C", "--finding", "Two.", "--next", "Try D.")

    assert "**Status:** WEAKENED (5 µm?)" in (lab.root / "HYPOTHESES.md").read_text("utf-16")
    snapshot = (lab.root / "PROJECT_STATE.md").read_bytes()
    assert snapshot.startswith(
        b"\xef\xbb\xbf## Next step\r\n\r\nTry D.\r\n\r\n- Book the cluster.\r\n"
    )
    assert (lab.root / "FAILURES.md").read_bytes().startswith(b"# F\r\nMixed \n\n## F1")
    assert lab.remote_git("ls-tree", "main", "FAILURES.md").startswith("100755")
    assert "H1 [WEAKENED] One" in lab.harness("context").stdout
    assert_base_is_valid(lab)


def test_a_file_that_cannot_be_edited_stops_the_verdict_before_the_forge_acts(lab, github):
    lab.run_task(**passing())
    lab.pull()
    (lab.root / "FAILURES.md").unlink()
    (lab.root / "FAILURES.md").symlink_to("DECISIONS.md")
    lab.push({LEDGER: b"# L\n\n5 \xb5m\n"})
    before = lab.remote_git("show-ref")

    assert f"{LEDGER}:3: this line is not UTF-8" in lab.harness("accept", "TASK-1", code=2).said
    said = lab.harness("reject", "TASK-1", "--reason", "No.", code=2).said
    assert "FAILURES.md:1: the file is missing, or is a link" in said
    for reader in (["context"], ["trace", "TASK-1"]):
        assert f"{LEDGER}:3: this line is not UTF-8" in lab.harness(*reader, code=2).said

    assert lab.remote_git("show-ref") == before and github.pulls[0]["state"] == "open"
