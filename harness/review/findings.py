"""Drafts an accepted run's ledger entry, the verdicts on hypotheses, and the snapshot."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.ids import entry_id
from harness.contract.links import Target, find_links
from harness.contract.markdown import Section, without_bullet
from harness.contract.outcome import Outcome
from harness.contract.problems import HarnessError, choice_hint, shorten, unknown_id
from harness.contract.record import RunRecord
from harness.contract.state import VOCABULARY, Entry
from harness.contract.text import as_term
from harness.contract.trees import Tree
from harness.contract.validator.memory import is_no_evidence
from harness.review.editing import StateFile, as_quoted_value, as_value, entry_text

_BEGIN = "<!-- harness accept rewrites from here -->"
_END = "<!-- to here -->"
_FIRST_STEP = "Write a first hypothesis in HYPOTHESES.md"
_SECTION_FOR = {
    "SUPPORTED": "Evidence for",
    "WEAKENED": "Evidence against",
    "REJECTED": "Evidence against",
}
_SHOWN = 8


@frozen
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
    choices = VOCABULARY[paths.HYPOTHESES]["status"]
    verdicts = {}
    for word in words:
        name, _, status = word.replace(":", "=").partition("=")
        hypothesis = entry_id(name.strip())
        complaint = f'"{shorten(word)}" is not a verdict'
        if hypothesis is None:
            raise HarnessError("usage", complaint, "write it as H1=SUPPORTED")
        if as_term(status) not in choices:
            raise HarnessError("usage", complaint, choice_hint(status, choices))
        verdicts[hypothesis] = as_term(status)
    return verdicts


def record_finding(
    tree: Tree, record: RunRecord, judgement: Judgement, url: str | None
) -> dict[str, bytes]:
    """The files that change. For a run that the ledger cites already, no second entry is made."""
    ledger = StateFile(tree, paths.CONTEXT_LEDGER)
    hypotheses = StateFile(tree, paths.HYPOTHESES)
    snapshot = StateFile(tree, paths.PROJECT_STATE)

    known = {entry.id for entry in hypotheses.entries}
    for name in judgement.verdicts:
        if name not in known:
            raise unknown_id("hypothesis", name, known, f"add it to {paths.HYPOTHESES} first")

    evidence_id = _citing_entry(ledger, record.task_id)
    if evidence_id is None or judgement.finding:
        evidence_id = ledger.next_id("E")
        linked = _linked_hypotheses(record, judgement, known)
        part = ledger.find(lambda section: section.name == "evidence" and section.level < 3)
        ledger.append_to(part, _ledger_entry(evidence_id, record, judgement, linked, url))

    for name, status in judgement.verdicts.items():
        _set_status(hypotheses, name, status)
        if status in _SECTION_FOR:
            _cite_evidence(hypotheses, name, title=_SECTION_FOR[status], evidence_id=evidence_id)

    _update_what_we_know(snapshot, ledger=ledger.entries, hypotheses=hypotheses.entries)
    _update_next_step(snapshot, judgement.next_step)
    files = (ledger, hypotheses, snapshot)
    return {file.path: file.data for file in files if file.data != tree.read(file.path)}


def _citing_entry(ledger: StateFile, task_id: str) -> str | None:
    task = Target.of("task", task_id)
    for entry in ledger.entries:
        links = find_links(entry.sections, {task}, all_evidence=True)
        if any(link.target == task for link in links):
            return entry.id
    return None


def _linked_hypotheses(record: RunRecord, judgement: Judgement, known: set[str]) -> list[str]:
    names = list(judgement.verdicts)
    # A run that did not pass says nothing about a hypothesis, unless the reviewer says so.
    if record.outcome == Outcome.PASS:
        names = [*record.hypotheses, *names]
    return [name for name in dict.fromkeys(names) if name in known]


def _ledger_entry(
    name: str, record: RunRecord, judgement: Judgement, hypotheses: list[str], url: str | None
) -> str:
    metrics = [f"{key} = {value}" for key, value in record.metrics.items()]
    result = ", ".join(metrics[:_SHOWN]) or record.reason
    measured = as_quoted_value(f"{record.label}: {result}.")
    usual_strength = "MODERATE" if record.is_verified_pass else "WEAK"
    labels = {
        "Type": "experiment" if record.outcome == Outcome.PASS else "run that did not pass",
        "Pointer": paths.outbox_copy_path(record.task_id),
        "Finding": as_value(judgement.finding or "") or measured,
        "Measured": measured if judgement.finding else "",
        "Strength": as_term(judgement.strength or usual_strength),
        "Tasks": record.task_id,
        "Hypotheses": ", ".join(hypotheses),
        "Pull request": url or "",
    }
    return entry_text(f"### {name} — {as_quoted_value(record.title or record.task_id)}", labels)


def _entry(file: StateFile, name: str) -> Entry:
    """Look it up anew after each edit, which moves its lines."""
    return next(entry for entry in file.entries if entry.id == name)


def _set_status(file: StateFile, name: str, status: str) -> None:
    entry = _entry(file, name)
    label = entry.label("status")
    line = f"**Status:** {status}"
    if label:
        file.lines[label.line - 1] = line
    else:
        file.lines[entry.line : entry.line] = ["", line]


def _cite_evidence(file: StateFile, name: str, title: str, evidence_id: str) -> None:
    """In the hypothesis's subsection with this title, which is made if need be."""
    line = f"- Evidence: {evidence_id}"

    def subsection() -> list[Section]:
        return [each for each in _entry(file, name).sections if each.name == title.lower()][:1]

    def is_outdated(text: str) -> bool:
        return text == line or is_no_evidence(without_bullet(text))

    if subsection():
        file.drop_lines(subsection(), is_outdated)
        file.append_to(subsection(), line)
    else:
        sections = _entry(file, name).sections
        hashes = "#" * (sections[0].level + 1)
        file.append_to(sections, f"{hashes} {title}\n\n{line}")


