"""What the policy and a task may say of sealed paths."""

import pytest

from harness.contract.policy import parse_policy
from harness.contract.problems import Findings
from harness.contract.sealing import sealed_path
from tests.support.files import policy_text


def policy_of(**values):
    findings = Findings()
    return parse_policy(policy_text(**values), findings), findings.problems


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("eval/labels/", "eval/labels"),
        (" ./eval\\labels ", "eval/labels"),
        ("eval/labels/**", "eval/labels"),
        ("//data//test/../held/", "/data/held"),
        ("~/held/", "~/held"),
        ("", None),
        (".", None),
        ("/", None),
        ("~/", None),
        ("../labels", None),
        ("eval/*.csv", None),
        (".git/objects", None),
    ],
)
def test_a_sealed_path_has_one_spelling(typed, path):
    assert sealed_path(typed) == path


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"sealed": ["eval/*.csv"]}, "no path that can be sealed"),
        ({"sealed": ["provenance"]}, "every run needs those files"),
        ({"sealed": ["eval/labels"], "sealed_looks": {"eval/label": 3}}, "which is not sealed"),
        ({"sealed": ["eval"], "sealed_looks": {"eval/a": 1.5}}, "must be a whole number"),
    ],
)
def test_a_policy_that_would_seal_or_limit_nothing_is_refused(values, complaint):
    policy, [problem] = policy_of(**values)

    assert policy is None
    assert complaint in problem.message


def test_what_either_policy_seals_is_sealed_and_the_lower_limit_holds():
    then, _ = policy_of(sealed=["a/", "b"], sealed_looks={"a/x": 5, "b": 1})
    now, _ = policy_of(sealed=["c", "a"], sealed_looks={"a/x": 2, "c": 7})

    both = then.tightened_by(now)

    assert both.sealed == ("a", "b", "c")
    assert both.sealed_looks == {"a/x": 2, "b": 1, "c": 7}


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--unseal", "eval/labels/val.csv"], "no gate"),
        (["--unseal", "eval/lables/val.csv", "--gate", "true"], "sealed now: eval/labels"),
    ],
)
def test_unsealing_needs_a_gate_and_a_sealed_path(lab, flags, complaint):
    lab.set_policy(sealed=["eval/labels/"])

    assert complaint in lab.harness("publish", "Score", "--command", "true", *flags, code=2).said
    lab.assert_unspent()
