"""The language of predictions."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.contract.prediction import ArmMetric, Relation
from harness.contract.prediction_kind import Predictions
from harness.contract.prediction_syntax import BadPrediction, parse_prediction

quick = settings(max_examples=300, derandomize=True, database=None, deadline=None)

METRICS = {
    "accuracy": "accuracy",
    "val/top-1": "val/top-1",
    "1st_moment": "1st_moment",
    "recall@0.5": "recall@0.5",
    "精度": "精度",
    '"test loss > 1"': "test loss > 1",
    "'0.5'": "0.5",
}
SELECTORS = ["", "k=1", "kernel=rbf, c=1e-3", 'shape="[64,64]"', "name=it's", "c=-1"]
RELATIONS = {">": ">", ">=": ">=", "≥": ">=", "<": "<", "<=": "<=", "≤": "<=", "=": "=", "==": "="}

numbers = st.floats(allow_nan=False, allow_infinity=False)
sizes = st.floats(min_value=0, allow_infinity=False).map(abs)
spaces = st.sampled_from(["", " ", "  \t", "\u00a0"])


@st.composite
def quantities(draw):
    typed = draw(st.sampled_from(sorted(METRICS)))
    selector = draw(st.sampled_from(SELECTORS))
    text = f"{typed}{draw(spaces)}[{selector}]" if selector else typed
    return text, ArmMetric(METRICS[typed], selector)


@quick
@given(quantities(), st.sampled_from(sorted(RELATIONS)), numbers, spaces)
def test_a_metric_against_a_number_reads_as_it_was_meant(left, relation, bound, space):
    read = parse_prediction(space.join(["", "h-07", ":", left[0], relation, repr(bound), ""]))

    assert (read.hypothesis, read.left, read.right) == ("H7", left[1], None)
    assert (read.relation, read.bound, read.tolerance) == (RELATIONS[relation], bound, 0)


@quick
@given(quantities(), quantities(), numbers, sizes, st.sampled_from(["+-", "±", "+/-"]), spaces)
def test_two_metrics_read_as_they_were_meant(left, right, margin, tolerance, mark, space):
    sign = "-" if margin < 0 else "+"
    ending = space.join([sign, repr(abs(margin)), mark, repr(tolerance)])

    read = parse_prediction(f"H1: {left[0]} = {right[0]} {ending} # Why not?")

    assert (read.left, read.right) == (left[1], right[1])
    assert (read.relation, read.bound, read.tolerance) == (Relation.EQUAL, margin, tolerance)


PIECES = [*"[]<>=+-,.:%#\"' \t", "H1", "H1:", "loss", "0.3", "1e999", "+-", "k=1", "\u2212", "\0"]


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text(), st.booleans())
def test_any_text_is_read_or_refused_with_a_place(text, starts_well):
    try:
        read = parse_prediction(f"H1: loss {text}" if starts_well else text)
    except BadPrediction as fault:
        assert " at character " in fault.complaint or fault.complaint.endswith("at its end")
        assert fault.hint
    else:
        assert read.tolerance >= 0 and abs(read.bound) < float("inf")


@pytest.mark.parametrize(
    ("text", "complaint", "hint"),
    [
        ("loss < 0.3", "a hypothesis's ID, such as H1 at character 1", "write it as H1:"),
        ("H1 loss < 0.3", "a colon at character 4", "write it as"),
        ("H1: 0.3 > loss", "a metric at character 5", "put the metric first"),
        ("H1: test loss < 1", '>, < or = at character 10, "loss < 1"', "in quotes"),
        ("H1: loss[k=1 < 1", "closing ] at character 10", "write it as"),
        ("H1: loss(k=1) < 1", "a metric at character 5", "square brackets"),
        ("H1: a - b > c", "a number at character 13", "write it as"),
        ("H1: loss <", "a number or a metric at its end", "write it as"),
        ("H1: loss << 1", "a number or a metric at character 11", "write it as"),
        ("H1: loss < 0,3", 'its end at character 13, ",3"', "with a point"),
        ("H1: accuracy > 93%", "its end at character 18", "is 0.01"),
        ("H1: a > b-0.01", "at character 9", "spaces around the minus"),
        ("H1: a > b +- 0.01", "no +- at character 11", "+- goes with ="),
        ("H1: a = b +- -0.01", "without a sign", "+- 0.005"),
        ("H1: a > b + c", "a number at character 13", "write it as"),
        ("H1: a > 1e999", "a smaller number", "rescale"),
        ("H1: a > 1 and b > 2", "its end at character 11", "of its own"),
        ("H1: a > " + "1" * 1000, "over 1,000 characters", "write it as"),
    ],
)
def test_a_slip_is_pointed_at(text, complaint, hint):
    with pytest.raises(BadPrediction) as refusal:
        parse_prediction(text)

    assert complaint in refusal.value.complaint
    assert hint in refusal.value.hint


def test_a_difference_may_stand_on_the_left():
    ours = parse_prediction("H1: a[k=1] - a[k=2] > 0.05")

    assert replace(ours, text="") == replace(parse_prediction("H1: a[k=1] > a[k=2] + .05"), text="")


def test_a_word_processors_minus_is_a_minus():
    assert parse_prediction("H1: a[k=1] > b \u2212 0.5").bound == -0.5


def test_a_fault_knows_its_line_among_blank_lines_and_comments():
    faults = []

    read = Predictions().parse("# Mine\n\nH1: a > 1\nH2: a ? 1\n", faults)

    assert [(each.hypothesis, each.line) for each in read] == [("H1", 3)]
    assert [fault.line for fault in faults] == [4]


def test_a_task_has_at_most_fifty():
    faults = []

    assert len(Predictions().parse("H1: a > 1\n" * 50, faults)) == 50
    assert Predictions().parse("H1: a > 1\n" * 51, faults) == ()
    assert [fault.complaint for fault in faults] == ["has 51 lines; the limit is 50"]
