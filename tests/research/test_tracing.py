import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.research.analyst.capture import Captured
from harness.research.analyst.findings import StatedFinding
from harness.research.analyst.python import PythonCall
from harness.research.analyst.tracing import trace_findings
from harness.toolkits import Document, Retrieved
from tests.support.research import finding

DATA, URL = "retrieved/001_search.json", "https://www.example.org/data/?id=1"


@pytest.fixture
def trace(tmp_path):
    def trace(value, text="", unit="", calls=(), source=URL, is_csv=False):
        captured = Captured(tmp_path)
        captured.add("search", Retrieved([Document(URL, "", text, is_csv)]))
        stated = StatedFinding(**finding(value, unit=unit, source=source))
        return trace_findings([stated], captured, calls, tmp_path, True)[0]

    return trace


def ran(code, output="", reads=(DATA,), writes=(), number=1):
    return PythonCall(
        f"scripts/00{number}.py", code, 1, output, "", "", reads, dict.fromkeys(writes, "")
    )


@pytest.mark.parametrize(
    ("value", "unit", "text", "found"),
    [
        ("1.2 trillion", "USD", "1234567890123.4", True),
        (1.2, "trillion USD", "$1,234 billion", True),
        (1_200_000_000_000, "", "about $1.2T", True),
        (1.2e12, "", "1.23e+12", True),
        (1.23, "USD trillions", "In millions: 1,234,567", True),
        (3.3, "%", "0.0331", True),
        (-3.3, "", "a change of \u22123.28", True),
        (2023, "", "from 2010-2023", True),
        ("2023-05", "", "2023-05-01", True),
        ("Spain, Poland", "", "POLAND and Spain", True),
        ("1.2 trillion", "", "1.2 billion", False),
        (1.2, "", "1.2 billion", False),
        (1.2, "", "1.26", False),
        (2000, "year", "2004", False),
        (3.3, "", "0.033 and -3.3", False),
        (64, "", "np.float64(7)", False),
        (345, "", "12,345", False),
        (12, "per million people", "12000000", False),
        ("2023-05", "", "2023 and 5", False),
        ("Niger", "", "Nigeria", False),
        ([1, 2], "", "1 alone", False),
        ("", "", "anything", False),
        ([], "", "anything", False),
    ],
)
def test_rounding_and_scale_are_allowed_for_and_nothing_else(trace, value, unit, text, found):
    assert trace(value, text, unit).status == ("retrieved" if found else "untraced")


def test_two_cells_are_not_one_number(trace):
    assert [trace(n, "a,b\n1,234\n", is_csv=True).status for n in (234, 1234)] == [
        "retrieved",
        "untraced",
    ]


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("print(df.x.sum())", "computed"),
        ("print(df[df.x > 14].x.head(14).sum().round(14))  # 14", "computed"),
        ("print(14)", "untraced"),
        ("print('The total is 14.')", "untraced"),
        ("x = 7\nprint(x * 2)", "untraced"),
        ("print(round(14.2))", "untraced"),
        ("print(pd.Series([14]).iloc[0])", "untraced"),
    ],
)
def test_a_typed_number_is_not_computed(trace, code, status):
    assert trace(14, calls=[ran(code, "14\n")]).status == status


@pytest.mark.parametrize(
    ("first", "status"),
    [
        (ran("df.to_csv('w.csv')", writes=["w.csv"]), "computed"),
        (ran("df.to_csv('w.csv')", reads=[], writes=["w.csv"]), "untraced"),
        (ran("df['x'] = 14; df.to_csv('w.csv')", writes=["w.csv"]), "untraced"),
    ],
)
def test_a_working_file_carries_its_history(trace, first, status):
    second = ran("print(pd.read_csv('w.csv').x.max())", "14\n", reads=["w.csv"], number=2)

    assert trace(14, calls=[first, second]).status == status


@pytest.mark.parametrize(
    ("source", "retrieved"),
    [
        ("http://EXAMPLE.org/data?id=1#top", True),
        ("https://example.org/data?id=2", False),
        ("example.org", False),
        ("", False),
    ],
)
def test_a_source_must_have_been_retrieved(trace, source, retrieved):
    assert trace(1, source=source).source_retrieved is retrieved


@given(st.floats(1e-3, 1e15), st.integers(1, 8), st.text())
def test_any_rounding_of_a_value_is_found_and_no_text_breaks_the_search(
    trace, value, digits, noise
):
    assert trace(f"{value:.{digits}e}", f"{noise} | {value!r} |").status == "retrieved"
    assert trace(noise, noise, noise, [ran(noise, noise)], noise).status != "not checkable"
