"""Tells, at publishing, what a task that continues a sweep will keep and what it will run."""

import shlex
from collections.abc import Iterator

from harness.backlog.attempts import Attempts
from harness.contract.frozen import frozen
from harness.contract.inbox import Inbox
from harness.contract.outcome import TrialOutcome
from harness.contract.problems import listed, shorten
from harness.contract.record import RunRecord, TrialRecord, seeds_of
from harness.contract.sweep import SEED, arms_of, chosen_seeds, count_seeds, describe_trial
from harness.run.trials.planning import count_kept, require_code, resumed_sweep, unmeasured_changes
from harness.run.trials.same_test import why_a_new_test
from harness.state.remote_state import RemoteState

_MOST_NAMED = 5


@frozen
class Kept:
    code_from: str | None = None  # The task whose code is measured. None if nothing is kept.
    trials: int = 0
    warnings: tuple[str, ...] = ()


def foresee_kept(inbox: Inbox, earlier: RunRecord, start: str, remote_state: RemoteState) -> Kept:
    """Raises if no trial is left to run. `start` is the base with the earlier work in it."""
    if earlier.commits.code is None:
        return Kept()
    name = earlier.task_id
    if resumed_sweep(inbox, remote_state) is None:
        warning = (
            f"no trial of {name} is kept, and all run anew: its engine, commands, trial, gate, "
            "inputs, sources or unsealed paths are not known to be the same"
        )
        return Kept(warnings=(warning,))
    code_from = require_code(earlier, remote_state)
    kept = count_kept(inbox, earlier, remote_state)
    why_new = why_a_new_test(inbox, earlier, remote_state)
    warnings: tuple[str, ...]
    if why_new and earlier.trials_left == 0 and earlier.predictions:
        warnings = ()  # A finished test is tried again, as its run suggested.
    elif why_new:
        warnings = (f"this is a new test, on new seeds, and keeps no trial: {why_new}",)
    else:
        warnings = (*_further_attempt(earlier, remote_state), *dropped_trials(inbox, earlier))
    changed = unmeasured_changes(earlier.commits.code, start, remote_state)
    if not changed:
        return Kept(code_from, kept, warnings)
    warning = (
        f"the trials run on the code of {code_from}, so the changes since to "
        f"{listed(changed, _MOST_NAMED)} will NOT be measured; to measure them, "
        f"run `harness retry {name}` without `--continue`"
    )
    return Kept(code_from, kept, (*warnings, warning))


def dropped_trials(inbox: Inbox, earlier: RunRecord) -> Iterator[str]:
    """Warns of the passed trials that the new grid has no place for."""
    arms = {frozenset(arm.items()) for arm in arms_of(inbox.parameters)}
    chosen = chosen_seeds(inbox.parameters)
    drawn = seeds_of(earlier.trials or ())[: count_seeds(inbox.parameters, inbox.seeds)]
    dropped = [
        trial
        for trial in _passed(earlier)
        if frozenset(trial.parameters.items()) not in arms or trial.seed not in (chosen or drawn)
    ]
    if not dropped:
        return
    names = [f"({shorten(describe_trial(each.parameters, each.seed))})" for each in dropped]
    yield (
        f"the new table leaves out {len(dropped):,} of the trials that passed in "
        f"{earlier.task_id}: {listed(names, _MOST_NAMED)}; {_how_to_keep(inbox, dropped, earlier)}"
    )


def _how_to_keep(inbox: Inbox, dropped: list[TrialRecord], earlier: RunRecord) -> str:
    names = {parameter.name for parameter in inbox.parameters} - {SEED}
    if names != dropped[0].parameters.keys():
        return "a trial is kept only while the parameters have the same names"
    flags = []
    for parameter in inbox.parameters:
        name = parameter.name
        before = [str(each.seed) if name == SEED else each.parameters[name] for each in dropped]
        values = dict.fromkeys([*before, *parameter.values])
        if len(values) > len(parameter.values):
            escaped = ",".join(value.replace(",", r"\,") for value in values)
            flags.append(f"--param {shlex.quote(f'{name}={escaped}')}")
    seeds = len(seeds_of(earlier.trials or ()))
    if not chosen_seeds(inbox.parameters) and count_seeds(inbox.parameters, inbox.seeds) < seeds:
        flags.append(f"--seeds {seeds}")
    return f"to keep them, give `{shorten(' '.join(flags), 300)}`"


def _further_attempt(earlier: RunRecord, remote_state: RemoteState) -> Iterator[str]:
    """Warns of a run on the same code that got further than the one to be continued."""
    furthest = earlier
    for attempt in Attempts(remote_state).family(earlier.task_id):
        evidence = remote_state.evidence(attempt.key)
        if evidence is None or remote_state.is_rejected(attempt.key):
            continue
        record = evidence.record
        is_same_code = record.commits.code == earlier.commits.code
        if record.continues and is_same_code and len(_passed(record)) > len(_passed(furthest)):
            furthest = record
    if furthest is not earlier:
        yield (
            f"{furthest.task_id} continued this sweep and has {len(_passed(furthest)):,} passed "
            f"trials, where {earlier.task_id} has {len(_passed(earlier)):,}; to keep those, "
            f"run `harness retry {furthest.task_id} --continue` instead"
        )


def _passed(record: RunRecord) -> list[TrialRecord]:
    return [trial for trial in record.trials or () if trial.outcome == TrialOutcome.PASS]
