"""Lets Ctrl-C and SIGTERM end a run in good order: as a cancellation, at its next `await`."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from harness.models import INTERRUPTED, Stop
from harness.system.errors import as_error

T = TypeVar("T")

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run_interruptibly(work: Coroutine[Any, Any, T]) -> T:
    earlier_handlers = {number: signal.getsignal(number) for number in _SIGNALS}

    async def main() -> T:
        task = asyncio.ensure_future(work)
        loop = asyncio.get_running_loop()
        for number in _SIGNALS:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
        return await task

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        for number, handler in earlier_handlers.items():
            signal.signal(number, handler)


async def in_background(call: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, this lets the program end while a request still hangs."""
    future = Future[T]()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(future)


def as_stop(error: BaseException) -> Stop:
    """Whatever ended a run, it ends under a label and keeps what it gathered."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, Stop):
        return error
    if isinstance(error, Exception):
        return Stop("error", as_error(error).message)
    return Stop(INTERRUPTED, "it was told to stop")
