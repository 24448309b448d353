"""The outbox of a finished run: what the dispatcher measured, then what the engine claims."""

import json
from collections.abc import Iterator, Sequence

from harness.contract import paths
from harness.contract.markdown import fenced
from harness.contract.problems import shorten
from harness.contract.record import RunRecord, outcome_label
from harness.contract.text import CONFLICT_MARKER
from harness.engines import recorded_engine
from harness.executors.sandbox import NO_ISOLATION
from harness.run.engine_report import DISPATCHER_LABELS, RECORDED_MARK, EngineReport
from harness.system.escaping import code_span, one_line, plain, quoted

ACCOUNT_HEADING = "## The engine's account"
MAX_LISTED = 40


def render_outbox(record: RunRecord, account: EngineReport) -> str:
    values = (
        record["task_id"],
        record["times"]["recorded"],
        one_line(record["stage"] or "none"),
        outcome_label(record),
        record["delivery_mode"],
        record["work_branch"],
    )
    labels = (f"**{name}:** {value}" for name, value in zip(DISPATCHER_LABELS, values, strict=True))
    parts = [
        "# HARNESS_OUTBOX",
        RECORDED_MARK,
        "\n".join(labels),
        reason_line(record),
        *("## Gate result", gate_text(record)),
        *("## Environment", environment_text(record)),
        *("## Commands", _commands(record)),
        *("## Evidence / artifacts", files_text(record)),
        *(ACCOUNT_HEADING, quoted(account.prose) if account.prose else "The engine wrote none."),
        "## Interpretation confidence",
        quoted(account.confidence) if account.confidence else "The engine stated none.",
    ]
    return CONFLICT_MARKER.sub(r" \g<0>", plain("\n\n".join(parts))) + "\n"


def reason_line(record: RunRecord) -> str:
    reason = shorten(one_line(record.get("reason", "")), 500)
    claimed = record["engine"].get("verdict")
    overruled = (
        f" The engine itself reported {claimed}."
        if claimed not in (None, record["outcome"])
        else ""
    )
    not_direct = (
        f" Not delivered directly: {one_line(why)}." if (why := record.get("not_direct")) else ""
    )
    return f"{reason[:1].upper()}{reason[1:]}.{overruled}{not_direct}"


def gate_text(record: RunRecord) -> str:
    if (gate := record["gate"]) is None:
        if record.get("gate_skipped"):
            return "Skipped, because the engine did not finish cleanly."
        return "This task has no gate, so the result is unverified."
    verdict = (
        "**Passed**" if gate["passed"] else f"**Failed**: {one_line(gate.get('failure') or '')}"
    )
    metrics = [f"{code_span(name)}: {value}" for name, value in gate["metrics"].items()]
    return f"{verdict}. The dispatcher ran it on the delivered files.\n\n{_listed(metrics)}".strip()


def environment_text(record: RunRecord) -> str:
    engine, cost, limits = record["engine"], record["cost"], record["limits"]
    took = "" if engine["seconds"] is None else f" after {engine['seconds']:,.1f} s"
    code = "" if engine["exit_code"] is None else f", exit code {engine['exit_code']}"
    isolation = record["isolation"]["kind"]
    if isolation == NO_ISOLATION:
        isolation = "none: the engine could reach all that the worker can"
    spent = "not reported, so its limit was not enforced"
    if cost["usd"] is not None:
        spent = f"${cost['usd']:g} of ${limits['cost_usd']:g}, as the engine reported it"
        spent += "; notional, since a subscription paid" if cost.get("notional") else ""
        spent += "; part of its use has no known price" if cost.get("unpriced") else ""
    if "input_tokens" in cost:
        spent += f". Tokens: {cost['input_tokens']:,} in, {cost['output_tokens']:,} out"
    lines = [
        f"Engine: {engine['name']}, ended by {record['ended_by']}{took}{code}",
        f"Worker: {code_span(record['worker'])}, {record['environment']['system']}",
        *_jobs(record),
        f"Isolation: {isolation}{'' if record['isolation']['network'] else ', no network'}",
        f"Cost: {spent}",
        f"Started from: {record['commits']['start']}",
    ]
    return _listed(lines)


def _jobs(record: RunRecord) -> Iterator[str]:
    for name in ("engine", "gate"):
        if (job := (record[name] or {}).get("job")) and job["id"]:
            waited = (
                f", after {job['queued_seconds']:,.0f} s in the queue"
                if job["node"] and job["queued_seconds"]
                else ""
            )
            facts = filter(None, (job["id"], job["state"], job["node"] and f"on {job['node']}"))
            yield f"Slurm job of the {name}: {one_line(', '.join(facts))}{waited}"


def files_text(record: RunRecord) -> str:
    stored = {each["path"] for each in record["artifacts"]}
    offending = {each["path"] for each in record["violations"]}
    groups = {
        "Violations": [_remark(each) for each in record["violations"]],
        "Withheld, and left on the worker": [
            _remark(each) for each in record["withheld"] if each["path"] not in stored | offending
        ],
        "Proposed changes to canonical state": [
            _path(each["path"]) for each in record["files"] if each["path"] in paths.CANONICAL_STATE
        ],
        "Changed files": [f"{_path(each['path'])} ({each['change']})" for each in record["files"]],
        "Withheld from git, and stored as artifacts": [
            f"{_path(each['path'])}: {each['artifact_id']}, {each['size_bytes']:,} bytes"
            for each in record["artifacts"]
        ],
    }
    listed = [f"**{title}**\n\n{_listed(lines)}" for title, lines in groups.items() if lines]
    return "\n\n".join(listed) or "No file changed."


def _commands(record: RunRecord) -> str:
    engine, gate = record["engine"], record["gate"]
    is_script = recorded_engine(engine["name"]).runs_commands
    blocks = {
        "Setup": engine["setup"],
        "Engine": engine["argv"][-1]
        if is_script
        else json.dumps(engine["argv"], ensure_ascii=False),
        "Gate": gate and gate["script"],
    }
    return "\n\n".join(f"{name}:\n\n{fenced(text)}" for name, text in blocks.items() if text)


def _remark(remark: RunRecord) -> str:
    return f"{_path(remark['path'])}: {remark['reason']}"


def _path(path: str) -> str:
    return code_span(shorten(path, 160))


def _listed(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - MAX_LISTED:,} more, in the record"] if lines[MAX_LISTED:] else []
    return "\n".join(f"- {line}" for line in [*lines[:MAX_LISTED], *more])
