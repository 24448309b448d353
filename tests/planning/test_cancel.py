"""A cancel says what it did, however late it comes and however often."""

import pytest

from harness.contract.problems import HarnessError
from tests.support.lab import held, wait_until


def test_a_cancel_that_comes_too_late_says_so_each_time(lab, plan, before_the_push):
    lab.publish("TASK-1", held(), "true")
    worker = lab.start_engine()

    def finish():
        (lab.outside / "go").touch()
        wait_until(lambda: worker.poll() is not None)

    before_the_push(finish)
    for _ in range(2):
        with pytest.raises(HarnessError, match="TASK-1 has already finished") as raised:
            plan("cancel", "TASK-1")
        assert "`harness reject TASK-1" in raised.value.hint

    lab.publish("EXP")
    assert not plan("cancel", "EXP").was_cancelled_before
    assert lab.harness("cancel", "EXP").stdout == "EXP was already cancelled.\n"
