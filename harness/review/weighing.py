"""Weighs a reviewer's words against the run. What it does not bear out takes `--overrule`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from harness.contract import paths
from harness.contract.deciding import verdicts_by_hypothesis
from harness.contract.frozen import frozen
from harness.contract.hypotheses import read_hypotheses
from harness.contract.outcome import Outcome
from harness.contract.prediction_words import labelled_sentence, sentence_of
from harness.contract.problems import HarnessError, listed
from harness.contract.record import RunRecord
from harness.contract.run_folder import summarize
from harness.contract.standing import NEEDED_VERDICT
from harness.contract.trees import Tree
from harness.contract.unmatched_numbers import unmatched_numbers
from harness.review.findings import Judgement
from harness.review.gate_scripts import describe_gate_scripts, gate_scripts_of_the_engine
from harness.review.rewritten_hypotheses import changes_since_publishing
from harness.review.run_in_review import RunInReview
from harness.state.hypothesis_tests import read_tests

_OVERRULE = "add --overrule REASON, which the ledger keeps"
_STATUS_AFTER = {verdict: status for status, verdict in NEEDED_VERDICT.items()}


@frozen
class Weighed:
    judgement: Judgement  # With what the predictions drafted, and what it overrules.
    warnings: tuple[str, ...]


@frozen
class _Concern:
    text: str
    remedy: str | None = None  # With none, it is only a warning.
    code: str = "not-borne-out"


def weigh(
    run: RunInReview, given: Judgement, merged: Tree, *, is_in_ledger: bool, force: bool
) -> Weighed:
    """`merged` is the base with the run in it. `is_in_ledger` if the ledger has the run already."""
    judgement = given if is_in_ledger else _with_drafts(given, run.record, merged)
    verdicts = dict(judgement.verdicts)
    if not is_in_ledger:
        verdicts = _proposed_by_its_branch(run) | verdicts
    concerns = [
        *_against_changes(run, merged, verdicts, is_in_ledger),
        *_against_verdicts(run, verdicts, given),
        *_against_numbers(run, given.finding or ""),
    ]
    if not force:
        concerns += _against_outcome(run.record, given)
    if run.record.predictions and not is_in_ledger:
        concerns += _against_the_gate(run)
    texts = tuple(each.text for each in concerns)
    if given.overrule is None:
        _raise_refusals(concerns)
        return Weighed(judgement, warnings=texts)
    if not concerns:
        return Weighed(judgement, ("there is nothing to overrule, so the reason is not recorded",))
    return Weighed(replace(judgement, despite=texts), warnings=())


def _with_drafts(given: Judgement, record: RunRecord, merged: Tree) -> Judgement:
    if not record.predictions:
        return given
    entries = read_hypotheses(merged)
    drafted = {}
    for name, verdict in verdicts_by_hypothesis(record.predictions).items():
        is_live = name in entries and entries[name].status != "SUPERSEDED"
        if is_live and verdict in _STATUS_AFTER and _can_settle(record):
            drafted[name] = _STATUS_AFTER[verdict]
    finding = " ".join(f"{labelled_sentence(each)}." for each in record.predictions)
    return replace(given, verdicts=drafted | dict(given.verdicts), finding=given.finding or finding)


def _can_settle(record: RunRecord) -> bool:
    """A prediction is decided only if its own arms passed, so another arm's failure is no bar."""
    if record.predictions and record.outcome == Outcome.PARTIAL:
        return record.engine.verdict != Outcome.PARTIAL
    return record.outcome == Outcome.PASS


def _proposed_by_its_branch(run: RunInReview) -> dict[str, str]:
    """An engine may set a status itself, which a merge would make the project's."""
    before = read_hypotheses(run.before)
    proposed = {}
    for name, entry in read_hypotheses(run.after).items():
        if name not in before or before[name].status != entry.status:
            proposed[name] = entry.status
    return proposed


def _against_changes(
    run: RunInReview, merged: Tree, verdicts: Mapping[str, str], is_in_ledger: bool
) -> Iterator[_Concern]:
    for change in changes_since_publishing(run, [merged]):
        if is_in_ledger and change.hypothesis not in verdicts:
            continue
        remedy = f"restore it in {paths.HYPOTHESES}, and make the new claim a new hypothesis"
        yield _Concern(change.text, remedy if run.record.predictions else None, "rewritten")


def _against_verdicts(
    run: RunInReview, verdicts: Mapping[str, str], given: Judgement
) -> Iterator[_Concern]:
    for name, status in verdicts.items():
        if status not in NEEDED_VERDICT:
            continue
        if not run.record.predictions:
            yield from _against_earlier_tests(run, name, status)
            continue
        own = [each for each in run.record.predictions if each.hypothesis == name]
        if verdicts_by_hypothesis(own).get(name) == NEEDED_VERDICT[status]:
            continue
        unmet = [sentence_of(each) for each in own if each.verdict != NEEDED_VERDICT[status]]
        why = unmet[0] if unmet else "it predicted nothing about that hypothesis"
        text = f"{run.task_id} does not bear out {name}={status}: {why}"
        if name in given.verdicts:
            yield _Concern(text, "leave that verdict out")
        else:
            yield _Concern(f"{text}; its branch sets that", f"add --verdict {name}=OPEN")


def _against_earlier_tests(run: RunInReview, name: str, status: str) -> Iterator[_Concern]:
    tests = read_tests(run.remote_state).get(name, [])
    if tests and not any(test.verdict == NEEDED_VERDICT[status] for test in tests):
        found = listed([f"{test.task_id} {test.verdict or 'no verdict'}" for test in tests], most=5)
        yield _Concern(f"{name}={status} is exploratory, and no test bears it out: {found}")


def _against_numbers(run: RunInReview, finding: str) -> Iterator[_Concern]:
    policy = run.remote_state.files.policy
    remedy = None
    if policy and policy.numbers == "required":
        remedy = f"correct the number, as {paths.POLICY} requires"
    for number in unmatched_numbers(finding, [summarize(run.record)], lambda _: run.record):
        yield _Concern(f"in the finding, {number.describe()}", remedy, "unmeasured-number")


def _against_the_gate(run: RunInReview) -> Iterator[_Concern]:
    scripts = gate_scripts_of_the_engine(run)
    if scripts:
        yield _Concern(describe_gate_scripts(scripts))


def _against_outcome(record: RunRecord, given: Judgement) -> Iterator[_Concern]:
    settles = any(status in NEEDED_VERDICT for status in given.verdicts.values())
    if settles and not _can_settle(record):
        text = f"{record.task_id} is {record.label}, which settles no hypothesis"
        yield _Concern(text, "accept it without that verdict, or add --force", "finding")


def _raise_refusals(concerns: list[_Concern]) -> None:
    refusals = [each for each in concerns if each.remedy]
    if refusals:
        message = "; also, ".join(each.text for each in refusals)
        remedies = "; ".join(dict.fromkeys(each.remedy or "" for each in refusals))
        raise HarnessError(refusals[0].code, message, f"{remedies}; or {_OVERRULE}")