def _update_what_we_know(file: StateFile, ledger: list[Entry], hypotheses: list[Entry]) -> None:
    judged = [entry for entry in hypotheses if entry.status in _SECTION_FOR]
    evidence = [entry for entry in ledger if entry.id.startswith("E")]
    evidence.sort(key=lambda entry: int(entry.id[1:]))

    block = [_BEGIN]
    for entry in judged[-_SHOWN:]:
        block.append(as_value(f"- {entry.id} is {entry.status}: {shorten(entry.title, 200)}"))
    for entry in evidence[-_SHOWN:]:
        finding = shorten(entry.value("finding"), 300)
        block.append(as_value(f"- {shorten(entry.title, 100)}: {finding} ({entry.id})"))
    block.append(_END)

    try:
        start = file.lines.index(_BEGIN)
        end = file.lines.index(_END, start)
    except ValueError:
        _add_to_section(file, "What we know", "\n".join(block), outdated=is_no_evidence)
    else:
        file.lines[start : end + 1] = block


def _update_next_step(file: StateFile, next_step: str | None) -> None:
    has_first_step = any(line.startswith(_FIRST_STEP) for line in file.lines)
    if not (next_step or has_first_step):
        return
    text = as_value(next_step or "Choose the next task from what is still open.")
    text = text.lstrip("#<>`~")  # These would begin a heading, a tag, a quote or a code block.
    _add_to_section(file, "Next step", text, outdated=lambda _: True)


def _add_to_section(
    file: StateFile, title: str, text: str, outdated: Callable[[str], bool]
) -> None:
    def section() -> Sequence[Section]:
        return file.find(lambda each: each.name == title.lower())[:1]

    if section():
        file.drop_lines(section(), outdated)
        file.append_to(section(), text)
    else:
        file.append_to((), f"## {title}\n\n{text}")
