"""What a task may say of its trials, and under which version of the trigger."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.contract.inbox import parse_inbox
from harness.contract.parameter_rules import parse_parameters
from harness.contract.parameter_text import read_block, read_flag, write_block
from harness.contract.problems import Findings
from harness.contract.sweep import Parameter
from harness.contract.task import check_task
from harness.contract.trees import DiskTree
from harness.contract.trigger import parse_trigger
from tests.support.files import INBOX, inbox_text, trigger_text, write_files

quick = settings(max_examples=200, derandomize=True, database=None, deadline=None)
texts = st.text(st.characters(codec="utf-8"), max_size=8) | st.text("\"'\\,#[]= 1e.", max_size=8)


def inbox_with(block, trial="true", **labels):
    text = inbox_text("T", None, labels=labels, trial=trial)
    return f"{text}\n## Parameters\n\n```toml\n{block}\n```\n" if block else text


def problems_in(folder, inbox, version=2):
    write_files(folder, {INBOX: inbox})
    findings = Findings()
    trigger = parse_trigger(trigger_text("T", schema_version=version), findings)
    check_task(DiskTree(folder), trigger, None, findings)
    return findings.problems


def test_bare_values_stay_as_they_were_typed():
    block = """lr = [1e-3, 0.10, 007, +2, 1_000,  # a comment, with "quotes"
        0x1F,
    ]
    flag = [true, no, 'C:\\x', "a,b # c", \"\"\"d\"\"\"]
    "one" = 2026-01-01
    """
    faults = []

    assert parse_parameters(block, faults) == (
        Parameter("lr", ("1e-3", "0.10", "007", "+2", "1_000", "0x1F")),
        Parameter("flag", ("true", "no", "C:\\x", "a,b # c", "d")),
        Parameter("one", ("2026-01-01",)),
    )
    assert faults == []


@quick
@given(st.dictionaries(texts, st.lists(texts, max_size=3), max_size=3))
def test_any_text_is_written_as_real_toml_and_read_back(wanted):
    parameters = [Parameter(name, tuple(values)) for name, values in wanted.items()]

    block = write_block(parameters)

    assert tomllib.loads(block) == wanted
    assert [each.parameter for each in read_block(block)] == parameters


@quick
@given(st.lists(texts.map(str.strip).filter(lambda text: text[-1:] not in "\\"), min_size=1))
def test_a_flag_holds_any_value_that_does_not_end_in_a_backslash(values):
    typed = ",".join(value.replace(",", "\\,") for value in values)

    assert read_flag(f"k={typed}") == Parameter("k", tuple(values))


@quick
@given(st.lists(st.sampled_from([*"k1=[],\"'\\#{ \n", '"""', "'''", "seed", "k = "])).map("".join))
def test_any_block_is_read_or_refused_on_one_of_its_lines(block):
    faults = []

    parameters = parse_parameters(block, faults)

    assert all(parameter.values for parameter in parameters)
    assert all(1 <= fault.line <= block.count("\n") + 1 for fault in faults)


BAD_BLOCKS = {
    "LR = [1]": "no lower-case variable",
    "learning-rate = [1]": "no lower-case variable",
    f"{'k' * 65} = [1]": "over 64 characters",
    "https_proxy = [1]": "changes how tools behave",
    "npm_config_registry = [1]": "changes how tools behave",
    "ok = [2]": '"ok" twice',
    "k = [a, a]": '"a" twice',
    "k = [1, 1.0]": "1 and 1.0, which are the same number",
    "k = [1e-3, 0.001]": "the same number",
    "k = []": "no value",
    'k = [" "]': "an empty value",
    f"k = [{'x' * 501}]": "over 500 characters",
    'k = ["a\\nb"]': "a line break",
    'k = ["\\q"]': "a bad escape",
    "seed = [1.5]": "no seed",
    "seed = [-1]": "no seed",
    "seed = [2147483648]": "no seed",
    "k = a,b": "`,` where it needs the end of the line",
    "k = [[1, 2]]": "`[` where it needs a value",
    "k = [1 2]": "needs a comma or ]",
    "k: [1]": "needs =",
    "[grid]": "needs a name",
}


@pytest.mark.parametrize("line", BAD_BLOCKS, ids=lambda line: line[:24])
def test_a_bad_parameter_is_refused_on_its_own_line(tmp_path, line):
    inbox = inbox_with(f"ok = [\n1]\n{line}")

    (problem,) = problems_in(tmp_path, inbox)

    assert BAD_BLOCKS[line] in problem.message
    assert inbox.split("\n")[problem.line - 1] == line


def grid(names):
    return "\n".join(f"k{number} = {list(range(10))}" for number in range(names))


BAD_SWEEPS = {
    "has Parameters, but no trial": inbox_with("k = [1]", trial=None),
    "has Seeds, but no trial": inbox_with("", trial=None, Seeds=2),
    "has Parallel, but no trial": inbox_with("", trial=None, Parallel=2),
    "the Trial block is empty": inbox_with("", trial=" "),
    "the parameter seed chooses them": inbox_with("seed = [1]", Seeds=2),
    "must be how many seeds to draw": inbox_with("", Seeds="0,1,2"),
    '"seed" is not a label': inbox_with("", Seed=2),
    "20,000 trials (10,000 arms, 2 seeds)": inbox_with(grid(4), Seeds=2),
    "the limit is 10,000": inbox_with(grid(50)),
    "over 50 names": inbox_with("\n".join(f"k{number} = 1" for number in range(51))),
}


@pytest.mark.parametrize("cause", BAD_SWEEPS)
def test_a_sweep_that_cannot_run_is_refused(tmp_path, cause):
    (problem,) = problems_in(tmp_path, BAD_SWEEPS[cause])

    assert cause in problem.message


def test_the_largest_sweep_is_allowed(tmp_path):
    assert problems_in(tmp_path, inbox_with(grid(4))) == []


def test_under_version_1_it_is_all_prose(tmp_path):
    text = "# Trial\nTask ID: T\nSeed: 1\nSeeds: many\nFrozen: eval\n```sh\nx\n```\n"

    inbox = parse_inbox(text, INBOX, Findings())

    assert (inbox.task_id, inbox.frozen, inbox.trial, inbox.seeds) == ("T", ("eval",), None, None)
    assert problems_in(tmp_path, text, version=1) == []


def test_a_whole_sweep_under_version_1_gets_a_warning(tmp_path):
    (problem,) = problems_in(tmp_path, inbox_with("k = [1]"), version=1)

    assert (problem.code, problem.severity) == ("trials-not-run", "warning")
