import re
import sys

from tests.support.needs import ROOT


def test_the_quickstart_runs_twice_and_its_next_steps_work(lab):
    command = [sys.executable, str(ROOT / "docs/quickstart/run.py"), str(lab.outside)]
    (lab.folder / "home/.gitconfig").unlink()
    unrelated = {"HARNESS_COMMAND_JSON": '["false"]', "GITHUB_REPOSITORY": "a/b"}

    lab.expect(command, 0)
    said = lab.expect(command, 0, **unrelated).stdout

    assert "TASK-001: PASS" in said and "Nothing to run." in said
    table = said.partition("$ harness compare")[2]
    means = dict(re.findall(r"(?m)^(\w+) +5 +([\d.]+) +[\d.]+ +\[", table))
    assert list(means) == ["zlib", "bz2", "lzma"] and float(means["lzma"]) > 20
    assert "you predicted less than 10: refuted" in said
    assert "test 1: TASK-001 HELD" in said.partition("$ harness trace H1")[2]
    steps = [
        line for line in said.partition("for your review:")[2].splitlines() if line.startswith("  ")
    ]
    script = f'harness() {{ "{sys.executable}" "{ROOT}/harness" "$@"; }}\n' + "\n".join(steps[1:])
    said = lab.expect(["bash", "-ec", script], 0).stdout
    assert "TASK-001 reproduces" in said and "H1 hypothesis [SUPPORTED]" in said
    assert "percent_left" in (lab.outside / "quickstart-2/report.html").read_text()
