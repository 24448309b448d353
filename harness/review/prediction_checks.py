"""What the six checks settle, find and ask about a run's predictions."""

from collections.abc import Iterator
from contextlib import suppress

from harness.contract.deciding import verdicts_by_hypothesis
from harness.contract.hypothesis_tests import HypothesisTest, list_tests
from harness.contract.ids import task_key
from harness.contract.prediction_syntax import BadPrediction, parse_prediction
from harness.contract.problems import listed, shorten
from harness.contract.record import PredictionRecord, RunRecord
from harness.repository.remote import Refs
from harness.review.rewritten_hypotheses import published_texts
from harness.review.run_in_review import RunInReview
from harness.run.published import published_inbox
from harness.state.hypothesis_tests import read_tests, ref_of_test

_COLLAPSE = 0.1
_MOST_NAMED = 10


def prediction_faults(run: RunInReview) -> Iterator[str]:
    """Whether each verdict follows from the trials is the validator's to say."""
    record = run.record
    inbox = published_inbox(record, run.remote_state)
    if inbox is None:
        return  # Its commits are lost, which is a fault of its own.
    recorded = record.predictions or ()
    published = [(each.text, inbox.exact) for each in inbox.predictions]
    if [(each.text, each.exact) for each in recorded] != published:
        yield "the recorded predictions are not those that were published"
    elif recorded:
        yield from _registration_faults(run)


def _registration_faults(run: RunInReview) -> Iterator[str]:
    record = run.record
    snapshot = run.remote_state.snapshot
    first = record.same_test_as or record.task_id
    attempts = {each.hypothesis: each.attempt for each in record.predictions or ()}
    claim = snapshot.get(Refs.CLAIM, first)
    for name, attempt in attempts.items():
        if claim and snapshot.refs.get(ref_of_test(name, attempt)) != claim:
            yield f"the remote does not show {first} as test {attempt} of {name}"
    own_claim = snapshot.get(Refs.CLAIM, record.task_id)
    if record.same_test_as and snapshot.get(Refs.CONTINUED, first) != own_claim:
        yield f"the remote does not show it as the first continuation of {first}"
    registered = run.remote_state.as_delivered(task_key(first))
    if registered:
        texts = published_texts(registered.record, list(attempts), run.remote_state)
        if texts and texts != record.hypothesis_texts:
            yield "the recorded hypotheses are not those of the publishing commit"


def prediction_questions(run: RunInReview) -> Iterator[str]:
    record = run.record
    predictions = record.predictions or ()
    for text in record.hypothesis_texts or ():
        own = [
            each.text.partition(":")[2].strip()
            for each in predictions
            if each.hypothesis == text.id
        ]
        claim = shorten(text.claim, 150)
        yield f'Does {shorten(" and ".join(own), 180)} really test {text.id}, "{claim}"?'
    if predictions[0].exact:
        yield "It is marked exact, so it has no interval. Is nothing in it random, or known before?"
    else:
        yield from _question_of_collapse(record)
    earlier = list(_on_the_same_metrics(run))
    if earlier:
        others = listed(earlier, _MOST_NAMED)
        yield f"Was it chosen after seeing other predictions on the same metric: {others}?"


def _question_of_collapse(record: RunRecord) -> Iterator[str]:
    seeds = len({trial.seed for trial in record.trials or ()})
    missed = (1 - _COLLAPSE) ** seeds
    question = "Do results vary roughly normally between seeds?"
    if missed >= 0.01:
        question += f" {seeds} seeds miss a one-in-ten collapse {missed:.0%} of the time."
    yield question


def other_tests(run: RunInReview) -> Iterator[str]:
    tests = read_tests(run.remote_state)
    for name in verdicts_by_hypothesis(run.record.predictions or ()):
        others = [test for test in tests.get(name, []) if test.task_id != run.task_id]
        if others:
            yield f"{name} has other tests: {list_tests(others)}"


def noise_in_exact_metrics(run: RunInReview) -> Iterator[str]:
    """Else a noisy test that failed could be tried again on one seed, with no interval to pass."""
    tests = read_tests(run.remote_state)
    for own in run.record.predictions or ():
        earlier = [test for test in tests.get(own.hypothesis, []) if test.attempt < own.attempt]
        noisy = [test.task_id for test in earlier if _metrics_of(own) & _varying_metrics(test)]
        if own.exact and noisy:
            yield f"it is marked exact, but {own.hypothesis} varied between seeds in {noisy[-1]}"


def _varying_metrics(test: HypothesisTest) -> set[str]:
    with_intervals = [each for each in test.predictions if each.low != each.high]
    return {metric for each in with_intervals for metric in _metrics_of(each)}


def _on_the_same_metrics(run: RunInReview) -> Iterator[str]:
    """Under any hypothesis, since a new ID would start the count again. Newest first."""
    record = run.record
    metrics = {metric for each in record.predictions or () for metric in _metrics_of(each)}
    own_test = (record.task_id, record.same_test_as)
    others = [each for each in run.remote_state.runs.values() if each.task_id not in own_test]
    for other in sorted(others, key=lambda each: each.claimed_at, reverse=True):
        for each in other.predictions:
            if not metrics.isdisjoint(_metrics_of(each)):
                yield f"{other.task_id} on {each.hypothesis} {each.verdict}"


def _metrics_of(decided: PredictionRecord) -> set[str]:
    with suppress(BadPrediction):
        return {quantity.metric for quantity in parse_prediction(decided.text).quantities}
    return set()
