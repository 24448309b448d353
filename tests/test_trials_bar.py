"""A sweep's progress, on a terminal and in a pipe."""

import json
import os
import pty
import subprocess
import termios
from contextlib import suppress

import pytest

from harness.cli.trials_bar import LinePacer, draw_bar
from harness.run.worker import TrialCounts
from harness.system.redaction import Secrets
from harness.system.screen import last_state
from tests.support.lab import HARNESS
from tests.support.sweeps import sweep

SECOND_FAILS = sweep("sleep 0.6; [ $k != 2 ]", k=(1, 2, 3), seeds=1)


def test_a_terminal_gets_a_bar_that_fits_and_leaves_no_trace(lab):
    lab.publish("A", **SECOND_FAILS)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 70))
    argv = [*HARNESS, "run", "--json"]
    worker = subprocess.Popen(
        argv, cwd=lab.root, env=lab.environment, stdout=subprocess.PIPE, stderr=terminal
    )
    os.close(terminal)
    shown = b""
    with suppress(OSError), open(screen, "rb", buffering=0) as reader:
        while data := reader.read(4096):
            shown += data

    assert json.loads(worker.communicate()[0])["exit_code"] == 1
    assert b"A: [####---------] 1 of 3 trials done, 0 failed" in shown
    left = last_state(shown, Secrets()).decode()
    assert "trials done" not in left
    assert left.count("A: trial 2 (k=2") == 1


def test_a_workflows_log_gets_plain_lines(lab):
    lab.publish("A", **SECOND_FAILS)

    said = lab.harness("run", code=1, GITHUB_ACTIONS="true").said

    assert " of 3 trials done, " in said
    assert "\x1b" not in said and "[#" not in said


@pytest.mark.parametrize("columns", [20, 60, 72, 80, 200])
def test_the_bar_gives_way_to_the_words(columns):
    words = "1,000 of 10,000 trials done, 100 failed, about 12 min left"

    line = draw_bar("TASK-001", TrialCounts(10_000, 1_000, 100, 720), columns)

    assert len(line) < columns
    assert line.endswith(words) == (columns >= 72)
    assert ("[" in line) == (columns >= 80)


def test_a_long_sweep_takes_few_lines(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    pacer = LinePacer()
    due = []
    for done in range(1001):
        now[0] += 0.1
        if pacer.is_due(TrialCounts(1000, done, 0, None)):
            due.append(done)

    assert due == list(range(100, 1000, 100))
