"""The three verdicts, the price of trying again, and how both are said."""

from dataclasses import replace

import pytest
from scipy import stats

from harness.contract.deciding import confidence_of, decide, verdict_of_test
from harness.contract.outcome import Verdict
from harness.contract.prediction_syntax import parse_prediction
from harness.contract.prediction_words import percent_of, sentence_of
from harness.contract.record import GateRecord, Remark
from harness.contract.verdict_rules import contradiction_of_predictions
from tests.support.records import FAILED, NOT_RUN, plain_record, sweep_record

RBF = [0.931, 0.945, 0.938, 0.952, 0.941]
LINEAR = [0.915, 0.918, 0.921, 0.925, 0.923]
BOTH = {"rbf": RBF, "linear": LINEAR}
CONTEST = "accuracy[model=rbf] > accuracy[model=linear]"


def decided(claim, arms=BOTH, attempt=1, exact=False, **fields):
    return decide(parse_prediction(f"H1: {claim}"), sweep_record(arms, **fields), attempt, exact)


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        (f"{CONTEST} + 0.01", "HELD"),
        (f"{CONTEST} + 0.02", "INCONCLUSIVE"),
        (f"{CONTEST} + 0.03", "REFUTED"),
        ("accuracy[model=linear] < accuracy[model=rbf] - 0.01", "HELD"),
        ("accuracy[model=linear] <= accuracy[model=rbf] - 0.02", "INCONCLUSIVE"),
        ("accuracy[model=linear] >= accuracy[model=rbf]", "REFUTED"),
        ("accuracy[model=rbf] = accuracy[model=linear] +- 0.03", "HELD"),
        ("accuracy[model=rbf] = accuracy[model=linear] +- 0.02", "INCONCLUSIVE"),
        ("accuracy[model=rbf] = accuracy[model=linear] +- 0.01", "REFUTED"),
        ("accuracy[model=linear] = accuracy[model=rbf] +- 0.02", "INCONCLUSIVE"),
        ("accuracy[model=linear] = accuracy[model=rbf] +- 0.01", "REFUTED"),
        ("accuracy[model=rbf] > 0.93", "HELD"),
        ("accuracy[model=rbf] > 0.94", "INCONCLUSIVE"),
        ("accuracy[model=rbf] < 0.93", "REFUTED"),
    ],
)
def test_a_prediction_holds_only_if_its_whole_interval_does(claim, verdict):
    assert decided(claim).verdict == verdict


@pytest.mark.parametrize(
    ("attempt", "confidence"), [(1, 0.95), (2, 1 - 1 / 60), (20, 1 - 1 / 4200)]
)
def test_each_attempt_has_scipys_paired_interval_at_a_higher_confidence(attempt, confidence):
    result = decided(f"{CONTEST} + 0.01", attempt=attempt)

    expected = stats.ttest_rel(RBF, LINEAR).confidence_interval(confidence)
    assert result.confidence == pytest.approx(confidence)
    assert (result.low, result.high) == pytest.approx(tuple(expected), rel=1e-9)
    assert result.estimate == pytest.approx(0.021)


def test_all_attempts_together_risk_under_five_percent():
    risk = sum((1 - confidence_of(attempt)) / 2 for attempt in range(1, 100_000))

    assert 0.0499 < risk < 0.05


@pytest.mark.parametrize(
    ("arms", "fields", "reason"),
    [
        ({"rbf": [*RBF[:4], FAILED], "linear": LINEAR}, {}, "1 of the 5 trials of model=rbf"),
        ({"rbf": RBF, "linear": [*LINEAR[:4], NOT_RUN]}, {}, "trials of model=linear did not run"),
        (BOTH, {"metric": "acuracy"}, 'no metric "accuracy" (did you mean acuracy?)'),
        ({"rbf": [*RBF[:4], {}], "linear": LINEAR}, {}, "for only some seeds"),
        ({"rbf": [0.9] * 5, "linear": [0.1] * 5}, {}, "did not vary between seeds"),
        ({"rbf": [0.3, 0.1 + 0.2, 0.3], "linear": [0.1] * 3}, {}, "did not vary between seeds"),
        ({"rbf": RBF[:2], "linear": LINEAR[:2]}, {}, "fewer than 3 seeds"),
        ({"rbf": [1e308, -1e308, 0], "linear": [-1e308, 1e308, 0]}, {}, "too large"),
        (BOTH, {"gate": None}, "no gate ran"),
        (BOTH, {"violations": (Remark("eval/x", "frozen"),)}, "violation"),
    ],
)
def test_what_cannot_be_measured_is_inconclusive_and_says_why(arms, fields, reason):
    result = decided(CONTEST, arms, **fields)

    assert (result.verdict, result.low, result.high) == ("INCONCLUSIVE", None, None)
    assert reason in sentence_of(result)


def test_a_failure_in_another_arm_does_not_matter():
    assert decided(CONTEST, BOTH | {"tree": [FAILED] * 5}).verdict == "HELD"


