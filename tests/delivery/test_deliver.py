import pytest

from tests.support.faults import flaky_git, on_push
from tests.support.files import OUTBOX
from tests.support.lab import passing

DIRECT = {"delivery_mode": "DIRECT"}
WAIT = "touch $OUTSIDE/ready; until [ -e $OUTSIDE/go ]; do sleep 0.05; done"


def run_while(lab, meanwhile, commands="echo 1 > reports/out.txt", code=0, **trigger):
    lab.publish("TASK-1", f"{commands}; {WAIT}", "true", **trigger)
    worker = lab.start_engine()
    meanwhile()
    (lab.outside / "go").touch()
    assert worker.wait() == code, worker.log.read_text()


def on_base(lab):
    return lab.remote_git("ls-tree", "-r", "--name-only", "main").split()


def test_commits_that_land_during_the_run_do_not_hinder_it(lab):
    run_while(lab, lambda: lab.push({"other.txt": "x"}))

    lab.merge("TASK-1")
    assert {"other.txt", "reports/out.txt"} <= set(on_base(lab))


def test_direct_lands_on_a_base_that_has_moved(lab):
    lab.set_policy(allow_direct=True)

    run_while(lab, lambda: lab.push({"other.txt": "x"}), **DIRECT)

    assert {"other.txt", "reports/out.txt", "provenance/runs/TASK-1/run.json"} <= set(on_base(lab))
    assert "**Delivery mode:** DIRECT" in lab.show("main", OUTBOX)
    assert lab.ledger == ["TASK-1"]
    assert lab.status() == {"TASK-1": "merged"}
    lab.pull()
    lab.harness("validate")


@pytest.mark.parametrize(
    ("consent", "task", "why"),
    [
        (False, passing(), "does not allow"),
        (True, {"commands": f"echo '**Status:** PASS' > {OUTBOX}"}, "a PASS with a gate"),
        (True, {"commands": "true", "gate": "false"}, "a PASS with a gate"),
        (True, passing("echo x >> README.md"), "outside its Outputs"),
        (True, passing("touch stray.txt"), "outside its Outputs"),
        (True, passing("echo x >> DECISIONS.md") | {"labels": {"Outputs": "."}}, "needs a review"),
    ],
)
def test_anything_else_that_asks_for_direct_comes_for_review(lab, consent, task, why):
    lab.set_policy(allow_direct=consent)

    record = lab.run_task(**task, **DIRECT, code=None)

    assert record["delivery_mode"] == "PULL_REQUEST"
    assert why in record["not_direct"]
    assert lab.remote_git("log", "-1", "--format=%s", "main") == "harness: claim TASK-1"


@pytest.mark.parametrize("event", ["conflict", "consent withdrawn", "protected"])
def test_direct_falls_back_when_things_change_during_the_run(lab, event):
    lab.set_policy(allow_direct=True)
    events = {
        "conflict": lambda: lab.push({"reports/out.txt": "a person's"}),
        "consent withdrawn": lambda: lab.set_policy(allow_direct=False),
        "protected": lab.protect_base,
    }

    run_while(lab, events[event], **DIRECT)

    assert lab.status() == {"TASK-1": "in review"}
    assert lab.record()["delivery_mode"] == "PULL_REQUEST"


def test_direct_never_leaves_the_base_invalid(lab):
    lab.set_policy(allow_direct=True)
    source = '"source_id": "SRC-1", "kind": "x", "name": "x", "uri": "x", "revision": "v1"'
    pinned = f'"local_path": "reports/out.txt", "sha256": "{"0" * 64}"'
    lab.push(
        {"provenance/sources.json": f'{{"schema_version": 1, "sources": [{{{source}, {pinned}}}]}}'}
    )

    assert "invalid" in lab.run_task(**passing(), **DIRECT)["not_direct"]


@pytest.mark.parametrize("mode", ["PULL_REQUEST", "DIRECT"])
def test_a_delivery_whose_reply_is_lost_happens_once(lab, mode):
    lab.set_policy(allow_direct=True)
    lab.publish("TASK-1", **passing(), delivery_mode=mode)

    lab.run_worker(**flaky_git(lab, on_push("runs", '"$GIT" "$@" >/dev/null 2>&1; exit 128')))

    assert lab.remote_git("log", "--all", "--format=%s").count("harness: record") == 1
    assert lab.record()["delivery_mode"] == mode


@pytest.mark.parametrize("fault", ["refused", "hangs", "expired"])
def test_a_failed_push_is_exit_3_and_recovery_delivers(lab, fault):
    lab.publish("TASK-1", **passing())
    actions = {
        "refused": "exit 1",
        "hangs": "exec sleep 600",
        "expired": "echo 'fatal: Authentication failed' >&2; exit 128",
    }
    faulty = flaky_git(lab, on_push("runs", actions[fault])) | {
        "HARNESS_NETWORK_TIMEOUT_SECONDS": "1"
    }

    assert "Its work is kept" in lab.run_worker(code=3, **faulty).said
    assert lab.status() == {"TASK-1": "interrupted"}
    lab.recover()

    assert (lab.record()["outcome"], lab.launches) == ("PASS", ["TASK-1"])
    assert "Nothing to recover" in lab.recover().said


def test_a_branch_made_during_the_run_is_never_overwritten(lab):
    run_while(
        lab, lambda: lab.git("push", "-q", "origin", "main:refs/heads/harness/TASK-1"), code=3
    )
    assert "someone else made the branch" in lab.recover(code=3).said

    lab.git("push", "--quiet", "origin", ":harness/TASK-1")
    lab.recover()

    assert lab.delivered("reports/out.txt") == "1"


def test_a_branch_that_is_behind_on_a_workflow_gets_the_base_merged_in(lab):
    refuse = "echo 'refusing to allow a GitHub App to create or update workflow' >&2; exit 1"

    def change_a_workflow():
        lab.push({".github/workflows/new.yml": "on: push"})
        lab.hook(
            "pre-receive", f"read _ new _; git diff --quiet main $new -- .github || {{ {refuse}; }}"
        )

    run_while(lab, change_a_workflow)

    assert {".github/workflows/new.yml", "reports/out.txt"} <= set(lab.files())
    lab.validate_branch()


def test_the_record_outlives_a_squash_merge_and_a_deleted_branch(lab):
    lab.run_task(**passing())
    lab.run_task(**passing("true"), task_id="TASK-2")
    lab.pull()
    lab.git("merge", "--quiet", "--squash", "origin/harness/TASK-1")
    lab.git("commit", "--quiet", "-m", "Squashed")
    lab.git("push", "--quiet", "origin", "main", ":harness/TASK-1", ":harness/TASK-2")

    elsewhere = {"HARNESS_STATE_DIR": str(lab.folder / "elsewhere")}
    assert lab.status(**elsewhere) == {"TASK-1": "merged", "TASK-2": "closed"}
    assert "PASS" in lab.harness("log", "task-2", **elsewhere).stdout
