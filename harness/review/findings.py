"""Drafts an accepted run's ledger entry, the verdicts on hypotheses, and the snapshot."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.contract import paths
from harness.contract.ids import entry_id
from harness.contract.links import Target, find_links
from harness.contract.markdown import Section, without_bullet
from harness.contract.problems import HarnessError, choice_hint, shorten, unknown_id
from harness.contract.record import RunRecord
from harness.contract.state import VOCABULARY, Entry
from harness.contract.text import as_term
from harness.contract.trees import Tree
from harness.contract.validator.memory import is_no_evidence
from harness.review.editing import StateFile, as_quoted_value, as_value, entry_text

_BEGIN, _END = "<!-- harness accept rewrites from here -->", "<!-- to here -->"
_FIRST_STEP = "Write a first hypothesis in HYPOTHESES.md"
_SECTION_FOR = {
    "SUPPORTED": "Evidence for",
    "WEAKENED": "Evidence against",
    "REJECTED": "Evidence against",
}
_SHOWN = 8


@dataclass(frozen=True)
class Judgement:
    """The reviewer's own words. The harness never supplies a verdict."""

    verdicts: Mapping[str, str] = field(default_factory=dict)
    finding: str | None = None
    strength: str | None = None
    next_step: str | None = None

    @property
    def settles_a_hypothesis(self) -> bool:
        return any(status in ("SUPPORTED", "REJECTED") for status in self.verdicts.values())


def parse_verdicts(words: Sequence[str]) -> dict[str, str]:
    verdicts, choices = {}, VOCABULARY[paths.HYPOTHESES]["status"]
    for word in words:
        name, _, status = word.replace(":", "=").partition("=")
        if (hypothesis := entry_id(name.strip())) is None or as_term(status) not in choices:
            hint = choice_hint(status, choices) if hypothesis else "write it as H1=SUPPORTED"
            raise HarnessError("usage", f'"{shorten(word)}" is not a verdict', hint)
        verdicts[hypothesis] = as_term(status)
    return verdicts


def record_finding(
    tree: Tree, record: RunRecord, judgement: Judgement, url: str | None
) -> dict[str, bytes]:
    """The files that change. For a run that the ledger cites already, no second entry is made."""
    ledger, hypotheses, snapshot = files = [
        StateFile(tree, path)
        for path in (paths.CONTEXT_LEDGER, paths.HYPOTHESES, paths.PROJECT_STATE)
    ]
    known = {entry.id for entry in hypotheses.entries}
    for name in judgement.verdicts.keys() - known:
        raise unknown_id("hypothesis", name, known, f"add it to {paths.HYPOTHESES} first")
    evidence = _citing_entry(ledger, record.task_id)
    if evidence is None or judgement.finding:
        evidence = ledger.next_id("E")
        # A run that did not pass says nothing about a hypothesis, unless the reviewer says so.
        tested = record.hypotheses if record.outcome == "PASS" else ()
        linked = [name for name in dict.fromkeys([*tested, *judgement.verdicts]) if name in known]
        part = ledger.find(lambda section: section.name == "evidence" and section.level < 3)
        ledger.append_to(part, _ledger_entry(evidence, record, judgement, linked, url))
    for name, status in judgement.verdicts.items():
        _set_verdict(hypotheses, name, status, evidence)
    _update_snapshot(snapshot, ledger.entries, hypotheses.entries, judgement.next_step)
    return {file.path: file.data for file in files if file.data != tree.read(file.path)}


def _citing_entry(ledger: StateFile, task_id: str) -> str | None:
    task = Target.of("task", task_id)
    for entry in ledger.entries:
        if any(
            link.target == task for link in find_links(entry.sections, {task}, all_evidence=True)
        ):
            return entry.id
    return None


def _ledger_entry(
    name: str, record: RunRecord, judgement: Judgement, hypotheses: list[str], url: str | None
) -> str:
    task_id, gate = record.task_id, record.gate
    metrics = [f"{key} = {value}" for key, value in (gate.metrics if gate else {}).items()]
    measured = f"{record.label}: {', '.join(metrics[:_SHOWN]) or record.reason}."
    labels = {
        "Type": "experiment" if record.outcome == "PASS" else "run that did not pass",
        "Pointer": paths.outbox_copy_path(task_id),
        "Finding": as_value(judgement.finding or "") or as_quoted_value(measured),
        "Measured": as_quoted_value(measured) if judgement.finding else "",
        "Strength": as_term(
            judgement.strength or ("MODERATE" if record.is_verified_pass else "WEAK")
        ),
        "Tasks": task_id,
        "Hypotheses": ", ".join(hypotheses),
        "Pull request": url or "",
    }
    return entry_text(f"### {name} — {as_quoted_value(record.title or task_id)}", labels)


def _set_verdict(file: StateFile, name: str, status: str, evidence: str) -> None:
    def entry() -> Entry:
        return next(each for each in file.entries if each.id == name)

    def subsection() -> list[Section]:
        return [each for each in entry().sections if each.name == title.lower()][:1]

    if label := entry().label("status"):
        file.lines[label.line - 1] = f"**Status:** {status}"
    else:
        file.lines[entry().line : entry().line] = ["", f"**Status:** {status}"]
    if (title := _SECTION_FOR.get(status, "")) == "":
        return
    line = f"- Evidence: {evidence}"
    file.drop_lines(subsection(), lambda text: text == line or is_no_evidence(without_bullet(text)))
    if subsection():
        file.append_to(subsection(), line)
    else:
        file.append_to(
            entry().sections, f"{'#' * (entry().sections[0].level + 1)} {title}\n\n{line}"
        )


def _update_snapshot(
    file: StateFile, ledger: list[Entry], hypotheses: list[Entry], next_step: str | None
) -> None:
    judged = [each for each in hypotheses if each.status in _SECTION_FOR][-_SHOWN:]
    latest = sorted((each for each in ledger if each.id[0] == "E"), key=lambda e: int(e.id[1:]))[
        -_SHOWN:
    ]
    lines = [f"- {each.id} is {each.status}: {shorten(each.title, 200)}" for each in judged]
    lines += [
        f"- {shorten(e.title, 100)}: {shorten(e.value('finding'), 300)} ({e.id})" for e in latest
    ]
    block = [_BEGIN, *map(as_value, lines), _END]
    if _BEGIN in file.lines and _END in file.lines[file.lines.index(_BEGIN) :]:
        start = file.lines.index(_BEGIN)
        file.lines[start : file.lines.index(_END, start) + 1] = block
    else:
        _add_to_section(file, "What we know", "\n".join(block), is_no_evidence)
    if next_step or any(line.startswith(_FIRST_STEP) for line in file.lines):
        text = next_step or "Choose the next task from what is still open."
        _add_to_section(file, "Next step", as_value(text).lstrip("#<>`~"), lambda _: True)


def _add_to_section(
    file: StateFile, title: str, text: str, outdated: Callable[[str], bool]
) -> None:
    def part() -> Sequence[Section]:
        return file.find(lambda section: section.name == title.lower())[:1]

    file.drop_lines(part(), outdated)
    file.append_to(part(), text if part() else f"## {title}\n\n{text}")
