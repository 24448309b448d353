"""A sweep's trials by their numbers, and the log of one: delivered, or still on this machine."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from harness.contract import paths
from harness.contract.frozen import frozen
from harness.contract.ids import task_key
from harness.contract.outcome import TrialOutcome
from harness.contract.problems import HarnessError, listed, shorten
from harness.contract.record import RunRecord
from harness.contract.selector import parse_selector, select
from harness.contract.sweep import SEED
from harness.contract.text import clean_text
from harness.run.journal import CLAIM_STEP, SEEDS_STEP, Journal
from harness.run.plan import Claim
from harness.run.trials.logs import lines_of_trial, read_trial_log
from harness.run.trials.orders import Trial, TrialFolder, kept_trials, list_trials
from harness.state.remote_state import Evidence, RemoteState

_NUMBER = re.compile(r"[+-]?[0-9]{1,20}")


@frozen
class NumberedTrial:
    number: int
    parameters: dict[str, str]
    seed: int
    outcome: TrialOutcome | None  # None until it has ended.
    metrics: dict[str, float]
    reason: str | None = None
    folder: str | None = None  # Once it is delivered.
    kept_from: str | None = None


@frozen
class TrialLog:
    task_id: str
    trial: NumberedTrial
    log: str


@frozen
class TrialsInBrief:
    total: int
    failed: list[NumberedTrial]


class _Candidate(NamedTuple):
    """A trial as a selector sees it: its seed is one more parameter."""

    task_id: str
    parameters: dict[str, str]


def recorded_trials(record: RunRecord) -> list[NumberedTrial]:
    return [
        NumberedTrial(
            number=number,
            parameters=trial.parameters,
            seed=trial.seed,
            outcome=trial.outcome,
            metrics=trial.metrics,
            reason=trial.reason,
            folder=trial.folder,
            kept_from=trial.kept_from,
        )
        for number, trial in enumerate(record.trials or (), 1)
    ]


def journalled_trials(journal: Journal) -> list[NumberedTrial]:
    """Empty until the seeds are drawn."""
    if not journal.sweep.has(SEEDS_STEP):
        return []
    sweep = journal.read(CLAIM_STEP, Claim).plan.require_sweep()
    trials = list_trials(sweep, journal.sweep.read(SEEDS_STEP, tuple[int, ...]))
    kept = kept_trials(sweep, trials)
    numbered = []
    for trial in trials:
        earlier = kept.get(trial.number)
        if earlier is None:
            numbered.append(_as_it_stands(trial, journal))
            continue
        numbered.append(
            NumberedTrial(
                number=trial.number,
                parameters=trial.parameters,
                seed=trial.seed,
                outcome=earlier.outcome,
                metrics=earlier.metrics,
                folder=earlier.folder,
                kept_from=earlier.kept_from,
            )
        )
    return numbered


def in_brief(trials: Sequence[NumberedTrial]) -> TrialsInBrief:
    failed = [trial for trial in trials if trial.outcome == TrialOutcome.FAIL]
    return TrialsInBrief(len(trials), failed)


def read_delivered_trial(evidence: Evidence, which: str, remote_state: RemoteState) -> TrialLog:
    task_id = evidence.record.task_id
    if not evidence.record.trials:
        raise _no_trials(task_id, f"{task_id} has no trials")
    trial = choose_trial(task_id, recorded_trials(evidence.record), which)
    return TrialLog(task_id, trial, _delivered_log(trial.kept_from or task_id, trial, remote_state))


def read_running_trial(journal: Journal, which: str, remote_state: RemoteState) -> TrialLog:
    task_id = journal.task_id
    trials = journalled_trials(journal)
    if not trials:
        raise _no_trials(task_id, f"{task_id} has started no trial")
    trial = choose_trial(task_id, trials, which)
    if trial.kept_from:
        return TrialLog(task_id, trial, _delivered_log(trial.kept_from, trial, remote_state))
    return TrialLog(task_id, trial, read_trial_log(TrialFolder(journal.sweep.folder, trial.number)))


def choose_trial(task_id: str, trials: Sequence[NumberedTrial], which: str) -> NumberedTrial:
    """`which` is its number, or a selector that may name the seed."""
    if _NUMBER.fullmatch(which.strip()):
        number = int(which)
        if not 1 <= number <= len(trials):
            hint = f"give a number from 1 to {len(trials)}"
            raise HarnessError("no-trial", f"{task_id} has no trial {number}", hint)
        return trials[number - 1]
    candidates = [_Candidate(task_id, each.parameters | {SEED: str(each.seed)}) for each in trials]
    matching = [trials[place] for place in select(parse_selector(which), candidates)]
    if len(matching) > 1:
        message = f'the selector "{shorten(which)}" matches {len(matching):,} trials'
        numbers = listed([str(trial.number) for trial in matching], most=20)
        raise HarnessError("selector", message, f"narrow it, or give one's number: {numbers}")
    return matching[0]


def _as_it_stands(trial: Trial, journal: Journal) -> NumberedTrial:
    place = TrialFolder(journal.sweep.folder, trial.number)
    result = place.read_result()
    if result is None:
        reason = "it has no result yet" if place.path.exists() else "it has not started"
        return NumberedTrial(trial.number, trial.parameters, trial.seed, None, {}, reason)
    return NumberedTrial(
        number=trial.number,
        parameters=trial.parameters,
        seed=trial.seed,
        outcome=result.outcome,
        metrics=result.metrics,
        reason=result.reason,
    )


def _delivered_log(ran_in: str, trial: NumberedTrial, remote_state: RemoteState) -> str:
    """A trial that was kept may have had another number in the task that ran it."""
    key = task_key(ran_in)
    # Of a rejected run, the base branch need not hold the logs.
    evidence = remote_state.as_delivered(key) or remote_state.evidence(key)
    if evidence:
        for other in recorded_trials(evidence.record):
            if other.seed == trial.seed and other.parameters == trial.parameters:
                path = paths.trials_log_path(evidence.record.task_id)
                joined = remote_state.tree(evidence.commit).read(path) or b""
                return lines_of_trial(clean_text(joined, errors="replace"), other.number)
    message = f"trial {trial.number} ran in {ran_in}, whose record is not on the remote"
    hint = "push refs/harness/* from the repository where it ran"
    raise HarnessError("no-record", message, hint)


def _no_trials(task_id: str, message: str) -> HarnessError:
    return HarnessError("no-trial", message, f"`harness log {task_id}` shows its engine's log")