def test_differences_that_happen_to_be_equal_prove_nothing_by_themselves():
    coarse = {"rbf": [0.8, 0.6, 0.9], "linear": [0.7, 0.5, 0.8]}

    assert decided(CONTEST, coarse).verdict == "INCONCLUSIVE"
    assert decided(CONTEST, {"rbf": [8, 8.1, 8.2], "linear": [1, 1.1, 1.2]}).verdict == "HELD"


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("new > old + 0.1", "REFUTED"),  # In floats, 0.8 - 0.7 is over 0.1.
        ("new >= old + 0.1", "HELD"),
        ("new = old + 0.1", "HELD"),
        ("new < 0.8", "REFUTED"),
        ("NEW <= 0.8", "HELD"),
        ("sum = 0.3", "HELD"),
    ],
)
def test_an_exact_prediction_is_a_plain_comparison(claim, verdict):
    record = plain_record({"new": 0.8, "old": 0.7, "sum": 0.1 + 0.2})

    result = decide(parse_prediction(f"H1: {claim}"), record, 1, True)

    assert (result.verdict, result.confidence) == (verdict, None)
    assert "(exact)" in sentence_of(result)


def test_a_task_that_varies_or_fails_decides_nothing_exactly():
    failed = plain_record({}, gate=GateRecord(passed=False, metrics={"a": 2}, exit_code=1))

    assert "marked exact, but its values varied" in decided(CONTEST, exact=True).reason
    assert decide(parse_prediction("H1: a > 1"), failed, 1, True).verdict == "INCONCLUSIVE"


def test_a_test_holds_only_if_all_its_predictions_do():
    held, refuted, inconclusive = Verdict

    assert verdict_of_test([held, held]) == held
    assert verdict_of_test([held, inconclusive]) == inconclusive
    assert verdict_of_test([held, inconclusive, refuted]) == refuted


LEAD = "by 0.0210 (95% interval 0.0141 to 0.0279, 5 seeds); you predicted"


@pytest.mark.parametrize(
    ("claim", "sentence"),
    [
        (
            "accuracy[model=rbf] > accuracy[model=linear] + 0.01",
            f"rbf beats linear {LEAD} more than 0.01: held",
        ),
        (
            "accuracy[model=linear] > accuracy[model=rbf]",
            f"rbf beats linear {LEAD} that linear would be ahead: refuted",
        ),
        (
            "accuracy[model=linear] >= accuracy[model=rbf] - 0.05",
            f"rbf beats linear {LEAD} that linear would be at most 0.05 behind: held",
        ),
        (
            "loss[model=linear] < loss[model=rbf] - 0.01",
            f"linear beats rbf {LEAD} more than 0.01: held",
        ),
        (
            "loss[model=rbf] < loss[model=linear] - 0.01",
            f"linear beats rbf {LEAD} that rbf would be ahead by more than 0.01: refuted",
        ),
        (
            "size[model=rbf] < size[model=linear]",
            f"rbf is above linear {LEAD} that linear would be higher: refuted",
        ),
        (
            "size[model=rbf] = size[model=linear] +- 0.02",
            f"rbf is above linear {LEAD} a difference of at most 0.02: inconclusive",
        ),
    ],
)
def test_a_contest_is_told_from_the_side_that_leads(claim, sentence):
    metric = claim.partition("[")[0]

    assert sentence_of(decided(claim, metric=metric)) == f"on {metric}, {sentence}"


def test_a_later_test_says_its_higher_confidence():
    assert sentence_of(decided("accuracy[model=rbf] > 0.93", attempt=2)) == (
        "accuracy for model=rbf is 0.941 (98.3% interval 0.928 to 0.955, 5 seeds); "
        "you predicted more than 0.93: inconclusive"
    )
    assert percent_of(confidence_of(20)) == "99.98%"
    assert percent_of(confidence_of(1000)) == "99.99999%"


@pytest.mark.parametrize(
    ("forgery", "complaint"),
    [
        ({}, None),
        ({"verdict": Verdict.HELD}, "is marked HELD, but what was measured gives INCONCLUSIVE"),
        ({"low": 0.0201}, "has the low 0.0201"),
        ({"attempt": 1}, "but what was measured gives"),
        ({"confidence": 0.95}, "has the confidence 0.95"),
        ({"exact": True}, "but what was measured gives"),
        ({"seeds": 50}, "counts 50 seeds"),
        ({"hypothesis": "H2"}, "is filed under H2"),
        ({"text": "H1: accuracy[model=tree] > 0"}, "names none of the run's arms"),
        ({"text": "H1: it works"}, "cannot be read"),
    ],
)
def test_a_verdict_must_follow_from_the_trials(forgery, complaint):
    stated = replace(decided(f"{CONTEST} + 0.02", attempt=2), **forgery)

    found = contradiction_of_predictions(sweep_record(BOTH, predictions=(stated,)))

    assert found is None if complaint is None else complaint in found


def test_a_record_cannot_go_directly_or_mix_attempts():
    first = decided(CONTEST)
    second = decided(CONTEST, attempt=2)

    direct = sweep_record(BOTH, predictions=(first,), delivery_mode="DIRECT")
    mixed = sweep_record(BOTH, predictions=(first, second))

    assert "never delivered directly" in contradiction_of_predictions(direct)
    assert "not one attempt" in contradiction_of_predictions(mixed)
