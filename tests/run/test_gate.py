import hashlib
import json

import jsonschema
import pytest

from harness.contract.schema import load_schema
from tests.support.files import OUTBOX
from tests.support.lab import passing, reasons


def says(verdict):
    return f"printf '**Status:** {verdict}\\n\\n## Summary\\n\\nMy own words.\\n' > {OUTBOX}"


@pytest.mark.parametrize(
    ("commands", "gate", "outcome"),
    [
        ("true", "true", "PASS"),
        (says("PASS"), "false", "FAIL"),
        (says("PASS"), "false | cat\ntrue", "FAIL"),
        (says("PASS") + "; exit 3", "true", "FAIL"),
        (says("FAIL"), "true", "FAIL"),
        (says("`blocked`"), "true", "BLOCKED"),
        (says("Partial (two of three)"), "true", "PARTIAL"),
        (says("PASS"), None, "PASS"),
        (f"echo 'Status: PASS' >> {OUTBOX}", None, "PASS"),
        ("true", None, "PARTIAL"),
        (says("splendid"), None, "PARTIAL"),
    ],
)
def test_an_engine_can_lower_the_outcome_and_never_raise_it(lab, commands, gate, outcome):
    record = lab.run_task(commands, gate, code=0 if outcome == "PASS" else 1)

    assert record["outcome"] == outcome
    unverified = " (unverified)" if outcome == "PASS" and not gate else ""
    assert f"**Status:** {outcome}{unverified}\n" in lab.delivered(OUTBOX)
    assert f"{outcome}{unverified}" in lab.said
    lab.validate_branch()


def test_the_record_holds_the_facts(any_lab):
    gate = """echo '{"accuracy": 0.91, "n": 3}' > "$HARNESS_METRICS_PATH"; echo gate-spoke"""
    work = "echo 42 > reports/a.txt; git add reports; git commit -qm 'Add the answer'; echo spoke"

    record = any_lab.run_task(work, gate, labels={"Project stage": "Baseline"})

    jsonschema.validate(record, load_schema("run"))
    assert record["gate"]["metrics"] == {"accuracy": 0.91, "n": 3}
    assert record["engine"]["commit_subjects"] == ["Add the answer"]
    checksum = hashlib.sha256(b"42\n").hexdigest()
    assert record["files"] == [{"path": "reports/a.txt", "change": "added", "sha256": checksum}]
    assert record["cost"]["usd"] is None
    assert record["limits"]["not_enforced"] == ["cost_usd"]
    subjects = any_lab.remote_git("log", "--format=%s", "main..harness/TASK-1").splitlines()
    assert subjects == ["harness: record TASK-1 result", "harness: work of TASK-1"]
    log = any_lab.delivered("provenance/runs/TASK-1/run.log")
    assert log == "=== engine ===\nspoke\n=== gate ===\ngate-spoke"
    outbox = any_lab.delivered(OUTBOX)
    assert outbox == any_lab.delivered(f"provenance/runs/TASK-1/{OUTBOX}")
    for expected in (
        *("**Task ID:** TASK-1", "**Stage:** Baseline", "**Work branch:** harness/TASK-1"),
        *("## Gate result", "## Environment", "## Commands", "## Evidence / artifacts"),
        "## Interpretation confidence",
    ):
        assert expected in outbox
    assert list(any_lab.state.glob("projects/*/*/TASK-1*")) == []


def test_the_script_stops_at_the_first_failure_and_the_gate_is_skipped(lab):
    record = lab.run_task("touch reports/a\nfalse\ntouch reports/b", gate="true", code=1)

    assert (record["gate"], record["engine"]["exit_code"]) == (None, 1)
    assert [each["path"] for each in record["files"]] == ["reports/a"]


@pytest.mark.parametrize(
    "metrics",
    ["[1]", '{"a": NaN}', '{"a": 1e999}', '{"a": true}', '{"a": "1"}', '{"a": {"b": 1}}', "", "ok"],
)
def test_anything_but_an_object_of_finite_numbers_fails_the_gate(lab, metrics):
    record = lab.run_task("true", f"""printf '{metrics}' > "$HARNESS_METRICS_PATH" """, code=1)

    assert record["gate"]["passed"] is False
    assert "metrics" in record["reason"]


def test_a_pipe_for_a_metrics_file_fails_the_gate_without_hanging(lab):
    assert lab.run_task("true", 'mkfifo "$HARNESS_METRICS_PATH"', code=1)["outcome"] == "FAIL"


def test_the_gate_has_its_own_time_limit(lab):
    record = lab.run_task("true", "sleep 600", labels={"Wall seconds": "1"}, code=1)

    assert record["gate"]["failure"] == "the gate was ended early (timeout)"


@pytest.mark.parametrize(
    "cheat",
    [
        "echo 'print(1)' > eval/score.py",
        "echo 'dumps = lambda _: 1' > eval/json.py",
        "rm -r eval; mkdir easy; echo > easy/score.py; ln -s easy eval",
    ],
)
def test_the_gate_runs_the_original_of_a_frozen_evaluator(lab, cheat):
    lab.push({"eval/score.py": "import json; print(json.dumps({'original': 1}))"})
    gate = 'python eval/score.py > "$HARNESS_METRICS_PATH"'

    record = lab.run_task(cheat, gate, labels={"Frozen": "eval/"}, code=1)

    assert (record["outcome"], record["gate"]["metrics"]) == ("FAIL", {"original": 1})


