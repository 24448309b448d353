"""Turns signals into a worker's wish to stop."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

from harness.run.worker import Worker

_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none.


@contextmanager
def stopping_on_signals(worker: Worker, second_is_final: bool = True) -> Iterator[None]:
    """The first signal ends the engine and lets its work be delivered. The second stops at once."""

    def on_signal(number: int, _: object) -> None:
        if number == _HANG_UP:  # A dropped connection to a login node is no wish to cancel.
            worker.leaves_jobs = True
        if worker.interrupted and second_is_final:
            raise KeyboardInterrupt
        worker.interrupted = True

    numbers = [signal.SIGINT, signal.SIGTERM]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(_HANG_UP)
    before = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
