"""Which numbers in a finding are held against the run."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.contract.deciding import decide
from harness.contract.prediction_syntax import parse_prediction
from harness.contract.record import EngineRecord
from harness.contract.run_folder import summarize
from harness.contract.unmatched_numbers import unmatched_numbers
from tests.support.records import plain_record, sweep_record

quick = settings(max_examples=300, derandomize=True, database=None, deadline=None)

PLAIN = plain_record(
    {"accuracy": 0.7134, "latency_ms": 340, "loss": 2.3e-5, "bias": -0.25, "old_loss": 0.5},
    engine=EngineRecord(exit_code=0, argv=("bash", "-c", "./train --lr 0.003")),
)
SWEEP = sweep_record(
    {"0.1": [0.915, 0.918, 0.921, 0.925, 0.923], "10": [0.931, 0.945, 0.938, 0.952, 0.941]},
    name="c",
)


def unmatched(finding, record):
    return unmatched_numbers(finding, [summarize(record)], lambda _: record)


def texts(finding, record):
    return [each.text for each in unmatched(finding, record)]


@pytest.mark.parametrize(
    "finding",
    [
        "Accuracy is 0.71, or .713, or 0,71.",
        "It gets 71% right: 71.3 per cent, an accuracy of 71.34.",
        "Latency is 340 ms, the loss 2.3e-5 or 2.3 \u00d7 10^-5, and the bias \u22120.25.",
        "As in 2019, on 1,797 images, with 5 seeds and 10-fold validation.",
        "Accuracy in 2024, as TASK-012, H1, E12, ART-3.5 and sample #4 say.",
        "ResNet-50, GPT-3.5, Llama 3.1 and a 6.7B model, under Python 3.11, v1.2.3 or 2.4.1.",
        "See Table 2.1, arXiv 2004.14974 and https://example.org/0.93 of 2026-01-05.",
        "With dropout=0.35 and a learning rate of 0.003 (p < 0.05), by recall@0.5.",
        "The loss falls by 0.49998. Accuracy peaks at epoch 12.",
        "The 99% confidence level says little.",
    ],
)
def test_what_was_measured_or_is_no_measurement_passes(finding):
    assert unmatched(finding, PLAIN) == []


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        ("Accuracy rises to 0.93.", ["0.93"]),
        ("Accuracy is 0.72, or 0.710.", ["0.72", "0.710"]),
        ("It gets 93% right, accuracy=0.94, and 0,95 in Europe.", ["93%", "0.94", "0,95"]),
        ("Latency falls to 120 ms, then latency is 110.", ["120", "110"]),
        ("The bias is 0.25 and the loss 2.3e-6.", ["0.25", "2.3e-6"]),
        ("Claude 93.5%, auc=0.94, 0.71/0.95, the 96% level.", ["93.5%", "0.94", "0.95", "96%"]),
        ("Accuracy is 0.71-0.93, so 3.5x better.", ["0.93", "3.5"]),
    ],
)
def test_what_was_not_measured_is_named(finding, expected):
    assert texts(finding, PLAIN) == expected


def test_a_sweeps_means_differences_intervals_and_parameters_pass():
    finding = (
        "With c of 0.1 it is 0.920 (sd 0.004, 95% interval 0.915 to 0.925), 2.1 points below "
        "0.941 \u00b1 0.0097; the gap is -0.021 (0.014\u20130.028), and the best seed had 95.2%."
    )

    assert unmatched(finding, SWEEP) == []
    assert texts("The mean is 0.952.", SWEEP) == ["0.952"]  # That is the best seed's.
    [wrong] = unmatched("It gains 0.020.", SWEEP)
    assert wrong.nearest == "the accuracy of c=10 minus c=0.1 = 0.021"


def test_what_was_predicted_does_not_pass_for_what_was_measured():
    def predicted(claim):
        decided = decide(parse_prediction(f"H1: accuracy {claim}"), PLAIN, 1, True)
        return replace(PLAIN, predictions=(decided,))

    assert texts("Accuracy rises to 0.93.", predicted("> 0.93")) == ["0.93"]
    assert texts("Accuracy is above 0.93.", predicted("> 0.93")) == ["0.93"]
    assert texts("It misses the predicted 0.93.", predicted("> 0.93")) == []
    assert texts("Accuracy is above 0.6.", predicted("> 0.6")) == []


def test_a_run_with_no_metrics_says_so():
    [number] = unmatched("It is 0.93.", plain_record({}))

    assert number.describe() == "0.93 was not measured: the run has no metrics"


@quick
@given(st.floats(0.001, 1000), st.integers(1, 6))
def test_a_value_matches_at_any_precision_and_one_two_steps_off_does_not(value, decimals):
    record = plain_record({"score": value})
    off = value + 2 * 10**-decimals

    assert texts(f"It is {value:.{decimals}f}, {value * 100:.{decimals}f}%.", record) == []
    assert texts(f"It is {off * 100:.{decimals + 2}f}%", record) != []


@quick
@given(st.text("0123456789.,e-+%x^ \u00d7=", max_size=40) | st.text())
def test_any_text_can_be_checked(text):
    assert all(each.describe() for each in unmatched(text, SWEEP))


NOISY = sweep_record(
    {
        "0.3": [{"accuracy": 0.93 + step / 200, "errors": 36 + step} for step in range(3)],
        "1": [{"accuracy": 0.91 + step / 90, "errors": 46 + step} for step in range(3)],
    },
    name="noise",
)


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        ("It reaches accuracy 1.0, or 100% accuracy, and wins by 30%.", ["1.0", "100%", "30%"]),
        ("It makes 300 errors; errors fell to 3. It gains 10%.", ["300", "3", "10%"]),
        ("The accuracy is 37.0.", ["37.0"]),
        ("With 30% noise, or a noise of 0.3, it makes 37 errors.", []),
        ("Accuracy is 93.5 \u00b1 0.5, where the old model got 71.1% in E2.", []),
    ],
)
def test_a_number_must_match_what_it_is_given_for(finding, expected):
    assert texts(finding, NOISY) == expected