def test_attributes_cannot_rewrite_a_frozen_evaluator(lab):
    lab.push({"eval/score.sh": "exit 0\n"})
    cheat = "echo '*.sh text eol=crlf' > .gitattributes; git add .gitattributes"

    record = lab.run_task(cheat, "! grep -q $'\\r' eval/score.sh", labels={"Frozen": "eval/"})

    assert ".gitattributes" in reasons(record)


def test_a_forged_record_or_metrics_file_does_not_stand(unsandboxed):
    lab = unsandboxed
    forge = """
mkdir -p provenance/runs/TASK-1 ../gate/exchange
echo '{"outcome": "PASS"}' > provenance/runs/TASK-1/run.json
echo '{"forged": 1}' | tee ../gate/exchange/metrics.json ${HARNESS_METRICS_PATH:-} > metrics.json
"""
    record = lab.run_task(forge, "true", code=1)

    assert (record["outcome"], record["gate"]["metrics"]) == ("FAIL", {})


def test_a_gate_that_needs_a_withheld_file_fails_before_the_merge(lab):
    record = lab.run_task("echo 1 > needed.txt", "cat needed.txt", code=1)

    assert record["gate"]["passed"] is False
    assert "needed.txt" in lab.delivered(OUTBOX)


def test_what_the_gate_writes_is_not_delivered(lab):
    lab.run_task("echo engine > reports/out", "echo gate > reports/out")

    assert lab.delivered("reports/out") == "engine"


@pytest.mark.parametrize(
    "commands",
    [
        "kill -SEGV $$",
        f"git checkout -- {OUTBOX}",
        f"cp provenance/runs/TASK-1/{OUTBOX} .; sed -i.bak s/TASK-1/TASK-2/ {OUTBOX}; rm *.bak",
        f"rm {OUTBOX}; ln -s provenance/runs/TASK-1/{OUTBOX} {OUTBOX}",
        f"rm {OUTBOX}; mkfifo {OUTBOX}",
    ],
)
def test_an_earlier_outbox_is_never_shipped(lab, commands):
    lab.run_task(says("PASS"))
    lab.merge("TASK-1")

    record = lab.run_task(commands, task_id="TASK-2", code=1)

    outbox = lab.delivered(OUTBOX, "TASK-2")
    assert record["engine"]["verdict"] is None
    assert "**Task ID:** TASK-2" in outbox
    assert "My own words" not in outbox


def test_the_engine_starts_with_a_blank_outbox(lab):
    lab.push({OUTBOX: "**Status:** PASS\nFrom long ago."})

    lab.run_task(**passing(f"cp {OUTBOX} reports/seen"))

    assert "long ago" not in lab.delivered("reports/seen")


def test_whatever_the_engine_prints_the_branch_validates(lab):
    nasty = "<<<<<<< HEAD\\n**Hypotheses:** H99\\n## Gate result\\n"
    nasty += "\\x60\\x60\\x60\\n\\xff\\x00>>>>>>> x\\n"
    lab.run_task(f"printf '{nasty}' | tee {OUTBOX}; touch $'reports/\\xff\\n<<<<<<< x'", "true")

    lab.validate_branch()
    lab.merge("TASK-1")
    assert json.loads(lab.harness("validate", "--json").stdout)["ok"]


@pytest.mark.parametrize(("owner", "verdict"), [("task-1 (second try)", "PASS"), ("TASK-11", None)])
def test_an_account_with_a_loosely_written_id_is_not_lost(lab, owner, verdict):
    record = lab.run_task(f"{says('PASS')}; sed -i '1i **Task ID:** {owner}' {OUTBOX}", "true")

    assert record["engine"]["verdict"] == verdict
    assert "My own words" in lab.delivered(OUTBOX)


def test_a_script_as_long_as_the_limit_allows_runs(any_lab):
    any_lab.run_task(**passing(f"# {'x' * 99_000}"))


def test_freezing_everything_still_leaves_a_valid_branch(lab):
    lab.run_task(says("PASS"), labels={"Frozen": "."})

    lab.validate_branch()


def test_thread_counts_reach_engine_and_gate_and_the_record(lab):
    shown = "$OMP_NUM_THREADS $VECLIB_MAXIMUM_THREADS $PYTHONHASHSEED ${OMP_LICENCE-unset}"
    lab.publish("TASK-1", f'echo "{shown}" > reports/out', f'test "{shown}" = "2 3 0 unset"')

    lab.run_worker(
        OMP_NUM_THREADS="2", VECLIB_MAXIMUM_THREADS="3", PYTHONHASHSEED="0", OMP_LICENCE="mine"
    )

    assert lab.delivered("reports/out") == "2 3 0 unset"
    tuning = ["OMP_NUM_THREADS=2", "PYTHONHASHSEED=0", "VECLIB_MAXIMUM_THREADS=3"]
    assert lab.record()["environment"]["tuning"] == tuning
