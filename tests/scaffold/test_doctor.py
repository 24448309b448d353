import json

from tests.support.files import POLICY, TEMPLATE, policy_text, write_files
from tests.test_plugins import Python


def findings(lab, code, status="problem", **options):
    checks = json.loads(lab.harness("doctor", "--json", code=code, **options).stdout)["checks"]
    return [f"{c['name']}: {c['message']} -> {c['fix']}" for c in checks if c["status"] == status]


def test_a_sound_project_has_no_problem_and_nothing_is_changed(unsandboxed):
    lab = unsandboxed
    assert findings(lab, 0) == []
    assert "can reach all that you can" in findings(lab, 0, "warning")[0]
    lab.assert_unspent()
    assert list(lab.state.glob("projects/*/runs/*")) == []


def test_every_missing_piece_is_named_in_one_go(lab):
    lab.git("remote", "remove", "origin")
    write_files(lab.root, {POLICY: (TEMPLATE / POLICY).read_text(), "DECISIONS.md": None})

    found = findings(lab, 1, HARNESS_COMMAND_JSON='["claud"]')

    assert [each.partition(":")[0] for each in found] == [
        "remote",
        "files",
        "limits",
        "limits",
        "engine",
    ]
    assert "git remote add origin" in found[0] and '"claud" is not on PATH' in found[-1]


def test_limits_that_were_never_pushed_are_told_from_unset_ones(lab):
    lab.push({POLICY: (TEMPLATE / POLICY).read_text()})
    write_files(lab.root, {POLICY: policy_text()})

    assert "set in your checkout, but not on origin" in findings(lab, 1)[0]


def test_the_setup_lines_are_really_tried(lab):
    lab.set_policy(setup="source /no/such/activate")

    assert "/no/such/activate" in findings(lab, 1)[0]


def test_the_token_and_the_settings_on_github_are_covered(lab, github):
    assert "create and approve pull requests" in findings(lab, 0, "note")[0]
    assert not any("does not watch" in each for each in findings(lab, 0, "warning"))
    assert "set GITHUB_TOKEN" in findings(lab, 1, GITHUB_TOKEN="")[0]


def test_outside_a_repository_it_says_how_to_start(lab):
    assert "harness init" in findings(lab, 1, cwd=lab.outside)[0]


def test_an_allowed_engine_may_come_from_an_installed_package(lab):
    python = Python(lab)
    python.install_engine()
    lab.set_policy(allowed=["script", "word-count", "claud"])

    said = python.harness("doctor").stdout

    assert '"claud", which is no engine' in said
    assert said.count("which is no engine") == 1
