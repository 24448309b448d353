import csv
import io
import json
import random
import subprocess
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.comparing.data import as_csv, as_json
from harness.comparing.latex import as_latex
from harness.comparing.text import as_markdown_tables, as_text, markdown_excerpt
from harness.contract.comparison import compare_run
from harness.contract.markdown import parse_sections
from harness.review.editing import as_quoted_value
from tests.support.needs import need_program
from tests.support.records import FAILED, NOT_RUN, sweep_record

MODELS = {
    "linear": [0.9501, 0.9612, 0.9423, 0.9554],
    "rbf": [0.9802, 0.9923, 0.9712, 0.9871],
    "tree": [0.8511, FAILED, 0.8702, NOT_RUN],
}
ODD = ["=cmd()", "[a]|b_c & 5% #1 $x$ ~^\\{}", "*<!-- λ --", '(a) `"b"` <i>\n# x']


def compared(arms=MODELS, **options):
    return compare_run(sweep_record(arms, **options))


def odd_comparison():
    return compared({value: [n, n * 1.1, n * 1e9] for n, value in enumerate(ODD)}, metric="@a_b|%")


def test_the_text_counts_every_trial():
    assert as_text(compared()).splitlines() == [
        "model   n  accuracy  sd     95% interval    difference  95% interval",
        "linear  4  0.952     0.008  [0.939, 0.965]  baseline",
        "rbf     4  0.983     0.009  [0.968, 0.997]  +0.0304     [0.0285, 0.0324]  clear",
        "tree    2  0.861     0.014  [0.739, 0.982]  -0.09       [-0.26, 0.09]     "
        "1 failed, 1 not run, 2 pairs",
        "",
        "Means over seeds, with 95% t intervals. Differences are paired by seed. "
        "Clear ones survive Holm's correction for 2 tests.",
        "A higher accuracy is better, going by its name. No arm is clearly the best.",
        "The means leave out failed trials, which may flatter their arms.",
        "Failed at model=tree, seed=1: it diverged",
        "1 trial did not run.",
    ]


def test_what_a_reader_might_miss_is_said():
    assert "unverified" in as_text(compared(gate=None))
    assert "No seed changed accuracy" in as_text(compared({"a": [1, 1], "b": [2, 2]}))
    assert "--maximize or --minimize" in as_text(compared(metric="size"))
    assert "1 without this metric" in as_text(compared({"a": [1, 2, {}]}))
    assert "With model=a throughout" in as_text(compared({"a": [1, 2]}))
    nothing = compared({"a": [FAILED], "b": [NOT_RUN]})
    assert "Failed at model=a, seed=0: it diverged\n1 trial did not run." in as_text(nothing)
    assert [row["failed"] for row in csv.DictReader(io.StringIO(as_csv(nothing)))] == ["1", "0"]


def test_the_json_has_the_published_keys():
    data = json.loads(json.dumps(as_json(compared()), allow_nan=False))

    tree = data["arms"][2]
    assert (tree["task_id"], tree["parameters"]) == ("TASK-1", {"model": "tree"})
    assert (tree["failed"], tree["not_run"]) == (1, 1)
    assert list(tree["metrics"]["accuracy"]) == ["n", "mean", "sd", "low", "high"]
    first = data["differences"][0]
    assert first["low"] < first["estimate"] < first["high"]
    facts = [first[key] for key in ("metric", "arm", "baseline", "paired", "clear")]
    assert facts == ["accuracy", 1, 0, True, True]


def test_no_cell_of_the_csv_is_a_formula_and_no_column_stands_twice():
    rows = list(csv.DictReader(io.StringIO(as_csv(odd_comparison()))))
    clashing = next(csv.DictReader(io.StringIO(as_csv(compared(name="n")))))

    assert [row["model"] for row in rows] == ["'=cmd()", *ODD[1:]]
    assert rows[0]["metric"] == "'@a_b|%" and float(rows[1]["difference_low"]) < 0
    assert (clashing["parameter.n"], clashing["n"]) == ("linear", "4")


