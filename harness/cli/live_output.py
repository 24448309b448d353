"""Shows a job's output as it comes. A progress bar moves in place, or is shown now and then."""

import os
import re
import sys
import time

from harness.cli.terminal import say, write
from harness.system.escaping import plain

_REDRAW_SECONDS = 1  # Where there is no terminal, each state that is shown takes a line.
_USUAL_COLUMNS = 80
_BACK_UP = r"\x1b\[1?A\r*\n"  # Up a line and down again, as between nested bars.
_ERASE = "\x1b[K"
_NO_WRAP = "\x1b[?7l"
_WRAP = "\x1b[?7h"


class LiveOutput:
    def __init__(self, margin: str, aside: bool) -> None:
        self._margin = margin
        self._aside = aside
        self._stream = sys.stderr if aside else sys.stdout
        self.is_terminal = self._stream.isatty()
        self._state = ""  # Of the line that is being redrawn.
        self._is_state_printed = False
        self._next_redraw = 0.0
        self._passing_line = ""

    @property
    def columns(self) -> int:
        try:
            return os.get_terminal_size(self._stream.fileno()).columns or _USUAL_COLUMNS
        except OSError:  # The terminal was closed.
            return _USUAL_COLUMNS

    def show(self, text: str) -> None:
        self.show_for_now("")
        *lines, unfinished = re.sub(_BACK_UP, "\r", text).split("\n")
        if lines:
            self._finish(lines)
        state = _last_state(unfinished)
        if state and not unfinished.endswith("\r"):  # The output's end, or a very long line.
            self._finish([state])
        elif state:
            self._redraw(state)

    def show_for_now(self, line: str) -> None:
        """On a terminal: a line that the next thing printed takes the place of."""
        if line != self._passing_line:
            write(_NO_WRAP, self._aside)
            say(line, self._aside, end=f"{_ERASE}{_WRAP}\r")
        self._passing_line = line

    def end_line(self) -> None:
        """Before anything else is printed."""
        self.show_for_now("")
        if self._state:
            self._finish([""])

    def _finish(self, lines: list[str]) -> None:
        shown = [_last_state(line) for line in lines]
        if self._state and not shown[0]:
            shown[0] = self._state
            if self._is_state_printed:
                del shown[0]
        if self._state and self.is_terminal:
            write(_ERASE, self._aside)
        self._state = ""
        if shown:
            say("\n".join(self._margin + line for line in shown), self._aside)

    def _redraw(self, state: str) -> None:
        self._state = state
        self._is_state_printed = False
        if self.is_terminal:
            write(_NO_WRAP, self._aside)
            say(self._margin + state, self._aside, end=f"{_ERASE}{_WRAP}\r")
        elif time.monotonic() >= self._next_redraw:
            say(self._margin + state, self._aside)
            self._is_state_printed = True
            self._next_redraw = time.monotonic() + _REDRAW_SECONDS


def _last_state(line: str) -> str:
    if "\r" not in line:
        return line
    states = (plain(state) for state in reversed(line.split("\r")))
    return next((state for state in states if state.strip()), "")
