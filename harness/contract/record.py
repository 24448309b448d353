"""`provenance/runs/<id>/run.json`, and the rule that decides a run's outcome."""

from enum import StrEnum
from typing import Any

from harness.contract import paths
from harness.contract.documents import Document, parse_document
from harness.contract.problems import Findings
from harness.contract.text import read_text
from harness.contract.trees import Tree

RunRecord = dict[str, Any]  # Checked against run.schema.json, which defines it.


class Outcome(StrEnum):
    """From worst to best."""

    FAIL = "FAIL"
    BLOCKED = "BLOCKED"
    PARTIAL = "PARTIAL"
    PASS = "PASS"


class EndedBy(StrEnum):
    EXIT = "exit"
    TIMEOUT = "timeout"
    CANCEL = "cancel"
    CRASH = "crash"
    BUDGET = "budget"


_CUT_SHORT = {
    EndedBy.TIMEOUT: (Outcome.FAIL, "the engine reached its time limit"),
    EndedBy.BUDGET: (Outcome.FAIL, "the engine went over its budget"),
    EndedBy.CANCEL: (Outcome.BLOCKED, "the run was cancelled"),
    EndedBy.CRASH: (Outcome.BLOCKED, "the worker stopped before the engine finished"),
}


def judge(record: RunRecord) -> tuple[Outcome, str]:
    """The outcome that a record's facts give, and why. An engine can only lower it."""
    gate, engine = record["gate"], record["engine"]
    if violations := record.get("violations"):
        more = f", and {len(violations) - 1} more" if violations[1:] else ""
        return (
            Outcome.FAIL,
            f"violation in {violations[0]['path']}: {violations[0]['reason']}{more}",
        )
    if record["ended_by"] in _CUT_SHORT:
        outcome, reason = _CUT_SHORT[record["ended_by"]]
        return outcome, job_trouble(engine.get("job")) or reason
    if engine["exit_code"] != 0:
        return Outcome.FAIL, f"the engine exited with code {engine['exit_code']}"
    if gate and not gate["passed"]:
        return Outcome.FAIL, gate.get("failure") or "the gate failed"
    if (verdict := engine.get("verdict")) in (Outcome.FAIL, Outcome.BLOCKED, Outcome.PARTIAL):
        return Outcome(verdict), f"the engine reported {verdict}"
    if gate:
        return Outcome.PASS, "the gate passed"
    if verdict == Outcome.PASS:
        return Outcome.PASS, "the engine reported PASS, and no gate checked it"
    return Outcome.PARTIAL, "the engine exited 0, with no gate and no verdict of its own"


def job_trouble(job: RunRecord | None) -> str | None:
    if job and job.get("trouble"):
        return f"{'Slurm job ' + job['id'] if job.get('id') else 'its Slurm job'} {job['trouble']}"
    return None


def is_verified_pass(record: RunRecord) -> bool:
    return record["outcome"] == Outcome.PASS and record["gate"] is not None


def outcome_label(record: RunRecord) -> str:
    unverified = record["outcome"] == Outcome.PASS and not is_verified_pass(record)
    return f"{record['outcome']}{' (unverified)' if unverified else ''}"


def read_record(tree: Tree, task_id: str, findings: Findings) -> Document | None:
    path, errors_before = paths.record_path(task_id), findings.error_count
    if (text := read_text(tree, path, findings)) is None:
        return None
    document = parse_document(text, path, "run", findings)
    return document if findings.error_count == errors_before else None
