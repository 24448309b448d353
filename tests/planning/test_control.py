import json
import re
import shlex

from tests.support.files import INBOX, OUTBOX
from tests.support.lab import passing

TRAINING = """
step=$(cat experiments/step.pt 2>/dev/null || echo 0)
echo "from step $step" >> reports/progress.txt
echo $((step + 5)) > experiments/step.pt
if [ "$step" = 0 ]; then touch $OUTSIDE/ready; sleep 900; fi
"""


def test_a_killed_run_is_resumed_by_following_what_status_says(any_lab):
    lab = any_lab

    def follow(word):
        advice = re.findall(r"`harness ([^`]*)`", lab.harness("status").stdout)
        return lab.harness(*shlex.split(next(each for each in advice if word in each)))

    lab.push({".gitignore": "*.pt\n"})
    lab.publish("TASK-1", TRAINING, "grep -qx 10 experiments/step.pt")
    worker = lab.start_engine()
    worker.kill()
    worker.wait()

    follow("recover")
    assert lab.delivered("reports/progress.txt") == "from step 0"
    follow("--continue")
    follow("run")

    assert lab.delivered("reports/progress.txt", "TASK-1-R1") == "from step 0\nfrom step 5"
    lab.merge("TASK-1-R1")
    assert lab.status() == {"TASK-1": "merged", "TASK-1-R1": "merged"}
    lab.harness("validate")


def test_a_cancelled_queued_task_never_runs(lab):
    lab.publish("TASK-1")
    lab.publish("TASK-2", **passing())

    lab.harness("cancel", "task-1")
    lab.harness("cancel", "TASK-1")
    lab.run_worker()

    assert lab.status() == {"TASK-1": "cancelled", "TASK-2": "in review"}
    assert (lab.launches, lab.ledger) == (["TASK-2"], ["TASK-1", "TASK-2"])
    assert "Nothing to run" in lab.run_worker("--dry-run").said
    assert "already finished" in lab.harness("cancel", "TASK-2", code=2).said


def test_a_running_task_is_cancelled_from_another_clone(lab):
    lab.publish("TASK-1", TRAINING)
    lab.publish("TASK-2", **passing())
    worker = lab.start_engine()

    lab.harness(
        "cancel", "TASK-1", cwd=lab.clone("laptop"), HARNESS_STATE_DIR=str(lab.folder / "other")
    )

    assert worker.wait() == 1
    assert (lab.record()["outcome"], lab.record()["ended_by"]) == ("BLOCKED", "cancel")
    assert lab.delivered("reports/progress.txt") == "from step 0"
    assert lab.launches == ["TASK-1", "TASK-2"]


def test_a_cancel_during_the_gate_is_blocked_not_failed(lab):
    lab.publish("TASK-1", "true", f"touch {lab.outside}/ready; sleep 900")
    worker = lab.start_engine()

    lab.harness("cancel", "TASK-1")

    assert worker.wait() == 1
    assert lab.record()["outcome"] == "BLOCKED"
    lab.validate_branch()


def test_approving_runs_the_held_text_even_after_later_tasks(lab):
    labels = {"Autonomy decision": "HUMAN_REVIEW_REQUIRED"}
    lab.publish(
        "HELD",
        **passing("echo held > reports/out"),
        labels=labels,
        autonomy="HUMAN_REVIEW_REQUIRED",
    )
    lab.run_task(**passing(), task_id="LATER")
    lab.harness("publish", "--again", "HELD")
    assert lab.status()["HELD"] == "held"

    lab.harness("approve", "HELD")
    assert "awaits no approval" in lab.harness("approve", "HELD", code=2).said
    lab.run_worker()

    assert lab.delivered("reports/out", "HELD") == "held"


def test_a_retry_starts_afresh_with_the_account_as_text(lab):
    account = r"\x60\x60\x60\n## Gate\n**Frozen:** docs\n\x60\x60\x60sh\ntrue\n<<<<<<< x\n"
    commands = (
        f"test ! -e reports/out; touch reports/out; printf '{account}' | tee -a {OUTBOX}; exit 7"
    )
    lab.run_task(commands, code=1)

    for expected in ("TASK-1-R1", "TASK-1-R2"):
        assert expected in lab.harness("retry", "TASK-1", "--note", "Try harder.").stdout
        assert "has not finished" in lab.harness("retry", "TASK-1", code=2).said
        lab.run_worker(code=1)
    lab.harness("retry", "TASK-1-R2")

    inbox, record = lab.show("main", INBOX), lab.record("TASK-1-R2")
    assert "exited with code 7" in inbox and inbox.count("## The earlier attempt") == 1
    assert "Try harder." in lab.delivered(INBOX, "TASK-1-R1")
    assert (record["retry_of"], record["frozen"], record["gate_skipped"]) == ("TASK-1", [], False)
    assert record["engine"]["exit_code"] == 7


def test_log_lists_runs_and_shows_one(lab):
    assert "No run yet" in lab.harness("log").stdout
    lab.run_task("echo printed-this", """echo '{"loss": 0.25}' > "$HARNESS_METRICS_PATH" """)
    lab.run_task("false", task_id="TASK-2", code=1)

    newest, oldest = lab.harness("log").stdout.splitlines()

    assert "TASK-2  FAIL" in newest and "loss=0.25" in oldest
    assert "=== engine ===\nprinted-this" in lab.harness("log", "TASK-1").stdout
    assert json.loads(lab.harness("log", "TASK-1", "--json").stdout)["record"] == lab.record()
    assert "did you mean TASK-1 or" in lab.harness("log", "TSK-1", code=2).said


def test_clean_frees_delivered_workspaces_and_nothing_else(lab):
    lab.run_task(**passing("touch stray"))
    lab.publish("TASK-2", TRAINING)
    lab.start_engine().kill()

    assert "Would delete 1 workspace" in lab.harness("clean", "--dry-run").stdout
    assert "Deleted 1 workspace" in lab.harness("clean").stdout

    assert [path.name[:6] for path in lab.state.glob("projects/*/*/TASK-*")] == ["TASK-2"]
