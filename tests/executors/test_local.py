import shlex
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.executors.log import HEAD_BYTES, TAIL_BYTES, BoundedLog, read_log
from tests.support.faults import HEARTBEAT, has_flatlined
from tests.support.lab import WORKER, passing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="daemons are followed on Linux")

DAEMON = (
    "(env -i PATH=$PATH OUTSIDE=$OUTSIDE "
    f"setsid bash -c {shlex.quote(HEARTBEAT)} >/dev/null 2>&1 &)\n"
    "until [ -s $OUTSIDE/heartbeat ]; do sleep 0.05; done"
)


def test_the_time_limit_ends_a_tree_that_ignores_sigterm(any_lab):
    commands = f"echo partial > reports/out; trap '' TERM; {DAEMON}; sleep 900"
    any_lab.publish("TASK-1", commands, "true")

    any_lab.run_worker(code=1, HARNESS_TIMEOUT_SECONDS="2")

    record = any_lab.record()
    assert (record["outcome"], record["ended_by"], record["gate"]) == ("FAIL", "timeout", None)
    assert any_lab.delivered("reports/out") == "partial"
    assert has_flatlined(any_lab)


def test_a_daemon_ends_when_the_engine_does(any_lab):
    any_lab.run_task(**passing(DAEMON))

    assert has_flatlined(any_lab)


def test_an_engine_that_waits_for_input_gets_none(any_lab):
    any_lab.run_task(**passing("if read -r line || read -r line < /dev/tty; then exit 1; fi"))


def test_output_is_shown_while_the_engine_runs(lab):
    lab.publish("TASK-1", "echo step one; sleep 0.5; touch $OUTSIDE/ready; sleep 900")

    assert "  | step one" in lab.start_engine().log.read_text()


def test_a_flood_of_output_leaves_a_bounded_log_with_its_head_and_tail(lab):
    flood = "echo the-first-line; (yes || true) | head -c 100000000; head -c 9000000 /dev/zero"
    lab.run_task(**passing(f"{flood}; echo the-last-line"))

    log = lab.delivered("provenance/runs/TASK-1/run.log")
    assert len(log) < HEAD_BYTES + TAIL_BYTES + 200
    assert "the-first-line" in log and "the-last-line" in log and "bytes left out" in log
    assert len(lab.said) < 10_000_000


def test_a_closed_terminal_does_not_end_the_run(lab):
    lab.publish("TASK-1", **passing("seq 200000"))

    lab.call(["bash", "-c", f"{shlex.join(WORKER)} 2>&1 | head -n 1"])

    assert lab.record()["outcome"] == "PASS"


@settings(max_examples=25)
@given(st.lists(st.sampled_from([1, 999, HEAD_BYTES, TAIL_BYTES, 1_700_001]), max_size=5))
def test_the_log_is_exactly_the_head_and_the_tail(tmp_path_factory, sizes):
    folder = tmp_path_factory.mktemp("log")
    log, chunks = BoundedLog(folder), [bytes([65 + n]) * size for n, size in enumerate(sizes)]
    for chunk in chunks:
        log.write(chunk)

    whole = b"".join(chunks)
    if (omitted := len(whole) - HEAD_BYTES - TAIL_BYTES) > 0:
        gap = f"\n[... {omitted:,} bytes left out ...]\n".encode()
        whole = whole[:HEAD_BYTES] + gap + whole[-TAIL_BYTES:]
    assert read_log(folder) == whole
    assert len(list(folder.iterdir())) <= 3