@given(st.lists(st.text("a|\\`*<!->#\n:", min_size=1), min_size=2, max_size=3, unique=True))
def test_no_value_breaks_the_markdown(values):
    comparison = compared({value: [n, n + 2, FAILED] for n, value in enumerate(values)})

    text = as_markdown_tables(comparison, tidy=as_quoted_value)

    (section,) = parse_sections(text)
    assert not section.blocks and not section.unclosed_line
    rows = [line.text for line in section.prose if line.text.startswith("|")]
    borders = {row.replace("\\\\", "").replace("\\|", "").count("|") for row in rows}
    assert (len(rows), len(borders)) == (len(values) + 2, 1)


def test_an_excerpt_of_the_largest_sweep_is_small_and_says_so():
    rng = random.Random(0)
    arms = {f"{n:04}" + "é" * 300: [rng.random() for _ in range(9)] + [FAILED] for n in range(1000)}
    arms["top"] = [5 + rng.random() for _ in range(10)]

    text = markdown_excerpt(compared(arms))

    assert len(text.encode()) <= 10_000 and "| top " in text
    assert "20 of 1,001 arms" in text and "; and 995 more: it diverged" in text


def test_the_latex_is_escaped_and_keeps_its_warnings():
    text = as_latex(replace(compared(), warnings=("the gates differ",)))
    odd = as_latex(odd_comparison())

    assert r"rbf & 4 & $0.983$ & $0.009$ & $[0.968, 0.997]$ & $+0.0304$$^{*}$" in text
    assert r"tree\textsuperscript{a}" in text and "{a}1 failed, 1 not run" in text
    assert r"{\boldmath$0.983$}" in as_latex(compared(MODELS | {"tree": [0.1, 0.2, 0.1, 0.2]}))
    assert "Warning: the gates differ." in text
    assert r"{[}a]\textbar{}b\_c \& 5\% \#1 \$x\$" in odd and r"$\lambda$ -{}-" in odd


@pytest.mark.slow
def test_the_latex_compiles(tmp_path):
    long = compared({str(n): [n, n + 1] for n in range(80)})
    body = "\n".join(map(as_latex, (compared(), odd_comparison(), long)))
    preamble = r"\documentclass{article}\usepackage{booktabs}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}")

    argv = [need_program("pdflatex"), "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(argv, cwd=tmp_path, capture_output=True, errors="replace", check=False)

    assert done.returncode == 0 and "too large" not in done.stdout, done.stdout


def test_a_baseline_without_values_is_named_as_the_reason_for_no_differences():
    arms = {"broken": [FAILED] * 4, "linear": MODELS["linear"], "rbf": MODELS["rbf"]}

    text = as_text(compared(arms))

    assert "best" in text.splitlines()[3]
    assert "A higher accuracy is better, going by its name." in text
    assert "The baseline has no accuracy" in text and "--baseline" in text
    assert "The baseline has no" not in as_text(compared())


def test_each_latex_table_has_a_label_of_its_own():
    metrics = {"acc@1": 1, "acc_1": 2, "acc-1-2": 3, "λ": 4, "β": 5}

    labels = [line for line in as_latex(compared({"a": [metrics]})).split() if "label" in line]

    assert len(set(labels)) == len(metrics)


def test_trials_that_fail_alike_share_a_line():
    text = as_text(compared({"a": [1, FAILED], "b": [FAILED, 2]}))

    assert text.endswith("\n2 failed at model=a, seed=1; model=b, seed=0: it diverged")


def test_noisy_arms_leave_precise_ones_their_digits():
    noisy = [0.1, 0.3, 0.5]
    arms = {"a": [0.0, 0.01, 0.02], "b": [0.002, 0.012, 0.022], "c": noisy, "d": noisy, "e": noisy}

    text = as_text(compared(arms))

    assert "3  0.010 " in text and "3  0.012 " in text and "+0.002" in text
