"""Lets a wait for the network pass while Python does other work."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Background(Generic[T]):
    """A future. `concurrent.futures` takes about as long to import as this saves."""

    def __init__(self, action: Callable[[], T]) -> None:
        self._results: list[T] = []
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._perform, args=[action], daemon=True)
        self._thread.start()

    def result(self) -> T:
        self._thread.join()
        if self._error:
            raise self._error
        return self._results[0]

    def _perform(self, action: Callable[[], T]) -> None:
        try:
            self._results.append(action())
        except Exception as error:
            self._error = error
