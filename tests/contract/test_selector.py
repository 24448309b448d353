from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.contract.problems import HarnessError
from harness.contract.selector import parse_selector, select, select_one


def arm(task_id, **parameters):
    return SimpleNamespace(task_id=task_id, parameters=parameters)


ARMS = [
    arm("TASK-1", kernel="linear", c="1e-3"),
    arm("TASK-1", kernel="rbf", c="1e-3"),
    arm("TASK-1", kernel="rbf", c="1"),
    arm("TASK-2", kernel="rbf", c="1.0", layers="64,64"),
    arm("TASK-3", python="3.10"),
    arm("PLAIN"),
]


@pytest.mark.parametrize(
    ("text", "places"),
    [
        ("kernel=linear", [0]),
        (" Kernel = rbf , c=0.001, ", [1]),
        ("c=1", [2, 3]),
        ("task-2,c=1", [3]),
        ("c=+1.00,TASK-1", [2]),
        ('layers="64,64"', [3]),
        ("python=3.10", [4]),
        ("plain", [5]),
    ],
)
def test_what_a_selector_matches(text, places):
    assert select(parse_selector(text), ARMS) == places


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("kernal=rbf", "did you mean kernel?"),
        ("kernel=RBF", "did you mean rbf?"),
        ("c=0.9", "the nearest is 1,"),
        ("rbf", "did you mean kernel=rbf?"),
        ("PLAN", "did you mean PLAIN?"),
        ("layers=64,64", "quote a value"),
        ("seed=1", "leave the seed out"),
        ("kernel=linear,c=1", "no arm has them all"),
        ("kernel=rbf", "as in kernel=rbf,TASK-1,c=1e-3"),
        ("c=1,c=2", "twice"),
        ("TASK-1,TASK-2", "no name before it"),
        ('c="1', "cannot be read"),
        ("=1", "cannot be read"),
        (" ", "is empty"),
    ],
)
def test_a_wrong_selector_is_told_what_would_do(text, said):
    with pytest.raises(HarnessError) as raised:
        select_one(parse_selector(text), ARMS)

    assert said in f"{raised.value.message} {raised.value.hint}"


@given(st.dictionaries(st.from_regex(r"[a-z_]+", fullmatch=True), st.text(), min_size=1))
def test_any_value_can_be_named_in_quotes(parameters):
    parameters = {name: value.replace('"', "") for name, value in parameters.items()}
    text = ", ".join(f'{name}="{value}"' for name, value in parameters.items())

    assert parse_selector(text).settings == parameters


@given(st.text("c=1e.,\"' -TASK9\n", max_size=12))
def test_any_text_selects_or_is_refused(text):
    with suppress(HarnessError):
        assert 0 <= select_one(parse_selector(text), ARMS) < len(ARMS)
