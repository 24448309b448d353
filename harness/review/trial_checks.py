"""What the six checks settle, find and ask about a sweep's trials."""

from collections.abc import Iterator, Sequence

from harness.contract import paths
from harness.contract.outcome import Outcome, TrialOutcome
from harness.contract.problems import listed, shorten
from harness.contract.record import RunRecord, TrialRecord, seeds_of
from harness.contract.sweep import SEED
from harness.review.delivered_sweep import name_trial, runs_on_the_code
from harness.review.run_in_review import RunInReview
from harness.run.trials.orders import identity_of
from harness.run.trials.planning import unmeasured_changes

_MOST_NAMED = 5


def unpassed_trials(record: RunRecord) -> Iterator[str]:
    if record.commits.code is None:
        return  # None was due, and the run's own reason says why.
    words = {TrialOutcome.FAIL: "failed", TrialOutcome.NOT_RUN: "did not run"}
    for outcome, word in words.items():
        numbered = enumerate(record.trials or (), 1)
        found = [(number, trial) for number, trial in numbered if trial.outcome == outcome]
        for number, trial in found[:_MOST_NAMED]:
            yield f"{name_trial(number, trial)} {word}: {shorten(trial.reason or '', 200)}"
        if len(found) > _MOST_NAMED:
            table = paths.trials_table_path(record.task_id)
            yield f"{len(found) - _MOST_NAMED:,} more {word}; {table} lists them"


def validity_questions(record: RunRecord) -> Iterator[str]:
    trials = record.trials or ()
    passed = [trial for trial in trials if trial.outcome == TrialOutcome.PASS]
    if not passed:
        return
    if record.sweep and not record.sweep.seeds_drawn:
        yield "Its seeds were chosen, and not drawn. Had anyone seen their results before?"
    if len(seeds_of(passed)) == 1:
        yield "It has results for one seed, so its noise is unknown. Is nothing in it random?"
    if len(passed) < len(trials):
        yield "Only the trials that passed are in the means. Would the others have changed them?"
    for name in [SEED, *passed[0].parameters]:
        unmoved = _unmoved_by(name, passed)
        if unmoved:
            metrics = listed(unmoved, _MOST_NAMED)
            yield f"Changing {name} never changes {metrics}. Does the trial use ${name}?"


def _unmoved_by(setting: str, trials: Sequence[TrialRecord]) -> list[str]:
    """The metrics that are equal wherever two trials differ in that setting alone."""
    first_values: dict[tuple[object, ...], float] = {}
    has_moved: dict[str, bool] = {}
    for trial in trials:
        settings = {**trial.parameters, SEED: str(trial.seed)}
        others = frozenset(each for each in settings.items() if each[0] != setting)
        for metric, value in trial.metrics.items():
            if (others, metric) not in first_values:
                first_values[others, metric] = value
            elif not has_moved.get(metric):
                has_moved[metric] = value != first_values[others, metric]
    return [metric for metric, moved in has_moved.items() if not moved]


def earlier_run_questions(run: RunInReview) -> Iterator[str]:
    """A continuation's own outcome does not show what went wrong before it."""
    record, *earlier_runs = runs_on_the_code(run.record, run.remote_state)
    passed = {
        identity_of(each) for each in record.trials or () if each.outcome == TrialOutcome.PASS
    }
    for earlier in earlier_runs:
        name = earlier.task_id
        failed = {
            identity_of(each) for each in earlier.trials or () if each.outcome == TrialOutcome.FAIL
        }
        if failed & passed:
            yield f"{len(failed & passed):,} of the trials that passed had failed in {name}. Why?"
        if earlier.engine.verdict not in (None, Outcome.PASS):
            yield f"The engine of {name} reported {earlier.engine.verdict}. Is its code sound?"


def kept_code_questions(run: RunInReview) -> Iterator[str]:
    record = run.record
    mirror = run.remote_state.project.mirror
    code = record.commits.code
    if not (record.sweep and record.sweep.code_from and code):
        return
    if mirror.has(code) and mirror.has(record.commits.start):
        changed = unmeasured_changes(code, record.commits.start, run.remote_state)
        if changed:
            yield (
                f"Its trials ran on the code of {record.sweep.code_from}, without the later "
                f"changes to {listed(changed, _MOST_NAMED)}. Do those matter?"
            )
