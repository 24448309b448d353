"""The six checks. A machine settles what it can, and puts the rest to the reviewer."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from harness.contract import paths
from harness.contract.markdown import parse_sections, sections_named
from harness.contract.problems import Findings, shorten
from harness.contract.registries import (
    ARTIFACTS,
    SOURCES,
    items_of,
)
from harness.contract.state import Entry, find_entries
from harness.contract.text import read_text
from harness.contract.trees import Tree
from harness.contract.validator.provenance import is_moving
from harness.provenance.audit import audit
from harness.provenance.content import local_file
from harness.review.integrity import integrity_faults
from harness.review.run_in_review import RunInReview


@dataclass(frozen=True)
class Check:
    name: str
    settled: list[str] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Review:
    task_id: str
    outcome: str
    commit: str
    checks: list[Check]
    blockers: list[str]  # The findings that make the evidence itself doubtful, whatever it says.
    run_is_settled: bool  # It is merged or rejected already.

    @property
    def findings(self) -> list[str]:
        return [finding for check in self.checks for finding in check.findings]


def review(run: RunInReview) -> Review:
    faults, provenance = integrity_faults(run), _provenance(run)
    checks = [
        _execution(run, faults),
        _instrumentation(run),
        _validity(run),
        _reproducibility(run),
        provenance,
        _impact(run),
    ]
    return Review(
        task_id=run.task_id,
        outcome=run.record.label,
        commit=run.head,
        checks=checks,
        blockers=faults + provenance.findings,
        run_is_settled=run.is_settled,
    )


def as_json(done: Review) -> dict[str, object]:
    summary = {"ok": not done.findings, "task_id": done.task_id, "outcome": done.outcome}
    checks = [vars(check) for check in done.checks]
    return summary | {"commit": done.commit, "findings": done.findings, "checks": checks}


def _execution(run: RunInReview, faults: list[str]) -> Check:
    record, check = run.record, Check("Execution integrity", findings=list(faults))
    if not faults:
        check.settled.append("one claim, and the record is from that attempt")
        check.settled.append("the files equal their recorded checksums, and the branch is valid")
    violations = record.violations
    check.findings.extend(f"violation in {each.path}: {each.reason}" for each in violations)
    if not violations:
        check.settled.append("the engine changed no protected path")
    if record.outcome != "PASS" and not violations:
        check.findings.append(f"the run is {record.outcome}: {record.reason}")
    withheld = [each.path for each in record.left_on_worker]
    if withheld:
        check.questions.append(f"Does the result depend on what was withheld: {_some(withheld)}?")
    check.questions.append("Is this the task that was asked for, and no more?")
    return check


def _instrumentation(run: RunInReview) -> Check:
    record, check = run.record, Check("Instrumentation and controls")
    if (gate := record.gate) is None:
        check.questions.append(
            "No gate ran, so this is the engine's word alone. What bears it out?"
        )
    else:
        metrics = _some([f"{name} = {value}" for name, value in gate.metrics.items()])
        verdict = f"the gate {'passed' if gate.passed else 'failed'}{metrics and ': '}{metrics}"
        (check.settled if gate.passed else check.findings).append(verdict)
        check.questions.append("Would the gate have failed on a wrong result?")
        scripts = [f.path for f in record.files if f.change == "modified"]
        if touched := [path for path in scripts if path in gate.script]:
            check.questions.append(
                f"The gate uses {_some(touched)}, which this run edited. Fairly?"
            )
    if frozen := record.frozen:
        check.settled.append(f"frozen for this run: {_some(frozen)}")
    assessment = run.engine.assess(run.task_id, run.after)
    check.settled.extend(assessment.settled)
    check.findings.extend(assessment.findings)
    check.questions.extend(assessment.questions)
    check.questions.append("Is there a baseline or a control, and does it behave?")
    return check


def _validity(run: RunInReview) -> Check:
    check = Check("Scientific validity")
    for entry in entries_of(run.before, paths.HYPOTHESES).values():
        if entry.id in run.record.hypotheses:
            sections = sections_named(entry.sections, "falsification condition")
            condition = " ".join(line.text for section in sections for line in section.prose)
            check.questions.append(
                f'Does the result meet what would refute {entry.id}: "{shorten(condition, 300)}"?'
                if condition
                else f"{entry.id} had no falsification condition. Could any result have refuted it?"
            )
    check.questions.append("Is the effect larger than the noise, and what else could explain it?")
    return check


def _reproducibility(run: RunInReview) -> Check:
    check, command = Check("Reproducibility"), f"`harness reproduce {run.task_id}`"
    if run.engine.runs_commands:
        check.settled.append("its commands and its publishing commit are recorded")
        check.questions.append(f"Does {command} give the same result?")
    elif run.engine.replay(run.task_id):
        check.questions.append(f"Does {command} get the same from its scripts and captured data?")
    else:
        check.questions.append(
            f"{command} can repeat only the gate. Does the outbox say how to redo the rest?"
        )
    return check


def _provenance(run: RunInReview) -> Check:
    check, project = Check("Provenance"), run.remote_state.project
    registered = items_of(run.after, SOURCES)
    for name in run.record.sources:
        if (source := registered.get(name)) is None or is_moving(str(source.get("revision"))):
            check.findings.append(f"the source {name} is not pinned")
        else:
            check.settled.append(f"{name} is pinned to {shorten(str(source.get('revision')))}")
    earlier, now = items_of(run.before, ARTIFACTS), items_of(run.after, ARTIFACTS)
    stored = {each.artifact_id for each in run.record.artifacts}
    check.findings.extend(
        f"the artifact {name} is not registered" for name in sorted(stored - now.keys())
    )
    inputs = run.record.inputs
    for name, item in ((n, i) for n, i in now.items() if n not in earlier or n in inputs):
        file = local_file(str(item.get("location")))
        # An address that the engine chose is not opened unseen.
        if not (name in stored or name in earlier or (file and not file.is_dir())):
            check.questions.append(f"The engine put {name} at {item.get('location')}. Is it there?")
            continue
        found = audit(item, ARTIFACTS, project.checkout.root, project.settings.worker_name)
        if found.state == "unchecked":
            check.questions.append(f"Is {name} intact? Not checked: {found.detail}.")
        else:
            (check.findings if found.failed else check.settled).append(
                f"{name} is {found.state}: {found.detail}"
            )
    check.questions.append("Is everything that it used registered as a source?")
    return check


def _impact(run: RunInReview) -> Check:
    check, proposals = Check("Impact on canonical state"), list[str]()
    changed = {file.path for file in run.record.files}
    for path in paths.CANONICAL_STATE:
        if path in changed or run.after.entry(path) != run.before.entry(path):
            proposals += _proposals(path, run)
    if proposals and not run.record.is_verified_pass:
        check.findings.append(f"it {_some(proposals)}, on a run that is {run.record.label}")
    elif proposals:
        check.questions.append(f"It {_some(proposals)}, and its gate passed. Is that earned?")
    else:
        check.settled.append("it proposes no change to canonical state")
    check.questions.append("Which hypotheses and decisions should change, and by how much?")
    return check


def _proposals(path: str, run: RunInReview) -> list[str]:
    old, new = entries_of(run.before, path), entries_of(run.after, path)
    proposals = [f"adds {name} {new[name].status}".strip() for name in new if name not in old]
    moved = (name for name in old if name in new and old[name].status != new[name].status)
    proposals += [f"moves {name} from {old[name].status} to {new[name].status}" for name in moved]
    return proposals or [f"edits {path}"]


def entries_of(tree: Tree, path: str) -> dict[str, Entry]:
    sections = parse_sections(read_text(tree, path, Findings()) or "")
    return {entry.id: entry for entry in find_entries(path, sections)}


def _some(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most} more" if names[most:] else ""
    return ", ".join(shorten(name, 120) for name in names[:most]) + more
