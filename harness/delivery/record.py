"""Writes down what happened: the record, the outbox, the log, and the artifacts' registration."""

from dataclasses import dataclass

from harness.contract import paths
from harness.contract.documents import SCHEMA_VERSION, dump_json
from harness.contract.problems import Findings
from harness.contract.record import EndedBy, RunRecord, judge
from harness.contract.registries import ARTIFACTS, RegistryItem, read_registry
from harness.contract.trigger import DeliveryMode
from harness.delivery.outbox import render_outbox
from harness.executors.log import read_log
from harness.provenance.store import Artifact, storage_scope
from harness.repository.mirror import Edit
from harness.run.execute import Execution
from harness.run.gate import GateResult
from harness.run.journal import Journal
from harness.run.plan import Claim
from harness.run.work import Work
from harness.state.project import Project
from harness.state.remote_state import Evidence
from harness.system.clock import timestamp
from harness.system.escaping import plain


@dataclass(frozen=True)
class FinishedRun:
    claim: Claim
    execution: Execution
    work: Work
    gate: GateResult | None


def record_run(
    run: FinishedRun, not_direct: str | None, journal: Journal, project: Project
) -> Evidence:
    """`not_direct` says why a task that asked for DIRECT comes for review instead."""
    plan, secrets = run.claim.plan, run.claim.secrets
    record: RunRecord = secrets.redact_json(describe(run, not_direct))
    outbox = secrets.redact_text(render_outbox(record, run.work.account)).encode()
    edits: dict[str, Edit] = {
        paths.OUTBOX: outbox,
        paths.outbox_copy_path(plan.task_id): outbox,
        paths.record_path(plan.task_id): dump_json(record),
        # Redacted again, since removing a colour code can join the halves of a secret.
        paths.log_path(plan.task_id): secrets.redact_text(_log(run, journal)).encode(),
    }
    parent = run.work.commit or plan.start.commit
    tree = project.mirror.tree(parent)
    if run.work.artifacts and (registry := read_registry(tree, ARTIFACTS, Findings())):
        items = (_registration(artifact, run.claim) for artifact in run.work.artifacts)
        edits[paths.ARTIFACTS] = registry.with_items(map(secrets.redact_json, items))
    commit = project.mirror.commit(f"harness: record {plan.task_id} result", [parent], edits)
    return Evidence(commit, record)


def describe(run: FinishedRun, not_direct: str | None = None) -> RunRecord:
    claim, plan, work, ending = run.claim, run.claim.plan, run.work, run.execution.ending
    cancelled_in_gate = run.gate and run.gate.ending.ended_by == EndedBy.CANCEL
    record: RunRecord = {
        "schema_version": SCHEMA_VERSION,
        "task_id": plan.task_id,
        "attempt_id": claim.attempt_id,
        "title": plan.title,
        "outcome": None,
        "reason": None,
        "verified": bool(run.gate and not run.gate.failure),
        "ended_by": EndedBy.CANCEL if cancelled_in_gate else ending.ended_by,
        "worker": claim.worker,
        "stage": plan.stage,
        "autonomy": plan.autonomy,
        "delivery_mode": DeliveryMode.PULL_REQUEST if not_direct else plan.delivery_mode,
        "not_direct": not_direct,
        "base_branch": plan.base_branch,
        "work_branch": plan.branch,
        "hypotheses": plan.hypotheses,
        "experiments": plan.experiments,
        "sources": list(dict.fromkeys(plan.sources + work.sources)),
        "depends_on": plan.depends_on,
        "retry_of": plan.retry_of,
        "continues": plan.continues,
        "inputs": [artifact.artifact_id for artifact in plan.inputs],
        "outputs": plan.outputs,
        "frozen": plan.frozen,
        "commits": {
            "task": plan.task_commit,
            "claim": claim.commit,
            "start": plan.start.commit,
            "work": work.commit,
        },
        "times": {
            "claimed": timestamp(claim.time),
            "started": ending.started and timestamp(ending.started),
            "ended": ending.ended and timestamp(ending.ended),
            "recorded": timestamp(),
        },
        "engine": {
            "name": plan.engine,
            "argv": plan.shown_argv,
            "setup": plan.policy.setup,
            "exit_code": ending.exit_code,
            "seconds": ending.seconds,
            "verdict": work.account.verdict,
            "commit_subjects": work.subjects,
            "job": ending.job and vars(ending.job),
        },
        "gate": _gate(run),
        "gate_skipped": bool(plan.gate) and run.gate is None,
        **_budget(run),
        "executor": plan.policy.executor,
        "resources": vars(plan.resources),
        "environment": claim.environment,
        "isolation": {"kind": plan.isolation, "network": plan.policy.network},
        "files": [vars(each) for each in work.files],
        "artifacts": [vars(each) for each in work.artifacts],
        "withheld": [vars(each) for each in work.withheld],
        "violations": [vars(each) for each in work.violations],
    }
    record["outcome"], record["reason"] = judge(record)
    return record


def _gate(run: FinishedRun) -> RunRecord | None:
    if run.gate is None:
        return None
    return {
        "passed": run.gate.failure is None,
        "metrics": run.gate.metrics,
        "script": run.claim.plan.gate,
        "exit_code": run.gate.ending.exit_code,
        "seconds": run.gate.ending.seconds,
        "failure": run.gate.failure,
        "job": run.gate.ending.job and vars(run.gate.ending.job),
    }


def _budget(run: FinishedRun) -> RunRecord:
    plan, execution = run.claim.plan, run.execution
    seconds = execution.ending.seconds
    measured = plan.gpus is not None and seconds is not None
    gpu_hours = round(len(plan.gpus or ()) * (seconds or 0) / 3600, 6) if measured else None
    is_partly_known = execution.unreadable_reports or (execution.usage and execution.usage.unpriced)
    not_enforced = {
        "cost_usd": execution.cost_usd is None or is_partly_known,
        "gpu_hours": plan.policy.gpu_hours is not None and plan.gpus is None,
    }
    return {
        "limits": {
            "wall_seconds": plan.wall_seconds,
            "cost_usd": plan.cost_usd,
            "gpu_hours": plan.policy.gpu_hours,
            "file_bytes": plan.policy.file_bytes,
            "not_enforced": [name for name, applies in not_enforced.items() if applies],
        },
        "cost": {
            "usd": execution.cost_usd,
            "gpu_hours": gpu_hours,
            "unreadable_reports": execution.unreadable_reports,
            **(vars(execution.usage) if execution.usage else {}),
        },
    }


def _log(run: FinishedRun, journal: Journal) -> str:
    folders = {"engine": journal.engine} | (
        {"gate": journal.folder / run.gate.folder} if run.gate else {}
    )
    return "".join(
        f"=== {name} ===\n{plain(read_log(folder).decode(errors='replace')).rstrip()}\n"
        for name, folder in folders.items()
    )


def _registration(artifact: Artifact, claim: Claim) -> RegistryItem:
    return {
        "artifact_id": artifact.artifact_id,
        "task_id": claim.plan.task_id,
        "kind": artifact.kind,
        "description": artifact.description or f"The file {artifact.path}",
        "location": artifact.location,
        "storage_scope": storage_scope(artifact.location, claim.worker),
        "size_bytes": artifact.size_bytes,
        "sha256": artifact.sha256,
        "generated_by": paths.record_path(claim.plan.task_id),
        "source_commit": claim.plan.start.commit,
    }
